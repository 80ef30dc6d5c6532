"""Compile for an H100, with no GPU, what some calls would launch. Prints each kernel's name and PTX, as JSON."""

import json

import torch
import triton
from triton.backends.compiler import GPUTarget

import tilefold
from tilefold.backends.tensors.engines import ENGINES

KERNELS = []  # the name and the PTX of each, in the order of first use


def _leaves(signature, arguments, path=()):
    for number, (kind, value) in enumerate(zip(signature, arguments, strict=True)):
        if isinstance(kind, tuple):
            yield from _leaves(kind, value, (*path, number))
        else:
            yield (*path, number), kind, value


class CheckingLauncher:
    """Runs nothing, but checks that the arguments are what the kernel was compiled for."""

    def __init__(self, source, metadata):
        self.source = source

    def __call__(self, *arguments):
        signature = list(self.source.signature.values())
        assert 0 < arguments[0] < 2**31
        for path, kind, value in _leaves(signature, arguments[-len(signature) :]):
            if kind == "constexpr":
                assert value == self.source.constants[path]
            else:
                bits = 64 if kind.startswith("*") else {"i32": 32, "i64": 64}[kind]
                assert type(value) is int and -(2 ** (bits - 1)) <= value < 2 ** (bits - 1)
                assert all(value % divisor == 0 for _, divisor in self.source.attrs.get(path, ()))


class Hopper:
    """Enough of a driver for Triton to compile and launch as it would on the device."""

    launcher_cls = CheckingLauncher
    utils = property(lambda self: self)

    def get_current_target(self):
        return GPUTarget("cuda", 90, 32)

    def get_current_device(self):
        return 0

    def get_current_stream(self, device):
        return 0

    def get_device_properties(self, device):
        return {"max_shared_mem": 227 << 10}

    def load_binary(self, name, binary, shared, device):
        return name, 0, 0, 0, 1024

    def unload_module(self, module):
        pass


def compile_instead_of_launching():
    def note(module, function, name, files, key):
        with open(files[f"{name}.ptx"]) as ptx:
            KERNELS.append((name, ptx.read()))

    triton.runtime.driver.set_active(Hopper())
    triton.knobs.runtime.kernel_load_end_hook.add(note)
    ENGINES["cpu"] = ENGINES["cuda"]


def empty(dtype, *shape):
    return torch.empty(shape, dtype=getattr(torch, dtype))


def some_of_each():
    tilefold.sum(empty("float32", 64, 8192), 1)
    tilefold.mean(empty("bfloat16", 8192, 256), 0, where=empty("bool", 256), skipna=True)
    tilefold.l2norm(empty("float64", 3, 70, 5), (0, 2), dtype=torch.float16)
    tilefold.prod(empty("int8", 9000), dtype=torch.uint64)
    tilefold.mean(empty("int64", 40), dtype=torch.int32)
    tilefold.min(empty("float16", 1, 1), initial=3)
    tilefold.std(empty("float64", 1 << 16), ddof=1, fill_value=0)
    tilefold.var(empty("uint64", 9, 9), 0)
    tilefold.absmax(empty("int8", 70, 9), 1)
    tilefold.argmin(empty("float32", 70, 9).T, skipna=True)
    tilefold.count(empty("uint8", 3 << 30)[:: 1 << 20])
    tilefold.nanmedian_dim(empty("float16", 9, 4096), 0)
    tilefold.quantile(empty("int64", 300, 3), [0.1, 0.2], 1, method="hazen")
    tilefold.median_dim(empty("float64", 64, 100), 1, where=empty("bool", 100))
    tilefold.nanquantile(empty("float32", 64, 50), [0.5] * 9, 1)
    tilefold.kthvalue(empty("float32", 3001, 4096), 5, 0)
    tilefold.median_dim(empty("int8", 1).expand(3 << 30))
    tilefold.nanmedian(empty("bfloat16", 1 << 20))
    tilefold.partadd(empty("bfloat16", 3, 64, 256), empty("bfloat16", 3, 32, 128))


def more_sizes_of_the_same():
    for size in (2048, 2049, 2064, 3001):
        tilefold.nanmedian_dim(empty("float16", 9 + size % 7, size), 0)
        tilefold.median_dim(empty("float64", size, 96 + size % 17), 1, where=empty("bool", 96 + size % 17))
        tilefold.sum(empty("float32", size, 4096 + 16 * size), 1)


if __name__ == "__main__":
    compile_instead_of_launching()
    some_of_each()
    first = len(KERNELS)
    more_sizes_of_the_same()
    print(json.dumps({"first": KERNELS[:first], "later": [name for name, _ in KERNELS[first:]]}))
