"""Rates of false alarms and misses of `tilefold compare --accumulate`, and its processor time on 10^7 elements.

python benchmarks/verdicts.py [--trials N] [--seed N] [--times]

Each trial draws its data, shape, mode and device at random, and plants a few of the faults in devices.py.
"""

import argparse
import contextlib
import io
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

import ml_dtypes
import numpy as np

from devices import Device, faulty_dumps, pairs, random_order
from tilefold.cli import main as tilefold

EQUAL, DIFFERENT, UNUSABLE, INCONCLUSIVE = range(4)
TYPES = {"fp32": np.float32, "fp16": np.float16, "bf16": ml_dtypes.bfloat16}
# Each class has its choices of the data's type and the accumulator's.
CLASSES = {
    "float32": [("fp32", "fp32")],
    "16-bit data, float32 accumulator": [("fp16", "fp32"), ("bf16", "fp32")],
    "16-bit accumulator": [("fp16", "fp16"), ("bf16", "bf16")],
}
FAULTS_IN_A_TRIAL = 3
MODES = "sum", "sum", "sum", "mean", "mean", "asum", "sumsquare", "l2norm", "prod"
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


def status(folder, x, dump, mode, accumulator):
    x.tofile(folder / "x.bin")
    dump.tofile(folder / "y.bin")
    files = [str(folder / "y.bin"), "--input", str(folder / "x.bin"), "--input-shape", str(x.shape)]
    problem = ["--op", mode, "--axis", "1", "--raw-dtype", str(x.dtype), "--accumulate", accumulator]
    with contextlib.redirect_stdout(io.StringIO()):
        found = tilefold(["compare", *files, *problem])
    assert found != UNUSABLE
    return found


def random_shape(rng):
    """Returns 4 to 256 rows of 64 to 32,768 elements. Half of the lengths are powers of two."""
    power = rng.uniform(6, 15)
    length = 2 ** round(power) if rng.random() < 0.5 else int(2**power)
    return min(int(2 ** rng.uniform(2, 8)), 2**18 // length), length


def trial(folder, rng, data_type, accumulator):
    """Yields each dump's kind and status, and prints those that are judged wrongly."""
    data, mode, shape = rng.choice(list(DATA)), str(rng.choice(MODES)), random_shape(rng)
    values = DATA[data](rng, (2 * shape[0], shape[1]))
    if mode == "prod":
        values = 1 + values / abs(values).max() / shape[1] ** 0.5
    x, earlier_input = np.split(values.astype(TYPES[data_type]), 2)
    round_sizes = rng.random() < 0.5
    name, order = random_order(rng, shape[1], round_sizes)
    device = Device(order, mode, TYPES[accumulator])
    sound = device.dump(x)
    dumps = {"sound, sizes that are powers of two" if round_sizes else "sound, any sizes": sound}
    if data_type != accumulator:
        dumps["sound, cores store their partial results"] = device._replace(storing_cores=rng.integers(2, 49)).dump(x)
    faults = faulty_dumps(rng, device, x, earlier_input)
    for kind in rng.choice(list(faults), FAULTS_IN_A_TRIAL, replace=False):
        dump = faults[kind]()
        if not np.array_equal(dump.astype("f8"), sound.astype("f8"), equal_nan=True):  # or nothing could show it
            dumps[str(kind)] = dump
    for kind, dump in dumps.items():
        found = status(folder, x, dump, mode, accumulator)
        if found == (DIFFERENT if kind.startswith("sound") else EQUAL):
            print(f"wrong: {kind}; {mode} of {data} {data_type} {shape} in {accumulator}; {name}", flush=True)
        yield kind, found


def rates(folder, trials, seed):
    counts = defaultdict(Counter)
    for number in range(trials):
        rng = np.random.default_rng([seed, number])
        group = list(CLASSES)[number % len(CLASSES)]
        data_type, accumulator = rng.choice(CLASSES[group]).tolist()
        for kind, found in trial(folder, rng, data_type, accumulator):
            counts[kind, group][found] += 1
            if not kind.startswith("sound"):
                counts["all faults", group][found] += 1
    print("Each cell has the dumps called equal / inconclusive / different.\n")
    print(f"| Dump | {' | '.join(CLASSES)} |\n|---|---|---|---|")
    kinds = {kind for kind, _ in counts}
    for kind in sorted(kinds, key=lambda kind: (not kind.startswith("sound"), kind != "all faults", kind)):
        tallies = (counts[kind, group] for group in CLASSES)
        cells = (f"{n[EQUAL]} / {n[INCONCLUSIVE]} / {n[DIFFERENT]}" if n else "" for n in tallies)
        print(f"| {kind} | {' | '.join(cells)} |")


def times(folder):
    for accumulator in ("fp32", "fp16"):
        for shape in ((1, 10**7), (2500, 4000), (10**6, 10)):
            x = np.random.default_rng(0).standard_normal(shape).astype(TYPES[accumulator])
            for kind, dump in (("correct", pairs(x, np.add)), ("wrong", pairs(x, np.add) + x.dtype.type(30_000))):
                start = time.process_time()
                found = status(folder, x, dump, "sum", accumulator)
                print(f"{accumulator} {shape}, {kind}: status {found} in {time.process_time() - start:.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=300)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--times", action="store_true", help="measure the time in place of the rates")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, np.errstate(all="ignore"):
        if options.times:
            times(Path(scratch))
        else:
            rates(Path(scratch), options.trials, options.seed)
