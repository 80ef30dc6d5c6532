"""Decide whether a stack may replace the file that its output names."""

from collections.abc import Sequence
from pathlib import Path

from tilefold.cli import files, formats
from tilefold.cli.formats.fits import stamp
from tilefold.cli.formats.stored import Stored
from tilefold.cli.messages import warn
from tilefold.cli.results import is_fits


class Target:
    """Only an untouched result of `stack` can be made again, so only that is safe to replace."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._was_input = False
        self._old = stamp.Outline([], has_stack_layout=False, is_untouched_stack=False)
        if is_fits(path) and path.exists():
            with path.open("rb") as file:
                self._old = stamp.outline(path, file)

    def _refusal(self, reason: str) -> ValueError:
        return ValueError(f"cannot write {self.path}: {reason}; choose another name for the output")

    def left_out_of(self, inputs: Sequence[formats.Input]) -> list[formats.Input]:
        """A wildcard also matches what the last run wrote."""
        kept = []
        for file in inputs:
            if not files.is_same(file.path, self.path):
                kept.append(file)
            elif not self._old.is_untouched_stack:
                raise self._refusal(f"it is the input {file.path}, and not an untouched result of `stack`")
        if not kept:
            raise ValueError(f"cannot write {self.path}: it is the only input")
        self._was_input = len(kept) < len(inputs)
        return kept

    def check_against(self, images: Sequence[Stored]) -> None:
        """Refuse a file that was probably meant as a frame, given the images of the other inputs."""
        if self._was_input:
            if all(image.header and image.header.is_stack_result for image in images):
                raise self._refusal("it is one of the inputs, which are all results of `stack`")
            warn(f"{self.path} is the result of an earlier stack, and is left out of the frames")
        elif not self._old.is_untouched_stack:
            if self._old.has_stack_layout:
                raise self._refusal("it was changed after `stack` wrote it")
            if any(image.shape in self._old.shapes for image in images):
                raise self._refusal("it looks like one of the frames, and `stack` did not write it")
