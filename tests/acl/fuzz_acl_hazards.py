"""Write random aclnn programs, and compare the lines that tilefold reports with those that a plain model predicts.

    python fuzz_acl_hazards.py [PROGRAMS] [SEED]

A program makes random calls on two streams, and stops at its first fault. The model keeps sets of bytes and of calls,
and shares no code with the runtime.
"""

import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

DEVICE_BYTES, PINNED_BYTES, WORKSPACE_BYTES = 1024, 48, 512
MOST_STEPS = 14

PRELUDE = """\
#include <string.h>
#include "acl/acl.h"
#include "aclnnop/aclnn_copy.h"
static aclrtStream s[2];
static aclrtEvent e[2];
static char *d, *p, host[64];
static volatile char seen;
static uint64_t size;
static aclOpExecutor *plan;
static aclTensor *view(int at, int64_t length, int64_t step, int64_t storage) {
    return aclCreateTensor(&length, 1, ACL_INT8, &step, 0, ACL_FORMAT_ND, &storage, 1, d + at);
}
static void begin(int written) {
    aclrtSynchronizeDevice(), aclrtCreateEvent(e), aclrtCreateEvent(e + 1), aclrtMallocHost((void **)&p, 48);
    aclrtMalloc((void **)&d, 1024, ACL_MEM_MALLOC_HUGE_FIRST), aclrtMemset(d, 1024, 0, written);
}
"""
MAIN = """\
int main(void) {{
    aclInit(0), aclrtSetDevice(0), aclrtCreateStream(s), aclrtCreateStream(s + 1);
    {calls}
}}
"""


class Access(NamedTuple):
    reads: frozenset
    writes: frozenset


def device(start, count, step=1):
    return frozenset(("device", start + i * step) for i in range(count))


def pinned(start, count):
    return frozenset(("pinned", start + i) for i in range(count))


class Model:
    """Each step returns a line of C, and whether that line is a fault."""

    def __init__(self, rng, written):
        self.rng = rng
        self.written = device(0, written)
        self.queued = []
        self.known = {"host": set(), 0: set(), 1: set()}  # the queued calls that each party comes after
        self.events = [set(), set()]

    def touch(self, party, reads=frozenset(), writes=frozenset(), workspace=frozenset()):
        access = Access(reads, writes | workspace)
        ordered = self.known[party] | self.known["host"]
        unordered = [earlier for number, earlier in enumerate(self.queued) if number not in ordered]
        races = any(access.writes & (old.reads | old.writes) or access.reads & old.writes for old in unordered)
        reads_unwritten = any(byte[0] == "device" for byte in reads - self.written)
        self.written = (self.written | writes) - workspace
        if party != "host":
            self.known[party].add(len(self.queued))
            self.queued.append(access)
        return races or reads_unwritten

    def synchronisation(self):
        stream, event = self.rng.randrange(2), self.rng.randrange(2)
        kind = self.rng.randrange(4)
        if kind == 0:
            self.events[event] = set(self.known[stream])
            return f"aclrtRecordEvent(e[{event}], s[{stream}]);", False
        if kind == 1:
            self.known[stream] |= self.events[event]
            return f"aclrtStreamWaitEvent(s[{stream}], e[{event}]);", False
        if kind == 2:
            self.known["host"] |= self.events[event]
            return f"aclrtSynchronizeEvent(e[{event}]);", False
        self.known["host"] |= self.known[stream]
        return f"aclrtSynchronizeStream(s[{stream}]);", False

    def host_access(self):
        count = self.rng.choice([1, 2, 4, 7])
        at = self.rng.randrange(PINNED_BYTES - count + 1)
        if self.rng.random() < 0.5:
            line = f"p[{at}] = 1;" if count == 1 else f"memset(p + {at}, 1, {count});"
            return line, self.touch("host", writes=pinned(at, count))
        line = f"seen = p[{at}];" if count == 1 else f"memcpy(host, p + {at}, {count});"
        return line, self.touch("host", reads=pinned(at, count))

    def copy(self):
        count, party = self.rng.choice([1, 4, 9]), self.rng.choice([0, 0, 1, 1, "host"])
        here, there = self.rng.randrange(PINNED_BYTES - count + 1), self.rng.randrange(400, 520)
        ends = [(f"p + {here}", pinned(here, count)), (f"d + {there}", device(there, count))]
        (target, writes), (source, reads) = self.rng.sample(ends, 2)
        arguments = f"{target}, {count}, {source}, {count}, ACL_MEMCPY_DEFAULT"
        line = f"aclrtMemcpy({arguments});" if party == "host" else f"aclrtMemcpyAsync({arguments}, s[{party}]);"
        return line, self.touch(party, reads, writes)

    def launch(self):
        stream, step = self.rng.randrange(2), self.rng.choice([1, 3])
        source, target = self.rng.randrange(400, 440), self.rng.randrange(460, 490)
        room = self.rng.randrange(504, DEVICE_BYTES - WORKSPACE_BYTES + 1)
        is_past_storage = self.rng.random() < 0.1
        storage = 3 * step + 1 - is_past_storage
        line = (
            f"aclnnInplaceCopyGetWorkspaceSize(view({target}, 4, 2, 7), view({source}, 4, {step}, {storage}),"
            f" &size, &plan); aclnnInplaceCopy(d + {room}, size, plan, s[{stream}]);"
        )
        is_hazard = self.touch(stream, device(source, 4, step), device(target, 4, 2), device(room, WORKSPACE_BYTES))
        return line, is_hazard or is_past_storage


class Outcome(NamedTuple):
    faulty_programs: int
    missed: int
    sound_lines: int
    false_alarms: int


def measure(programs, seed):
    rng = random.Random(seed)
    lines = PRELUDE.splitlines()
    faults = set()
    for number in range(programs):
        written = rng.choice([DEVICE_BYTES, DEVICE_BYTES, 490])
        model = Model(rng, written)
        lines.append(f"__attribute__((noinline)) void program{number}(void) {{ begin({written});")
        steps = [model.synchronisation, model.host_access, model.copy, model.launch]
        for step in rng.choices(steps, weights=[4, 3, 4, 1], k=MOST_STEPS):
            line, is_fault = step()
            lines.append(line)
            if is_fault:
                faults.add(len(lines))
                break
        lines.append("}")
    calls = " ".join(f"program{number}();" for number in range(programs))
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "random.c")
        source.write_text("\n".join([*lines, MAIN.format(calls=calls)]))
        done = subprocess.run([sys.executable, "-m", "tilefold", "run", source], capture_output=True, text=True)
    assert done.returncode == 1 and "warning" not in done.stderr, done.stderr[-2000:]
    reported = set(map(int, re.findall(r", at random\.c:(\d+)$", done.stderr, re.MULTILINE)))
    sound_lines = len(lines) - len(PRELUDE.splitlines()) - 2 * programs - len(faults)
    return Outcome(len(faults), len(faults - reported), sound_lines, len(reported - faults))


if __name__ == "__main__":
    print(measure(int(sys.argv[1]) if sys.argv[1:] else 500, int(sys.argv[2]) if sys.argv[2:] else 0))
