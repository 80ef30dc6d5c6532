"""Reduce a night's raw FITS frames with `tilefold stack`, and measure the result. Needs the `fits` extra.

python examples/stack_frames.py [FRAMES SIDE [FOLDER]]        # a night's data is about 100 and 4096

The files are kept only in a FOLDER, which must be new.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from astropy.io import fits

import tilefold

BIAS, SKY, GALAXY, NOISE = 1000, 4000, 120, 30
DITHER = 8  # the most pixels by which the telescope moves along each axis
CALIBRATION_FRAMES = 5  # of each kind


class Camera:
    """It has a pattern in its bias, hot pixels, and less light in its corners."""

    def __init__(self, side: int) -> None:
        self.rng = np.random.default_rng(0)
        y, x = np.ogrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j]
        self.bias = (BIAS + 20 * np.sin(40 * x) + 0 * y).astype(np.float32)
        self.dark_rate = np.where(self.rng.random((side, side)) < 0.01, np.float32(5), np.float32(0.05))
        response = 1 - 0.15 * (x**2 + y**2)
        self.response = (response / response.mean()).astype(np.float32)

    def expose(self, path: Path, light: np.ndarray | float, seconds: float, noise: float, **cards: object) -> None:
        counts = self.bias + self.dark_rate * seconds + self.response * light
        counts += noise * self.rng.standard_normal(counts.shape, np.float32)
        counts[self.rng.random(counts.shape, np.float32) < 0.005 * seconds / 60] = 65_535  # the cosmic rays
        path.parent.mkdir(exist_ok=True)
        fits.writeto(path, counts.round().astype(np.uint16), fits.Header({"BUNIT": "adu", "EXPTIME": seconds, **cards}))


def observe(folder: Path, frames: int, side: int) -> None:
    """Write calibration frames, and dithered frames of a faint galaxy under a sky that brightens."""
    camera = Camera(side)
    for number in range(CALIBRATION_FRAMES):
        camera.expose(folder / f"biases/{number}.fits", 0, seconds=0, noise=3)
        camera.expose(folder / f"darks/{number}.fits", 0, seconds=120, noise=4)
        camera.expose(folder / f"flats/{number}.fits", 20_000 + 2000 * number, seconds=1, noise=20)
    sky_axes = {"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "CRVAL1": 202.47, "CRVAL2": 47.2}
    sky_axes |= {"CDELT1": -1e-4, "CDELT2": 1e-4}
    for number in range(frames):
        row, column = side / 2 + camera.rng.integers(-DITHER, DITHER + 1, 2) * (number > 0)
        y, x = (np.arange(side, dtype=np.float32) - np.float32(centre) for centre in (row, column))
        galaxy = GALAXY * np.exp(-120 * ((x + y[:, None]) ** 2 / 4 + (x - y[:, None]) ** 2) / side**2)
        pointing = {"CRPIX1": column + 1, "CRPIX2": row + 1}
        noise = NOISE * (1 + number % 3 / 2)
        camera.expose(folder / f"night/{number:03}.fits", SKY + 20 * number + galaxy, 60, noise, **sky_axes, **pointing)


def stack(folder: Path, kind: str, options: str) -> None:
    frames = sorted(folder.glob(f"{kind}/*.fits"))
    subprocess.run([sys.executable, "-m", "tilefold", "stack", *frames, *options.split()], cwd=folder, check=True)


def make_masters(folder: Path) -> None:
    stack(folder, "biases", "-o bias.fits")
    stack(folder, "darks", "--bias bias.fits -o dark.fits")
    stack(folder, "flats", "--bias bias.fits --dark dark.fits --scale median -o flat.fits")


def reduce_night(folder: Path) -> Path:
    calibration = "--bias bias.fits --dark dark.fits --flat flat.fits"
    combination = "--zero median --align wcs --weight noise --combine clipped --spread mad"
    stack(folder, "night", f"{calibration} {combination} -o galaxy.fits")
    return folder / "galaxy.fits"


if __name__ == "__main__":
    frames, side = map(int, sys.argv[1:3]) if sys.argv[1:] else (25, 96)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(sys.argv[3]).resolve() if sys.argv[3:] else Path(scratch, "observatory")
        folder.mkdir()
        observe(folder, frames, side)
        make_masters(folder)
        image = fits.getdata(reduce_night(folder), memmap=False)
    background = tilefold.sigma_clipped(image)
    middle = slice(side // 2 - 1, side // 2 + 2)
    peak = tilefold.mean(image[middle, middle]) - background.median
    print(f"background {background.median:.1f}, noise {background.std:.1f}, the galaxy's peak {peak:.0f}")
    assert abs(peak - GALAXY) < 20 and background.std < NOISE / 2
    print("the galaxy matches what was planted, and the noise has fallen")
