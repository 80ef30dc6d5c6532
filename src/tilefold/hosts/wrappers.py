"""The objects that take the place of a host's function or method. They turn small calls away at once."""

import functools
import pkgutil
import sys
import warnings
from collections.abc import Callable
from types import MethodType
from typing import Any, TypeAlias

from tilefold.hosts.answers import Warned
from tilefold.hosts.catalog import Target
from tilefold.hosts.frames import hidden_from_warnings
from tilefold.hosts.journal import record_declined
from tilefold.hosts.serving import DECLINED, Server
from tilefold.hosts.settings import IN_FORCE, THIS_THREAD

Function: TypeAlias = Callable[..., Any]


def _choosing(target: Target, original: Function) -> Function:
    """Make the function that sends each call to tilefold or to `original`."""
    name = target.name
    cost = target.cost.name
    server = Server(target, original)
    ndarray = getattr(sys.modules.get("numpy"), "ndarray", None)
    is_numpys = target.module == "numpy"
    on_other_input = _dispatching(target, original) if is_numpys else original
    calls_others = target.calls_others

    # Every small call runs this, so it is written for speed.
    @hidden_from_warnings
    def choose(*arguments: Any, **keywords: Any) -> Any:
        periods = IN_FORCE.periods
        if not periods or THIS_THREAD.is_within_call:
            return original(*arguments, **keywords)
        host = original
        if arguments and type(arguments[0]) is ndarray:
            size = arguments[0].size
        else:
            size = server.size_of(arguments, keywords)
            if arguments and type(arguments[0]) is not list:
                host = on_other_input
        threshold = periods[-1].threshold
        if size < threshold.least_sizes[cost] or not threshold.admits(target, size):
            for period in periods:
                period.accounts.declined[name] += 1
        elif (reason := server.obstacle(arguments, keywords)) is not None:
            record_declined(name, reason)
        elif (answer := server.serve(arguments, keywords)) is not DECLINED:
            if type(answer) is not Warned:
                return answer
            for warning in answer.warnings:
                warnings.warn(warning, stacklevel=2)
            return answer.result
        elif host is not original or not is_numpys:
            # The host's own steps may yet be served. NumPy's are only more of the same, for each slice.
            return host(*arguments, **keywords)

        if not calls_others:
            return host(*arguments, **keywords)
        THIS_THREAD.is_within_call = True
        try:
            return host(*arguments, **keywords)
        finally:
            THIS_THREAD.is_within_call = False

    return choose


def _dispatching(target: Target, original: Function) -> Function:
    """Make the function that hands a call to another library's array, as NumPy does.

    NumPy would hand over its own function, so that an array which asks `func is np.median` would be told no.
    """
    numpy = sys.modules["numpy"]
    numpys_own = numpy.ndarray.__array_function__

    @hidden_from_warnings
    def dispatch(*arguments: Any, **keywords: Any) -> Any:
        kind = type(arguments[0]) if arguments else None
        override = getattr(kind, "__array_function__", numpys_own)
        if override is not numpys_own:
            current = getattr(numpy, target.path)
            others = (*arguments[1:], *keywords.values())
            # With several arrays, NumPy's rules say which is asked first.
            if current == original and not any(hasattr(other, "__array_function__") for other in others):
                result = override(arguments[0], current, (kind,), arguments, keywords)
                if result is not NotImplemented:
                    return result
        return original(*arguments, **keywords)

    return dispatch


class _StandIn:
    """Stands in for a function, and equals it. Libraries keep tables that are keyed by NumPy's functions."""

    __slots__ = ("__dict__", "_address", "_original")

    def __init__(self, original: Function, address: str) -> None:
        self._original = original
        functools.update_wrapper(self, original)  # type: ignore[arg-type]  # A subclass adds `__call__`.
        # Dask takes off one wrapper to find a signature, and NumPy's functions are wrappers themselves.
        self.__wrapped__ = getattr(original, "__wrapped__", original)
        self._address = address

    def __getattr__(self, name: str) -> object:
        return getattr(self._original, name)

    @property
    def __signature__(self) -> object:
        import inspect  # A short script should not wait for this.

        try:
            return inspect.signature(self._original)
        except ValueError:  # It is written in C.
            raise AttributeError("__signature__") from None

    def __get__(self, instance: object, owner: type | None = None) -> object:
        can_bind = instance is not None and hasattr(self._original, "__get__")
        return MethodType(self, instance) if can_bind else self  # type: ignore[arg-type]

    def __eq__(self, other: object) -> bool:
        return other is self or other is self._original

    def __hash__(self) -> int:
        return hash(self._original)

    def __reduce__(self) -> tuple[Function, tuple[str]]:
        """Pickle the host's name, so that the other side needs no tilefold."""
        return pkgutil.resolve_name, (self._address,)

    def __repr__(self) -> str:
        return repr(self._original)


def wrapper_for(target: Target, original: Function) -> Function:
    choose = _choosing(target, original)
    if target.is_method:
        method = functools.wraps(original)(choose)
        # A method that the class inherits would be pickled under its base's name, which still has the original.
        method.__module__ = target.module
        method.__qualname__ = target.path
        return method
    # Numba keeps its table by weak references if a function allows those, so the stand-in allows them only then.
    slots = ("__weakref__",) if type(original).__weakrefoffset__ else ()
    # With a class of its own, a call goes straight to `choose`.
    kind = type("accelerated", (_StandIn,), {"__slots__": slots, "__call__": staticmethod(choose)})
    stand_in: Function = kind(original, f"{target.module}:{target.path}")
    return stand_in
