"""Medians of slices that are sorted in registers. Each length has its own kernel."""

from tilefold.cpu.compiler.markers import inline
from tilefold.cpu.fused.balancing import Balance
from tilefold.cpu.fused.middles import Median
from tilefold.cpu.fused.reading import StripReader
from tilefold.cpu.fused.tasks import Kernel
from tilefold.cpu.fused.ties import Ties
from tilefold.cpu.sort import networks
from tilefold.sizes import ceil_div


def in_registers(reader: StripReader, median: Median) -> Kernel:
    """Make the kernel. The compiler drops every comparison that does not reach the middle rows."""
    length = reader.length
    lanes = reader.lanes
    balance = Balance(reader.dtype, median.skipna, lanes)
    ties = Ties(reader.dtype, median.skipna)

    @inline
    def of_strip(origin: int, at: int, scratch: int) -> None:
        rows = reader.rows(origin, at)
        tally = balance.start()
        if length % 2:  # This padding is the highest key, so it need not be sorted.
            _, tally = balance.padding(tally)
        keys = []
        for row in rows:
            key, tally = balance.keys(row, tally)
            keys.append(key)
        ordered = networks.in_order(keys, balance.exchange)
        half = ceil_div(length, 2)
        lower, upper = balance.middles(ordered[half - 1], ordered[half], half, tally, length)
        if not median.has_index:
            median.store_value(lower, upper, reader.dtype, at, scratch)
            return
        earlier = ties.begin(tally[1], length)
        for row in rows:
            earlier = ties.without_lesser(earlier, row, lower)
        search = ties.search(earlier, balance.has_no_median(tally, length), rows[0], lower)
        for row in rows[1:]:
            search = ties.step(search, row, lower)
        median.store_found(search, reader.dtype, at, scratch)

    def compute(settings: int, origin: int, count: int, scratch: int) -> int:
        for first in range(0, count, lanes):
            of_strip(origin, min(first, count - lanes), scratch)
        return 0

    return compute
