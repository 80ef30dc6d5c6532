"""An input with its masks: `where=`, a masked array's own, and lists of arrays that are never stacked."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tilefold.core.arrays import holds_masked, is_masked
from tilefold.core.foreign import as_numpy, check_stackable
from tilefold.core.memory import address_of
from tilefold.core.weights import Axes, laid
from tilefold.cpu.access.layout import FRAME_STRIDE, Layout, Mask
from tilefold.dtypes import BOOL, Array, DType, supported

_SMALLEST_FRAME = 64  # a smaller array's elements take less room than its Python object
_ODD_SHARE_COPIED = 1 / 16


def _with_odd_ones_copied(frames: Sequence[Array]) -> Sequence[Array]:
    """If a few frames differ in layout or type from all the others, give them the others' if that changes no value."""
    layouts = [(frame.strides, frame.dtype) for frame in frames]
    counts = Counter(layouts)
    usual, alike = counts.most_common(1)[0]
    if not 0 < len(frames) - alike <= len(frames) * _ODD_SHARE_COPIED:
        return frames
    model = frames[layouts.index(usual)]
    common = np.result_type(*{dtype for _, dtype in counts})
    if np.empty_like(model).strides != model.strides or common != model.dtype.newbyteorder("="):
        return frames
    copies = list(frames)
    for number, layout in enumerate(layouts):
        if layout != usual:
            copies[number] = np.empty_like(model)
            copies[number][...] = frames[number]
    return copies


class Stack:
    """Arrays of one shape, which stand for their `np.stack`."""

    def __init__(self, frames: Sequence[Array]) -> None:
        check_stackable(frames, "the frames")
        self.frames = frames = _with_odd_ones_copied(frames)
        self.shape = (len(frames), *frames[0].shape)
        layouts = {(frame.strides, frame.dtype) for frame in frames}
        self.is_uniform = len(layouts) == 1
        self.dtype: DType = frames[0].dtype if self.is_uniform else np.result_type(*{dtype for _, dtype in layouts})

    def __getitem__(self, block: tuple[slice, ...]) -> Array:
        return np.stack([frame[block[1:]] for frame in self.frames[block[0]]], dtype=self.dtype)


Part: TypeAlias = Array | Stack
Described: TypeAlias = tuple[tuple[int, ...], tuple[int, ...], DType, tuple[int, ...]]  # the arguments of layout_of


def layout_of(shape: tuple[int, ...], strides: tuple[int, ...], dtype: DType, frames: tuple[int, ...] = ()) -> Layout:
    return Layout(shape, strides, supported(dtype), not dtype.isnative, frames)


def describe(part: Part) -> Described:
    if isinstance(part, np.ndarray):
        return part.shape, part.strides, part.dtype, ()
    first = address_of(part.frames[0])
    offsets = tuple(address_of(frame) - first for frame in part.frames)
    return part.shape, (FRAME_STRIDE, *part.frames[0].strides), part.dtype, offsets


def _first_array(part: Part) -> Array:
    return part if isinstance(part, np.ndarray) else part.frames[0]


class Operand(NamedTuple):
    data: Part
    masks: tuple[tuple[Part, bool], ...] = ()  # each with whether true hides; a `where` comes first
    is_masked: bool = False  # whether results are masked arrays
    weights: Array | None = None  # broadcast to the data's shape

    @property
    def is_plain(self) -> bool:
        return not self.masks and self.weights is None and isinstance(self.data, np.ndarray)

    @property
    def is_uniform(self) -> bool:
        """Whether the engine can read it in place."""
        parts = self.data, *(mask for mask, _ in self.masks)
        return all(part.is_uniform for part in parts if isinstance(part, Stack))

    @property
    def arrays(self) -> list[Array]:
        """What the engine takes: the data, then the masks."""
        return [_first_array(self.data), *(_first_array(mask) for mask, _ in self.masks)]

    @property
    def layout(self) -> Layout:
        return layout_of(*describe(self.data))

    @property
    def mask_layouts(self) -> tuple[Mask, ...]:
        return tuple(Mask(layout_of(*describe(mask)), hides) for mask, hides in self.masks)

    def hiding(self, hidden: Array) -> "Operand":
        """Add a mask that is true for the elements to leave out."""
        return self._replace(masks=(*self.masks, (np.broadcast_to(hidden, self.data.shape), True)))

    def with_arrays(self, arrays: Sequence[Array]) -> "Operand":
        """Put other arrays in the places of `self.arrays`."""
        data, *masks = arrays
        senses = (hides for _, hides in self.masks)
        return self._replace(data=data, masks=tuple(zip(masks, senses, strict=True)))

    def block(self, index: tuple[slice, ...]) -> "Operand":
        masks, weights = ((mask[index], hides) for mask, hides in self.masks), self.weights
        return Operand(self.data[index], tuple(masks), self.is_masked, None if weights is None else weights[index])


def _data_and_mask(x: object) -> tuple[Array, Array | None]:
    if isinstance(x, Sequence) and holds_masked(x):
        pairs = [_data_and_mask(item) for item in x]
        masks = [np.zeros(data.shape, BOOL) if mask is None else mask for data, mask in pairs]
        return np.stack([data for data, _ in pairs]), np.stack(masks)
    array = as_numpy(x)
    if not is_masked(array):
        return np.asarray(array), None
    return np.asarray(array), np.broadcast_to(array.mask if array.dtype.names is None else False, array.shape)


def _are_frames(x: object) -> bool:
    if not isinstance(x, Sequence) or isinstance(x, str | bytes | memoryview) or not x:
        return False
    shape = getattr(x[0], "shape", None)
    alike = all(hasattr(item, "__array__") and getattr(item, "shape", None) == shape for item in x)
    return alike and shape is not None and int(np.prod(shape)) >= _SMALLEST_FRAME


def _frames_and_masks(x: Sequence[Any]) -> tuple[Stack, Stack | None]:
    frames, masks = zip(*map(_data_and_mask, x), strict=True)
    if frames[0].shape != np.shape(x[0]):
        raise ValueError(f"item 0 of x claims the shape {np.shape(x[0])}, but its data has shape {frames[0].shape}")
    if all(mask is None for mask in masks):
        return Stack(frames), None
    # Frames with no mask of their own share a clear one, laid out as the others are.
    own = [mask if mask is not None and (any(mask.strides) or mask.flat[0]) else None for mask in masks]
    model = next((mask for mask in own if mask is not None), None)
    clear = np.broadcast_to(False, frames[0].shape) if model is None else np.zeros_like(model)
    return Stack(frames), Stack([clear if mask is None else mask for mask in own])


def check_broadcasts(name: str, shape: Sequence[object], input_shape: Sequence[object]) -> None:
    sizes = zip(reversed(shape), reversed(input_shape), strict=False)
    if len(shape) > len(input_shape) or any(size != 1 and size != wanted and size == size for size, wanted in sizes):
        raise ValueError(
            f"{name} has shape {tuple(shape)}, which does not broadcast to the input's {tuple(input_shape)}"
        )


def check_where(dtype: DType, shape: Sequence[object], input_shape: Sequence[object]) -> None:
    if dtype != BOOL:
        raise TypeError(f"where has type {dtype}; it must be bool, true for the elements to use")
    check_broadcasts("where", shape, input_shape)


def _visible(where: Any, data: Part) -> Part:
    """An element whose `where` is itself masked is left out."""

    def plain(mask: object) -> Array:
        truths, unknown = _data_and_mask(mask)
        check_where(truths.dtype, truths.shape, data.shape)
        return truths if unknown is None else truths & ~unknown

    if isinstance(data, Stack) and _are_frames(where) and (len(where), *where[0].shape) == data.shape:
        return Stack([np.broadcast_to(plain(frame), data.shape[1:]) for frame in where])
    return np.broadcast_to(plain(where), data.shape)


def _weighted(operand: Operand, weights: object, axis: Axes) -> Operand:
    """A masked weight hides its element."""
    shape = operand.data.shape
    given, hidden = _data_and_mask(weights)
    supported(given.dtype, "weights")
    given = laid(given, shape, axis)
    check_broadcasts("weights", given.shape, shape)
    if hidden is not None:
        operand = operand.hiding(laid(hidden, shape, axis))
    return operand._replace(weights=np.broadcast_to(given, shape))


def operand_of(x: Any, where: Any, axis: int | tuple[int, ...] | None, weights: object = None) -> Operand:
    keeps_frames = axis is not None and _are_frames(x) and axis in (0, (0,), -len(x[0].shape) - 1)
    data, hidden = _frames_and_masks(x) if keeps_frames else _data_and_mask(x)
    masks = [] if where is None else [(_visible(where, data), False)]
    operand = Operand(data, (*masks, *([] if hidden is None else [(hidden, True)])), hidden is not None)
    return operand if weights is None else _weighted(operand, weights, axis)
