"""The bias, the dark and the flat: find each chip's, check it against the frames, and load it."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

import tilefold
from tilefold.cli import formats, streaming
from tilefold.cli.formats.fits import units
from tilefold.cli.formats.stored import Masking, Stored
from tilefold.cli.inputs import FileOptions, read_images
from tilefold.cli.messages import excerpt, warn
from tilefold.cli.stack import cards
from tilefold.cli.stack.chips import Chip, label_of
from tilefold.core.blocks import Block, blocks
from tilefold.dtypes import F32, F64, Array, DType

_ROLES = "bias", "dark", "flat"
_PIXELS_AT_ONCE = 1 << 18


class Masters(NamedTuple):
    """Each image is NaN where it is bad, which then spoils that pixel of every frame."""

    images: tuple[Array | None, ...]  # the bias, the dark and the flat
    flat_mean: float = 1.0


def float_type_for(dtype: DType) -> DType:
    return F32 if dtype.itemsize <= 2 or dtype.newbyteorder("=") == F32 else F64


def open_master(path: Path, options: FileOptions) -> list[Stored]:
    """The options that choose among a file's arrays are the frames' own: a master mostly has another layout."""
    own = FileOptions()
    if formats.format_of(path) is formats.RAW:
        own = FileOptions(
            raw_dtype=options.raw_dtype, shape=options.shape, offset=options.offset, byteorder=options.byteorder
        )
    (file,) = own.inputs([path])
    if options.mask_hdu is not None:
        name = None if options.ignores_masks else options.mask_hdu
        file = file._replace(choices=file.choices._replace(masking=Masking(name)))
    (images,) = read_images([file], wants_every_image=True)
    return images


def _image_for(chip: Chip, images: Sequence[Stored], is_only_chip: bool, role: str) -> Stored:
    frame = chip.frames[0]
    found = images if is_only_chip and len(images) == 1 else [one for one in images if label_of(one) == label_of(frame)]
    if len(found) != 1:
        raise ValueError(
            f"the {role} {images[0].path} must have one image {excerpt(label_of(frame))}, as {frame.path} has;"
            f" its images are {excerpt(', '.join(map(label_of, images)))}"
        )
    master = found[0].squeezed_to(len(frame.shape))
    if master.shape != frame.shape:
        raise ValueError(f"the {role} {master.path} has shape {master.shape}, and {frame.path} has {frame.shape}")
    return master


def _unit_of(image: Stored) -> str | None:
    return image.header.unit if image.header else None


def _check_unit(master: Stored, role: str, frames: Sequence[Stored]) -> None:
    """A file that states no unit agrees with any."""
    own = _unit_of(master)
    frame = next(filter(_unit_of, frames), frames[0])
    wanted = _unit_of(frame)
    if own is None or wanted is None or units.are_same(own, wanted):
        return
    rates = units.per_second(wanted), units.per_second(None)
    if role != "dark" or not any(units.are_same(own, rate) for rate in rates):
        raise ValueError(
            f"the {role} {master.path} has the unit (BUNIT) {excerpt(own)!r}, and {frame.path} has {excerpt(wanted)!r};"
            " convert one, or correct its header"
        )


def masters_for(chip: Chip, opened: Mapping[str, Sequence[Stored]], is_only_chip: bool) -> dict[str, Stored]:
    found = {role: _image_for(chip, images, is_only_chip, role) for role, images in opened.items()}
    for role in found.keys() - {"flat"}:
        _check_unit(found[role], role, chip.frames)
    return found


def warn_of_bias_in_dark(opened: Mapping[str, Sequence[Stored]]) -> None:
    """A dark that `stack` made records whether its bias was subtracted, unless that was done to its frames."""
    header = opened["dark"][0].header if "dark" in opened else None
    if header is None or not header.is_stack_result:
        return
    is_without_bias = b" stack: bias " in header.text
    if is_without_bias and "bias" not in opened:
        warn(f"the dark {header.path} was made with --bias, so the frames' own bias stays in them unless you give it")
    if not is_without_bias and "bias" in opened:
        warn(f"the dark {header.path} was made without --bias; if it still holds one, that is subtracted twice")


def dark_time(dark: Stored, frame: Stored) -> float:
    """Give the multiple of the dark that this frame holds."""
    is_dark_a_rate, is_frame_a_rate = (units.is_per_second(_unit_of(image)) for image in (dark, frame))
    if is_dark_a_rate and is_frame_a_rate:
        return 1.0
    exposure = cards.exposure_of(frame, "--dark", may_be_zero=True)
    return exposure if is_dark_a_rate else exposure / cards.exposure_of(dark, "--dark")


def _bad_pixels(master: Stored, block: Block, is_flat: bool) -> Array:
    """Mark those that are not NaN already."""
    part = master[block]
    is_bad: Array = np.isinf(part)
    if is_flat:
        is_bad |= part == 0
    if master.mask and (hidden := master.mask.hides(block)).any():
        is_bad |= hidden & ~np.isnan(part)
    return is_bad


def _loaded(master: Stored, is_flat: bool) -> Array:
    """A master that needs no change is read where it lies."""
    pieces = blocks(master.shape, range(len(master.shape))[::-1], _PIXELS_AT_ONCE)
    is_usable = master.is_plain and master.order == "C"
    if is_usable and not any(_bad_pixels(master, block, is_flat).any() for block in pieces):
        return master[()]
    image = streaming.new_result(master.shape, float_type_for(master.dtype))
    for block in pieces:
        image[block] = master[block]
        np.copyto(image[block], np.nan, where=_bad_pixels(master, block, is_flat))
    return image


def load(found: Mapping[str, Stored]) -> Masters:
    images = {role: _loaded(master, is_flat=role == "flat") for role, master in found.items()}
    mean = float(tilefold.mean(images["flat"], skipna=True, dtype=F64)) if "flat" in images else 1.0
    if not 0 < mean < math.inf:
        raise ValueError(
            f"the flat {found['flat'].path} has a mean of {mean:.3g} in its good pixels; it must be above 0"
        )
    return Masters(tuple(map(images.get, _ROLES)), mean)
