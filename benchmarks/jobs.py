"""The guide's jobs in Python, from start to end, beside the usual tools. commands.py has its two commands.

python benchmarks/jobs.py PICTURE.png        # draws their results in place of timing them
"""

import runpy
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
import xarray as xr
from astropy.io import fits
from matplotlib.figure import Figure

from measuring import fastest_times, print_head, print_row

FRAMES, SCENES, WEIGHTS = (
    runpy.run_path(str(Path(__file__).parents[1] / f"examples/{name}.py"))
    for name in ("stack_frames", "cloud_free_composite", "model_weights")
)


def _with_xarray(scenes: xr.DataArray, clear: xr.DataArray) -> xr.Dataset:
    seen = scenes.where(clear)
    nir = seen.sel(band="nir", drop=True)
    baseline = nir.rolling(time=9, center=True, min_periods=1).median()
    found = {"median": seen.median("time"), "range": seen.quantile([0.1, 0.9], "time"), "spread": seen.std("time")}
    return xr.Dataset(
        found | {"greenest": nir.argmax("time"), "monthly": seen.groupby("time.month").median(), "baseline": baseline}
    )


def _with_pytorch(weights: torch.Tensor) -> dict[str, torch.Tensor]:
    magnitudes = weights.abs()
    rank = 0.99 * (weights.shape[1] - 1)  # topk is much faster than torch.quantile, which sorts
    top = magnitudes.topk(weights.shape[1] - int(rank))
    return {
        "scale": magnitudes.amax(1).float() / 127,
        "spread": weights.float().std(0, correction=0),
        "clip": top.values[:, -1].float().lerp(top.values[:, -2].float(), rank % 1),
        "outliers": top.indices[:, : WEIGHTS["OUTLIERS"]],
    }


def jobs() -> None:
    def race(label: str, peer: str, ours: object, theirs: object) -> None:
        times = fastest_times({"ours": ours, "theirs": theirs})
        print_row(label, f"{times['ours']:.2f}", peer, f"{times['theirs'] / times['ours']:.1f}")

    print_head("job", "seconds", "usual tool", "its time over ours")
    given = SCENES["observe"](512)[:2]
    xr.testing.assert_allclose(SCENES["composite"](*given), _with_xarray(*given), rtol=1e-3)
    calls = lambda: SCENES["composite"](*given), lambda: _with_xarray(*given)
    race("composite 73 scenes of 4x512x512", "xarray with numbagg and bottleneck", *calls)
    layers = WEIGHTS["initialise"](4, 4096)
    for name in ("scale", "spread", "clip"):
        torch.testing.assert_close(WEIGHTS["survey"](layers[0])[name], _with_pytorch(layers[0])[name])
    calls = lambda: list(map(WEIGHTS["survey"], layers)), lambda: list(map(_with_pytorch, layers))
    race("survey 4 bfloat16 layers of 4096x4096", "PyTorch", *calls)


def draw(picture: str) -> None:
    figure = Figure((9, 5.6), layout="constrained")
    (frame, scene, layer), (stacked, median, spread) = figure.subplots(2, 3)
    with tempfile.TemporaryDirectory() as folder:
        FRAMES["observe"](Path(folder), 25, 96)
        FRAMES["make_masters"](Path(folder))
        paths = Path(folder, "night/000.fits"), FRAMES["reduce_night"](Path(folder))
        images = [fits.getdata(path, memmap=False) for path in paths]
    for axes, image, title in zip(
        (frame, stacked), images, ("One raw frame", "25, calibrated and stacked"), strict=True
    ):
        darkest, brightest = np.nanpercentile(image, [0.5, 99])
        axes.imshow(image, "gray", vmin=darkest, vmax=brightest), axes.set(title=title, xticks=[], yticks=[])
    scenes, clear, _ = SCENES["observe"](96)
    images = scenes[35], SCENES["composite"](scenes, clear)["monthly"].sel(month=6)
    for axes, image, title in zip((scene, median), images, ("One scene", "June's clear median"), strict=True):
        colours = image.sel(band=["red", "nir", "blue"]).transpose("y", "x", "band").values / 5000
        axes.imshow(colours.clip(0, 1)), axes.set(title=title, xticks=[], yticks=[])
    (weights,) = WEIGHTS["initialise"](1, 148)
    layer.imshow(weights.abs().float(), "gray_r", vmax=0.4), layer.set(title="One layer", xticks=[], yticks=[])
    spread.plot(WEIGHTS["survey"](weights)["spread"]), spread.set(title="Each channel's std", xlabel="channel")
    figure.savefig(picture, dpi=80)


if __name__ == "__main__":
    draw(*sys.argv[1:])
