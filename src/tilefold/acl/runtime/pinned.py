"""Catch host code that touches pinned memory while a queued copy or fill uses it.

Each pinned byte has a shadow byte, which says what the host may not do to it. The program looks at the shadow on each
access (sdk/c/pinned.c), and calls `report_access` only when it breaks that rule.
"""

import mmap
from typing import NamedTuple

from tilefold.acl import streams
from tilefold.acl.runtime import address_space, call_sites, findings
from tilefold.acl.runtime.allocations import HOST
from tilefold.acl.runtime.call_sites import CallSite
from tilefold.acl.runtime.pointers import Caller
from tilefold.acl.runtime.unchecked import warn_of_unchecked_code
from tilefold.acl.streams import Mark, Queue, Use
from tilefold.core.memory import address_of
from tilefold.dtypes import Array
from tilefold.sizes import round_up

_READ, _WRITE = 1, 2  # as in sdk/c/accesses.h


class _Span(NamedTuple):
    """The pinned bytes that queued work uses, and what that forbids the host."""

    start: int
    stop: int
    forbidden: int

    def overlaps(self, start: int, stop: int) -> bool:
        return self.start < stop and start < self.stop

    def shadow(self) -> Array:
        return address_space.bytes_at(address_space.shadow_of(self.start), self.stop - self.start)

    def mark(self) -> None:
        shadow = self.shadow()
        shadow |= self.forbidden


class _Transfer(NamedTuple):
    function: str
    site: CallSite
    ticket: int


# A repeat of a transfer replaces the earlier one, so that they do not pile up.
_in_flight: dict[tuple[Queue, _Span], _Transfer] = {}


def guard(function: str, use: Use, queue: Queue, mark: Mark, captured: CallSite | None) -> None:
    """Keep host code from the pinned bytes of `use` until the host has waited for `mark`."""
    site = captured or call_sites.current()
    warn_of_unchecked_code(function, site)
    start = address_of(use.array)
    span = _Span(start, start + use.array.nbytes, _READ | _WRITE if use.written else _WRITE)
    ticket = mark.clock[queue.number]
    with streams.lock:
        if ticket > queue.awaited:  # another thread may have waited already
            _in_flight[queue, span] = _Transfer(function, site, ticket)
            span.mark()


def _release_awaited() -> None:
    ended = [(queue, span) for (queue, span), transfer in _in_flight.items() if transfer.ticket <= queue.awaited]
    if not ended:
        return
    for queue, span in ended:
        del _in_flight[queue, span]
        span.shadow().fill(0)
    cleared_from = min(span.start for _, span in ended)
    cleared_to = max(span.stop for _, span in ended)
    for _, span in _in_flight:
        if span.overlaps(cleared_from, cleared_to):
            span.mark()


streams.after_each_wait.append(_release_awaited)


def guard_end(address: int, size: int) -> None:
    """Forbid the rest of a new block's last page. What lies beyond that page is inaccessible."""
    _Span(address + size, round_up(address + size, mmap.PAGESIZE), _READ | _WRITE).mark()


def report_access(caller: Caller, address: int, size: int, kind: int) -> None:
    verb = "writes" if kind & _WRITE else "reads"
    if not HOST.block_containing(address + size - 1):
        findings.report_fault("host code", f"it {verb} past the end of a block from aclrtMallocHost")
        return
    with streams.lock:
        clashes = [
            (span, transfer)
            for (_, span), transfer in _in_flight.items()
            if span.forbidden & kind and span.overlaps(address, address + size)
        ]
    if clashes:
        span, transfer = clashes[0]
        findings.report_fault(
            "host code",
            f"it {verb} pinned memory that is still in use: the"
            f" {transfer.function} queued{transfer.site} {'writes' if span.forbidden & _READ else 'reads'} it,"
            " and nothing has waited for that; synchronize its stream or an event first",
        )


def report_crash(caller: Caller, address: int) -> None:
    """End a program that has touched an inaccessible part of our addresses, since it cannot go on."""
    if address in address_space.device:
        problem = "read or wrote device memory; use aclrtMemcpy"
    else:
        problem = "read or wrote pinned memory that was already freed or lies past its allocation"
    findings.end_program(f"host code {problem},{call_sites.interrupted()}")
