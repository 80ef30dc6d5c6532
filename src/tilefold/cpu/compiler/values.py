"""What a kernel's variables hold, and how the values of several paths become one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, get_type_hints

from tilefold.cpu.compiler.integers import as_word, wrapped
from tilefold.cpu.simd.memory import load
from tilefold.cpu.simd.vector import BUILDER, Vec
from tilefold.dtypes import I64


class Refusal(Exception):
    """Code that kernels cannot have. The translator adds the file and line."""


@cache
def _fields(record: type) -> tuple[dict[str, tuple[int, type]], int]:
    """Each field's offset and type, and the size of all."""
    fields, size = {}, 0
    for name, kind in get_type_hints(record).items():
        fields[name] = size, kind
        size += 8 if kind in (int, bool) else _fields(kind)[1]
    return fields, size


@dataclass(frozen=True, eq=False)
class Record:
    """A packed NamedTuple in memory."""

    kind: type
    address: Vec

    def field(self, name: str) -> "Record | Vec":
        if name not in _fields(self.kind)[0]:
            raise Refusal(f"{self.kind.__name__} has no field {name}")
        offset, kind = _fields(self.kind)[0][name]
        address: Any = self.address + offset
        return load(address, I64, 0) if kind in (int, bool) else Record(kind, address)


def from_word(word: Vec, annotation: object) -> Record | Vec:
    if annotation in (int, bool):
        return word
    if isinstance(annotation, type) and hasattr(annotation, "_fields"):
        return Record(annotation, word)
    raise Refusal(f"a kernel takes int, bool and NamedTuple records, not {annotation}")


def from_python(value: object) -> object:
    """A constant, or what an `@inline` function returned."""
    if type(value) is tuple:
        return tuple(map(from_python, value))
    if isinstance(value, Vec) and not value.lanes and value.dtype.kind != "f":
        return as_word(value)
    return wrapped(value) if isinstance(value, int) else value


def for_inline(value: object) -> object:
    """An `@inline` function sees each integer as a scalar `Vec`, and each record as its address."""
    if type(value) is tuple:
        return tuple(map(for_inline, value))
    return value.address if isinstance(value, Record) else as_word(value) if isinstance(value, int) else value


def describe(value: object) -> str:
    """Values with one description can take each other's place."""
    if type(value) is tuple:
        return f"({', '.join(map(describe, value))})"
    if isinstance(value, Vec) and (value.lanes or value.dtype != I64):
        return f"{value.lanes} x {value.dtype}"
    return "an integer" if isinstance(value, int | Vec) else repr(value.kind if isinstance(value, Record) else value)


def phi_like(value: object) -> object:
    """A value at the start of the current block, which `connect` gives one source for each way in."""
    if type(value) is tuple:
        return tuple(map(phi_like, value))
    if isinstance(value, Record):
        return Record(value.kind, phi_like(value.address))  # type: ignore[arg-type]
    vec = for_inline(value)
    return Vec(BUILDER.get().phi(vec.value.type), vec.dtype, vec.lanes) if isinstance(vec, Vec) else value


def connect(phi: object, value: object, block: object, name: str) -> None:
    if describe(phi) != describe(value):
        raise Refusal(f"{name} is {describe(phi)} on one path and {describe(value)} on another")
    target, source = for_inline(phi), for_inline(value)
    if isinstance(target, Vec) and isinstance(source, Vec):
        target.value.add_incoming(source.value, block)
    elif type(phi) is tuple and type(value) is tuple:
        for pair in zip(phi, value, strict=True):
            connect(*pair, block, name)


def merged(sources: Sequence[tuple[object, object]], name: str) -> object:
    """The one value of (block, value) pairs that meet in the current block."""
    first = sources[0][1]
    if all(value is first for _, value in sources):
        return first
    phi = phi_like(first)
    for block, value in sources:
        connect(phi, value, block, name)
    return phi
