"""Random programs for dsp_script.c, each with the verdict of a plain model. Run it to count misses and false alarms.

python tests/dsp/fuzz_dsp_races.py PROGRAMS
"""

import random
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dsp_tools import PROGRAMS, build_for_dsp, run_captured

CORES = 4
EVERY_CORE = (1 << CORES) - 1
SPOTS = [0, 1, 2, 3, 5, 8, 1022, 1023, 1024, 1025, 1028, 2048, 4096, 4097]  # around the ends of words and blocks
# The words that a report of each kind of bug must have. None stands for a sound program.
BUGS = [None, "a race", "never written"]


class Access(NamedTuple):
    step: int
    cores: list[int]
    start: int
    stop: int
    is_write: bool


def _members(mask):
    return [core for core in range(CORES) if mask >> core & 1]


class Model:
    """Keeps every access, and for each core the set of (step, core) that are ordered before its next one."""

    def __init__(self):
        self.steps = []
        self.accesses = []
        self.known = [set() for _ in range(CORES)]
        self.data = np.zeros(SPOTS[-1], int)  # 0 stands for a byte that was never written

    def _races(self, known, start, stop, is_write):
        return any(
            (other.step, core) not in known
            for other in self.accesses
            if other.start < stop and start < other.stop and (is_write or other.is_write)
            for core in other.cores
        )

    def _joined(self, cores):
        return set().union(*(self.known[core] for core in cores))

    def bugs_of(self, action, cores, start, stop, value):
        """Returns the bugs that a step would add."""
        is_write = action in ("memset", "store")
        races = any(self._races(self.known[core], start, stop, is_write) for core in cores)
        if action == "reduce":
            races |= self._races(self._joined(cores), value, value + 1, is_write=True)
        reads_gap = not is_write and not self.data[start:stop].all()
        return {bug for bug, is_there in (("a race", races), ("never written", reads_gap)) if is_there}

    def add(self, action, cores, start=0, stop=0, value=0):
        step = len(self.steps)
        if action in ("memset", "store"):
            self.data[start:stop] = value
        if action in ("memset", "store", "load", "reduce"):
            self.accesses.append(Access(step, cores, start, stop, is_write=action in ("memset", "store")))
        if action == "reduce":
            self.data[value] = max(self.data[start:stop].max(), 1)
            self.accesses.append(Access(step, cores, value, value + 1, is_write=True))
        for core in cores:
            self.known[core].add((step, core))
        if action in ("reduce", "barrier", "signal"):
            passed_on = self._joined([value] if action == "signal" else cores)
            for core in cores:
                self.known[core] |= passed_on
        self.steps.append(f"{action} {sum(1 << core for core in cores)} {start} {stop} {value}")


def random_program(seed, bug):
    """Returns 40 steps or more, of which exactly one has this bug."""
    rng = random.Random(seed)
    model = Model()
    # The program's first steps leave out one piece of memory, which stays unwritten until the bug has been planted.
    gap = rng.randrange(len(SPOTS) - 1)
    model.add("memset", [0], 0, SPOTS[gap], 1)
    model.add("memset", [1], SPOTS[gap + 1], SPOTS[-1], 1)
    model.add("barrier", _members(EVERY_CORE))
    while len(model.steps) < 40 or bug:
        action = rng.choice(["memset", "store", "load", "reduce"] * 2 + ["barrier", "signal", "sleep"])
        cores = _members(rng.randrange(1, EVERY_CORE + 1))
        if action in ("barrier", "signal", "sleep"):
            model.add(action, cores, value=rng.randrange(2000) if action == "sleep" else rng.choice(cores))
            continue
        first = rng.randrange(len(SPOTS) - 1)
        start, stop = SPOTS[first], rng.choice(SPOTS[first + 1 : first + 4])
        if action == "reduce":
            value = rng.choice([spot for spot in SPOTS[:-1] if not start <= spot < stop])
            written = range(value, value + 1)
        elif action == "load":
            value = model.data[start:stop].max()
            written = range(0)
        else:
            cores = [rng.choice(cores)]
            value = rng.randrange(1, 128)
            written = range(start, stop)
        if bug == "never written" and SPOTS[gap] in written:
            continue
        if found := model.bugs_of(action, cores, start, stop, value):
            if found != {bug} or len(model.steps) < 15:
                continue
            model.add(action, cores, start, stop, value)
            if bug == "never written":  # A later write would race with this read, unless the cores meet first.
                model.add("barrier", _members(EVERY_CORE))
            bug = None
        else:
            model.add(action, cores, start, stop, value)
    return model.steps


def build(folder):
    return build_for_dsp(folder, "cc", "-O1", PROGRAMS / "dsp_script.c")


def gets_right_verdict(program, seed, bug):
    status, errors = run_captured("--platform", "FT78NE", "--cores", EVERY_CORE, program, *random_program(seed, bug))
    return (status == 1 and bug in errors) if bug else (status, errors) == (0, "")


def measure(count):
    with tempfile.TemporaryDirectory() as folder:
        program = build(Path(folder))
        for bug in BUGS:
            wrong = [seed for seed in range(count) if not gets_right_verdict(program, seed, bug)]
            print(f"{bug or 'sound'}: {len(wrong)} wrong verdicts in {count} programs", *wrong)


if __name__ == "__main__":
    measure(int(sys.argv[1]))
