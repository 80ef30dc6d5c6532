"""Check and compute a reduction once all its cores have called."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import NamedTuple, TypeAlias

from tilefold.backends.array.plans import PLANS_KEPT
from tilefold.chips.platforms import Dsp
from tilefold.dsp import rules
from tilefold.dsp.rules import Call, DspError, Risk
from tilefold.dsp.runtime import slips
from tilefold.dsp.runtime.core import CallAccess, Core, Request, Stop
from tilefold.dsp.runtime.ledger import Kind, Ledger
from tilefold.dsp.runtime.memory import ChipMemory, CoreMemory, Span
from tilefold.dsp.runtime.verdict import Verdict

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


class _Plan(NamedTuple):
    views: list[CoreMemory]
    work: Callable[[], object]
    accesses: dict[Core, list[CallAccess]]  # what each core is to check


class Reductions:
    """A repeated call's parameter is checked again only if a byte of it has changed."""

    def __init__(self, memory: ChipMemory, ledger: Ledger, verdict: Verdict) -> None:
        self._memory = memory
        self._ledger = ledger
        self._verdict = verdict
        self._plans: dict[Callers, _Plan] = {}

    def run(self, callers: Callers) -> None:
        plan = self._plans.get(callers)
        if plan is None or not all(view.is_unchanged() for view in plan.views):
            if len(self._plans) >= PLANS_KEPT:
                self._plans.clear()
            views = [CoreMemory(self._memory, core) for core, _ in callers]
            work = self._prepare(callers, views)
            plan = self._plans[callers] = _Plan(views, work, self._accesses(callers, views))
        if self._ledger.is_checking:
            for core, accesses in plan.accesses.items():
                core.check(accesses)
        plan.work()

    def _report(self, core: Core, request: Request, risk: Risk) -> None:
        report = self._verdict.fault if risk.is_fault else self._verdict.warn
        place = self._verdict.places.of_calls([request.caller])
        report(risk.message, place, subject=f"{self._verdict.subject(core, request)}: ")

    @contextmanager
    def _blaming(self, core: Core, request: Request, view: CoreMemory, parameter: int) -> Iterator[None]:
        try:
            yield
        except DspError as error:
            message = f"{self._verdict.subject(core, request)}: {error}"
            if slips.NARROW_POINTERS not in message and view.has_narrow_pointers(parameter):
                message += f"; {slips.NARROW_POINTERS}"
            raise Stop(message) from None

    def _accesses(self, callers: Callers, views: list[CoreMemory]) -> dict[Core, list[CallAccess]]:
        """List the call's reads and then its writes. The first core checks those of shared memory for all."""
        first, request = callers[0]
        call, _, _ = decode(request, self._memory.platform)
        working = dict(views[0].buffers)
        source, output = working.pop("src_data"), working.pop("dst_data")

        readers: dict[tuple[Core, Span], int] = {}
        for (core, _), view in zip(callers, views, strict=True):
            for read in view.used_reads(call.is_private, has_intermediates="data_buffers_[0]" in working):
                checker = first if self._memory.is_shared(read.address) else core
                readers[checker, read] = readers.get((checker, read), 0) | 1 << core.number
        for written in (output, *working.values()):
            if read_back := next((read for _, read in readers if read.overlaps(written)), None):
                message = f"{written.name} overlaps {read_back.name}, so a device may overwrite it before reading it"
                self._report(first, request, Risk(message, is_fault=True))
        readers[first, source] = call.core_mask

        def access(span: Span, kind: Kind, cores: int) -> CallAccess:
            label = self._ledger.label(f"{span.name} of {call.function}")
            return CallAccess(span.address, span.size, kind, cores, label)

        accesses: dict[Core, list[CallAccess]] = {}
        for (checker, read), cores in readers.items():
            accesses.setdefault(checker, []).append(access(read, Kind.READ, cores))
        accesses[first] += [access(span, Kind.WRITE_OF_TEMPORARY, call.core_mask) for span in working.values()]
        accesses[first].append(access(output, Kind.WRITE, call.core_mask))
        return accesses

    def _prepare(self, callers: Callers, views: list[CoreMemory]) -> Callable[[], object]:
        (first, request), ours = callers[0], views[0]
        call, address, _ = decode(request, self._memory.platform)

        with self._blaming(first, request, ours, address):
            work = rules.prepare(call, ours.parameter(address), ours, partial(self._report, first, request))
            is_shared = len(callers) == 1 or ours.holds_all_shared(address)
        for (core, theirs), view in zip(callers[1:], views[1:], strict=True):
            other, other_address, _ = decode(theirs, self._memory.platform)
            names = "function", "output type", "src_data", "dst_data"
            differing = [name for name, a, b in zip(names, call, other, strict=False) if a != b]
            with self._blaming(core, theirs, view, other_address):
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
