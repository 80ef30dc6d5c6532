"""Check and compute a reduction once all its cores have called."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import TypeAlias

from tilefold import processes
from tilefold.backends.array.plans import PLANS_KEPT
from tilefold.dsp import rules
from tilefold.dsp.rules import Call, DspError
from tilefold.dsp.runtime import slips
from tilefold.dsp.runtime.core import Core, Request, Stop
from tilefold.dsp.runtime.memory import ChipMemory, CoreMemory
from tilefold.dsp.runtime.races import Races, Read
from tilefold.platforms import Dsp
from tilefold.strictness import is_strict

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
def _blaming(core: Core, request: Request, view: CoreMemory, parameter: int) -> Iterator[None]:
    try:
        yield
    except DspError as error:
        is_narrow = slips.NARROW_POINTERS not in str(error) and view.has_narrow_pointers(parameter)
        raise Stop(f"{core.place(request)}: {error}{f'; {slips.NARROW_POINTERS}' * is_narrow}") from None


class Reductions:
    """A repeated call's parameter is checked again only if a byte of it has changed."""

    def __init__(self, memory: ChipMemory, races: Races) -> None:
        self._memory, self._races = memory, races
        self._checked: dict[Callers, tuple[list[CoreMemory], Callable[[], object]]] = {}
        self._lines: dict[int, str] = {}
        self._warned: set[tuple[int | str, str]] = set()

    def _warn(self, core: Core, request: Request, kind: str, message: str) -> None:
        if request.caller not in self._lines:
            self._lines[request.caller] = core.line(request)
        key = self._lines[request.caller] or request.caller, kind  # a compiler may make several calls of one line
        if key in self._warned:
            return
        self._warned.add(key)
        if is_strict():
            raise Stop(f"{core.place(request)}: {message}")
        processes.report(f"{core.place(request)}: {message}", "warning")

    def run(self, callers: Callers) -> Read:
        """Returns the bytes that the result took."""
        known = self._checked.get(callers)
        if known is None or not all(view.is_unchanged() for view in known[0]):
            if len(self._checked) >= PLANS_KEPT:
                self._checked.clear()
            views = [CoreMemory(self._memory, core) for core, _ in callers]
            known = self._checked[callers] = views, self._prepare(callers, views)
        views, work = known
        self._check_reads(callers, views)
        work()
        output = views[0].buffers["dst_data"]
        self._memory.written_flags(callers[0][0].number, output.address, output.size)[:] = True
        return output

    def _check_reads(self, callers: Callers, views: list[CoreMemory]) -> None:
        (first, request), source = callers[0], views[0].buffers["src_data"]
        members = frozenset(core.number for core, _ in callers)
        readers = {source: sorted(members)} if self._memory.is_shared(source.address) else {}
        for (core, _), view in zip(callers, views, strict=True):
            for read in view.reads:
                readers.setdefault(read, []).append(core.number)
        for read, cores in readers.items():
            self._races.check(read, cores, members, partial(self._warn, first, request, "race"))
        if (address := self._memory.first_unwritten(first.number, source)) is not None:
            message = f"src_data includes {address:#x}, which was never written; here it is 0, on a device anything"
            self._warn(first, request, "unwritten", message)

    def _prepare(self, callers: Callers, views: list[CoreMemory]) -> Callable[[], object]:
        (first, request), ours = callers[0], views[0]
        call, address, _ = decode(request, self._memory.platform)

        with _blaming(first, request, ours, address):
            work = rules.prepare(
                call, ours.parameter(address), ours, lambda risk: self._warn(first, request, risk, risk)
            )
            is_shared = len(callers) == 1 or ours.holds_all_shared(address)
        for (core, theirs), view in zip(callers[1:], views[1:], strict=True):
            other, other_address, _ = decode(theirs, self._memory.platform)
            names = "function", "output type", "src_data", "dst_data"
            differing = [name for name, a, b in zip(names, call, other, strict=False) if a != b]
            with _blaming(core, theirs, view, other_address):
                if is_shared and other_address == address:
                    view.reads = ours.reads
                elif not differing:
                    contents, found = ours.contents(address), view.contents(other_address)
                    differing = [name for name, value in contents.items() if found.get(name) != value]
                if differing:
                    raise DspError(
                        f"its {differing[0]} differs from core {first.number}'s; all cores in the mask must agree"
                    )
        return work
