"""What an input's header says, and how a result came from its inputs."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from tilefold.dtypes import Array


class ImageHeader(NamedTuple):
    """The cards of a FITS image are kept as text, which is small enough for thousands of frames."""

    path: Path
    position: int  # of the HDU in its file
    name: str
    version: int
    stated_name: str | None
    stated_version: int | None
    shape: tuple[int, ...]
    text: bytes
    primary_text: bytes  # empty if the image is the primary HDU
    inherits: bool  # whether INHERIT = T
    unit: str | None
    exposure: float | None
    is_stack_result: bool = False  # whether or not the file was changed since


class Lineage(NamedTuple):
    headers: Sequence[ImageHeader | None]
    axes: Sequence[int | None]  # for each of the result's, the axis of an input file that it still is
    keeps_unit: bool = True
    filled: Array | None = None  # where masks left nothing, and the result has --fill-value
    changes: Mapping[str, object] = MappingProxyType({})  # the cards that have new values
