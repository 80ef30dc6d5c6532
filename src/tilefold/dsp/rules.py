"""What a call to the DSP's Reduce must satisfy, from Python or from C."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Protocol

from tilefold.chips.platforms import Dsp
from tilefold.core.arguments import as_index
from tilefold.core.memory import overlaps
from tilefold.dsp.steps import AxisStep, reduction_of
from tilefold.dtypes import F16, F32, F64, I8, I16, I32, U8, Array, DType
from tilefold.modes import ReduceMode, as_mode

MOST_CORES = 8
MOST_AXES = 32
# The type of the input, and that of the published signature's output.
TYPES = {"i8": (I8, I8), "i16": (I16, F16), "i32": (I32, F32), "hp": (F16, F16), "fp": (F32, F32), "dp": (F64, F64)}


class DspError(ValueError):
    """A call that a device would refuse, or that would corrupt its memory."""


class DspWarning(UserWarning):
    """A call that gives the right answer here, but may not on a device."""


class Risk(NamedTuple):
    """An overlap among a call's buffers. In a C program it is a fault, or else a suspicion."""

    message: str
    is_fault: bool


class Memory(Protocol):
    """What a pointer means: an array in Python, an address in C. Each method refuses one that it cannot serve."""

    def sizes(self, name: str, pointer: Any, count: int) -> Sequence[int]: ...

    def pointers(self, name: str, pointer: Any, count: int) -> Sequence[Any]: ...

    def buffer(self, name: str, pointer: Any, dtype: DType, count: int, private: bool, written: bool) -> Array: ...


class Call(NamedTuple):
    function: str  # such as "fp_reduce_s"
    same_type: bool  # whether the output has the input's type rather than the published one
    source: Any
    destination: Any
    temporaries: tuple[Any, ...]
    core_mask: int

    @property
    def is_private(self) -> bool:
        return self.function.endswith("_p")

    @property
    def types(self) -> tuple[DType, DType]:
        source, published = TYPES[self.function.partition("_")[0]]
        return source, source if self.same_type else published


def cores_of(mask: int) -> list[int]:
    return [core for core in range(mask.bit_length()) if mask >> core & 1]


def check_mask(mask: int, platform: Dsp | None, name: str = "core_mask") -> None:
    cores = platform.cores if platform else MOST_CORES
    if not 0 < mask < 1 << cores:
        owner = f"{platform.name} has" if platform else "a DSP has at most"
        raise DspError(f"{name} is {mask:#b}; {owner} {cores} cores, so it must be from 0b1 to {(1 << cores) - 1:#b}")


def check_platform(call: Call, platform: Dsp | None) -> None:
    """The rules that need no look at memory."""
    if platform and call.types[0] not in platform.types:
        offered = ", ".join(prefix for prefix, (dtype, _) in TYPES.items() if dtype in platform.types)
        raise DspError(f"{platform.name} does not support {call.types[0]}; its types are {offered}")
    check_mask(call.core_mask, platform)
    if call.is_private and call.core_mask.bit_count() > 1:
        raise DspError(f"core_mask is {call.core_mask:#b}, but a _p function runs on one core only; use _s for several")


def _mode_of(parameter: Any) -> ReduceMode:
    try:
        return as_mode(parameter.mode_)
    except ValueError as error:
        raise DspError(f"mode_ holds an {error}") from None


def _steps_of(parameter: Any, memory: Memory, reads_output_num: bool) -> tuple[AxisStep, ...]:
    count = as_index(parameter.num_axes_, "num_axes_")
    if not 1 <= count <= MOST_AXES:
        raise DspError(f"num_axes_ is {count}; it must be from 1 to {MOST_AXES}")
    names = "outer_sizes_", "axis_sizes_", "inner_sizes_"
    steps = tuple(map(AxisStep, *(memory.sizes(name, getattr(parameter, name), count) for name in names)))
    left, origin = as_index(parameter.total_num_, "total_num_"), "total_num_ is"
    if left >> 31 > 0:
        raise DspError(f"total_num_ is {left}, which does not fit a C int")
    for i, step in enumerate(steps):
        for name, size in zip(names, step, strict=True):
            if size < 1:
                raise DspError(f"{name}[{i}] is {size}; every size must be 1 or more")
        if step.results * step.axis != left:
            product = " * ".join(f"{name}[{i}]" for name in names)
            factors = f"{step.outer} * {step.axis} * {step.inner} = {step.results * step.axis}"
            raise DspError(f"the sizes contradict each other: {product} is {factors}, but {origin} {left}")
        left, origin = step.results, "the step before leaves"
    if reads_output_num and parameter.output_num_ != left:
        raise DspError(f"the sizes contradict each other: output_num_ is {parameter.output_num_}, but {origin} {left}")
    return steps


def _risks(call: Call, source: Array, out: Array, intermediates: list[Array], scratch: list[Array]) -> Iterator[Risk]:
    has_several_cores = call.core_mask.bit_count() > 1
    # The vendor's own example gives every step one buffer, so a device may allow it.
    if has_several_cores and any(overlaps(a, b) for a, b in pairwise(intermediates)):
        message = "consecutive data_buffers_ overlap, so a device's cores would race; give each step its own buffer"
        yield Risk(message, is_fault=False)
    if overlaps(source, out):  # One core may well read each element before it writes over it.
        yield Risk("src_data overlaps dst_data, so a device may overwrite input before reading it", has_several_cores)
    if any(overlaps(source, other) for other in scratch):
        message = "src_data overlaps a working buffer, so a device may overwrite input before reading it"
        yield Risk(message, is_fault=True)
    if any(overlaps(out, other) for other in scratch):
        yield Risk("dst_data overlaps a working buffer, so a device may overwrite one with the other", is_fault=True)


def prepare(call: Call, parameter: Any, memory: Memory, warn: Callable[[Risk], None]) -> Callable[[], object]:
    """Check everything, and return the work. `parameter` has the members of a ReduceParameter."""
    (source_type, out_type), mode = call.types, _mode_of(parameter)
    steps = _steps_of(parameter, memory, reads_output_num=call.is_private)
    source = memory.buffer("src_data", call.source, source_type, parameter.total_num_, call.is_private, False)
    out = memory.buffer("dst_data", call.destination, out_type, steps[-1].results, call.is_private, True)

    def working(name: str, pointer: Any, size: int) -> Array:
        return memory.buffer(name, pointer, U8, size, False, True)

    scratch = list(map(working, ("tmp_src_data", "tmp_dst_data"), call.temporaries, (source.nbytes, out.nbytes)))
    pointers = memory.pointers("data_buffers_", parameter.data_buffers_, len(steps) - 1) if steps[1:] else ()
    intermediates = [
        working(f"data_buffers_[{i}]", pointer, steps[i].results * out.itemsize) for i, pointer in enumerate(pointers)
    ]
    for risk in _risks(call, source, out, intermediates, scratch + intermediates):
        warn(risk)
    return reduction_of(steps, mode, source, out)
