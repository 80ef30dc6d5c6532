"""The errors that a script has met, which `tilefold run` holds against it even if it catches them."""

from collections import Counter
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tilefold.language.errors import KernelError, Location

Entry = tuple[type["KernelError"], "Location"]


class Ledger:
    """It keeps only text, since an error's traceback would keep the launch's arrays alive."""

    def __init__(self) -> None:
        self.is_open = False
        self._counts: Counter[Entry] = Counter()
        self._messages: dict[Entry, str] = {}

    def open(self) -> None:
        self.is_open = True
        self._counts.clear()
        self._messages.clear()

    def close(self) -> dict[Entry, str]:
        """Returns the first message of each kind at each place, apart from the errors that were all dismissed."""
        self.is_open = False
        return {entry: message for entry, message in self._messages.items() if self._counts[entry] > 0}

    def add(self, error: "KernelError") -> None:
        if self.is_open:
            self._counts[error.entry] += 1
            self._messages.setdefault(error.entry, str(error))

    def remove(self, error: "KernelError") -> None:
        self._counts[error.entry] -= 1
        if self._counts[error.entry] <= 0:
            del self._counts[error.entry]
            self._messages.pop(error.entry, None)


LEDGER = Ledger()
