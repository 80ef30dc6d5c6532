"""What an adapter can say besides a plain result."""

from collections.abc import Sequence
from typing import NamedTuple


class Declined(Exception):
    """The call cannot be served exactly as its host would serve it. The message is the reason, for the report."""


class Warned(NamedTuple):
    """A result, with the warnings that the host gives for it."""

    result: object
    warnings: Sequence[Warning]
