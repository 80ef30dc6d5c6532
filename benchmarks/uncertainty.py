"""Measure the root mean square of `tilefold stack`'s UNCERT over the true scatter of its image. Needs the `fits` extra.

python benchmarks/uncertainty.py [WORD...]

Words choose the scenes whose names have one of them.
"""

import contextlib
import io
import itertools
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from astropy.io import fits

from tilefold.cli import main

SHAPE = 160, 256
COUNTS = 3, 4, 5, 6, 9, 16, 41, 100
METHODS = (
    "--combine median",
    "--combine mean",
    "--combine clipped",
    "--combine clipped --spread mad",
    "--combine clipped --sigma 1.5 --maxiters none",
    "--combine clipped --sigma 2,1 --spread mad --maxiters 1",
)


class Scene(NamedTuple):
    name: str
    dtype: str
    noises: tuple[float, ...]
    masked_share: float = 0.0
    brightest: float | None = None  # for --scale median: the last frame's level over the first's
    calibration: str = "none"  # of the counts, before they are stored; see `calibrated`
    sky: float = 0.0  # how far the last frame's sky lies above the first's, in units of the noise
    gradient: float = 0.0  # how much more the last frame's sky rises across the image, in the same units
    noisiest: float = 1.0  # the noise of the last two fifths of the frames over that of the others
    has_rays: bool = False  # if so, only the pixels that a cosmic ray hits in the first frame are judged
    shape: tuple[int, int] = SHAPE
    methods: tuple[str, ...] = METHODS
    counts: tuple[int, ...] = COUNTS


Brief = partial(Scene, counts=(3, 4, 9, 25), methods=METHODS[:4])
LOW_NOISES = 0.4, 0.7, 1.5
SCENES = (
    Scene("floats", "f4", (10,)),
    Scene("floats, 30% masked", "f4", (10,), masked_share=0.3),
    Scene("floats, levels 1 to 4, --scale median", "f4", (10,), brightest=4),
    Scene("integers, noise 1.2 to 30", "u2", (1.2, 3, 30)),
    Scene("integers, noise 0 to 0.7", "u2", (0, 0.08, 0.17, 0.28, 0.38, 0.7)),
    Scene("integers, 30% masked", "u2", (0.2, 2), masked_share=0.3),
    Scene("integers, one level, --scale median", "u2", (0.33, 1), brightest=1),
    Scene("integers, levels 1 to 4, --scale median", "u2", (0.3, 5), brightest=4),
    Brief("counts times 16", "u2", LOW_NOISES, calibration="shift"),
    Brief("counts times a gain", "f4", LOW_NOISES, calibration="gain"),
    Brief("counts less a bias", "f4", LOW_NOISES, calibration="bias"),
    Brief("counts less a bias and each frame's overscan", "f4", LOW_NOISES, calibration="overscan"),
    Brief("counts less a bias, over a flat of 2%", "f4", LOW_NOISES, calibration="flat"),
    Brief("counts less a bias, over a flat that falls by 30%", "f4", LOW_NOISES, calibration="vignette"),
    Brief("floats, skies 2 sigma apart", "f4", (10,), sky=2),
    Brief("floats, skies 20 sigma apart", "f4", (10,), sky=20),
    Brief("floats, skies 20 sigma apart, 30% masked", "f4", (10,), sky=20, masked_share=0.3),
    Brief("integers, skies 10 sigma apart", "u2", (0.4, 3, 30), sky=10),
    Brief("counts over a flat, skies 10 sigma apart", "f4", (0.4, 1.5), sky=10, calibration="flat"),
    Brief("floats, skies whose slopes differ by 5 sigma", "f4", (10,), gradient=5),
    Brief("floats, some frames 5 times as noisy", "f4", (10,), noisiest=5),
    Brief("cutouts of 24 x 24, some frames 5 times as noisy", "f4", (10,), noisiest=5, shape=(24, 24)),
    Scene("pixels under a cosmic ray, median", "f4", (10,), has_rays=True, methods=METHODS[:1]),
    Scene("pixels under a cosmic ray, --spread mad", "f4", (10,), has_rays=True, methods=METHODS[3:4]),
)


def calibrated(counts: np.ndarray, calibration: str) -> np.ndarray:
    """The bias and the flat are the same for every frame, and for the true image."""
    rng = np.random.default_rng(0)
    unbiased = counts - rng.normal(900, 1, counts.shape)
    flat = rng.normal(1, 0.02, counts.shape)
    match calibration:
        case "none":
            return counts
        case "shift":
            return 16 * counts
        case "gain":
            return 1.37 * counts
        case "bias" | "overscan":
            return unbiased
        case "flat":
            return unbiased / flat
        case "vignette":
            return unbiased / (flat * (1 - 0.3 * np.linspace(-1, 1, counts.shape[1]) ** 2))
    raise ValueError(calibration)


def expose(folder: Path, scene: Scene, count: int, noise: float) -> tuple[list[str], np.ndarray]:
    """Write the frames, and return their names and the true image, which is NaN where it is not to be judged."""
    rng = np.random.default_rng([count, int(100 * noise)])
    truth = rng.uniform(998, 1003, scene.shape)
    is_hit = rng.random(scene.shape) < 0.1
    slope = np.linspace(-0.5, 0.5, scene.shape[1])
    names = [str(folder / f"{number}.fits") for number in range(count)]
    for name, place in zip(names, np.linspace(0, 1, count), strict=True):
        gain = 1 + place * ((scene.brightest or 1) - 1)
        sky = (place - 0.5) * noise * (scene.sky + scene.gradient * slope)
        frame = gain * truth + sky + rng.normal(0, noise * (scene.noisiest if place > 0.6 else 1), scene.shape)
        if scene.has_rays and place == 0:
            frame[is_hit] += 5000
        if scene.dtype == "u2" or scene.calibration != "none":
            frame = calibrated(np.rint(frame), scene.calibration)
        if scene.calibration == "overscan":
            frame -= rng.normal(0, 0.5)
        image = fits.PrimaryHDU(frame.astype(scene.dtype))
        mask = fits.ImageHDU((rng.random(scene.shape) < scene.masked_share).astype("u1"), name="MASK")
        fits.HDUList([image, mask]).writeto(name, overwrite=True)
    truth = calibrated(truth, scene.calibration)
    return names, np.where(is_hit, truth, np.nan) if scene.has_rays else truth


def share_of_scatter(names: list[str], truth: np.ndarray, method: str, is_scaled: bool, output: str) -> float:
    with contextlib.redirect_stderr(io.StringIO()):
        status = main(["stack", *names, *method.split(), "--scale", "median" if is_scaled else "none", "-o", output])
    assert status == 0
    image, uncertainty = (fits.getdata(output, name, memmap=False).astype("f8") for name in ("PRIMARY", "UNCERT"))
    known = np.isfinite(uncertainty)
    assert known.mean() > 0.7 and uncertainty[known].all()
    known &= np.isfinite(truth)
    if is_scaled:
        truth = truth * image[known].mean() / truth[known].mean()
    errors = (image - truth)[known]
    # A ray pushes the pixels under it one way. That is part of their error, unlike a level that all pixels share.
    variance = np.mean(errors**2) if np.isnan(truth).any() else np.var(errors)
    return float(np.sqrt(np.mean(uncertainty[known] ** 2) / variance))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for scene in SCENES:
            if sys.argv[1:] and not any(word in scene.name for word in sys.argv[1:]):
                continue
            shares = {}
            for count, noise in itertools.product(scene.counts, scene.noises):
                names, truth = expose(Path(folder), scene, count, noise)
                for method in scene.methods:
                    share = share_of_scatter(names, truth, method, bool(scene.brightest), f"{folder}/out.fits")
                    shares[f"{count} frames, noise {noise}, {method}"] = share
            print(f"{scene.name}: {min(shares.values()):.2f} to {max(shares.values()):.2f} in {len(shares)} stacks")
            for case, share in shares.items():
                if abs(share - 1) > 0.1:
                    print(f"    {share:.2f} for {case}")
