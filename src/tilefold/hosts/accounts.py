"""Keep count of what was served and declined, and make the report."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Literal, TypeAlias

Outcome: TypeAlias = Literal["served", "declined", "differed", "host erred"]

_TOO_SMALL = "too small"
_MOST_REASONS = 3  # in a row of the report


class Accounts:
    def __init__(self) -> None:
        self.served: Counter[str] = Counter()
        # Declined calls are entered directly, since that is quicker. A small one gives no reason.
        self.declined: Counter[str] = Counter()
        self.differences = 0
        self._errors_of_hosts = 0
        self._seconds: defaultdict[str, float] = defaultdict(float)
        self.reasons: defaultdict[tuple[str, str], int] = defaultdict(int)  # by a call's name and the reason

    def enter(self, name: str, outcome: Outcome, text: str, seconds: float) -> None:
        """Note what happened to a call. `text` says why it was declined, and `seconds` how long it took to serve."""
        match outcome:
            case "declined":
                self.declined[name] += 1
                self.reasons[name, text] += 1
            case "served":
                self.served[name] += 1
                self._seconds[name] += seconds
            case "differed":
                self.differences += 1
            case "host erred":
                self._errors_of_hosts += 1
            case _:
                raise ValueError(f"{outcome!r} is not an outcome")

    def table(self) -> str:
        names = sorted(self.served.keys() | self.declined.keys())
        if not names:
            return "There was no call that tilefold can serve."
        rows = [("call", "served", "seconds", "declined", "why")]
        for name in names:
            seconds = f"{self._seconds[name]:.3f}"
            rows.append((name, str(self.served[name]), seconds, str(self.declined[name]), self._why(name)))
        return _aligned(rows)

    def verdict(self) -> str:
        """Sum up a run in which each served call was compared with its host."""
        if not self.served:
            return "no call was served, so none was verified; --min-size 0 serves small ones too"
        verdict = f"{self.differences} of {self.served.total()} served calls differed from their hosts"
        if self._errors_of_hosts:
            return f"{verdict}; in {self._errors_of_hosts} more, the error was the host's"
        return verdict

    def _why(self, name: str) -> str:
        reasons = Counter({reason: count for (call, reason), count in self.reasons.copy().items() if call == name})
        reasons[_TOO_SMALL] = self.declined[name] - reasons.total()
        ranked = (+reasons).most_common()
        shown = [f"{reason} ({count})" for reason, count in ranked[:_MOST_REASONS]]
        if others := sum(count for _, count in ranked[_MOST_REASONS:]):
            shown.append(f"others ({others})")
        return "; ".join(shown)


def _aligned(rows: Sequence[tuple[str, ...]]) -> str:
    """Lay out rows of a name, numbers and a text."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for name, *numbers, text in rows:
        padded = (number.rjust(width) for number, width in zip(numbers, widths[1:], strict=False))
        lines.append("  ".join([name.ljust(widths[0]), *padded, text]).rstrip())
    return "\n".join(lines)
