"""Check and compute a reduction once all its cores have called."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import TypeAlias

from tilefold.dsp import rules
from tilefold.dsp.rules import Call, DspError
from tilefold.ops.arguments import PLANS_KEPT
from tilefold.platforms import Dsp
from tilefold.sdk import processes
from tilefold.sdk.dsp.core import Core, Request, Stop
from tilefold.sdk.dsp.memory import ChipMemory, CoreMemory

Callers: TypeAlias = tuple[tuple[Core, Request], ...]


@lru_cache(PLANS_KEPT)
def decode(request: Request, platform: Dsp) -> tuple[Call, int, frozenset[int]]:
    """The call, the address of its parameter, and the cores in its mask."""
    same_type, mask = request.words[:2]
    parameter, source, destination, *temporaries = (word % 2**64 for word in request.words[2:7])
    used = tuple(temporaries) if request.function.endswith("_p") else ()
    call = Call(request.function, bool(same_type), source, destination, used, mask)
    rules.check_platform(call, platform)
    return call, parameter, frozenset(rules.cores_of(mask))


@contextmanager
def _blaming(core: Core, request: Request) -> Iterator[None]:
    try:
        yield
    except DspError as error:
        raise Stop(f"{core.place(request)}: {error}") from None


class Reductions:
    """A repeated call is checked again only if a byte of its parameter has changed."""

    def __init__(self, memory: ChipMemory) -> None:
        self._memory = memory
        self._checked: dict[Callers, tuple[list[CoreMemory], Callable[[], object]]] = {}
        self._warned: set[tuple[int, str]] = set()

    def run(self, callers: Callers) -> None:
        known = self._checked.get(callers)
        if known is None or not all(view.is_unchanged() for view in known[0]):
            if len(self._checked) >= PLANS_KEPT:
                self._checked.clear()
            views = [CoreMemory(self._memory, core) for core, _ in callers]
            known = self._checked[callers] = views, self._prepare(callers, views)
        known[1]()

    def _prepare(self, callers: Callers, views: list[CoreMemory]) -> Callable[[], object]:
        (first, request), ours = callers[0], views[0]
        call, address, _ = decode(request, self._memory.platform)

        def warn(risk: str) -> None:
            if (request.caller, risk) not in self._warned:
                self._warned.add((request.caller, risk))
                processes.report(f"{first.place(request)}: {risk}", "warning")

        with _blaming(first, request):
            work = rules.prepare(call, ours.parameter(address), ours, warn)
            is_shared = len(callers) == 1 or ours.holds_all_shared(address)
        for (core, theirs), view in zip(callers[1:], views[1:], strict=True):
            other, other_address, _ = decode(theirs, self._memory.platform)
            names = "function", "output type", "src_data", "dst_data"
            differing = [name for name, a, b in zip(names, call, other, strict=False) if a != b]
            with _blaming(core, theirs):
                if not differing and not (is_shared and other_address == address):
                    contents, found = ours.contents(address), view.contents(other_address)
                    differing = [name for name, value in contents.items() if found.get(name) != value]
                if differing:
                    raise DspError(
                        f"its {differing[0]} differs from core {first.number}'s; all cores in the mask must agree"
                    )
        return work
