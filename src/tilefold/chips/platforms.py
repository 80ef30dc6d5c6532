"""The chips that tilefold stands in for, each as one record."""

import os
import re
from typing import NamedTuple

from tilefold.dtypes import F16, F32, F64, I8, I16, I32, DType

VARIABLE = "TILEFOLD_PLATFORM"
NAMES = "FT78NE, MT7004, A2, A3, 950, or an Ascend product such as Ascend910A, Ascend910B1 or Atlas 800I A2"

_KIB, _MIB, _GIB = 1 << 10, 1 << 20, 1 << 30


class Region(NamedTuple):
    name: str
    start: int
    size: int
    core: int | None = None  # the owner of private memory

    @property
    def end(self) -> int:
        return self.start + self.size

    def __str__(self) -> str:
        owner = "" if self.core is None else f"core {self.core}'s "
        return f"{owner}{self.name} ({self.start:#x} to {self.end - 1:#x})"


class Dsp(NamedTuple):
    name: str
    types: tuple[DType, ...]
    private: tuple[Region, ...]  # one for each core
    shared: tuple[Region, ...] = (Region("SMC", 0x0C000000, 8 * _MIB), Region("DDR", 0x80000000, 2 * _GIB))

    @property
    def cores(self) -> int:
        return len(self.private)


class Ascend(NamedTuple):
    name: str  # of one product
    series: str
    spellings: str
    marketed_as: str  # the names in the vendor's pages, in lower case and without spaces
    median_types: tuple[str, ...] = ()
    runs_tiles: bool = False


_DSPS = (
    Dsp(
        "FT78NE",
        (I8, I16, I32, F32, F64),
        tuple(Region("L2", 0x10800000 + core * 0x01000000, _MIB, core) for core in range(8)),
    ),
    Dsp("MT7004", (I16, I32, F16, F32), tuple(Region("AM", 0x10000000, 768 * _KIB, core) for core in range(4))),
)
_MEDIAN_TYPES = ("float32", "float16", "uint8", "int8", "int16", "int32", "int64")
_PURPOSE = "(训练|推理|training|inference)?"
_SERIES = "(系列|series)?(产品|products?)?"
_ASCENDS = (
    Ascend("Ascend910A", "Atlas training", r"ascend910((pro)?[ab]|premiuma)", "atlas(训练|training)", _MEDIAN_TYPES),
    Ascend(
        "Ascend910B1",
        "A2",
        r"a2|ascend910b([1-4]|2c|4-1)",
        f"atlas(800i)?a2{_PURPOSE}|(atlas|a)200ia2box(异构组件|heterogeneouscomponents?)?",
        (*_MEDIAN_TYPES, "bfloat16"),
        runs_tiles=True,
    ),
    Ascend(
        "Ascend910_9391",
        "A3",
        r"a3|ascend910_93\d\d",
        f"atlasa3{_PURPOSE}",
        (*_MEDIAN_TYPES, "bfloat16"),
        runs_tiles=True,
    ),
    Ascend(
        "Ascend950", "950", r"(ascend)?950(pr|dt)?(_\w{1,8})?", "ascend950pr&950dt|ascend950(pr|dt)?", runs_tiles=True
    ),
    Ascend(
        "Ascend310B1",
        "Atlas 200I/500 A2 inference",
        r"ascend310b\w{0,8}",
        "atlas(200i/500|200i|500)a2(推理|inference)?",
    ),
    Ascend("Ascend310P1", "Atlas inference", r"ascend310p\w{0,8}", "atlas(推理|inference)"),
)


def _chip_name(spelt: str) -> str:
    return "Ascend" + spelt.removeprefix("ascend").upper().replace("PRO", "Pro").replace("PREMIUM", "Premium")


def find(name: object) -> Dsp | Ascend | None:
    spelt = re.sub(r"^ascend\s+", "ascend", str(name).strip().lower())
    for dsp in _DSPS:
        if spelt == dsp.name.lower():
            return dsp
    for ascend in _ASCENDS:
        if re.fullmatch(ascend.spellings, spelt, re.ASCII):
            return ascend._replace(name=_chip_name(spelt)) if spelt.startswith("ascend") else ascend
        product = f"({ascend.marketed_as}){_SERIES}"
        if re.fullmatch(f"{product}(/{product})*", "".join(spelt.split())):  # the pages join a series' names with /
            return ascend
    return None


def choose(name: str | None = None) -> Dsp | Ascend:
    """The platform of this name, else the one that the environment names, else A2."""
    chosen = (os.environ.get(VARIABLE, "").strip() or "A2") if name is None else name
    platform = find(chosen)
    if platform is None:
        raise ValueError(f"unknown platform {chosen!r}{f' in {VARIABLE}' if name is None else ''}; use {NAMES}")
    return platform
