"""One static HTML page about a script's launches. Every name and line of source is escaped."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from html import escape

from tilefold.language.errors import KernelError, described
from tilefold.language.machine import BUFFER_BYTES, Pipe
from tilefold.language.trace import Buffer, Operation, Trace

# A page stays readable however long the run: past these, only what surrounds a fault is shown.
MOST_LAUNCHES, MOST_CORES, MOST_OPERATIONS, MOST_BUFFERS, AROUND_A_FAULT = 12, 2, 60, 64, 8

_STYLE = """
body { font: 14px/1.45 system-ui, sans-serif; color: #1c2430; background: #fff; max-width: 76rem; margin: 2rem auto;
  padding: 0 1rem }
table { border-collapse: collapse; width: 100%; table-layout: fixed }
th, td { text-align: left; vertical-align: top; padding: .25rem .5rem; border-bottom: 1px solid #e3e7ec }
th.number { width: 3.5rem } th.wide { width: 50% }
code, pre { font: 12px/1.45 ui-monospace, monospace; white-space: pre-wrap; overflow-wrap: anywhere }
small { color: #4d5866; display: block }
.track { background: #eef1f5; height: 1rem; margin-top: .15rem; overflow: hidden }
.track div { background: #3f74b5; height: 100%; min-width: 2px } .track .shared { background: #c98a00 }
.LOAD { background: #e7f0fb } .VECTOR { background: #e8f5ea } .STORE { background: #f4ecfa }
.fault { background: #fde8e7; outline: 2px solid #c62828; outline-offset: -2px } pre.fault { padding: .75rem }
.warning { background: #fff4d6; outline: 2px solid #c98a00; outline-offset: -2px } pre.warning { padding: .75rem }
.divider { text-align: center; color: #4d5866; background: #f6f7f9 }
"""


def _table(head: str, rows: Iterable[str]) -> str:
    return f"<table><tr>{head}</tr>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"


def _divider(text: str) -> str:
    return f'<td colspan="4" class="divider">{text}</td>'


def _fault(error: BaseException) -> str:
    return f'<pre class="fault"><b>{escape(type(error).__name__)}</b>\n{escape(str(error))}</pre>'


def _warnings(trace: Trace) -> str:
    blocks = []
    for suspicion in trace.suspicions.values():
        text = described(suspicion.problem, suspicion.fix, suspicion.locations)
        blocks.append(f'<pre class="warning"><b>{suspicion.kind.__name__}</b>\n{escape(text)}</pre>')
    return "".join(blocks)


def _address_map(trace: Trace, blamed: set[Buffer]) -> str:
    def identity(buffer: Buffer) -> tuple[object, ...]:  # each core makes its own copy of a tile
        return buffer.address, buffer.shape, buffer.kind, buffer.mutex, buffer.declared

    at_fault = set(map(identity, blamed))
    distinct = sorted({identity(b): b for b in trace.buffers}.values(), key=lambda b: identity(b) not in at_fault)
    shown = sorted(distinct[:MOST_BUFFERS], key=lambda buffer: buffer.address)
    rows = []
    for buffer in shown:
        end = buffer.address + buffer.size
        met = [b for b in shown if b.address < end and buffer.address < b.address + b.size]
        shared = not all(map(buffer.shares_data_with, met))
        notes = ", a view" * any(map(buffer.is_view_of, met)) + ", overlaps" * shared
        left, width = min(max(buffer.address / BUFFER_BYTES, 0), 0.99), min(buffer.size / BUFFER_BYTES, 1)
        mutex = "no mutex" if buffer.mutex is None else f"mutex {buffer.mutex}"
        rows.append(
            f'<td class="{"fault" * (identity(buffer) in at_fault)}"><code>{buffer.address:#07x} to {end:#07x}</code> '
            f"{list(buffer.shape)} {buffer.kind}, {mutex}, line {buffer.declared.line}{notes}</td>"
            f'<td><div class="track"><div class="{"shared" * shared}" '
            f'style="margin-left:{left:.2%};width:{width:.2%}"></div></div></td>'
        )
    if len(distinct) > len(shown):
        rows.append(_divider(f"{len(distinct) - len(shown)} more tiles"))
    return _table(f'<th>Tile</th><th class="wide">Place in {BUFFER_BYTES // 1024} KiB</th>', rows)


def _bytes_moved(operations: Sequence[Operation]) -> str:
    moved: dict[str, dict[str, int]] = defaultdict(lambda: {"load": 0, "store": 0})
    for operation in operations:
        if operation.form in ("load", "store"):
            buffer, (rows, columns), _ = (operation.outs or operation.sources)[0]
            moved[operation.detail.name][operation.form] += rows * columns * buffer.dtype.itemsize
    cells = (f"<td>{escape(name)}</td><td>{n['load']:,}</td><td>{n['store']:,}</td>" for name, n in moved.items())
    return _table("<th>Tensor</th><th>Bytes loaded</th><th>Bytes stored</th>", cells)


def _operation_row(operation: Operation, previous: Operation | None, flag: str) -> str:
    """`previous` is the one before it on its pipe, whose waits are not repeated. `flag` is fault, warning or empty."""
    known = previous.clock if previous else (-1,) * len(Pipe)
    waits = [f"#{n}" for pipe, n in enumerate(operation.clock) if pipe != operation.pipe and n > known[pipe]]
    tiles = ", ".join(f"{a.buffer.address:#x} {list(a.shape)}" for a in operation.outs + operation.sources)
    window = f" {operation.detail}" if operation.pipe != Pipe.VECTOR else ""
    cells, where = ["<td></td>"] * len(Pipe), operation.where
    cells[operation.pipe] = (
        f'<td class="{flag or operation.pipe.name}"><b>{flag and f"{flag.upper()} "}{operation.name}</b>'
        f"{escape(window)}{' &larr; after ' * bool(waits)}{', '.join(waits)}<small>{tiles}</small>"
        f'<code title="{escape(str(where))}">{where.line}: {escape(where.text)}</code></td>'
    )
    return f"<td>#{operation.number}</td>{''.join(cells)}"


def _pipes(operations: Sequence[Operation], flags: dict[int, str]) -> str:
    rows, latest, skipped, barriers = [], dict.fromkeys(Pipe), 0, 0
    for position, operation in enumerate(operations):
        if position < MOST_OPERATIONS or any(abs(operation.number - flagged) <= AROUND_A_FAULT for flagged in flags):
            if skipped:
                rows.append(_divider(f"{skipped:,} more operations"))
            elif operation.barriers > barriers:
                rows.append(_divider("barrier"))
            rows.append(_operation_row(operation, latest[operation.pipe], flags.get(operation.number, "")))
            skipped = 0
        else:
            skipped += 1
        latest[operation.pipe], barriers = operation, operation.barriers
    if skipped:
        rows.append(_divider(f"{skipped:,} more operations"))
    return _table('<th class="number"></th>' + "".join(f"<th>{pipe.name.title()} pipe</th>" for pipe in Pipe), rows)


def _launch(number: int, trace: Trace, error: KernelError | None) -> str:
    faults = error.operations if error else ()
    parties = [trace.operations[fault] for fault in faults]
    suspects = [party for suspicion in trace.suspicions.values() for party in suspicion.parties]
    flags = {suspect.number: "warning" for suspect in suspects} | dict.fromkeys(faults, "fault")
    blamed = {access.buffer for party in parties for access in party.outs + party.sources}
    blamed |= {buffer for buffer in trace.buffers if error and buffer.declared in error.locations}
    by_core = defaultdict(list)
    for operation in trace.operations:
        by_core[operation.core].append(operation)
    # A fault found while recording comes after the last operation.
    notable = suspects + (parties or trace.operations[-1:] if error else [])
    shown = sorted({*list(by_core)[:MOST_CORES], *(operation.core for operation in notable)})
    verdict = " It ran, with warnings." if trace.suspicions else " Every check passed."
    parts = [
        f"<h2>Launch {number}: {escape(trace.kernel)}</h2>",
        f"<p>Cores: {trace.cores}. Operations: {len(trace.operations):,}.",
        f" Nothing was written.</p>{_fault(error)}" if error else f"{verdict}</p>",
        _warnings(trace),
        f"<h3>Unified Buffer</h3>{_address_map(trace, blamed)}",
        f"<h3>Bytes {'that would have been moved' if error else 'moved'}</h3>{_bytes_moved(trace.operations)}",
        *(f"<h3>Core {core}</h3>{_pipes(by_core[core], flags)}" for core in shown),
    ]
    if len(by_core) > len(shown):
        parts.append(f"<p>{len(by_core) - len(shown)} more cores are not shown.</p>")
    return "".join(parts)


class Report:
    def __init__(self, title: str) -> None:
        self._title, self._launches = title, 0
        self._passed: list[str] = []
        self._warned: list[str] = []
        self._failed: list[str] = []
        self._last_error: BaseException | None = None
        self._ending = ""

    def add(self, trace: Trace, error: KernelError | None) -> None:
        self._launches += 1
        sections = self._failed if error else self._warned if trace.suspicions else self._passed
        if len(sections) < MOST_LAUNCHES:
            sections.append(_launch(self._launches, trace, error))
            self._last_error = error

    def note_ending(self, error: BaseException) -> None:
        if error is not self._last_error:
            self._ending = f"<h2>The script stopped</h2>{_fault(error)}"

    def html(self) -> str:
        sections, title = self._failed + self._warned + self._passed, escape(self._title)
        return (
            '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">"
            f"<title>tilefold: {title}</title><style>{_STYLE}</style><h1>{title}</h1>"
            f"<p>Launches: {self._launches}, of which {len(sections)} are shown, faults first. Each pipe runs in order;"
            " &ldquo;after&rdquo; names what a mutex or a barrier also makes an operation wait for.</p>"
            f"{self._ending}{''.join(sections)}</html>"
        )
