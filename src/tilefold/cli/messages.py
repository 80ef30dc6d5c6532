"""What the command says on standard error."""

import sys

_LONGEST_CAUSE = 360


def excerpt(cause: object, extra: int = 0) -> str:
    """Text that may quote a file: shortened, and with nothing that a terminal would obey."""
    text, most = str(cause), _LONGEST_CAUSE + extra
    return "".join(letter if letter.isprintable() else " " for letter in text[:most]) + "..." * (len(text) > most)


def warn(text: str) -> None:
    print("tilefold: warning:", text, file=sys.stderr)
