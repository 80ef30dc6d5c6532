"""Whether a warning about a chip program is an error."""

import os

VARIABLE = "TILEFOLD_STRICT"

_ANSWERS = dict.fromkeys(("1", "true", "yes", "on"), True) | dict.fromkeys(("", "0", "false", "no", "off"), False)


def is_strict() -> bool:
    text = os.environ.get(VARIABLE, "")
    if text.strip().lower() not in _ANSWERS:
        raise ValueError(f"{VARIABLE} must be 1 or 0, not {text!r}")
    return _ANSWERS[text.strip().lower()]
