"""Which of a core's operations surely happen before which. Pipes run in order, but overlap each other in time."""

from tilefold.language.errors import KernelError, SyncError
from tilefold.language.machine import Pipe
from tilefold.language.trace import Operation, conflict

_START = (-1,) * len(Pipe)


class PipeOrder:
    """Vector clocks, joined by mutexes and barriers."""

    def __init__(self, auto_mutex: bool) -> None:
        self._auto_mutex = auto_mutex
        self._pipes: list[tuple[int, ...]] = [_START] * len(Pipe)
        self._mutexes: dict[int, tuple[int, ...]] = {}

    def barrier(self) -> None:
        self._pipes = [tuple(map(max, *self._pipes))] * len(Pipe)

    def stamp(self, operation: Operation) -> None:
        held = [access.buffer.mutex for access in operation.outs + operation.sources if self._auto_mutex]
        earlier = [self._mutexes.get(mutex, _START) for mutex in held if mutex is not None]
        clock = list(map(max, self._pipes[operation.pipe], _START, *earlier))
        clock[operation.pipe] = operation.number
        self._pipes[operation.pipe] = operation.clock = tuple(clock)
        for mutex in held:
            if mutex is not None:
                self._mutexes[mutex] = operation.clock


def is_ordered(earlier: Operation, later: Operation) -> bool:
    return later.clock[earlier.pipe] >= earlier.number


def unordered(
    earlier: Operation, later: Operation, what: str, auto_mutex: bool, two_tiles: bool = False
) -> KernelError:
    mutex_fix = "give their tiles a common mutex id" if auto_mutex else "use jit(auto_mutex=True) with mutex ids"
    return conflict(
        SyncError,
        f"this {later.name} and the {earlier.name} on line {earlier.where.line} both touch {what}, from the "
        f"{later.pipe.name.lower()} and {earlier.pipe.name.lower()} pipes of core {later.core}, in no certain order",
        f"put pl.barrier() between them, or {mutex_fix}" + "; if the tiles should not overlap, move one" * two_tiles,
        later,
        earlier,
    )
