"""The arguments of the `torch.ops.tilefold` operators, which follow from each statistic's declaration."""

from collections.abc import Sequence
from enum import Enum
from typing import Any, NamedTuple

import torch
from torch import Tensor

from tilefold.core.call import Request, request_for
from tilefold.core.statistic import Numbers, Option, Statistic
from tilefold.stats import STATISTICS

_SCHEMA_TYPES = {bool: "bool", int: "SymInt", float: "Scalar", str: "str", tuple: "float[]", Numbers: "Tensor"}


class Arguments(NamedTuple):
    """One call of an operator. The numbers of `q` are not in the request, because a tracer cannot know them."""

    request: Request
    x: Tensor
    where: Tensor | None = None
    weights: Tensor | None = None
    q: Tensor | None = None


def _declared(option: Option) -> str:
    """Write an option as a parameter of a schema."""
    kind = _SCHEMA_TYPES[option.kind]
    if option.is_required:
        return f"{kind} {option.name}"
    default = _as_argument(option, option.parse(option.default))
    written = f'"{default}"' if option.kind is str else default
    if option.kind in (int, float):
        kind += "?"  # A number may be None.
    return f"{kind} {option.name}={written}"


def _as_argument(option: Option, value: Any) -> object:
    """Convert an option's checked value to one that its type in the schema can hold."""
    if isinstance(value, Enum):
        return value.name.lower()
    if isinstance(value, int) and not -(2**63) <= value < 2**64 and option.kind is float:  # a Scalar has 64 bits
        return float(value)
    if option.kind is int and value is not None and value >= 2**63:
        return 2**63 - 1
    return list(value) if option.kind is tuple else value


def _parameters(statistic: Statistic) -> dict[str, str]:
    """Give the schema's parameters in order, under the names that `request_for` and `Arguments` use."""
    declared = {"x": "Tensor x"}
    if statistic.takes_weights:
        declared["weights"] = "Tensor weights"
    declared |= {option.name: _declared(option) for option in statistic.all_options if option.is_required}
    declared["axis"] = "int dim=-1" if statistic.takes_dim else "int[1]? axis=None"
    if not statistic.leading_replaces_dim:
        declared["keepdims"] = "bool keepdim=False" if statistic.takes_dim else "bool keepdims=False"
    if statistic.takes_dtype:
        declared["dtype"] = "ScalarType? dtype=None"
    declared["where"] = "Tensor? where=None"
    return declared | {option.name: _declared(option) for option in statistic.options if not option.is_required}


NAMES = {name: tuple(_parameters(statistic)) for name, statistic in STATISTICS.items()}


def schema(statistic: Statistic) -> str:
    parameters = ", ".join(_parameters(statistic).values())
    results = ", ".join("Tensor" for _ in statistic.outputs)
    return f"({parameters}) -> ({results})"


def call_operator(given: Arguments) -> Sequence[Tensor]:
    request = given.request
    statistic = request.statistic
    named = {
        "x": given.x,
        "where": given.where,
        "weights": given.weights,
        "axis": [request.axis] if isinstance(request.axis, int) and not statistic.takes_dim else request.axis,
        "keepdims": request.keepdims,
        "dtype": None if request.dtype is None else getattr(torch, request.dtype.name),
    }
    for option, value in zip(statistic.options, request.values, strict=True):
        named[option.name] = _as_argument(option, value)
    if statistic.leading is not None and request.leading is not None:
        leading = statistic.leading
        named[leading.name] = given.q if statistic.takes_q else _as_argument(leading, request.leading.shape[0])
    found = getattr(torch.ops.tilefold, statistic.name)(*[named[name] for name in NAMES[statistic.name]])
    return found if len(statistic.outputs) > 1 else [found]


def unpack(statistic: Statistic, arguments: Sequence[object]) -> Arguments:
    """Undo `call_operator`. PyTorch leaves out the last arguments if they have their defaults."""
    named: dict[str, Any] = {"axis": -1 if statistic.takes_dim else None}
    named |= zip(NAMES[statistic.name], arguments, strict=False)
    x = named.pop("x")
    where = named.pop("where", None)
    weights = named.pop("weights", None)
    q = named.get("q")
    if q is not None:
        named["q"] = Numbers(tuple(q.shape), ())
    return Arguments(for_rank(request_for(statistic, **named), x.ndim), x, where, weights, q)


def for_rank(request: Request, ndim: int) -> Request:
    """Let a 0-d tensor take dimension 0 or -1, as in PyTorch."""
    is_scalars_axis = ndim == 0 and not request.statistic.takes_dim and request.axis in (0, -1, (0,), (-1,))
    return request._replace(axis=None) if is_scalars_axis else request


def as_returned(results: Sequence[Tensor]) -> Tensor | tuple[Tensor, ...]:
    return results[0] if len(results) == 1 else tuple(results)
