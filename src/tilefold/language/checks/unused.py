"""Find data that is loaded or computed, and then lost before it can reach a store."""

from collections import defaultdict
from collections.abc import Sequence

from tilefold.language.errors import Location, UnusedDataWarning
from tilefold.language.trace import Buffer, Operation, Trace, Window


def reaching_a_store(operations: Sequence[Operation]) -> set[Operation]:
    """Returns the stores, and every operation that any of their data comes from."""
    useful = {operation for operation in operations if operation.form == "store"}
    for operation in reversed(operations):
        if operation in useful:
            useful.update(operation.suppliers())
    return useful


def _check_loads(trace: Trace, useful: set[Operation], useful_lines: set[Location]) -> None:
    """A pipelined loop may fetch one tile too many, or its last tile twice. That loses nothing, and passes."""
    loads = [operation for operation in trace.operations if operation.form == "load"]
    if useful.issuperset(loads):
        return
    used_in: dict[Window, set[Buffer]] = defaultdict(set)
    used_by_line: set[tuple[Location, Window]] = set()
    last_useful: dict[tuple[Location, int], int] = {}  # by line and core
    for load in filter(useful.__contains__, loads):
        used_in[load.detail].add(load.outs[0].buffer)
        used_by_line.add((load.where, load.detail))
        last_useful[load.where, load.core] = load.number
    used_tensors = {window.tensor for window in used_in}

    for load in loads:
        if load in useful:
            continue
        window, replacer = load.detail, load.overwritten_by
        buffer, others = load.outs[0].buffer, used_in.get(window, set())
        is_used_in_a_twin = any(other.group == buffer.group and other.address != buffer.address for other in others)
        is_spare_prefetch = not load.readers and (is_used_in_a_twin or (others and load.where in useful_lines))
        if is_spare_prefetch or (load.where, window) in used_by_line:
            continue
        if replacer and not load.readers:
            trace.suspect(
                UnusedDataWarning,
                f"this load of {window} is wholly overwritten by the {replacer.name} on line {replacer.where.line} "
                "before anything reads it",
                "use the data first, or give the second write its own tile; with several buffers, call group.next()",
                load,
                replacer,
            )
        elif window.tensor not in used_tensors:
            problem = f"nothing that is loaded from {window.name} ever reaches a store"
            trace.suspect(UnusedDataWarning, problem, "look for a wrong operand or a missing store", load)
        elif load.number < last_useful.get((load.where, load.core), -1):
            trace.suspect(
                UnusedDataWarning,
                f"{window} is loaded here and never reaches a store, though what this line loads later does",
                "look for a result that is replaced where it should be added to, or a store outside its loop",
                load,
            )


def _check_results(trace: Trace, useful_lines: set[Location]) -> None:
    """A loop's last round may prepare for one that never comes, so a line must lose its results round after round."""
    for operation in trace.operations:
        replacer = operation.overwritten_by
        is_lost_in_a_loop = replacer and not operation.readers and replacer.where == operation.where
        computes = operation.depends_on_tensors and operation.form not in ("load", "copy")
        if is_lost_in_a_loop and computes and operation.where not in useful_lines:
            problem = f"no result of this {operation.name} ever reaches a store"
            trace.suspect(UnusedDataWarning, problem, "look for a later line that reads the wrong tile", operation)


def check_unused(trace: Trace, useful: set[Operation]) -> None:
    if len(useful) < len(trace.operations):
        useful_lines = {operation.where for operation in useful}
        _check_loads(trace, useful, useful_lines)
        _check_results(trace, useful_lines)
