"""`tilefold stack` and `tilefold describe` beside scripts that do the same, each in a new process.

python benchmarks/commands.py [stack | describe]
"""

import json
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from astropy.io import fits

from measuring import fastest_times, print_head, print_row

EXAMPLES = Path(__file__).parents[1] / "examples"

# ccdproc makes one pass of clipping, where tilefold makes up to five. Shifting whole pixels is quicker than its own
# wcs_project, so the script does that.
WITH_CCDPROC = """
import glob, ccdproc, numpy as np
from astropy import stats, units
from astropy.nddata import CCDData

bias, dark = (CCDData.read(name + ".fits", hdu_uncertainty=None) for name in ("bias", "dark"))
flat = CCDData.read("flat.fits", unit="adu", hdu_uncertainty=None)
frames, weights = [], []
for path in sorted(glob.glob("night/*.fits")):
    raw = CCDData.read(path)
    frame = ccdproc.subtract_bias(raw, bias)
    frame = ccdproc.subtract_dark(frame, dark, exposure_time="EXPTIME", exposure_unit=units.s, scale=True)
    frame = ccdproc.flat_correct(frame, flat)
    weights.append(stats.sigma_clipped_stats(frame.data)[2] ** -2)
    grid = frames[0].wcs if frames else raw.wcs
    centre = np.array(raw.shape[::-1]) / 2
    moves = np.rint(grid.world_to_pixel_values(*raw.wcs.pixel_to_world_values(*centre)) - centre).astype(int)[::-1]
    target = tuple(slice(max(move, 0), size + min(move, 0)) for move, size in zip(moves, raw.shape))
    source = tuple(slice(max(-move, 0), size - max(move, 0)) for move, size in zip(moves, raw.shape))
    values, mask = np.zeros(raw.shape, np.float32), np.ones(raw.shape, bool)
    values[target], mask[target] = frame.data[source] - np.median(frame.data), frame.mask[source]
    frames.append(CCDData(values, mask=mask, unit="adu", wcs=grid))
combiner = ccdproc.Combiner(frames, dtype=np.float32)
combiner.sigma_clipping(3, 3, func="median", dev_func="mad_std")
combiner.weights = np.array(weights)
combiner.average_combine().write("theirs.fits", overwrite=True)
"""

WITH_PYTORCH = """
import json, math, pathlib, sys, torch
from safetensors import safe_open

def quantile(values, q):
    place = q * (len(values) - 1)
    lower, upper = (values.kthvalue(rank + 1).values.item() for rank in (math.floor(place), math.ceil(place)))
    return lower + (upper - lower) * (place % 1)

index, rows = pathlib.Path(sys.argv[1]), []
for shard in sorted(set(json.loads(index.read_text())["weight_map"].values())):
    with safe_open(index.parent / shard, "pt") as tensors:
        for name in tensors.keys():
            x = tensors.get_tensor(name).flatten().float()
            row = dict(name=name, nan=x.isnan().sum().item(), inf=x.isinf().sum().item(), zeros=(x == 0).sum().item())
            x = x[x.isfinite()]
            wide = x.double()
            squares = (wide - wide.mean()).square()
            row |= dict(min=x.min().item(), max=x.max().item(), absmax=x.abs().max().item(), mean=wide.mean().item())
            row |= dict(std=squares.mean().sqrt().item())
            row |= dict(kurtosis=(squares.square().mean() / squares.mean().square()).item() - 3)
            rows.append(row | dict(median=quantile(x, 0.5), p01=quantile(x, 0.01), p99=quantile(x, 0.99)))
print(json.dumps(rows))
"""


def _output_of(*arguments: object, folder: Path) -> bytes:
    return subprocess.run([sys.executable, *map(str, arguments)], cwd=folder, check=True, capture_output=True).stdout


def _race(label: str, peer: str, ours: object, theirs: object) -> None:
    times = fastest_times({"ours": ours, "theirs": theirs})
    print_row(label, f"{times['ours']:.2f}", peer, f"{times['theirs'] / times['ours']:.1f}")


def stack(folder: Path) -> None:
    night = runpy.run_path(str(EXAMPLES / "stack_frames.py"))
    night["observe"](folder, 25, 2048)
    night["make_masters"](folder)
    calls = lambda: night["reduce_night"](folder), lambda: _output_of("-c", WITH_CCDPROC, folder=folder)
    _race("calibrate, align, weight and stack 25 frames of 2048x2048", "ccdproc", *calls)
    ours, theirs = (fits.getdata(folder / name) for name in ("galaxy.fits", "theirs.fits"))
    assert np.nanmedian(abs(ours - theirs)) < 0.01


def describe(folder: Path) -> None:
    index = runpy.run_path(str(EXAMPLES / "model_weights.py"))["save_checkpoint"](folder, 8, 4096)
    found = {}

    def ours() -> None:
        found["ours"] = json.loads(_output_of("-m", "tilefold", "describe", index, "--json", folder=folder))

    def theirs() -> None:
        found["theirs"] = json.loads(_output_of("-c", WITH_PYTORCH, index, folder=folder))

    _race("describe 8 bfloat16 layers of 4096x4096", "PyTorch", ours, theirs)
    our_rows = {row["name"]: row for row in found["ours"]}
    for row in found["theirs"]:
        our_row = our_rows[row.pop("name")]
        np.testing.assert_allclose([our_row[field] for field in row], list(row.values()), rtol=1e-9, atol=1e-15)


def commands(*names: str) -> None:
    print_head("command", "seconds", "usual tool", "its time over ours")
    for name in names or ("stack", "describe"):
        with tempfile.TemporaryDirectory() as folder:
            {"stack": stack, "describe": describe}[name](Path(folder))


if __name__ == "__main__":
    commands(*sys.argv[1:])
