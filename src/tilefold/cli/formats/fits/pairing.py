"""Find which of a file's masks, and which of its errors, belong to an image."""

from collections.abc import Collection, Sequence
from pathlib import Path

from tilefold.cli.formats.fits.catalog import MASK, Entry, listed


def _ambiguity(path: Path, images: Sequence[Entry], masks: Sequence[Entry]) -> ValueError:
    return ValueError(
        f"{path} does not say which mask goes with which image: its masks are {listed(masks)}, for {listed(images)};"
        " give the mask's number with --mask-hdu, or --mask-hdu none"
    )


def _by_place(image: Entry, images: Sequence[Entry], masks: Sequence[Entry]) -> Entry | None:
    """Pair images and masks that versions do not tell apart. Each mask follows its image, unless a mask comes first."""
    if len(masks) == len(images):
        return masks[images.index(image)]
    ordered = sorted([*images, *masks], key=lambda entry: entry.position)
    if ordered[0] in masks:
        ordered.reverse()
    return next((entry for entry in ordered[ordered.index(image) + 1 :][:1] if entry in masks), None)


def _own_mask(path: Path, image: Entry, images: Sequence[Entry], masks: Sequence[Entry]) -> Entry | None:
    versions = {other.version for other in images}
    twins = [other for other in images if other.version == image.version]
    if len(images) == 1:
        # Where either of the two states no version, they cannot disagree.
        fitting = [
            mask for mask in masks if image.stated_version is None or mask.stated_version in (None, image.version)
        ]
    elif len(masks) == 1 and masks[0].stated_version is None:
        raise _ambiguity(path, images, masks)
    elif len(versions) < len(images) == len(masks) and {mask.version for mask in masks} != versions:
        return _by_place(image, images, masks)
    else:
        fitting = [mask for mask in masks if mask.version == image.version]
    if len(fitting) > len(twins) or len(fitting) == 1 < len(twins):
        raise _ambiguity(path, twins, fitting)
    found = _by_place(image, twins, fitting)
    strays = [mask for mask in masks if mask.version not in versions]
    if found is None and strays:
        raise ValueError(
            f"{path}'s mask {listed(strays[:1])} has the EXTVER of no image;"
            f" give --mask-hdu {strays[0].position} to apply it, or --mask-hdu none"
        )
    return found


def _owner_of(image: Entry, science: Sequence[Entry]) -> Entry:
    """An ERR or the like shares the mask of its science image."""
    if image in science:
        return image
    alike = [entry for entry in science if entry.version == image.version or len(science) == 1]
    earlier = [entry for entry in alike if entry.position < image.position]
    return earlier[-1] if earlier else next(iter(alike), image)


def _is_named_after_any(mask: Entry, images: Sequence[Entry]) -> bool:
    return any(mask.role.is_mask_named_after(image.role) for image in images)


def _otherwise_named(path: Path, owner: Entry, images: Sequence[Entry], arrays: Sequence[Entry]) -> Entry | None:
    """In a file with no MASK, take one that is named after the image, or else one that is plainly of bad pixels."""
    if masks := [mask for mask in arrays if mask.role.is_mask_named_after(owner.role)]:
        return _own_mask(path, owner, [image for image in images if image.name == owner.name], masks)
    masks = [mask for mask in arrays if mask.role.marks_bad_pixels and not _is_named_after_any(mask, images)]
    return _own_mask(path, owner, images, masks)


def find_mask(path: Path, entries: Sequence[Entry], image: Entry, wanted: str, is_required: bool) -> Entry | None:
    """A bare name means the image's own mask of that name."""
    if image.role.is_mask and not is_required:
        return None
    arrays = [entry for entry in entries if entry != image and (entry.is_image or entry.constant is not None)]
    masks = [entry for entry in arrays if entry.is_called(wanted)]
    science = [entry for entry in entries if entry.is_science and entry not in masks]
    owner = _owner_of(image, science)
    images = science if owner in science else [*science, owner]
    if not masks:
        found = None if is_required else _otherwise_named(path, owner, images, arrays)
    elif masks[0].has_name(wanted):
        found = _own_mask(path, owner, images, masks)
    else:
        found = masks[0]
    if found is None and is_required:
        others = listed([entry for entry in entries if entry.is_image and entry != image]) or "none"
        raise ValueError(f"{path} has no mask {wanted!r} for HDU {image.position}; its other images are {others}")
    return found


def find_errors(entries: Sequence[Entry], image: Entry) -> Entry | None:
    """Find the UNCERT or ERR that can only be this science image's."""
    science = [entry for entry in entries if entry.is_science]
    found = [entry for entry in entries if entry.is_image and entry.name in ("UNCERT", "ERR")]
    if len(science) > 1:
        science = [entry for entry in science if entry.version == image.version]
        found = [entry for entry in found if entry.version == image.version]
    return found[0] if science == [image] and len(found) == 1 and found[0].sizes == image.sizes else None


def unused_masks(entries: Sequence[Entry], chosen: Sequence[Entry], used: Collection[Entry]) -> list[Entry]:
    """List the masks that are not applied, and that are not for an image that was not chosen."""
    others = [entry for entry in entries if entry.is_science and entry not in chosen]
    names = {MASK, *(entry.name for entry in (*chosen, *used))}
    masks = [entry for entry in entries if entry.is_image and entry.role.is_mask and entry.name not in names]
    return [mask for mask in masks if not _is_named_after_any(mask, others)]
