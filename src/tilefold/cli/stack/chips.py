"""Decide which images of the frames are combined with which."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from tilefold.cli.formats.stored import Stored
from tilefold.cli.messages import excerpt, warn

_EXPOSURE_TOLERANCE = 1.01


class Chip(NamedTuple):
    """One image of every frame."""

    frames: list[Stored]
    file_axes: range  # the axes of the files' image that a frame has


def label_of(image: Stored) -> str:
    return f"{image.header.name},{image.header.version}" if image.header else "with no name"


def _by_label(images: Sequence[Stored]) -> dict[str, Stored]:
    """Images that share a name and a version are told apart by their order."""
    seen: Counter[str] = Counter()
    labelled = {}
    for image in images:
        label = label_of(image)
        seen[label] += 1
        labelled[label if seen[label] == 1 else f"{label} (number {seen[label]})"] = image
    return labelled


def _matched(images_by_file: Sequence[Sequence[Stored]]) -> list[list[Stored]]:
    if all(len(images) == 1 for images in images_by_file):
        return [[images[0] for images in images_by_file]]
    labelled = [_by_label(images) for images in images_by_file]
    examples = {label: image for images in labelled for label, image in images.items()}
    for images, (first, *_) in zip(labelled, images_by_file, strict=True):
        for label, example in examples.items():
            if label not in images:
                raise ValueError(
                    f"{first.path} lacks the image {excerpt(label)} that {example.path} has;"
                    " leave a file out, or choose one image with --hdu"
                )
    return [[images[label] for images in labelled] for label in labelled[0]]


def _chip_of(images: list[Stored]) -> Chip:
    """A lone cube's planes are the frames. Axes of length 1 before a cube's own, as radio data have, do not count."""
    first = images[0]
    if not first.shape or 0 in first.shape:
        raise ValueError(f"{first.path} has shape {first.shape}, so it is not a frame")
    frames = images
    if len(images) == 1 and len(first.shape) > 2:
        cube = first.squeezed_to(3)
        frames = [cube.plane(number) for number in range(cube.shape[0])]
    return Chip(frames, range(len(first.shape) - len(frames[0].shape), len(first.shape)))


def chips_of(images_by_file: Sequence[Sequence[Stored]]) -> list[Chip]:
    headers = [images[0].header for images in images_by_file]
    results = [header.path for header in headers if header and header.is_stack_result]
    if 0 < len(results) < len(headers):
        warn(f"{results[0]} is the result of an earlier stack, and counts as one more frame")
    return [_chip_of(images) for images in _matched(images_by_file)]


def check_exposures(frames: Sequence[Stored]) -> None:
    """A frame whose header gives no exposure passes."""
    exposures = {
        frame.header.exposure: frame.path for frame in frames if frame.header and frame.header.exposure is not None
    }
    shortest, longest = min(exposures, default=0), max(exposures, default=0)
    if longest > _EXPOSURE_TOLERANCE * shortest:
        raise ValueError(
            f"the exposures (EXPTIME) differ: {exposures[shortest]} has {shortest:g} s and {exposures[longest]} has"
            f" {longest:g} s. --scale exposure divides each by its exposure. For flats, --scale median divides each"
            " by its median. For a sum, or frames that are already per second, --scale none combines them as they are"
        )
