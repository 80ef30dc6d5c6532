"""Refuse to combine by position and raw value what carries other labels or another unit."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol, Self

from tilefold.core.arrays import foreign_parts
from tilefold.core.foreign import shape_of
from tilefold.core.weights import Axes, weighted_axes
from tilefold.loaded import is_from


class _Index(Protocol):
    """What we use of pandas's `Index`."""

    def __len__(self) -> int: ...
    def __getitem__(self, part: slice) -> Self: ...
    def astype(self, dtype: type) -> Self: ...
    def equals(self, other: object) -> bool: ...


class _Axis(NamedTuple):
    size: int
    name: Hashable | None  # of an xarray dimension
    index: _Index | None  # type: ignore[assignment]


def _axes(x: Any) -> list[_Axis]:
    """Describe the axes of a pandas or xarray object. Anything else has no labels, and gives none."""
    if is_from(x, "pandas", "Series", "DataFrame"):
        return [_Axis(len(index), None, index) for index in x.axes]
    if is_from(x, "xarray", "DataArray", "Variable"):
        indexes = getattr(x, "indexes", {})
        return [_Axis(size, name, indexes.get(name)) for name, size in zip(x.dims, x.shape, strict=True)]
    return []


def _unit(x: Any) -> object:
    """Find an array's unit, or None. astropy calls it `unit`; pint, unyt and the CF conventions call it `units`."""
    if is_from(x, "xarray", "DataArray", "Variable"):
        return x.attrs["units"] if "units" in x.attrs else _unit(x.data)
    if is_from(x, "pandas", "Series", "DataFrame"):  # whose attributes may be its columns
        return None
    x = getattr(x, "_meta", x) if is_from(x, "dask.array", "Array") else x
    return getattr(x, "unit", getattr(x, "units", None))


def _parts(operands: dict[str, object]) -> Iterator[tuple[str, object]]:
    """Yield each foreign array among the operands, with the words that name it in an error."""
    for name, operand in operands.items():
        for part in foreign_parts(operand):
            yield name if part is operand else f"an item of {name}", part


def _other(name: str, earlier: str) -> str:
    return "an earlier one" if name == earlier else earlier


def check_units(**operands: object) -> None:
    """Refuse operands with different units. One that has no unit agrees with any."""
    units = [(name, unit) for name, part in _parts(operands) if (unit := _unit(part)) is not None]
    for name, unit in units[1:]:
        earlier, first = units[0]
        if unit is not first and str(unit) != str(first) and unit != first:
            raise ValueError(
                f"{name} has the unit '{unit}', but {_other(name, earlier)} has '{first}'; convert them to one"
            )


def _are_equal(a: _Index, b: _Index) -> bool:
    """Compare labels, which may be equal and yet have other types or time zones."""
    return bool(a.equals(b) or a.astype(object).equals(b.astype(object)))


def _axes_from_the_last(part: object, is_weights: bool, x: object, axis: Axes) -> Iterator[tuple[int, _Axis]]:
    """Give each labelled axis its place in the input, counted from the input's last axis."""
    own = _axes(part)
    if own and is_weights:
        shape = shape_of(x)
        if along := weighted_axes([one.size for one in own], shape, axis):
            return zip((len(shape) - 1 - one for one in along), own, strict=True)
    return enumerate(reversed(own))


def check_labels(corners: bool = False, reduced: Axes = None, **operands: object) -> None:
    """Refuse operands whose axes meet under different names or labels.

    Axes are matched from the last, as in broadcasting. With `corners`, the shorter meets the longer's start.
    Weights may lie along the `reduced` axes of `x` instead.
    """
    # These hold what was first seen at each place, and the operand that had it.
    names: dict[int, tuple[str, Hashable]] = {}
    indexes: dict[tuple[int, int], tuple[str, _Index]] = {}
    for name, part in _parts(operands):
        for place, axis in _axes_from_the_last(part, name == "weights", operands.get("x"), reduced):
            if axis.name is not None:
                earlier, dimension = names.setdefault(place, (name, axis.name))
                if axis.name != dimension:
                    raise ValueError(
                        f"{name} has the dimension {axis.name!r} where {_other(name, earlier)} has {dimension!r};"
                        " transpose or rename it, since elements are combined by position"
                    )
            if axis.index is not None:  # an axis of another size is broadcast, or refused for its shape
                earlier, index = indexes.setdefault((place, 0 if corners else axis.size), (name, axis.index))
                shared = min(len(index), axis.size)
                if not _are_equal(index[:shared], axis.index[:shared]):
                    remedy = "squeeze that axis" if axis.size == 1 else "align them"
                    along = axis.name or f"axis {-1 - place}"
                    raise ValueError(
                        f"{name} has other labels than {_other(name, earlier)} along {along};"
                        f" {remedy} first, since elements are combined by position"
                    )


def check_labels_along(x: object, axes: Sequence[int], **keys: object) -> None:
    """Refuse keys, such as the labels of groups, whose names or indexes differ from those of these axes of `x`."""
    ours = _axes(x)
    for name, key in keys.items():
        theirs = _axes(key)
        if not ours or len(theirs) != len(axes):
            continue
        for own, other in zip((ours[axis] for axis in axes), theirs, strict=True):
            if None not in (own.name, other.name) and own.name != other.name:
                raise ValueError(f"{name} has the dimension {other.name!r} where x has {own.name!r}; transpose it")
            if own.index is not None and other.index is not None and not own.index.equals(other.index):
                raise ValueError(
                    f"{name} and x have different indexes, but they are matched by position; align them first"
                )
