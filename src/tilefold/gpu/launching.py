"""The steps of a plan: kernels that are compiled once, and started with nothing but the tensors' addresses."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import torch
from torch import Tensor
from triton.runtime import JITFunction

Tensors: TypeAlias = dict[str, Tensor]  # "x", "where", the results, and the scratch of earlier steps
Step: TypeAlias = Callable[[Tensors], None]

UNUSED = "unused"  # names an int64 pointer that the kernel will not follow; any other missing name is None

_OPTIONS = {"enable_fp_fusion": False}  # the device rounds each operation as the interpreter does
_BITS = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


class Known(int):
    """The compiler may rely on whether this is 1, or a multiple of 16. That lets it load vectors."""


class Word(int):
    """Always takes 64 bits."""


def word(bits: int | None) -> Word | None:
    return None if bits is None else Word((bits + 2**63) % 2**64 - 2**63)


def _stand_in(number: Any) -> object:
    """Triton compiles anew for each integer that is 1 or a multiple of 16, in tuples even if told not to."""
    if isinstance(number, tuple):
        return tuple(map(_stand_in, number))
    if number is None:
        return None
    if isinstance(number, Known) and number == 1:
        return 1
    is_wide = isinstance(number, Word) or not -(2**31) <= number < 2**31
    return 2**32 * is_wide + (16 if isinstance(number, Known) and number % 16 == 0 else 3)


def _plain(number: Any) -> object:
    return tuple(map(_plain, number)) if isinstance(number, tuple) else None if number is None else int(number)


def bits_of(tensor: Tensor) -> Tensor:
    return tensor.detach().view(_BITS[tensor.element_size()])


class Launch:
    """A kernel takes pointers, then numbers, then constants. All later tensors must be aligned as the first were."""

    def __init__(
        self, kernel: Any, programs: int, pointers: Sequence[str], *numbers: object, warps: int = 4, **constants: object
    ) -> None:
        self._kernel, self._programs, self._pointers, self._warps = kernel, programs, pointers, warps
        ordered = [constants[name] for name in kernel.arg_names[len(pointers) + len(numbers) :]]
        self._arguments, self._stand_ins = (*map(_plain, numbers), *ordered), (*map(_stand_in, numbers), *ordered)
        self._nulls = [0 if name == UNUSED else None for name in pointers]
        self._start: Callable[..., None] | None = None

    def _as_bits(self, tensors: Tensors) -> list[Tensor | None]:
        known = {UNUSED: tensors["x"].new_empty(1, dtype=torch.int64), **tensors}
        return [bits_of(known[name]) if name in known else None for name in self._pointers]

    def __call__(self, tensors: Tensors) -> None:
        if self._start is None:
            if not isinstance(self._kernel, JITFunction):  # it is interpreted
                self._kernel[(self._programs,)](*self._as_bits(tensors), *self._arguments)
                return
            arguments = *self._as_bits(tensors), *self._stand_ins
            compiled = self._kernel.warmup(*arguments, grid=(1,), num_warps=self._warps, **_OPTIONS)
            self._start = compiled[self._programs, 1, 1]
        pairs = zip(self._pointers, self._nulls, strict=True)
        self._start(*[tensors[name].data_ptr() if name in tensors else null for name, null in pairs], *self._arguments)


def scratch(name: str, shape: tuple[int, ...], itemsize: int = 8, zeroed: bool = False) -> Step:
    """Of signed integers."""
    allocate, dtype = Tensor.new_zeros if zeroed else Tensor.new_empty, _BITS[itemsize]

    def step(tensors: Tensors) -> None:
        tensors[name] = allocate(tensors["x"], shape, dtype=dtype)

    return step
