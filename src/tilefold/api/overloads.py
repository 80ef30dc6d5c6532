"""Tell editors and type checkers that a result is of the input's kind.

Each function writes its parameters out once, and takes its overloads from here. At run time the decorators only make
the error for an unknown keyword name the right one.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Protocol, TypeAlias, cast, overload

from numpy.typing import DTypeLike

from tilefold.core.vocabulary import synonym_among, unknown_option
from tilefold.dtypes import Array

if TYPE_CHECKING:
    import dask.array as da
    import torch
    from numpy.typing import ArrayLike
    from torch import Tensor

    from tilefold.stats.medians import MedianResult
    from tilefold.stats.positions import Selected
    from tilefold.stats.robust import Clipped

    ResultType: TypeAlias = DTypeLike | torch.dtype | None
    AnyArray: TypeAlias = Array | Tensor | da.Array  # The input's kind decides which.
else:
    # `typing.get_type_hints` must find these names, though PyTorch and Dask are not imported.
    ResultType = DTypeLike | None
    AnyArray = Array

P = ParamSpec("P")

# They come first, since a type from a package that is not installed would match anything.
Arrays: TypeAlias = Array | Sequence[Array] | Sequence[float]


class GivesArray(Protocol[P]):
    __name__: str

    @overload
    def __call__(self, x: Arrays, *args: P.args, **kwargs: P.kwargs) -> Array: ...
    @overload
    def __call__(self, x: Tensor | Sequence[Tensor], *args: P.args, **kwargs: P.kwargs) -> Tensor: ...
    @overload
    def __call__(self, x: da.Array | Sequence[da.Array], *args: P.args, **kwargs: P.kwargs) -> da.Array: ...
    @overload
    def __call__(self, x: ArrayLike, *args: P.args, **kwargs: P.kwargs) -> Array: ...


class GivesMedianResult(Protocol[P]):
    __name__: str

    @overload
    def __call__(self, x: Arrays, *args: P.args, **kwargs: P.kwargs) -> MedianResult[Array]: ...
    @overload
    def __call__(self, x: Tensor | Sequence[Tensor], *args: P.args, **kwargs: P.kwargs) -> MedianResult[Tensor]: ...
    @overload
    def __call__(
        self, x: da.Array | Sequence[da.Array], *args: P.args, **kwargs: P.kwargs
    ) -> MedianResult[da.Array]: ...
    @overload
    def __call__(self, x: ArrayLike, *args: P.args, **kwargs: P.kwargs) -> MedianResult[Array]: ...


class GivesSelected(Protocol[P]):
    __name__: str

    @overload
    def __call__(self, x: Arrays, *args: P.args, **kwargs: P.kwargs) -> Selected[Array]: ...
    @overload
    def __call__(self, x: Tensor | Sequence[Tensor], *args: P.args, **kwargs: P.kwargs) -> Selected[Tensor]: ...
    @overload
    def __call__(self, x: da.Array | Sequence[da.Array], *args: P.args, **kwargs: P.kwargs) -> Selected[da.Array]: ...
    @overload
    def __call__(self, x: ArrayLike, *args: P.args, **kwargs: P.kwargs) -> Selected[Array]: ...


class GivesClipped(Protocol[P]):
    __name__: str

    @overload
    def __call__(self, x: Arrays, *args: P.args, **kwargs: P.kwargs) -> Clipped[Array]: ...
    @overload
    def __call__(self, x: Tensor | Sequence[Tensor], *args: P.args, **kwargs: P.kwargs) -> Clipped[Tensor]: ...
    @overload
    def __call__(self, x: da.Array | Sequence[da.Array], *args: P.args, **kwargs: P.kwargs) -> Clipped[da.Array]: ...
    @overload
    def __call__(self, x: ArrayLike, *args: P.args, **kwargs: P.kwargs) -> Clipped[Array]: ...


def _explaining_keywords(function: Callable[..., object]) -> Callable[..., object]:
    @functools.wraps(function)
    def explaining(*arguments: object, **keywords: object) -> object:
        try:
            return function(*arguments, **keywords)
        except TypeError:
            own = inspect.signature(function).parameters
            unknown = [word for word in keywords if word not in own]
            if any(parameter.kind is parameter.VAR_KEYWORD for parameter in own.values()):
                unknown = [word for word in unknown if synonym_among(word, own)]  # the rest may be a statistic's own
            if not unknown:
                raise
            raise unknown_option(function.__name__, unknown[0], list(own)) from None

    # torch.compile limits how often it compiles one code object, so the functions must not share one.
    explaining.__code__ = explaining.__code__.replace(co_name=function.__name__)  # type: ignore[attr-defined]
    return explaining


def gives_array(function: Callable[Concatenate[Any, P], object]) -> GivesArray[P]:
    return cast(GivesArray[P], _explaining_keywords(function))


def gives_median_result(function: Callable[Concatenate[Any, P], object]) -> GivesMedianResult[P]:
    return cast(GivesMedianResult[P], _explaining_keywords(function))


def gives_selected(function: Callable[Concatenate[Any, P], object]) -> GivesSelected[P]:
    return cast(GivesSelected[P], _explaining_keywords(function))


def gives_clipped(function: Callable[Concatenate[Any, P], object]) -> GivesClipped[P]:
    return cast(GivesClipped[P], _explaining_keywords(function))
