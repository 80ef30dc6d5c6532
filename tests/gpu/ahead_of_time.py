"""Compile for an H100, with no GPU, what some calls would launch. Prints each kernel's name and PTX."""

import torch
import triton
from triton.backends.compiler import GPUTarget

import tilefold
from tilefold.backends.tensors.engines import ENGINES
from tilefold.gpu import launching


class Hopper:
    """Enough of a driver for Triton to specialise and compile a launch as it would on the device."""

    def get_current_target(self):
        return GPUTarget("cuda", 90, 32)

    def get_current_device(self):
        return 0

    def get_current_stream(self, device):
        return 0


def compile_only(kernel, programs, device, *arguments, **constants):
    compiled = kernel.warmup(*arguments, grid=(programs,), **constants, **launching.OPTIONS)
    assert compiled.asm["cubin"] and compiled.metadata.shared <= 227 << 10
    assert all(
        kind == "i64"
        for value, kind in zip(arguments, compiled.src.signature.values(), strict=False)
        if isinstance(value, int) and value >> 31
    )
    print("KERNEL", compiled.name, compiled.asm["ptx"])


def compile_instead_of_launching():
    triton.runtime.driver.set_active(Hopper())
    launching.launch, ENGINES["cpu"] = compile_only, ENGINES["cuda"]


def empty(dtype, *shape):
    return torch.empty(shape, dtype=getattr(torch, dtype))


if __name__ == "__main__":
    compile_instead_of_launching()
    tilefold.sum(empty("float32", 64, 8192), 1)
    tilefold.mean(empty("bfloat16", 8192, 256), 0, where=empty("bool", 256), skipna=True)
    tilefold.l2norm(empty("float64", 3, 70, 5), (0, 2), dtype=torch.float16)
    tilefold.prod(empty("int8", 9000), dtype=torch.uint64)
    tilefold.mean(empty("int64", 40), dtype=torch.int32)
    tilefold.min(empty("float16", 1, 1), initial=3)
    tilefold.median_dim(empty("int8", 1).expand(3 << 30))
    tilefold.count(empty("uint8", 3 << 30)[:: 1 << 20])
    tilefold.nanmedian_dim(empty("float16", 9, 4096), 0)
    tilefold.median_dim(empty("float64", 64, 100), 1, where=empty("bool", 100))
    tilefold.nanmedian_dim(empty("bfloat16", 1 << 20))
    tilefold.partadd(empty("bfloat16", 3, 64, 256), empty("bfloat16", 3, 32, 128))
