"""`tilefold stack`: combine frames into an image, with each pixel's count and uncertainty."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, Annotated, NamedTuple

import numpy as np
import typer

import tilefold
from tilefold.backends import array
from tilefold.cli import files, formats, steps, streaming
from tilefold.cli.arguments import Files, MaskHdu
from tilefold.cli.formats.fits import Plane, headers, write_planes
from tilefold.cli.formats.stored import Stored
from tilefold.cli.inputs import FileOptions, Source, with_file_options
from tilefold.cli.progress import progress
from tilefold.cli.results import Result, check_outputs, deliver
from tilefold.cli.statistics import parsed_options
from tilefold.core.blocks import Block, blocks
from tilefold.core.call import Request, request_for
from tilefold.dtypes import F32, F64, I32, U8, Array, DType
from tilefold.stats import medians, robust

_MEDIAN_NOISE = 1.253  # a median's standard error over a mean's, for normal noise
_RESULT_BYTES = 64  # about what each pixel of a block takes in results


class Combined(NamedTuple):
    image: Array
    std: Array
    used: Array


Frames = Sequence[Array]
Combiner = Callable[[Frames, Array | None, DType], Combined]


def _by_median(frames: Frames, where: Array | None, dtype: DType) -> Combined:
    std = _MEDIAN_NOISE * tilefold.std(frames, 0, where=where, dtype=F64, skipna=True)
    return Combined(
        tilefold.nanmedian(frames, 0, where=where, dtype=dtype), std, tilefold.count(frames, 0, where=where)
    )


def _by_mean(frames: Frames, where: Array | None, dtype: DType) -> Combined:
    mean, std = (call(frames, 0, where=where, dtype=dtype, skipna=True) for call in (tilefold.mean, tilefold.std))
    return Combined(mean, std, tilefold.count(frames, 0, where=where))


def _clipper(request: Request) -> Combiner:
    def combine(frames: Frames, where: Array | None, dtype: DType) -> Combined:
        found = robust.Clipped(*array.run(request._replace(dtype=dtype), frames, where))
        return Combined(found.mean, found.std, found.count)

    return combine


def _combiner(name: str, clipping: dict[str, str]) -> tuple[Combiner, str]:
    """With its description."""
    if name == "clipped":
        request = request_for(robust.SIGMA_CLIPPED, 0, **parsed_options(robust.SIGMA_CLIPPED, clipping))
        options = request.options
        return _clipper(
            request
        ), f"clipped, sigma {options['sigma']}, {options['spread']}, maxiters {options['maxiters']}"
    if name not in ("median", "mean"):
        raise ValueError(f"--combine takes median, mean or clipped, not {name!r}")
    if clipping:
        raise ValueError(f"--{next(iter(clipping))} applies only with --combine clipped")
    return {"median": _by_median, "mean": _by_mean}[name], name


def _level_of(frame: Stored) -> float:
    level = float(streaming.compute(Source([frame]), request_for(medians.NANMEDIAN, None, dtype=F64))[0])
    if level == 0 or not math.isfinite(level):
        raise ValueError(f"--scale median cannot divide {frame.path} by its median, which is {level}")
    return level


def _combined_blocks(
    source: Source, combine: Combiner, levels: list[float], dtype: DType
) -> Iterator[tuple[Block, Combined]]:
    count, *shape = source.shape
    pixel_bytes = count * (source.dtype.itemsize + 1 + 8 * bool(levels)) + _RESULT_BYTES
    pieces = blocks(shape, range(len(shape))[::-1], steps.BLOCK_BYTES // pixel_bytes)
    with progress(len(pieces)) as advance:
        for piece in pieces:
            block = slice(0, count), *piece
            frames = source.frames(block)
            if levels:
                frames = [np.divide(frame, level, dtype=F64) for frame, level in zip(frames, levels, strict=True)]
            yield piece, combine(frames, source.where(block), dtype)
            advance()


def _write_fits(
    file: IO[bytes],
    source: Source,
    lineage: headers.Lineage,
    dtype: DType,
    history: str,
    found: Iterator[tuple[Block, Combined]],
) -> None:
    def planes_of(image: Array, std: Array, used: Array) -> list[Array]:
        with np.errstate(all="ignore"):
            return [image, (used == 0).astype(U8), used.astype(I32), (std / np.sqrt(used)).astype(dtype)]

    with warnings.catch_warnings(action="ignore"):
        cards, tables = headers.for_result(lineage)
    cards = [card for card in cards if card.keyword not in ("NCOMBINE", "EXTNAME", "EXTVER")]
    planes = [
        Plane(None, dtype, [*cards, ("NCOMBINE", source.shape[0], "frames combined"), ("HISTORY", history)]),
        Plane("MASK", U8),
        Plane("COUNT", I32),
        Plane("UNCERT", dtype, [("UTYPE", "StdDevUncertainty")]),
    ]
    files.check_room(Path(file.name), math.prod(source.shape[1:]) * sum(plane.dtype.itemsize for plane in planes))
    write_planes(file, source.shape[1:], planes, (planes_of(*combined) for _, combined in found))
    file.writelines(tables)


@with_file_options
def stack(
    options: FileOptions,
    file: Files,
    output: Annotated[Path, typer.Option("-o", "--output", metavar="FILE", help="Only FITS gets more than the image.")],
    combine: Annotated[str, typer.Option(metavar="NAME", help="median, mean or clipped.")] = "median",
    sigma: Annotated[str | None, typer.Option(metavar="S", help="For clipped: 3, or a pair such as 4,2.5.")] = None,
    maxiters: Annotated[str | None, typer.Option(metavar="N", help="For clipped: 5, or none.")] = None,
    spread: Annotated[str | None, typer.Option(metavar="NAME", help="For clipped: std or mad.")] = None,
    scale: Annotated[
        str, typer.Option(metavar="NAME", help="none, or median to divide each frame by its own.")
    ] = "none",
    mask_hdu: MaskHdu = None,
) -> None:
    """Combine frames into one image. NaN and pixels that are nonzero in a MASK extension are left out."""
    given = {"sigma": sigma, "maxiters": maxiters, "spread": spread}
    combiner, method = _combiner(
        combine.strip().lower(), {name: text for name, text in given.items() if text is not None}
    )
    if (scale := scale.strip().lower()) not in ("none", "median"):
        raise ValueError(f"--scale takes none or median, not {scale!r}")
    check_outputs(output)
    frames = options.read(file, mask_hdu, masked=len(file), usual_mask="MASK")
    source = Source(frames, is_stack=True)
    if len(source.shape) < 2 or 0 in source.shape:
        raise ValueError(f"{file[0]} has shape {frames[0].shape}, so it is not a frame")
    dtype = F32 if source.dtype.itemsize <= 2 or source.dtype == F32 else F64
    levels = list(map(_level_of, frames)) if scale == "median" else []
    lineage = headers.Lineage(source.headers, source.file_axes_after((0,), False), keeps_unit=not levels)
    found = _combined_blocks(source, combiner, levels, dtype)
    if output.suffix.lower() in formats.FITS.suffixes:
        history = f"tilefold {tilefold.__version__} stack: {method}, scale {scale}"
        return files.write({output: lambda draft: _write_fits(draft, source, lineage, dtype, history, found)})
    image = streaming.new_result(source.shape[1:], dtype)
    for piece, combined in found:
        image[piece] = combined.image
    deliver(Result(image, lineage, output))
