"""The options that describe input files, and the files opened with them."""

import functools
import inspect
import itertools
from collections.abc import Callable, Container, Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar

import typer

from tilefold.cli import formats, parsing
from tilefold.cli.formats.stored import Choices, Masking, Stored
from tilefold.cli.messages import warn
from tilefold.cli.scratch import Spool

T = TypeVar("T")


def _option(name: str, metavar: str, text: str) -> Any:
    return typer.Option(
        name, metavar=metavar, help=text, rich_help_panel="Input files (once for all, or once for each)"
    )


def _mask_option(name: str, metavar: str, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, rich_help_panel="FITS masks")


class FileOptions(NamedTuple):
    key: Annotated[list[str] | None, _option("--key", "NAME", "The array in a .npz or .safetensors file.")] = None
    hdu: Annotated[list[str] | None, _option("--hdu", "HDU", "A FITS number or name. Default: the science image.")] = (
        None
    )
    raw_dtype: Annotated[list[str] | None, _option("--raw-dtype", "TYPE", "A raw dump's type, such as bf16.")] = None
    shape: Annotated[list[str] | None, _option("--shape", "SHAPE", "A raw dump's shape, such as 64x128.")] = None
    offset: Annotated[list[str] | None, _option("--offset", "BYTES", "Bytes to skip in a raw dump.")] = None
    byteorder: Annotated[
        list[str] | None, _option("--byteorder", "ORDER", "A raw dump's: little (default) or big.")
    ] = None
    mask_hdu: Annotated[
        str | None,
        _mask_option("--mask-hdu", "NAME", "The extension that marks bad pixels, such as DQ, or none. Default: MASK."),
    ] = None
    mask_bits: Annotated[
        str | None,
        _mask_option("--mask-bits", "BITS", "The bad bits, such as BAD,SAT or 0x14. Default: any."),
    ] = None

    @property
    def ignores_masks(self) -> bool:
        return self.mask_hdu is not None and self.mask_hdu.strip().lower() == "none"

    def _masking(self, path: Path, kind: formats.Format, is_data: bool) -> Masking:
        """Data must have the mask that --mask-hdu names. Any other file has the usual one applied, if it has one."""
        if self.ignores_masks:
            return Masking(None)
        if self.mask_hdu is None or not is_data:
            return Masking(bits=self.mask_bits)
        if kind.read is not formats.FITS.read:
            raise ValueError(f"--mask-hdu does not apply to {path}, which is not a FITS file")
        return Masking(self.mask_hdu, is_required=True, bits=self.mask_bits)

    def inputs(self, paths: Sequence[Path], data: Container[int] | None = None) -> list[formats.Input]:
        """`data` has the positions of the files that hold data, if some hold weights or results."""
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
            each("--hdu", self.hdu, str, None, formats.FITS.read),
            each("--raw-dtype", self.raw_dtype, lambda text: parsing.parse_type(text, "--raw-dtype"), None, raw),
            each("--shape", self.shape, lambda text: parsing.parse_shape(text, "--shape"), None, raw),
            each("--offset", self.offset, parsing.parse_offset, None, raw),
            each("--byteorder", self.byteorder, parsing.parse_byte_order, "<", raw),
            [
                self._masking(path, kind, is_data=data is None or number in data)
                for number, (path, kind) in enumerate(zip(paths, kinds, strict=True))
            ],
        ]
        choices = (Choices(*row) for row in zip(*columns, strict=True))
        return list(map(formats.Input, paths, kinds, choices))

    def read(self, paths: Sequence[Path], data: Container[int] | None = None) -> list[Stored]:
        return [array for (array,) in read_images(self.inputs(paths, data))]


def check_bits_were_used(inputs: Sequence[formats.Input], arrays: Iterable[Stored]) -> None:
    if any(file.choices.masking.bits is not None for file in inputs) and not any(array.mask for array in arrays):
        raise ValueError("--mask-bits needs a mask, and no input has a MASK extension; name another with --mask-hdu")


def _warn_once_of_each(arrays: Iterable[Stored]) -> None:
    """The frames of a night all draw the same remarks."""
    first_paths: dict[str, Path] = {}
    for array in arrays:
        for remark in array.remarks:
            first_paths.setdefault(remark, array.path)
    for remark, path in first_paths.items():
        warn(f"{path} {remark}")


def read_images(inputs: Sequence[formats.Input], wants_every_image: bool = False) -> list[list[Stored]]:
    """Open each file's chosen array, or all its science images."""
    spool = Spool()
    images = [
        file._replace(choices=file.choices._replace(wants_every_image=wants_every_image)).read(spool) for file in inputs
    ]
    check_bits_were_used(inputs, itertools.chain.from_iterable(images))
    _warn_once_of_each(itertools.chain.from_iterable(images))
    return images


def with_file_options(command: Callable[..., T]) -> Callable[..., T]:
    """Typer sees the file options in place of the command's first parameter, which receives them as one."""

    @functools.wraps(command)
    def gathered(**arguments: Any) -> T:
        return command(FileOptions(*map(arguments.pop, FileOptions._fields)), **arguments)

    own = list(inspect.signature(command).parameters.values())[1:]
    every = *own, *inspect.signature(FileOptions).parameters.values()
    signature = inspect.Signature([parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in every])
    gathered.__signature__ = signature  # type: ignore[attr-defined]
    gathered.__annotations__ = {name: parameter.annotation for name, parameter in signature.parameters.items()}
    return gathered
