"""The layout of each thread's working memory. Only the part that a kernel touches becomes resident."""

from tilefold.sizes import round_up

SCRATCH_BYTES = 8 << 20
_JOB_BYTES = 7 << 20  # a tile program keeps its own data above the jobs that it runs


class Regions:
    """Hands out offsets in a thread's scratch, so that no two ranges overlap and all fit."""

    def __init__(self, start: int, stop: int) -> None:
        self._next, self._stop = start, stop

    def take(self, size: int) -> int:
        """Each range starts a cache line."""
        start, self._next = self._next, round_up(self._next + size, 64)
        if self._next > self._stop:
            raise MemoryError(f"a scratch region would end at byte {self._next}, past its limit of {self._stop}")
        return start


def job_regions() -> Regions:
    return Regions(0, _JOB_BYTES)


def program_regions() -> Regions:
    return Regions(_JOB_BYTES, SCRATCH_BYTES)
