"""Measure the root mean square of `tilefold stack`'s UNCERT over the true scatter of its image. Needs the `fits` extra.

python benchmarks/uncertainty.py
"""

import contextlib
import io
import itertools
import tempfile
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


SCENES = (
    Scene("floats", "f4", (10,)),
    Scene("floats, 30% masked", "f4", (10,), masked_share=0.3),
    Scene("floats, levels 1 to 4, --scale median", "f4", (10,), brightest=4),
    Scene("integers, noise 1.2 to 30", "u2", (1.2, 3, 30)),
    Scene("integers, noise 0 to 0.7", "u2", (0, 0.08, 0.17, 0.28, 0.38, 0.7)),
    Scene("integers, 30% masked", "u2", (0.2, 2), masked_share=0.3),
    Scene("integers, one level, --scale median", "u2", (0.33, 1), brightest=1),
    Scene("integers, levels 1 to 4, --scale median", "u2", (0.3, 5), brightest=4),
)


def expose(folder: Path, scene: Scene, count: int, noise: float) -> tuple[list[str], np.ndarray]:
    """Write the frames, and return their names and the true image."""
    rng = np.random.default_rng([count, int(100 * noise)])
    truth = rng.uniform(998, 1003, SHAPE)
    names = [str(folder / f"{number}.fits") for number in range(count)]
    for name, gain in zip(names, np.linspace(1, scene.brightest or 1, count), strict=True):
        frame = gain * truth + rng.normal(0, noise, SHAPE)
        image = fits.PrimaryHDU((frame if scene.dtype == "f4" else np.rint(frame)).astype(scene.dtype))
        mask = fits.ImageHDU((rng.random(SHAPE) < scene.masked_share).astype("u1"), name="MASK")
        fits.HDUList([image, mask]).writeto(name, overwrite=True)
    return names, truth


def share_of_scatter(names: list[str], truth: np.ndarray, method: str, is_scaled: bool, output: str) -> float:
    with contextlib.redirect_stderr(io.StringIO()):
        status = main(["stack", *names, *method.split(), "--scale", "median" if is_scaled else "none", "-o", output])
    assert status == 0
    image, uncertainty = (fits.getdata(output, name, memmap=False).astype("f8") for name in ("PRIMARY", "UNCERT"))
    known = np.isfinite(uncertainty)
    assert known.mean() > 0.7 and uncertainty[known].all()
    if is_scaled:
        truth = truth * image[known].mean() / truth[known].mean()
    return float(np.sqrt(np.mean(uncertainty[known] ** 2) / np.var((image - truth)[known])))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for scene in SCENES:
            shares = {}
            for count, noise in itertools.product(COUNTS, scene.noises):
                names, truth = expose(Path(folder), scene, count, noise)
                for method in METHODS:
                    share = share_of_scatter(names, truth, method, bool(scene.brightest), f"{folder}/out.fits")
                    shares[f"{count} frames, noise {noise}, {method}"] = share
            print(f"{scene.name}: {min(shares.values()):.2f} to {max(shares.values()):.2f} in {len(shares)} stacks")
            for case, share in shares.items():
                if abs(share - 1) > 0.07:
                    print(f"    {share:.2f} for {case}")
