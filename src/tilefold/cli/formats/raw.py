"""Raw dumps: elements in C order, with nothing to say what they are."""

import math
import os
from pathlib import Path
from typing import IO

from tilefold.cli.formats import foreign
from tilefold.cli.formats.stored import Choices, Stored, write_elements
from tilefold.cli.scratch import Spool
from tilefold.dtypes import Array


def _check_is_raw(path: Path, file: IO[bytes], choices: Choices) -> None:
    """A dump may have any name and any bytes. So with --raw-dtype, both must show another format.

    Even then --offset says that the user knows where the elements lie, as in a TIFF without compression.
    """
    start = file.read(foreign.START_BYTES)
    named = foreign.by_suffix(path)
    if choices.dtype is None:
        if found := named or foreign.by_contents(start):
            raise found.refusal(path)
    elif named and named.matches(start) and choices.offset is None:
        raise named.refusal(path)


def read(path: Path, file: IO[bytes], choices: Choices, spool: Spool) -> list[Stored]:
    _check_is_raw(path, file, choices)
    if choices.dtype is None:
        raise ValueError(
            f"{path} is not .npy, .npz, .safetensors or FITS; if it is a raw dump, give its --raw-dtype and --shape"
        )
    dtype, offset = choices.dtype, choices.offset or 0
    size = os.fstat(file.fileno()).st_size - offset
    if size < 0:
        raise ValueError(f"--offset {offset} is past the end of {path}, which has {size + offset} bytes")
    wanted = (-1,) if choices.shape is None else choices.shape
    known = math.prod(length for length in wanted if length != -1) * dtype.itemsize
    shape = tuple(size // max(known, 1) if length == -1 else length for length in wanted)
    if math.prod(shape) * dtype.itemsize != size:
        described = f"{dtype}" if choices.shape is None else f"{dtype} of shape {wanted}"
        raise ValueError(
            f"{path} has {size} bytes{' after the offset' * bool(offset)}, which does not fit {described}:"
            f" that takes {'a multiple of ' * (-1 in wanted)}{known}"
        )
    stored = Stored(path, shape, dtype)
    stored.find_in(file, offset)
    if not dtype.newbyteorder(choices.byte_order).isnative:  # type: ignore[arg-type]
        stored.decode_with(lambda part: part.view(f"u{part.itemsize}").byteswap().view(dtype))
    stored.is_shaped = choices.shape is not None
    if offset:
        stored.neighbours = "bytes before --offset"
    return [stored]


def write(file: IO[bytes], array: Array, header: object) -> None:
    write_elements(file, array)
