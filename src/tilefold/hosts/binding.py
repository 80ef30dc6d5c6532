"""Turn the arguments of a host's function into those of its adapter, by the names in the host's own signature.

So a host that has moved, added or dropped a parameter, or changed a default, is still understood or else declined.
"""

import inspect
from collections.abc import Callable
from typing import Any, TypeAlias

from tilefold.hosts.answers import Declined

Given: TypeAlias = dict[str, Any]  # a call's arguments by name

_Kind = inspect.Parameter
_NO_DEFAULT = inspect.Parameter.empty


def signature_of(host: Callable[..., Any], adapter: Callable[..., Any]) -> inspect.Signature:
    try:
        return inspect.signature(host)
    except ValueError:
        # bottleneck's functions are written in C. Only the first line of a docstring has the signature.
        ours = inspect.signature(adapter)
        bare = ours.replace(
            parameters=[parameter.replace(annotation=_NO_DEFAULT) for parameter in ours.parameters.values()],
            return_annotation=_NO_DEFAULT,
        )
        if not (host.__doc__ or "").startswith(f"{host.__name__}{bare}"):
            raise Declined("the host's signature is new") from None
        return bare


class Binding:
    def __init__(self, host: Callable[..., Any], adapter: Callable[..., Any]) -> None:
        theirs = signature_of(host, adapter).parameters.values()
        ours = inspect.signature(adapter).parameters.values()
        self._positional = [
            one.name for one in theirs if one.kind in (_Kind.POSITIONAL_ONLY, _Kind.POSITIONAL_OR_KEYWORD)
        ]
        named = {one.name: one.default for one in theirs if one.kind not in (_Kind.VAR_POSITIONAL, _Kind.VAR_KEYWORD)}
        if any(one.default is _NO_DEFAULT and one.name not in named for one in ours):
            raise Declined("the host's signature is new")

        self._understood = frozenset(one.name for one in ours)
        takes_any_keyword = any(one.kind is _Kind.VAR_KEYWORD for one in theirs)
        keywords = {one.name for one in theirs if one.kind in (_Kind.POSITIONAL_OR_KEYWORD, _Kind.KEYWORD_ONLY)}
        self._keywords = self._understood if takes_any_keyword else self._understood & keywords
        self._required = frozenset(name for name, default in named.items() if default is _NO_DEFAULT)
        defaults = {name: default for name, default in named.items() if default is not _NO_DEFAULT}
        self._defaults = {name: default for name, default in defaults.items() if name in self._understood}
        # An argument that the adapter does not know does no harm if it is the host's default.
        self._other_defaults = {name: default for name, default in defaults.items() if name not in self._understood}

    def obstacle(self, keywords: Given) -> str | None:
        """Name a keyword that the adapter does not know, if there is one."""
        for name in keywords:
            if name not in self._keywords and keywords[name] is not self._other_defaults.get(name, _NO_DEFAULT):
                return name + "="
        return None

    def given(self, arguments: tuple[Any, ...], keywords: Given) -> Given:
        """Name the arguments of a call that has no `obstacle`, and add the host's defaults."""
        passed = dict(zip(self._positional, arguments, strict=False), **keywords)
        if len(passed) != len(arguments) + len(keywords) or not self._required <= passed.keys():
            raise Declined("arguments that the host refuses")
        if not self._understood.issuperset(passed):
            for name in passed.keys() - self._understood:
                if passed.pop(name) is not self._other_defaults.get(name, _NO_DEFAULT):
                    raise Declined(f"{name}=")
        return self._defaults | passed
