"""List the HDUs of a file, and choose its science images."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

from tilefold.cli.formats.fits.hdus import Hdu, value_of
from tilefold.cli.formats.fits.roles import Role

MASK = "MASK"


class Entry(NamedTuple):
    """What is kept of each HDU that goes by."""

    position: int
    name: str
    stated_version: int | None
    role: Role
    sizes: tuple[object, ...]  # as the header gives them, unchecked
    is_image: bool
    is_science: bool
    constant: int | None  # some archives store an image of one value as a header alone
    is_doubtful: bool = False  # whether only the file's layout says that it is no science image

    @classmethod
    def of(cls, hdu: Hdu) -> Self:
        role = Role.of(hdu)
        version = value_of(hdu.header, "EXTVER")
        constant = None if hdu.size or hdu.is_table else value_of(hdu.header, "PIXVALUE")
        return cls(
            position=hdu.position,
            name=hdu.name,
            stated_version=int(str(version)) if re.fullmatch(r"-?\d+", str(version)) else None,
            role=role,
            sizes=hdu.sizes,
            is_image=hdu.is_image,
            is_science=hdu.is_image and not role.is_companion,
            constant=int(constant) if isinstance(constant, int | float) and constant % 1 == 0 else None,
        )

    def following(self, first: "Entry | None") -> Self:
        """Judge this image again, given the file's first science image. No list of names has every companion."""
        if first is None or not self.is_science:
            return self
        if self.role.is_byproduct_of(first.role):
            return self._replace(is_science=False)
        if self.role.may_be_any_chip or self.name == first.name:
            return self
        is_alike = len(self.sizes) == len(first.sizes) if first.position else self.sizes == first.sizes
        if is_alike and not first.role.says_science:
            return self
        return self._replace(is_science=False, is_doubtful=True)

    @property
    def version(self) -> int:
        return 1 if self.stated_version is None else self.stated_version

    def has_name(self, wanted: str) -> bool:
        return self.name.replace(" ", "") == wanted.replace(" ", "").upper()

    def is_called(self, wanted: str) -> bool:
        """`wanted` is a number, a name, or a name and a version, as in SCI,2."""
        name, comma, version = wanted.rpartition(",")
        if comma and self.has_name(name) and version.strip() == str(self.version):
            return True
        return self.has_name(wanted) or wanted.strip() == str(self.position)

    def is_candidate(self, wanted: str | None, mask: str | None) -> bool:
        if wanted is not None:
            return self.is_image and self.is_called(wanted)
        return self.is_science and not (mask and self.is_called(mask))


def listed(entries: Sequence[Entry]) -> str:
    shown = [
        f"{entry.position} ({entry.name}{'' if entry.stated_version is None else f',{entry.version}'})"
        for entry in entries[:12]
    ]
    return ", ".join(shown) + (f" and {len(entries) - 12} more" if len(entries) > 12 else "")


def choose_images(
    path: Path, entries: Sequence[Entry], wanted: str | None, mask: str | None, allows_several: bool
) -> list[Entry]:
    images = [entry for entry in entries if entry.is_image]
    if not images:
        raise ValueError(f"{path} has no image")
    chosen = [entry for entry in images if entry.is_candidate(wanted, mask)]
    if not chosen and wanted is not None:
        raise ValueError(f"{path} has no image in HDU {wanted}; choose with --hdu from {listed(images)}")
    if not chosen:  # a file may hold only weights, say
        masks = [entry for entry in images if entry.position and (entry.role.is_mask or entry.is_called(mask or MASK))]
        chosen = [entry for entry in images if entry not in masks]
        if len(chosen) != 1:
            lack = "science image" if chosen else "image but its mask"
            raise ValueError(f"{path} has no {lack}; choose with --hdu from {listed(images)}")
    if len(chosen) > 1 and not allows_several:
        kind = "science images" if wanted is None else f"images called {wanted}"
        raise ValueError(f"{path} has {len(chosen)} {kind}; choose one with --hdu from {listed(chosen)}")
    return chosen
