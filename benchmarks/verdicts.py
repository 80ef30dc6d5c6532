"""Rates of false alarms and misses of `tilefold compare --accumulate`, and its time on 10^7 elements.

python benchmarks/verdicts.py [--trials N] [--seed N] [--times]

The devices here share no code with the judge, and draw their sizes at random.
"""

import argparse
import contextlib
import io
import tempfile
import time
from collections import Counter
from pathlib import Path

import ml_dtypes
import numpy as np

from tilefold.cli import main as tilefold

TYPES = {"fp32": np.float32, "fp16": np.float16, "bf16": ml_dtypes.bfloat16}
SHAPES = (2000, 100), (300, 1000), (48, 5000), (8, 30_000), (2, 150_000)
MODES = "sum", "sum", "sum", "mean", "asum", "sumsquare", "l2norm", "prod"
DATA = {
    "uniform": lambda rng, shape: rng.random(shape),
    "normal": lambda rng, shape: rng.standard_normal(shape),
    "heavy-tailed": lambda rng, shape: rng.standard_t(1.5, shape),
    "lognormal": lambda rng, shape: rng.lognormal(0, 2, shape),
    "constant": lambda rng, shape: np.broadcast_to(rng.uniform(0.05, 3, (shape[0], 1)), shape),
    "sorted": lambda rng, shape: np.sort(rng.standard_normal(shape) + rng.choice([0, 3])),
    "offset": lambda rng, shape: rng.standard_normal(shape) + rng.choice([10, 100, 1000]),
    "cancelling": lambda rng, shape: rng.standard_normal(shape) + 30 * (-1) ** np.arange(shape[1]),
}


def running(x, combine):
    return combine.accumulate(x, axis=-1, dtype=x.dtype)[..., -1]


def backward(x, combine):
    return running(x[..., ::-1], combine)


def pairs(x, combine):
    while (length := x.shape[-1]) > 1:
        x = np.concatenate([combine(x[..., : length - 1 : 2], x[..., 1::2]), x[..., length - length % 2 :]], axis=-1)
    return x[..., 0]


def random_device(rng, length, depth=2):
    """A name and a function: lanes, blocks or cores, whose parts are devices again."""
    kind = rng.choice(["lanes", "blocks", "cores", "plain"]) if depth and length >= 8 else "plain"
    if kind == "plain":
        device = (running, running, backward, pairs)[rng.integers(4)]
        return device.__name__, device
    size = int(2 ** rng.uniform(1, np.log2(min(length / 2, {"lanes": 256, "blocks": 8192, "cores": 48}[kind]))))
    if kind == "blocks" and rng.random() < 0.15:
        size = int(rng.integers(length // 2, length))
    width = -(-length // size) if kind == "cores" else size
    inner_name, inner = random_device(rng, length // size if kind == "lanes" else width, depth - 1)
    outer = (running, pairs)[rng.integers(2)]

    def device(x, combine):
        padding = np.full((*x.shape[:-1], -x.shape[-1] % width), combine.identity, x.dtype)
        parts = np.concatenate([x, padding], axis=-1).reshape(*x.shape[:-1], -1, width)
        return outer(inner(parts.swapaxes(-1, -2) if kind == "lanes" else parts, combine), combine)

    return f"{outer.__name__} of {kind}({size}) of {inner_name}", device


def dump_of(device, x, mode, length):
    terms = x * x if mode in ("sumsquare", "l2norm") else abs(x) if mode == "asum" else x
    total = device(terms, np.multiply if mode == "prod" else np.add)
    return (np.sqrt(total) if mode == "l2norm" else total.astype("f8") / length if mode == "mean" else total).astype(
        x.dtype
    )


def faulty_dumps(rng, device, x, mode):
    (rows, length), neutral = x.shape, int(mode == "prod")
    no_core, no_tile, tile = x.copy(), x.copy(), min(128, length // 8)
    no_core[:, : length // 4] = neutral
    start = tile * rng.integers(length // tile)
    no_tile[rng.integers(rows), start : start + tile] = neutral
    yield "zeros", np.zeros(rows, x.dtype)
    yield "one core of four dropped", dump_of(device, no_core, mode, length)
    yield "one tile dropped in one row", dump_of(device, no_tile, mode, length)


def status(folder, x, dump, mode, accumulator):
    x.tofile(folder / "x.bin")
    dump.tofile(folder / "y.bin")
    words = ["compare", str(folder / "y.bin"), "--input", str(folder / "x.bin"), "--input-shape", str(x.shape)]
    with contextlib.redirect_stdout(io.StringIO()):
        found = tilefold([*words, "--op", mode, "--axis", "1", "--raw-dtype", accumulator, "--accumulate", accumulator])
    assert found != 2
    return found


def trial(folder, rng, accumulator, plants_faults):
    """Each dump's kind and status."""
    data, mode, shape = rng.choice(list(DATA)), str(rng.choice(MODES)), SHAPES[rng.integers(len(SHAPES))]
    x = DATA[data](rng, shape)
    x = (1 + x / abs(x).max() / shape[1] ** 0.5 if mode == "prod" else x).astype(TYPES[accumulator])
    name, device = random_device(rng, shape[1])
    sound = dump_of(device, x, mode, shape[1])
    for kind, dump in [("correct", sound), *(faulty_dumps(rng, device, x, mode) if plants_faults else ())]:
        if kind == "correct" or dump.tobytes() != sound.tobytes():  # a fault that changes no bit cannot be seen
            found = status(folder, x, dump, mode, accumulator)
            if found == (1 if kind == "correct" else 0):
                print(f"wrong: {kind}; {accumulator} {mode} of {data} {shape}; {name}", flush=True)
            yield kind, found


def rates(folder, trials, seed):
    counts = {}
    for number in range(trials):
        accumulator = list(TYPES)[number % 3]
        for kind, found in trial(folder, np.random.default_rng([seed, number]), accumulator, number % 2 == 0):
            counts.setdefault((kind, accumulator), Counter())[found] += 1
    print("| Dump | Accumulator | Equal | Inconclusive | Different |\n|---|---|---|---|---|")
    for (kind, accumulator), found in sorted(counts.items()):
        print(f"| {kind} | {accumulator} | {found[0]} | {found[3]} | {found[1]} |")


def times(folder):
    for accumulator in ("fp32", "fp16"):
        for shape in ((1, 10**7), (2500, 4000), (10**6, 10)):
            x = np.random.default_rng(0).standard_normal(shape).astype(TYPES[accumulator])
            for kind, dump in (("correct", pairs(x, np.add)), ("wrong", pairs(x, np.add) + x.dtype.type(30_000))):
                start = time.perf_counter()
                found = status(folder, x, dump, "sum", accumulator)
                print(f"{accumulator} {shape}, {kind}: status {found} in {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=600)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--times", action="store_true", help="measure the time in place of the rates")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, np.errstate(all="ignore"):
        if options.times:
            times(Path(scratch))
        else:
            rates(Path(scratch), options.trials, options.seed)
