"""Write a stack as FITS: each chip's image, followed by its MASK, COUNT and UNCERT."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from tilefold.cli import files
from tilefold.cli.formats.fits import headers, stamp
from tilefold.cli.formats.fits.writing import Plane, header_bytes, write_planes
from tilefold.cli.formats.lineage import ImageHeader
from tilefold.cli.stack.job import Job
from tilefold.dtypes import I32, U8

_REWRITTEN = "NCOMBINE", "EXTNAME", "EXTVER"


def _record(job: Job, history: Sequence[str], is_primary: bool) -> list[object]:
    stamps = [stamp.BLANK_CARD] if is_primary else []
    return [*stamps, ("NCOMBINE", len(job.frames), "frames combined"), *(("HISTORY", line) for line in history)]


def _write_chip(
    file: IO[bytes], job: Job, history: Sequence[str], is_primary: bool, names: Sequence[object], version: int | None
) -> list[bytes]:
    """Return the extensions that the chip's coordinates need. `version` is that of its three companions."""
    cards, tables = headers.for_result(job.lineage)
    cards = [card for card in cards if card.keyword not in _REWRITTEN]
    if job.propagates_errors:
        history = [*history, "UNCERT is propagated from the errors that the frames state"]
    versioned = [] if version is None else [("EXTVER", version)]
    planes = [
        Plane(job.dtype, [*names, *cards, *_record(job, history, is_primary)], is_primary),
        Plane(U8, [("EXTNAME", "MASK"), *versioned]),
        Plane(I32, [("EXTNAME", "COUNT"), *versioned]),
        Plane(job.dtype, [("EXTNAME", "UNCERT"), *versioned, ("UTYPE", "StdDevUncertainty")]),
    ]
    files.check_room(Path(file.name), math.prod(job.shape) * sum(plane.dtype.itemsize for plane in planes))
    pieces = ([part.image, part.used == 0, part.used.astype(I32), part.error] for part in job.stacked_blocks())
    write_planes(file, job.shape, planes, pieces)
    return tables


def _write_mosaic(
    file: IO[bytes], jobs: Sequence[Job], chips: Sequence[ImageHeader], history: Sequence[str]
) -> list[bytes]:
    if chips[0].position:
        shared = [card for card in headers.primary_cards(chips[0]) if card.keyword != "NCOMBINE"]
        if not jobs[0].lineage.keeps_unit:
            shared = [card for card in shared if card.keyword != "BUNIT"]
        shared = headers.with_changes(shared, jobs[0].lineage.changes)
        file.write(header_bytes((), U8, [*shared, *_record(jobs[0], history, is_primary=True)], is_primary=True))
    has_own_versions = len({chip.version for chip in chips}) == len(chips)
    tables = []
    for number, (job, chip) in enumerate(zip(jobs, chips, strict=True), 1):
        version = chip.version if has_own_versions else number
        tables += _write_chip(file, job, history, not chip.position, headers.name_cards(chip), version)
    return list(dict.fromkeys(tables))


def write(jobs: Sequence[Job], history: Sequence[str], file: IO[bytes]) -> None:
    """A lone image is the primary HDU. The chips of a mosaic keep their names and versions."""
    if len(jobs) == 1:
        tables = _write_chip(file, jobs[0], history, is_primary=True, names=[], version=None)
    else:
        chips = [job.frames[0].header for job in jobs if job.frames[0].header]
        tables = _write_mosaic(file, jobs, chips, history)
    file.writelines(tables)
    stamp.fill_in(file)
