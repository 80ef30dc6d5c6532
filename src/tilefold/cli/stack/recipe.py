"""What the user has asked `stack` to do with the frames, and the record of it."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import tilefold
from tilefold.cli.stack.combining import Method


def choice_of(option: str, text: str, choices: Sequence[str]) -> str:
    word = text.strip().lower()
    if word not in choices:
        raise ValueError(f"{option} takes {', '.join(choices[:-1])} or {choices[-1]}, not {text!r}")
    return word


def weighting_of(text: str) -> str:
    """Give "none", "noise", or the keyword of a card in capitals."""
    word = text.strip()
    if not word:
        raise ValueError("--weight takes none, noise or the keyword of a header card")
    return word.lower() if word.lower() in ("none", "noise") else word.upper()


class Recipe(NamedTuple):
    method: Method
    masters: dict[str, Path]  # by role: "bias", "dark" and "flat"
    zero: str = "none"
    scale: str = "none"
    align: str = "none"
    weight: str = "none"

    @property
    def changes_frames(self) -> bool:
        """Whether the frames have to be made floats, and cannot be combined as they lie in their files."""
        return bool(self.masters) or {self.zero, self.scale, self.align, self.weight} != {"none"}

    @property
    def history(self) -> list[str]:
        lines = [f"{self.method}, scale {self.scale}"]
        lines += [f"{role} {path.name}" for role, path in self.masters.items()]
        steps = {"zero": self.zero, "align": self.align, "weight": self.weight}
        lines += [f"{step} {choice}" for step, choice in steps.items() if choice != "none"]
        # A header holds only printable ASCII.
        return [f"tilefold {tilefold.__version__} stack: {line}".encode("unicode_escape").decode() for line in lines]
