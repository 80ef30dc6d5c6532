"""Stack a camera's FITS frames into their median, with the command. Needs the `fits` extra.

python examples/stack_frames.py [FRAMES] [SIDE]        # a night's data is about 100 and 4096
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from astropy.io import fits

FRAMES, SIDE = map(int, sys.argv[1:3]) if sys.argv[1:] else (25, 96)


def expose(path: Path, seed: int, calibrated: bool) -> None:
    """A bright sky with cosmic rays: raw uint16, or float32 with NaN for bad pixels."""
    rng = np.random.default_rng(seed)
    pixels = 40_000 + 30 * rng.standard_normal((SIDE, SIDE), np.float32)
    luck = rng.random(pixels.shape, np.float32)
    pixels[luck > 0.99] = 65_535
    pixels = np.where(luck < 0.02, np.nan, pixels) if calibrated else pixels.astype(np.uint16)
    fits.writeto(path, pixels, fits.Header({"OBJECT": "sky"}))


for kind in ("uint16", "float32"):
    with tempfile.TemporaryDirectory() as folder:
        frames, stacked = [Path(folder, f"{i:03}.fits") for i in range(FRAMES)], Path(folder, "median.fits")
        for seed, path in enumerate(frames):
            expose(path, seed, calibrated=kind == "float32")

        command = ["nanmedian", *frames, "--axis", "0", "--dtype", "float32", "-o", stacked]
        subprocess.run([sys.executable, "-m", "tilefold", *command], check=True)

        median, header = fits.getdata(stacked, header=True)
        first_rows = np.array([fits.getdata(path)[:8].copy() for path in frames], np.float64)
        np.testing.assert_array_equal(median[:8], np.nanmedian(first_rows, 0).astype(np.float32))
        print(f"{FRAMES} {kind} frames of {header['OBJECT']}: level {median.mean():.0f}; the checked rows match NumPy")
