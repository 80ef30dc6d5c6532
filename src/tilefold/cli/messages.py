"""What the command says on standard error."""

import re
import sys

_LONGEST_CAUSE = 360
# What the library advises in Python's terms, and what a user of the command can do instead.
_ADVICE = {
    r", or tilefold\.max's or min's initial=|tilefold\.\w+\(\.\.\., initial=\) or ": "",
    r"a masked NumPy array as input, for a masked result": "--mask-hdu none to ignore the mask",
    r"""(?<= )(dtype|edges)=["'](\w+)["']""": r"--\1 \2",
    r"(?<= )dtype=(?!\w)": "--dtype",
    r"(?<= )fill_value(=(?!\w)|(?= ))|^fill_value(?= )": "--fill-value",
}


def excerpt(cause: object, extra: int = 0) -> str:
    """Text that may quote a file: shortened, and with nothing that a terminal would obey."""
    text, most = str(cause), _LONGEST_CAUSE + extra
    return "".join(letter if letter.isprintable() else " " for letter in text[:most]) + "..." * (len(text) > most)


def escaped(text: str) -> str:
    """Give a name whole, with an escape such as \\n for each character that a terminal would obey or hide."""
    return "".join(letter if letter.isprintable() else letter.encode("unicode_escape").decode() for letter in text)


def with_options(message: str) -> str:
    """Make the library's advice name the command's options: dtype="f8" becomes --dtype f8."""
    for in_python, in_command in _ADVICE.items():
        message = re.sub(in_python, in_command, message)
    return message


def complain(problem: Exception | str) -> None:
    """Report bad input in one line."""
    if isinstance(problem, OSError):
        text = f"{problem.filename}: {problem.strerror}" if problem.filename else str(problem)
    elif isinstance(problem, Exception):
        text = with_options(str(problem)) or type(problem).__name__
    else:
        text = problem
    print("tilefold: error:", escaped(" ".join(text.split())), file=sys.stderr)


def warn(text: str) -> None:
    print("tilefold: warning:", text, file=sys.stderr)
