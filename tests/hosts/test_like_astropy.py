"""Random calls of astropy give the same under `accelerate` as without it, and so do those built on it."""

import astropy.stats
import astropy.units as u
import numpy as np
import pytest
from astropy.nddata import CCDData

from twins import CALLS, SEEDS, Dice, Twins


def dressed(dice, x):
    kind = dice.pick("plain", "plain", "plain", "masked", "masked", "quantity", "no mask")
    if kind == "masked":
        return np.ma.MaskedArray(x, dice.rng.random(x.shape) < 0.2, fill_value=dice.pick(None, 7))
    return {"plain": x, "quantity": x * u.m, "no mask": np.ma.MaskedArray(x)}[kind]


def data_for(dice):
    return dressed(dice, dice.array(tuple(size + 3 for size in dice.shape())))


def clipping_options(dice):
    options = dice.options(sigma=[1.5, 2, 4.0], maxiters=[1, 2, None], cenfunc=["mean", "median"], stdfunc=["mad_std"])
    return options | dice.options(0.15, sigma_lower=[1.2, 5], sigma_upper=[1.7]) | dice.options(0.04, grow=[1])


def call_options(dice, x):
    options = dice.options(0.7, axis=[dice.axis(x.ndim)])
    return options | dice.options(masked=[False], return_bounds=[True], copy=[False])


@SEEDS
def test_sigma_clip(seed):
    dice = Dice(seed)
    twins = Twins("sigma_clip", rtol=3e-6)
    for _ in range(4 * CALLS):
        x = data_for(dice)
        options = clipping_options(dice) | call_options(dice, x) | dice.options(0.05, cenfunc=[np.nanmedian])
        twins.compare(lambda *data, **options: astropy.stats.sigma_clip(*data, **options), x, **options)
    twins.assert_served(0.6)


@SEEDS
def test_the_class(seed):
    dice = Dice(seed, 1)
    twins = Twins("SigmaClip", rtol=3e-6)
    for _ in range(CALLS):
        x = data_for(dice)
        twins.compare(
            lambda *data, made, **options: astropy.stats.SigmaClip(**made)(*data, **options),
            x,
            made=clipping_options(dice),
            **call_options(dice, x),
        )
    twins.assert_served(0.6)


@SEEDS
def test_sigma_clipped_stats(seed):
    dice = Dice(seed, 2)
    twins = Twins("sigma_clipped_stats", rtol=3e-6)
    for _ in range(3 * CALLS):
        x = data_for(dice)
        options = clipping_options(dice) | dice.options(axis=[dice.axis(x.ndim)], std_ddof=[1])
        options |= dice.options(0.15, mask=[dice.rng.random(x.shape) < 0.1], mask_value=[100])
        twins.compare(lambda *data, **options: astropy.stats.sigma_clipped_stats(*data, **options), x, **options)
    twins.assert_served(0.5)


@pytest.mark.parametrize("copies", [1, 1000], ids=["short", "long"])
def test_a_whole_array_takes_back_nothing_in_its_statistics_but_does_in_its_mask(copies):
    x = np.tile([6.0, 11, 11, 15, 17, 28, 29, 30, 32, 32], copies)
    options = {"sigma_lower": 1.1, "sigma_upper": 0.6, "maxiters": 2}
    kept = astropy.stats.sigma_clip(x, masked=False, **options)
    assert astropy.stats.sigma_clip(x, **options).count() > kept.size, "the last bounds take something back"
    twins = Twins("sigma_clip", rtol=1e-14)
    twins.compare(lambda: astropy.stats.sigma_clipped_stats(x, **options))
    for masked in (False, True):
        twins.compare(lambda masked: astropy.stats.sigma_clip(x, masked=masked, return_bounds=True, **options), masked)
    twins.assert_served(1)


def test_a_cube_is_clipped_in_blocks():
    cube = Dice(0).array((9, 100, 101), ["f4"], nans=1)
    twins = Twins("sigma_clip", rtol=1e-12)
    twins.compare(lambda: astropy.stats.sigma_clip(cube, 2, axis=0, return_bounds=True))
    twins.assert_served(1)


@SEEDS
@pytest.mark.parametrize("name", ["mad_std", "median_absolute_deviation"])
def test_spreads(name, seed):
    dice = Dice(name, seed)
    twins = Twins(name, rtol=3e-6)
    for _ in range(2 * CALLS):
        x = data_for(dice)
        options = dice.options(0.6, axis=[dice.axis(x.ndim)], ignore_nan=[True]) | dice.options(0.05, func=[np.median])
        twins.compare(lambda *data, **options: getattr(astropy.stats, name)(*data, **options), x, **options)
    twins.assert_served(0.5)


@pytest.mark.parametrize("method", ["median", "average"])
def test_ccdproc_combines(method):
    import ccdproc

    dice = Dice(method)
    frames = [
        CCDData(dice.array((20, 30), ["f4"], 0, 0), unit="adu", mask=dice.rng.random((20, 30)) < 0.1) for _ in range(7)
    ]

    def combined():
        clipping = {"sigma_clip": True, "sigma_clip_func": "median", "sigma_clip_dev_func": "mad_std"}
        result = ccdproc.combine(frames, method=method, **clipping)
        return result.data, result.mask, result.uncertainty.array

    twins = Twins("SigmaClip", rtol=1e-13)
    twins.compare(combined)
    twins.assert_served(1)


def test_photutils_estimates_a_background():
    from photutils.background import Background2D

    image = Dice(0).array((100, 130), ["f4"], nans=0, infinities=0) * u.adu

    def estimated():
        background = Background2D(image, 32)
        return background.background, background.background_rms

    twins = Twins("SigmaClip", rtol=3e-6)
    twins.compare(estimated)
    twins.assert_served(1)


def test_a_variance_keeps_its_squared_unit_though_astropy_came_first():
    x = np.arange(10.0) * u.m
    twins = Twins("bottleneck.nanvar", rtol=1e-14)
    twins.compare(lambda: astropy.stats.SigmaClippedStats(x).var())
    assert astropy.stats.SigmaClippedStats(x).var().unit == u.m**2
