"""Option values, in the forms that people type."""

import re
from collections.abc import Sequence

from tilefold import dtypes
from tilefold.dtypes import DType
from tilefold.modes import ReduceMode, as_mode

_OTHER_TYPE_NAMES = {
    "half": "float16",
    "float": "float32",
    "single": "float32",
    "double": "float64",
    "bf16": "bfloat16",
    "bfp16": "bfloat16",
    "e4m3": "float8_e4m3fn",
    "e4m3fn": "float8_e4m3fn",
    "fp8_e4m3": "float8_e4m3fn",
    "f8_e4m3": "float8_e4m3fn",
    "e5m2": "float8_e5m2",
    "fp8_e5m2": "float8_e5m2",
    "f8_e5m2": "float8_e5m2",
    "boolean": "bool",
    "short": "int16",
    "int": "int32",
}
_KINDS = {"fp": "float", "f": "float", "i": "int", "s": "int", "u": "uint"}
_BYTE_ORDERS = {
    "little": "<",
    "le": "<",
    "<": "<",
    "big": ">",
    "be": ">",
    ">": ">",
    "network": ">",
    "native": "=",
    "=": "=",
}


def parse_type(text: str, option: str) -> DType:
    """A number in a name counts bits. NumPy's `i8` is 8 bytes and a DSP's is 8 bits, so that one is refused."""
    name = re.sub(r"^(np|numpy|torch|pl)\.|_t$", "", text.strip().lower())
    name = re.sub(r"^(acl|dt)_", "", name)
    if name in ("i8", "u8"):
        kind = "int" if name == "i8" else "uint"
        raise ValueError(f"{option} {text} could mean {kind}8 or, as in NumPy, {kind}64; write one of those")
    if name in ("fp8", "float8"):
        raise ValueError(f"{option} {text} could mean {' or '.join(dtypes.FLOAT8_NAMES)}; write one of those")
    if short := re.fullmatch(r"(fp|f|i|s|u)([0-9]{1,2})", name):
        bits = int(short[2]) * (8 if short[2] in ("1", "2", "4") or name == "f8" else 1)
        name = f"{_KINDS[short[1]]}{bits}"
    if name.startswith(("<", ">")):
        raise ValueError(f"{option} takes no byte order in {text!r}; name the type, and for a raw file add --byteorder")
    name = _OTHER_TYPE_NAMES.get(name, name)
    if name not in dtypes.NAMES:
        raise ValueError(f"{option} takes a type, not {text!r}; the types are {', '.join(dtypes.NAMES)}")
    return dtypes.named(name)


def parse_byte_order(text: str) -> str:
    order = _BYTE_ORDERS.get(re.sub(r"[-_ ]?endian$", "", text.strip().lower()))
    if order is None:
        raise ValueError(f"--byteorder takes little or big, not {text!r}")
    return order


def _words(texts: Sequence[str], separators: str) -> list[str]:
    return [word for text in texts for word in re.split(rf"\s*[{separators}]\s*|\s+", text.strip().strip("()[]{}, "))]


def _whole_numbers(words: list[str]) -> tuple[int, ...] | None:
    return tuple(map(int, words)) if all(re.fullmatch(r"[+-]?[0-9]{1,30}", word) for word in words) else None


def parse_axes(texts: Sequence[str] | None) -> tuple[int, ...] | None:
    if not texts:
        return None
    axes = _whole_numbers(_words(texts, ","))
    if axes is None or any(abs(axis) > 1 << 30 for axis in axes):
        raise ValueError(f"--axis takes whole numbers, such as 0, -1 or 0,2, not {' '.join(texts)!r}")
    return axes


def parse_shape(text: str, option: str) -> tuple[int, ...]:
    """One size may be -1."""
    if re.fullmatch(r"\s*(\(\s*\)|\[\s*\])\s*", text):
        return ()
    shape = _whole_numbers(_words([text], ",xX*\N{MULTIPLICATION SIGN}"))
    if shape is None or min(shape) < -1 or shape.count(-1) > 1 or len(shape) > 32:
        raise ValueError(f"{option} takes sizes such as 64x128, 64,128 or [64, 128], not {text!r}")
    return shape


def parse_offset(text: str) -> int:
    digits = text.strip().lower()
    if not re.fullmatch(r"[0-9]{1,30}|0x[0-9a-f]{1,30}", digits):
        raise ValueError(f"--offset takes a number of bytes, such as 512 or 0x200, not {text!r}")
    return int(digits, 16 if digits.startswith("0x") else 10)


def parse_quantiles(texts: Sequence[str]) -> float | list[float]:
    """A lone number gives a result with no axis for it."""
    try:
        numbers = [float(word[:-1]) / 100 if word.endswith("%") else float(word) for word in _words(texts, ",")]
    except ValueError:
        numbers = []
    if not numbers or not all(0 <= number <= 1 for number in numbers):
        raise ValueError(f"-q takes numbers from 0 to 1, such as 0.5, 0.1,0.9 or 90%, not {' '.join(texts)!r}")
    return numbers if len(numbers) > 1 else numbers[0]


def parse_number(text: str, option: str) -> float:
    """A whole number stays exact."""
    try:
        return int(text) if _whole_numbers([text.strip()]) else float(text)
    except ValueError:
        raise ValueError(f"{option} takes a number, not {text!r}") from None


def parse_numbers(text: str, option: str) -> float | list[float]:
    numbers = [parse_number(word, option) for word in _words([text], ",")]
    return numbers if len(numbers) > 1 else numbers[0]


def parse_mode(text: str) -> ReduceMode:
    return as_mode(int(text) if re.fullmatch(r"[0-9]{1,9}", text) else text)
