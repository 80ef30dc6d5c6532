"""A comparison as text, and as data for JSON."""

import math
from typing import Any

import numpy as np

from tilefold.dtypes import Array, is_float
from tilefold.testing.comparison import Comparison, Doubt, Verdict

_ORDERS_SHOWN = 8
_DOUBTS = {
    Doubt.LARGE_LOSS: (
        "explained only by losing over a sixteenth of a typical result",
        "a fault could hide there, so try a wider accumulator or shorter slices",
    ),
    Doubt.STORED_PARTIALS: (
        "explained only if each core stores its partial result in the output's type",
        "if the device does not do that, the dump is wrong",
    ),
    Doubt.HIDDEN_ELEMENT: (
        "within rounding noise, but off by as much as a dropped element, and no known order gives these bits",
        "try shorter slices, or small whole numbers, whose sums are exact",
    ),
    Doubt.LEANING: (
        "within rounding noise, but the errors lean one way, and no known order gives these bits",
        "look for truncation or a wrong count",
    ),
    Doubt.BLURRED: (
        "with errors as large as the differences among the true results",
        "a dump that ignored its input would do as well, so try slices that differ more",
    ),
}


def _tile_bounds(result: Comparison) -> list[tuple[int, int]]:
    tiles = zip(result.first_bad_tile or (), result.tile or (), result.shape, strict=False)
    return [(at * step, min((at + 1) * step, size)) for at, step, size in tiles]


def _tolerance(result: Comparison) -> str:
    ulps, rtol, atol, _ = result.tolerance
    if result.judgement and not (ulps or rtol or atol):
        return "what the orders explain"
    is_exact = not ulps or (ulps < 1 and not is_float(result.unit))
    in_ulps = "exact" if is_exact else f"{ulps:g} ulp of {result.unit}"
    rules = [in_ulps] * (ulps is not None) + [f"atol {atol or 0:g} + rtol {rtol or 0:g}"] * (
        (rtol, atol) != (None, None)
    )
    return " or ".join(rules)


def _explaining_orders(result: Comparison) -> list[str]:
    counts = result.judgement.orders if result.judgement else {}
    return [name for name, count in counts.items() if count == math.prod(result.shape)]


def _first_of(marked: Array) -> list[int]:
    return list(map(int, np.unravel_index(marked.argmax(), marked.shape)))


def _first_inconclusive(result: Comparison) -> list[int] | None:
    return _first_of(result.doubted) if result.inconclusive else None


def _doubt_lines(result: Comparison) -> list[str]:
    lines = []
    for doubt, touched in result.doubts.items():
        reason, advice = _DOUBTS[doubt]
        lines.append(f"{reason}: {np.count_nonzero(touched)}, first at {_first_of(touched)}; {advice}")
    return lines


def _judgement_lines(result: Comparison) -> list[str]:
    if (judgement := result.judgement) is None:
        return []
    lines = [f"accumulator: {judgement.accumulator}; usual orders err by up to {judgement.noise.max():.3g} absolute"]
    if whole := _explaining_orders(result):
        lines.append(f"orders that explain every element: {'; '.join(whole)}")
    elif some := [f"{name} ({count})" for name, count in judgement.orders.items()][:_ORDERS_SHOWN]:
        lines.append(f"orders that explain some elements: {'; '.join(some)}")
    elif result.different:
        lines.append("no plausible order explains any element")
    if judgement.was_cut_short:
        lines.append("rare orders were not tried on every element, so the count may be too high; the verdict stands")
    if judgement.reproduced_by:
        lines.append(f"an order that gives every bit: {judgement.reproduced_by}")
    return lines


def headline(result: Comparison) -> str:
    size = math.prod(result.shape)
    count = "all" if result.verdict == Verdict.EQUAL else f"{result.different or result.inconclusive} of"
    return f"{result.verdict.name.lower()}: {count} {size} elements, shape {result.shape}"


def as_text(result: Comparison) -> str:
    lines = [headline(result), f"tolerance: {_tolerance(result)}", *result.notes, *_judgement_lines(result)]
    lines += _doubt_lines(result)
    lines.append("largest finite error: {:.3g} ulp, absolute {:.3g}, relative {:.3g}".format(*result.largest))
    if result.unmatched:
        lines.append(f"unmatched NaN or infinity: {result.unmatched}")
    if result.first is not None:
        lines += [f"first at {list(result.first)}", "worst:"]
    for at, actual, expected, ulps, absolute, relative, _ in result.worst:
        values = (f"{x:.9g}" if isinstance(x, float) and result.unit.itemsize < 8 else x for x in (actual, expected))
        lines.append(
            "  {}: actual {}, expected {}".format(list(at), *values)
            + f" ({ulps:.3g} ulp, absolute {absolute:.3g}, relative {relative:.3g})"
        )
    if result.first_bad_tile is not None and result.bad_tiles is not None:
        bounds = ", ".join(f"{start}:{stop}" for start, stop in _tile_bounds(result))
        count = f"{result.bad_tiles.sum()} of {result.bad_tiles.size} tiles are bad"
        lines.append(f"first bad tile: {list(result.first_bad_tile)}, elements [{bounds}]; {count}")
    return "\n".join(lines)


def _plain(number: float) -> float | str:
    return number if math.isfinite(number) else str(number)  # JSON has no NaN or infinity


def as_data(result: Comparison) -> dict[str, Any]:
    kinds, tile = ("ulps", "absolute", "relative"), result.first_bad_tile
    return {
        "verdict": result.verdict.name.lower(),
        "equal": result.verdict == Verdict.EQUAL,
        "shape": result.shape,
        "elements": math.prod(result.shape),
        "different": result.different,
        "inconclusive": result.inconclusive,
        "first_inconclusive": _first_inconclusive(result),
        "doubts": {doubt.value: int(np.count_nonzero(touched)) for doubt, touched in result.doubts.items()},
        "reproduced_by": result.judgement.reproduced_by if result.judgement else None,
        "orders": _explaining_orders(result),
        "elements_explained": result.judgement.orders if result.judgement else {},
        "search_was_cut_short": bool(result.judgement and result.judgement.was_cut_short),
        "unmatched_nan_or_infinity": result.unmatched,
        "ulp_type": str(result.unit),
        "tolerance": result.tolerance._asdict(),
        "largest_error": dict(zip(kinds, result.largest, strict=True)),
        "first": result.first,
        "worst": [
            {"index": position.at, **dict(zip(("actual", "expected", *kinds), map(_plain, position[1:6]), strict=True))}
            for position in result.worst
        ],
        "bad_tiles": None if result.bad_tiles is None else int(result.bad_tiles.sum()),
        "first_bad_tile": None if tile is None else {"index": tile, "bounds": _tile_bounds(result)},
        "notes": result.notes,
    }
