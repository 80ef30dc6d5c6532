"""The options that describe input files, and the files opened with them."""

import functools
import inspect
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar

import numpy as np
import typer

from tilefold.cli import formats, parsing
from tilefold.cli.formats.stored import Choices, Stored
from tilefold.cli.scratch import Spool
from tilefold.core.blocks import Block
from tilefold.core.operands import check_broadcasts
from tilefold.dtypes import Array, supported

T = TypeVar("T")

_MOST_MAPPED_AT_ONCE = 48  # the system maps up to 4 MiB around each block; with more frames, copying is leaner


def _option(name: str, metavar: str, text: str) -> Any:
    return typer.Option(
        name, metavar=metavar, help=text, rich_help_panel="Input files (once for all, or once for each)"
    )


class FileOptions(NamedTuple):
    key: Annotated[list[str] | None, _option("--key", "NAME", "The array in a .npz or .safetensors file.")] = None
    hdu: Annotated[list[str] | None, _option("--hdu", "HDU", "A FITS number or name. Default: the first image.")] = None
    raw_dtype: Annotated[list[str] | None, _option("--raw-dtype", "TYPE", "A raw dump's type, such as bf16.")] = None
    shape: Annotated[list[str] | None, _option("--shape", "SHAPE", "A raw dump's shape, such as 64x128.")] = None
    offset: Annotated[list[str] | None, _option("--offset", "BYTES", "Bytes to skip in a raw dump.")] = None
    byteorder: Annotated[
        list[str] | None, _option("--byteorder", "ORDER", "A raw dump's: little (default) or big.")
    ] = None

    def inputs(self, paths: Sequence[Path]) -> list[formats.Input]:
        kinds = list(map(formats.format_of, paths))

        def each(
            option: str, texts: list[str] | None, parse: Callable[[str], T], default: T, *readers: object
        ) -> list[T]:
            users = [i for i, kind in enumerate(kinds) if kind.read in readers]
            if texts and not users:
                raise ValueError(f"{option} does not apply to {' or '.join(map(str, paths[:3]))}, given the format")
            if texts and len(texts) not in (1, len(users)):
                raise ValueError(
                    f"{option} is given {len(texts)} times; give it once, or once for each of {len(users)} files"
                )
            values = dict(
                zip(users, map(parse, texts * len(users) if texts and len(texts) == 1 else texts or ()), strict=False)
            )
            return [values.get(i, default) for i in range(len(paths))]

        raw = formats.raw.read
        columns: list[list[Any]] = [
            each("--key", self.key, str, None, formats.npy.read_npz, formats.safetensors.read),
            each("--hdu", self.hdu, str, None, formats.fits.read),
            each("--raw-dtype", self.raw_dtype, lambda text: parsing.parse_type(text, "--raw-dtype"), None, raw),
            each("--shape", self.shape, lambda text: parsing.parse_shape(text, "--shape"), None, raw),
            each("--offset", self.offset, parsing.parse_offset, 0, raw),
            each("--byteorder", self.byteorder, parsing.parse_byte_order, "<", raw),
        ]
        choices = (Choices(*row) for row in zip(*columns, strict=True))
        return list(map(formats.Input, paths, kinds, choices))

    def read(
        self, paths: Sequence[Path], mask_hdu: str | None = None, masked: int = 0, usual_mask: str | None = None
    ) -> list[Stored]:
        """The first `masked` files must have the extension `mask_hdu`. With none named, `usual_mask` may be missing."""
        spool, inputs = Spool(), self.inputs(paths)
        for number, file in enumerate(inputs[:masked]):
            if mask_hdu is not None and file.format.read is not formats.fits.read:
                raise ValueError(f"--mask-hdu does not apply to {file.path}, which is not a FITS file")
            name = usual_mask if mask_hdu is None else mask_hdu
            inputs[number] = file._replace(
                choices=file.choices._replace(mask_hdu=name, mask_is_optional=mask_hdu is None)
            )
        return [file.read(spool) for file in inputs]


def with_file_options(command: Callable[..., T]) -> Callable[..., T]:
    """Typer sees the six options in place of the command's first parameter, which receives them as one."""

    @functools.wraps(command)
    def gathered(**arguments: Any) -> T:
        return command(FileOptions(*map(arguments.pop, FileOptions._fields)), **arguments)

    own = list(inspect.signature(command).parameters.values())[1:]
    every = *own, *inspect.signature(FileOptions).parameters.values()
    signature = inspect.Signature([parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in every])
    gathered.__signature__ = signature  # type: ignore[attr-defined]
    gathered.__annotations__ = {name: parameter.annotation for name, parameter in signature.parameters.items()}
    return gathered


def _most_mapped_at_once() -> int:
    """Each mapping holds a descriptor."""
    if sys.platform != "win32":
        import resource

        if (limit := resource.getrlimit(resource.RLIMIT_NOFILE)[0]) > 0:
            return min(_MOST_MAPPED_AT_ONCE, limit // 4)
    return _MOST_MAPPED_AT_ONCE


class Source:
    """One file, or several stacked along a new first axis."""

    def __init__(self, files: Sequence[Stored], weights: Stored | None = None, is_stack: bool = False) -> None:
        self._files, first = files, files[0]
        for other in files:
            if other.shape != first.shape:
                raise ValueError(f"cannot stack {other.path} of shape {other.shape} with {first.path} of {first.shape}")
        self.is_stack, self.headers = is_stack or len(files) > 1, [file.header for file in files]
        self._copies_frames = len(files) > _most_mapped_at_once()
        self._has_masks, self._weights = any(file.mask for file in files), weights
        self.is_plain = first.is_plain and not (self.is_stack or self._has_masks)  # whether a block costs no memory
        self.shape = (len(files), *first.shape) if self.is_stack else first.shape
        self.dtype = np.result_type(*{supported(file.dtype) for file in files})
        if weights:
            check_broadcasts("--weights", weights.shape, self.shape)
        inside = sorted(range(len(first.shape)), reverse=first.order == "C")
        self.innermost_first = [*(axis + 1 for axis in inside), 0] if self.is_stack else inside

    def file_axes_after(self, reduced: Sequence[int], keepdims: bool) -> list[int | None]:
        """For each axis that a reduction leaves, the axis of a file that it still is."""
        return [
            None if axis < self.is_stack or (axis in reduced and size != 1) else axis - self.is_stack
            for axis, size in enumerate(self.shape)
            if keepdims or axis not in reduced
        ]

    def frames(self, block: Block) -> list[Array]:
        parts = []
        for file in self._files[block[0]]:
            part = file[block[1:]]
            if supported(part.dtype) != self.dtype or (file.is_plain and self._copies_frames):
                part = part.astype(self.dtype)
            parts.append(part)
        return parts

    def __getitem__(self, block: Block) -> Array:
        return np.stack(self.frames(block)) if self.is_stack else self._files[0][block]

    def where(self, block: Block) -> Array | None:
        """Which elements the files' masks leave."""
        if not self._has_masks:
            return None
        files, inside = (self._files[block[0]], block[1:]) if self.is_stack else (self._files, block)
        visible = np.ones([len(files), *(cut.stop - cut.start for cut in inside)], bool)
        for number, file in enumerate(files):
            if file.mask:
                np.equal(file.mask[inside], 0, out=visible[number, ...])
        return visible if self.is_stack else visible[0, ...]

    def weights(self, block: Block) -> Array | None:
        if not self._weights:
            return None
        sizes = self._weights.shape
        cuts = zip(block[len(block) - len(sizes) :], sizes, strict=True)
        return self._weights[tuple(cut if size > 1 else slice(0, 1) for cut, size in cuts)]
