"""Stack a camera's FITS frames with sigma clipping, and measure the result. Needs the `fits` extra.

python examples/stack_frames.py [FRAMES] [SIDE]        # a night's data is about 100 and 4096
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from astropy.io import fits

import tilefold

SKY, NOISE = 4000, 30


def expose(folder: Path, frames: int, side: int) -> list[Path]:
    """A faint galaxy under a bright sky, with cosmic rays and a dead column that the MASK extension marks."""
    rng, (y, x) = np.random.default_rng(0), np.ogrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j]
    galaxy = 120 * np.exp(-30 * ((x + y) ** 2 / 4 + (x - y) ** 2))
    paths = [folder / f"{number:03}.fits" for number in range(frames)]
    for path in paths:
        pixels = (SKY + galaxy + NOISE * rng.standard_normal((side, side), np.float32)).astype(np.uint16)
        pixels[rng.random(pixels.shape, np.float32) < 0.005] = 65_535
        bad = np.zeros(pixels.shape, np.uint8)
        bad[:, rng.integers(side)] = 1
        image = fits.PrimaryHDU(pixels * (1 - bad), fits.Header({"BUNIT": "adu"}))
        fits.HDUList([image, fits.ImageHDU(bad, name="MASK")]).writeto(path)
    return paths


def stack(paths: list[Path], output: Path) -> tuple[np.ndarray, tilefold.Clipped]:
    """The image, and the statistics of its background."""
    command = "stack", *paths, "--combine", "clipped", "--spread", "mad", "-o", output
    subprocess.run([sys.executable, "-m", "tilefold", *command], check=True)
    image = fits.getdata(output, memmap=False)
    return image, tilefold.sigma_clipped(image)


if __name__ == "__main__":
    frames, side = map(int, sys.argv[1:3]) if sys.argv[1:] else (25, 96)
    with tempfile.TemporaryDirectory() as folder:
        image, background = stack(expose(Path(folder), frames, side), Path(folder, "stacked.fits"))
    row, column = divmod(tilefold.argmax(image), side)
    print(f"sky {background.median:.1f}, noise {background.std:.1f}, brightest at row {row} and column {column}")
    assert abs(background.median - SKY) < 3 and tilefold.max(image) < SKY + 120 + 6 * NOISE
    print("the sky and the galaxy match what was planted, and no cosmic ray is left")
