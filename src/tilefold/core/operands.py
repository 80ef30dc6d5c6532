"""An input with its masks: `where=`, a masked array's own, and lists of arrays that are never stacked."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias, TypeGuard

import numpy as np

from tilefold.core.arrays import holds_masked, is_masked
from tilefold.core.foreign import as_numpy, check_stackable
from tilefold.core.memory import address_of
from tilefold.core.weights import Axes, laid
from tilefold.cpu.access.layout import FRAME_STRIDE, Layout, Mask
from tilefold.dtypes import BOOL, Array, DType, supported

_SMALLEST_FRAME = 64  # elements; those of a smaller array take less room than its Python object
_ODD_SHARE_COPIED = 1 / 16  # of the frames, at most


def _with_odd_ones_copied(frames: Sequence[Array]) -> Sequence[Array]:
    """Copy the few frames whose layout or type differs from the usual one, so that the engine can read all in place."""
    layouts = [(frame.strides, frame.dtype) for frame in frames]
    counts = Counter(layouts)
    usual, usual_count = counts.most_common(1)[0]
    odd_count = len(frames) - usual_count
    if not 0 < odd_count <= len(frames) * _ODD_SHARE_COPIED:
        return frames
    model = frames[layouts.index(usual)]
    can_copy_layout = np.empty_like(model).strides == model.strides
    keeps_values = np.result_type(*{dtype for _, dtype in counts}) == model.dtype.newbyteorder("=")
    if not (can_copy_layout and keeps_values):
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
        frames = _with_odd_ones_copied(frames)
        self.frames = frames
        self.shape = (len(frames), *frames[0].shape)
        layouts = {(frame.strides, frame.dtype) for frame in frames}
        self.is_uniform = len(layouts) == 1
        self.dtype: DType = frames[0].dtype if self.is_uniform else np.result_type(*{dtype for _, dtype in layouts})

    def __getitem__(self, block: tuple[slice, ...]) -> Array:
        """Stack one block, as a copy."""
        return np.stack([frame[block[1:]] for frame in self.frames[block[0]]], dtype=self.dtype)


Part: TypeAlias = Array | Stack
# The arguments of `layout_of`. Every call makes one to find its plan, and a plain tuple is the quickest to make.
LayoutKey: TypeAlias = tuple[tuple[int, ...], tuple[int, ...], DType, tuple[int, ...]]


def layout_of(shape: tuple[int, ...], strides: tuple[int, ...], dtype: DType, frames: tuple[int, ...] = ()) -> Layout:
    return Layout(shape, strides, supported(dtype), swapped=not dtype.isnative, frames=frames)


def layout_key(part: Part) -> LayoutKey:
    if isinstance(part, np.ndarray):
        return part.shape, part.strides, part.dtype, ()
    first = address_of(part.frames[0])
    offsets = tuple(address_of(frame) - first for frame in part.frames)
    return part.shape, (FRAME_STRIDE, *part.frames[0].strides), part.dtype, offsets


def _first_array(part: Part) -> Array:
    return part if isinstance(part, np.ndarray) else part.frames[0]


class MaskData(NamedTuple):
    """A mask's elements. The engine's `Mask` has only their layout."""

    truths: Part
    hides: bool  # whether true leaves an element out, as in a masked array, rather than keeping it, as in `where`


class Operand(NamedTuple):
    """The arrays of one call. Masks and weights have the data's shape."""

    data: Part
    masks: tuple[MaskData, ...] = ()  # A `where` comes first.
    is_masked: bool = False  # whether results are masked arrays
    weights: Array | None = None  # broadcast to the data's shape

    @property
    def is_plain(self) -> bool:
        return not self.masks and self.weights is None and isinstance(self.data, np.ndarray)

    @property
    def is_uniform(self) -> bool:
        """Whether the engine can read it in place."""
        parts = self.data, *(mask.truths for mask in self.masks)
        return all(part.is_uniform for part in parts if isinstance(part, Stack))

    @property
    def arrays(self) -> list[Array]:
        """The arrays that the engine takes: the data, then the masks. A stack's first frame stands for all."""
        return [_first_array(self.data), *(_first_array(mask.truths) for mask in self.masks)]

    @property
    def layout(self) -> Layout:
        return layout_of(*layout_key(self.data))

    @property
    def mask_layouts(self) -> tuple[Mask, ...]:
        return tuple(Mask(layout_of(*layout_key(mask.truths)), mask.hides) for mask in self.masks)

    def hiding(self, hidden: Array) -> "Operand":
        """Add a mask that is true for the elements to leave out."""
        added = MaskData(np.broadcast_to(hidden, self.data.shape), hides=True)
        return self._replace(masks=(*self.masks, added))

    def with_arrays(self, arrays: Sequence[Array]) -> "Operand":
        """Put other arrays in the places of `self.arrays`."""
        data, *truths = arrays
        masks = tuple(MaskData(array, mask.hides) for array, mask in zip(truths, self.masks, strict=True))
        return self._replace(data=data, masks=masks)

    def block(self, index: tuple[slice, ...]) -> "Operand":
        """Take the same block of the data, the masks and the weights."""
        masks = tuple(MaskData(mask.truths[index], mask.hides) for mask in self.masks)
        weights = None if self.weights is None else self.weights[index]
        return Operand(self.data[index], masks, self.is_masked, weights)


def _data_and_mask(x: object) -> tuple[Array, Array | None]:
    """Split an array, or a list of them, into plain data and its own mask, which is None if it is not masked."""
    if isinstance(x, Sequence) and holds_masked(x):
        pairs = [_data_and_mask(item) for item in x]
        masks = [np.zeros(data.shape, BOOL) if mask is None else mask for data, mask in pairs]
        return np.stack([data for data, _ in pairs]), np.stack(masks)
    array = as_numpy(x)
    if not is_masked(array):
        return np.asarray(array), None
    # The mask of a structured type has fields too. That type is refused later, so any mask will do.
    hidden = array.mask if array.dtype.names is None else False
    return np.asarray(array), np.broadcast_to(hidden, array.shape)


def _are_frames(x: object) -> TypeGuard[Sequence[Array]]:
    """Tell whether `x` is a list of arrays of one shape, large enough to be worth leaving unstacked."""
    if not isinstance(x, Sequence) or isinstance(x, str | bytes | memoryview) or not x:
        return False
    shape = getattr(x[0], "shape", None)
    alike = all(hasattr(item, "__array__") and getattr(item, "shape", None) == shape for item in x)
    return alike and shape is not None and int(np.prod(shape)) >= _SMALLEST_FRAME


def _is_real_mask(mask: Array) -> bool:
    """A masked array that hides nothing has one broadcast False in place of a mask."""
    return any(mask.strides) or bool(mask.flat[0])


def _frames_and_masks(x: Sequence[Array]) -> tuple[Stack, Stack | None]:
    """Do what `_data_and_mask` does, without stacking."""
    frames, masks = zip(*map(_data_and_mask, x), strict=True)
    if frames[0].shape != np.shape(x[0]):
        raise ValueError(f"item 0 of x claims the shape {np.shape(x[0])}, but its data has shape {frames[0].shape}")
    if all(mask is None for mask in masks):
        return Stack(frames), None
    # Frames with no mask of their own share a clear one, laid out as the others are.
    own = [mask if mask is not None and _is_real_mask(mask) else None for mask in masks]
    model = next((mask for mask in own if mask is not None), None)
    clear = np.broadcast_to(False, frames[0].shape) if model is None else np.zeros_like(model)
    return Stack(frames), Stack([clear if mask is None else mask for mask in own])


def check_broadcasts(name: str, shape: Sequence[object], input_shape: Sequence[object]) -> None:
    """Refuse a shape that does not broadcast to the input's. A size that Dask does not know is NaN, and passes."""
    sizes = zip(reversed(shape), reversed(input_shape), strict=False)
    if len(shape) > len(input_shape) or any(size != 1 and size != wanted and size == size for size, wanted in sizes):
        raise ValueError(
            f"{name} has shape {tuple(shape)}, which does not broadcast to the input's {tuple(input_shape)}"
        )


def check_where(dtype: DType, shape: Sequence[object], input_shape: Sequence[object]) -> None:
    if dtype != BOOL:
        raise TypeError(f"where has type {dtype}; it must be bool, true for the elements to use")
    check_broadcasts("where", shape, input_shape)


def _visible(where: object, data: Part) -> Part:
    """Check `where`, and broadcast it to the data. An element whose `where` is itself masked is left out."""

    def plain(mask: object) -> Array:
        truths, unknown = _data_and_mask(mask)
        check_where(truths.dtype, truths.shape, data.shape)
        return truths if unknown is None else truths & ~unknown

    if isinstance(data, Stack) and _are_frames(where) and (len(where), *where[0].shape) == data.shape:
        return Stack([np.broadcast_to(plain(frame), data.shape[1:]) for frame in where])
    return np.broadcast_to(plain(where), data.shape)


def _weighted(operand: Operand, weights: object, axis: Axes) -> Operand:
    """Check the weights, and add them to the operand. A masked weight hides its element."""
    shape = operand.data.shape
    given, hidden = _data_and_mask(weights)
    supported(given.dtype, "weights")
    given = laid(given, shape, axis)
    check_broadcasts("weights", given.shape, shape)
    if hidden is not None:
        operand = operand.hiding(laid(hidden, shape, axis))
    return operand._replace(weights=np.broadcast_to(given, shape))


def operand_of(x: object, where: object, axis: Axes, weights: object = None, stacks: bool = False) -> Operand:
    """Gather a call's arrays. Unless it `stacks`, a list of frames stays as it is if just its own axis is reduced."""
    data: Part
    hidden: Part | None
    if not stacks and axis is not None and _are_frames(x) and axis in (0, (0,), -len(x[0].shape) - 1):
        data, hidden = _frames_and_masks(x)
    else:
        data, hidden = _data_and_mask(x)
    masks = []
    if where is not None:
        masks.append(MaskData(_visible(where, data), hides=False))
    if hidden is not None:
        masks.append(MaskData(hidden, hides=True))
    operand = Operand(data, tuple(masks), is_masked=hidden is not None)
    return operand if weights is None else _weighted(operand, weights, axis)
