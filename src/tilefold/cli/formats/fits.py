"""FITS images. astropy reads and writes the headers; the pixels are mapped and scaled here, a block at a time."""

import errno
import gzip
import io
import math
import re
import sys
import warnings
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import numpy as np

from tilefold.cli.formats.stored import Choices, Stored, unpacked
from tilefold.dtypes import BF16, BOOL, F16, F32, F64, U8, Array, DType, sign_bit, unsigned

_TYPES = {8: ">u1", 16: ">i2", 32: ">i4", 64: ">i8", -32: ">f4", -64: ">f8"}
_COORDINATE = re.compile(
    r"(?:C(?:TYPE|UNIT|RVAL|RPIX|DELT|ROTA|NAME|RDER|SYER)(\d+)|(?:PC|CD)(\d+)_(\d+)|P[VS](\d+)_\d+|WCSAXES)[A-Z]?"
)
_ABOUT_OLD_PIXELS = "BZERO", "BSCALE", "BLANK", "CHECKSUM", "DATASUM", "DATAMIN", "DATAMAX", "INHERIT"


def library() -> Any:
    try:
        from astropy.io import fits
    except ImportError as error:
        raise OSError("FITS files need astropy; install tilefold's `fits` extra, or pip install astropy") from error
    return fits


def _decoder(dtype: DType, zero: float, scale: float, blank: int | None) -> Callable[[Array], Array] | None:
    """Stored integers become integers again where the offset only changes their sign. A BLANK becomes NaN."""
    if scale == 1 and blank is None:
        if zero == 0:
            return None
        if dtype.kind != "f" and zero == (-128 if dtype == U8 else sign_bit(dtype)):
            flipped = np.dtype("i1") if dtype == U8 else unsigned(dtype.itemsize)
            return lambda part: np.bitwise_xor(part.view(f">u{part.itemsize}"), sign_bit(dtype)).view(flipped)
    result = F32 if dtype.itemsize <= (4 if dtype.kind == "f" else 2) else F64

    def decode(part: Array) -> Array:
        with np.errstate(all="ignore"):
            values: Array = (part.astype(F64) * float(scale) + float(zero)).astype(result)
        if blank is not None:
            values[part == blank] = math.nan
        return values

    return decode


def _choose(path: Path, units: Any, wanted: str | None) -> int:
    def is_image(unit: Any) -> bool:
        return bool(unit.is_image and unit.header.get("NAXIS") and not unit.header.get("GROUPS"))

    for number, unit in enumerate(units):
        names = str(number), unit.name.upper(), f"{unit.name.upper()},{unit.ver}"
        if is_image(unit) and (
            wanted is None or wanted.replace(" ", "").upper() in (n.replace(" ", "") for n in names)
        ):
            return number
    images = ", ".join(f"{number} ({unit.name})" for number, unit in enumerate(units) if is_image(unit))
    raise LookupError(
        f"{path} has no image in HDU {wanted}; choose with --hdu from {images}" if images else f"{path} has no image"
    )


def _has_mask(units: Any) -> bool:
    with suppress(Exception):  # damage further on need not stop the image from being read
        return any(unit.name == "MASK" for unit in units)
    return False


def _locate(path: Path, file: IO[bytes], wanted: str | None) -> tuple[Any, int, Array | None]:
    """The image's header, and its offset or, if it is tile-compressed, its pixels."""
    fits = library()
    try:
        with warnings.catch_warnings(action="ignore"), open(file.fileno(), "rb", closefd=False) as borrowed:
            borrowed.seek(0)
            units = fits.open(borrowed, memmap=False, do_not_scale_image_data=True)
            unit = units[_choose(path, units, wanted)]
            header = unit.header.copy()
            if unit is not units[0] and header.get("INHERIT", True):
                about_all = units[0].header.copy(strip=True)
                header.extend([card for card in about_all.cards if card.keyword not in _ABOUT_OLD_PIXELS], unique=True)
            if unit.name != "MASK" and _has_mask(units):
                warning = f"{path}'s MASK extension is not applied; mark bad pixels as NaN or BLANK"
                print("tilefold: warning:", warning, file=sys.stderr)
            return (
                (header, 0, unit.data)
                if isinstance(unit, fits.CompImageHDU)
                else (header, unit.fileinfo()["datLoc"], None)
            )
    except OSError as error:
        cause = "its header claims an impossible size" if error.errno == errno.EINVAL else error
        raise ValueError(f"{path} is truncated or damaged: {cause}") from error
    except Exception as error:  # astropy raises nearly every kind for a bad header
        raise ValueError(
            error.args[0] if type(error) is LookupError else f"{path} is truncated or damaged: {error}"
        ) from error


def _number(path: Path, header: Any, name: str, default: Any = None, whole: bool = False) -> Any:
    try:
        value = header.get(name, default)
    except library().VerifyError:
        value = "unreadable"
    if isinstance(value, bool) or not isinstance(value, int if whole else int | float):
        raise ValueError(f"{path} is damaged: its {name} is {value!r}")
    return value


def read(path: Path, file: IO[bytes], choices: Choices) -> Stored:
    start = file.read(240)
    if start.startswith(b"\x1f\x8b"):
        file.seek(0)
        try:
            with gzip.GzipFile(fileobj=file) as stream, unpacked(stream) as copy:  # type: ignore[arg-type]
                copy.seek(0)
                return read(path, copy, choices)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise ValueError(f"{path} is truncated or damaged: {error}") from error
    if not start.startswith(b"SIMPLE  ="):
        raise ValueError(f"{path} is not a FITS file: it does not start with SIMPLE")
    if re.match(rb"NAXIS   = *\+?0*[1-9][0-9]{3}", start[160:]):  # astropy would count through them all
        raise ValueError(f"{path} is damaged: it claims more than the 999 axes that FITS allows")
    header, offset, pixels = _locate(path, file, choices.hdu)
    if pixels is None:
        bits, axes = (_number(path, header, name, whole=True) for name in ("BITPIX", "NAXIS"))
        if bits not in _TYPES:
            raise ValueError(f"{path} is damaged: its BITPIX is {bits}")
        shape = tuple(_number(path, header, f"NAXIS{axis}", whole=True) for axis in range(axes, 0, -1))
        stored = Stored(path, file, offset, shape, np.dtype(_TYPES[bits]))
    else:
        dtype = pixels.dtype.newbyteorder(">")
        with unpacked(io.BytesIO(pixels.astype(dtype).tobytes())) as copy:
            stored = Stored(path, copy, 0, pixels.shape, dtype)
    blank = _number(path, header, "BLANK", whole=True) if "BLANK" in header and stored.dtype.kind != "f" else None
    if decode := _decoder(stored.dtype, _number(path, header, "BZERO", 0), _number(path, header, "BSCALE", 1), blank):
        stored.decode_with(decode)
    stored.header = header
    return stored


def without_coordinates(header: Any, intact: int) -> Any:
    """Only the first `intact` FITS axes still mean what the header's world coordinates say."""
    header = header.copy()
    for name in set(header):
        found = _COORDINATE.fullmatch(name)
        if found and max((int(axis) for axis in found.groups() if axis), default=math.inf) > intact:
            header.remove(name, remove_all=True)
    return header


def write(file: IO[bytes], array: Array, header: Any) -> None:
    """FITS has no 16-bit float, bool or scalar, so those are widened, exactly."""
    fits = library()
    pixels = np.atleast_1d(array).astype({F16: F32, BF16: F32, BOOL: U8}.get(array.dtype, array.dtype), "C", copy=False)
    header = fits.Header() if header is None else header.copy()
    for name in _ABOUT_OLD_PIXELS:
        header.remove(name, ignore_missing=True, remove_all=True)
    try:
        with warnings.catch_warnings(action="ignore"):
            fits.PrimaryHDU(pixels, header).writeto(file, output_verify="silentfix+ignore")
    except fits.VerifyError as error:
        raise ValueError(f"the first frame's header cannot be written: {error}") from error
