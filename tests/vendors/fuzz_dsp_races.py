"""Random DSP programs for dsp_script.c, each with the verdict of a plain model that sees every write."""

import random
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from tilefold.sdk.dsp.library import build_object
from tilefold.sdk.toolchain import INCLUDE

CORES = 4
EVERY_CORE = (1 << CORES) - 1
SPOTS = [0, 1, 2, 3, 5, 8, 4094, 4095, 4096, 4097, 4100, 8192]  # around the ends of words and pages


class Model:
    """Keeps, for each core, the set of steps that are ordered before its next one."""

    def __init__(self):
        self.steps, self.writes, self.reads = [], [], []
        self.stores = []  # a write that several cores make is one store for each
        self.known = [set() for _ in range(CORES)]
        self.data = np.zeros(SPOTS[-1], int)

    def _members(self, mask):
        return [core for core in range(CORES) if mask >> core & 1]

    def _unordered(self, accesses, mask, start, stop):
        overlapping = {step for step, a, b in accesses if a < stop and start < b}
        return any(overlapping - self.known[core] for core in self._members(mask))

    def write_races(self, mask, start, stop):
        return self._unordered(self.reads, mask, start, stop)

    def write_clashes(self, mask, start, stop):
        """Whether it is unordered with another write, so that either may last."""
        return self._unordered(self.stores, mask, start, stop)

    def read_races(self, mask, start, stop):
        return self._unordered(self.writes, mask, start, stop)

    def add(self, action, mask, start=0, stop=0):
        step, members, value = len(self.steps), self._members(mask), 0
        if action == "w":
            value = self.data[start:stop] = len(self.writes) + 1
            self.writes.append((step, start, stop))
            self.stores += [((step, core), start, stop) for core in members]
        if action == "r":
            value = self.data[start:stop].max()
            self.reads.append((step, start, stop))
        joined = set().union(*(self.known[core] for core in members)) if action in "br" else set()
        for core in members:
            self.known[core] |= joined | {step, (step, core)}
        self.steps.append(f"{action} {mask} {start} {stop} {value}")


def random_program(seed, has_race, longest_sleep=2000):
    """Steps with exactly one unordered write or call, or none. Every core may write the same bytes."""
    rng, model, races_left = random.Random(seed), Model(), int(has_race)
    model.add("w", 1, 0, SPOTS[-1])
    model.add("b", EVERY_CORE)
    while len(model.steps) < 30 or races_left:
        action, mask = rng.choice("wwwwrrrbs"), rng.choice([EVERY_CORE, *range(1, EVERY_CORE + 1)])
        first = rng.randrange(len(SPOTS) - 1)
        span = SPOTS[first], rng.choice(SPOTS[first + 1 : first + 4])
        if action in "bs":
            model.add(action, mask, rng.randrange(longest_sleep))
            continue
        if action == "w":
            mask = rng.choice([EVERY_CORE, 1, 2, 4, 8])
            if model.write_clashes(mask, *span):
                continue
        if (model.write_races if action == "w" else model.read_races)(mask, *span):
            if not races_left or len(model.steps) < 15 or (mask == EVERY_CORE and action == "w"):
                continue
            races_left -= 1
        model.add(action, mask, *span)
    return model.steps


def measure(count):
    """Prints how many sound programs get a warning or a wrong result, and how many races are missed."""
    with tempfile.TemporaryDirectory() as folder:
        source, program = Path(__file__).with_name("programs") / "dsp_script.c", Path(folder, "program")
        subprocess.run(["cc", f"-I{INCLUDE}", source, build_object(Path(folder)), "-o", program], check=True)
        command = [sys.executable, "-m", "tilefold", "run", "--platform", "FT78NE", "--cores", "15", program]

        def printed(seed, has_race):
            return subprocess.check_output([*command, *random_program(seed, has_race)], stderr=subprocess.STDOUT)

        print("false alarms:", sum(bool(printed(seed, False)) for seed in range(count)), "of", count)
        print("misses:", sum(b"a race" not in printed(seed, True) for seed in range(count)), "of", count)


if __name__ == "__main__":
    measure(int(sys.argv[1]))
