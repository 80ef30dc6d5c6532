"""Run random sound calls, directly or replayed, on the libraries in argv[1], beside a plain record of written bytes.

Prints how many reads were faults, and how many were not.
"""

import ctypes
import random
import sys
from collections import Counter
from ctypes import byref, c_int64, c_void_p

from tilefold.acl.runtime import tasks

library, rng = ctypes.CDLL(f"{sys.argv[1]}/lib64/libopapi.so"), random.Random(0)
library.aclCreateTensor.restype = c_void_p
SIZE, INT16, ND, DEFAULT = 48, 6, 2, 4
host, reported = ctypes.create_string_buffer(SIZE), []
tasks.report_fault = lambda *details: reported.append(details)


def call(name, *arguments):
    assert getattr(library, name)(*(c_int64(a) if isinstance(a, int) else a for a in arguments)) == 0, name


def made(name, *before, after=()):
    handle = c_void_p()
    call(name, *before, byref(handle), *after)
    return handle.value


def allocate(size=SIZE):
    return made("aclrtMalloc", after=(size, 0))


def view(data, shape, strides, offset):
    """An int16 tensor, and the addresses of its bytes."""
    pair = c_int64 * 2
    described = pair(*shape), c_int64(2), INT16, pair(*strides), c_int64(offset), ND, None, c_int64(0), c_void_p(data)
    elements = [offset + i * strides[0] + j * strides[1] for i in range(shape[0]) for j in range(shape[1])]
    return library.aclCreateTensor(*described), {data + 2 * element + byte for element in elements for byte in (0, 1)}


def queue_a_call(first, second, written):
    """Returns whether it reads an unwritten byte, or None if it is no launch or download."""
    count = rng.choice([1, 2, 5, 20, 40, SIZE])
    source, target = (block + rng.randint(0, SIZE - count) for block in (first, second))
    kind = rng.choice(["fill", "upload", "across", "download", "launch"])
    if kind == "launch":
        strides = rng.randint(-3, 3), rng.randint(-3, 3)
        self, read = view(first, (2, 3), strides, rng.randint(9, 14))
        values, results = view(second, (2, 1), (rng.choice([-2, 1, 3]), 1), rng.randint(2, 20))
        executor = made("aclnnMedianDimGetWorkspaceSize", self, 1, 1, values, indices, byref(c_int64()))
        call("aclnnMedianDim", workspace, 512, executor, 0)
        written |= results
        return not read <= written
    if kind == "download":
        call("aclrtMemcpyAsync", host, SIZE, source, count, DEFAULT, 0)
        return not set(range(source, source + count)) <= written
    if kind == "fill":
        call("aclrtMemsetAsync", target, count, 0, count, 0)
    else:
        call("aclrtMemcpyAsync", target, count, source if kind == "across" else host, count, DEFAULT, 0)
    written -= set(range(target, target + count))
    written |= {target + i for i in range(count) if kind != "across" or source + i in written}
    return None


call("aclInit", 0)
call("aclrtSetDevice", 0)
workspace, outcomes = allocate(512), Counter()
indices = library.aclCreateTensor((c_int64 * 2)(2, 1), 2, 9, None, c_int64(0), ND, None, None, c_void_p(allocate()))
for _ in range(150):
    blocks, written = [allocate(), allocate()], set()
    for _ in range(10):
        reported.clear()
        if is_captured := rng.random() < 0.3:
            call("aclmdlRICaptureBegin", 0, 0)
        expected = queue_a_call(*rng.sample(blocks, 2), written)
        if is_captured:
            assert not reported
            call("aclmdlRIExecuteAsync", made("aclmdlRICaptureEnd", 0), 0)
        assert len(reported) == bool(expected)
        outcomes[expected] += 1
print(outcomes[True], outcomes[False])
