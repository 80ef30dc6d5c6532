"""`tilefold stack`: combine frames into an image, with each pixel's count and uncertainty."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import tilefold
from tilefold.cli import files
from tilefold.cli.arguments import Files
from tilefold.cli.inputs import FileOptions, read_images, with_file_options
from tilefold.cli.messages import warn
from tilefold.cli.results import Result, check_outputs, deliver, is_fits
from tilefold.cli.stack import chips, writing
from tilefold.cli.stack.combining import Method
from tilefold.cli.stack.job import Job
from tilefold.cli.stack.target import Target


@with_file_options
def stack(
    options: FileOptions,
    file: Files,
    output: Annotated[Path, typer.Option("-o", "--output", metavar="FILE", help="Only FITS gets more than the image.")],
    combine: Annotated[str, typer.Option(metavar="NAME", help="median, mean or clipped.")] = "median",
    sigma: Annotated[str | None, typer.Option(metavar="S", help="For clipped: 3, or a pair such as 4,2.5.")] = None,
    maxiters: Annotated[str | None, typer.Option(metavar="N", help="For clipped: 5, or none.")] = None,
    spread: Annotated[str | None, typer.Option(metavar="NAME", help="For clipped: std or mad.")] = None,
    scale: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="median divides each frame by its own, as for flats; none does not. Needed if exposures differ.",
        ),
    ] = None,
) -> None:
    """Combine frames, or the planes of one cube, into an image for each chip. NaN and masked pixels are left out."""
    clipping = {"sigma": sigma, "maxiters": maxiters, "spread": spread}
    method = Method.parse(combine.strip().lower(), {name: text for name, text in clipping.items() if text is not None})
    scaling = "none" if scale is None else scale.strip().lower()
    if scaling not in ("none", "median"):
        raise ValueError(f"--scale takes none or median, not {scale!r}")
    check_outputs(output)
    target = Target(output)
    images_by_file = read_images(target.left_out_of(options.inputs(file)), wants_every_image=True)
    target.check_against([image for images in images_by_file for image in images])
    jobs = []
    for chip in chips.chips_of(images_by_file):
        jobs.append(Job(chip, method, is_scaled=scaling == "median"))
        if scale is None:
            chips.check_exposures(chip)
    if len(jobs) > 1 and not is_fits(output):
        raise ValueError(f"{output} can hold one of the frames' {len(jobs)} images; write FITS, or choose with --hdu")
    if method.cannot_reject_among(count := len(jobs[0].frames)):
        warn(f"among {count} frames no outlier can pass --sigma with --spread std; use --spread mad")
    if is_fits(output):
        history = f"tilefold {tilefold.__version__} stack: {method}, scale {scaling}"
        files.write({output: partial(writing.write, jobs, history)})
    else:
        deliver(Result(jobs[0].image(), jobs[0].lineage, output))
