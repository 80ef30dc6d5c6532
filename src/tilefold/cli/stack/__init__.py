"""`tilefold stack`: calibrate frames and combine them into an image, with each pixel's count and uncertainty."""

from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from tilefold.cli import files, formats
from tilefold.cli.arguments import Files
from tilefold.cli.inputs import FileOptions, read_images, with_file_options
from tilefold.cli.messages import warn
from tilefold.cli.results import Result, check_outputs, deliver, is_fits
from tilefold.cli.stack import chips, masters, writing
from tilefold.cli.stack.combining import Method
from tilefold.cli.stack.command import StackCommand as StackCommand
from tilefold.cli.stack.job import Job
from tilefold.cli.stack.recipe import Recipe, choice_of, weighting_of
from tilefold.cli.stack.target import Target
from tilefold.cli.wildcards import expand_to_one


def _step(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel="For each frame, in this order")


def _without_masters(inputs: Sequence[formats.Input], master_paths: Collection[Path]) -> list[formats.Input]:
    """A wildcard may match the master frames too."""
    kept = []
    for file in inputs:
        if any(files.is_same(file.path, master) for master in master_paths):
            warn(f"{file.path} is a master frame, and is left out of the frames")
        else:
            kept.append(file)
    if not kept:
        raise ValueError("there is no frame to stack but the master frames")
    return kept


def _jobs_for(inputs: Sequence[formats.Input], options: FileOptions, recipe: Recipe, target: Target) -> list[Job]:
    if is_fits(target.path):
        inputs = [file._replace(choices=file.choices._replace(wants_errors=True)) for file in inputs]
    images_by_file = read_images(inputs, wants_every_image=True)
    target.check_against([image for images in images_by_file for image in images])
    opened = {role: masters.open_master(path, options) for role, path in recipe.masters.items()}
    masters.warn_of_bias_in_dark(opened)
    if 0 < sum(bool(images[0].errors) for images in images_by_file) < len(images_by_file):
        warn("only some frames have an UNCERT or ERR, so none is used, and the result's comes from their scatter")
    found = chips.chips_of(images_by_file)
    return [Job(chip, recipe, masters.masters_for(chip, opened, is_only_chip=len(found) == 1)) for chip in found]


@with_file_options
def stack(
    options: FileOptions,
    file: Files,
    output: Annotated[Path, typer.Option("-o", "--output", metavar="FILE", help="Only FITS gets more than the image.")],
    combine: Annotated[str, typer.Option(metavar="NAME", help="median, mean, clipped or sum.")] = "median",
    sigma: Annotated[str | None, typer.Option(metavar="S", help="For clipped: 3, or a pair such as 4,2.5.")] = None,
    maxiters: Annotated[str | None, typer.Option(metavar="N", help="For clipped: 5, or none.")] = None,
    spread: Annotated[str | None, typer.Option(metavar="NAME", help="For clipped: std or mad.")] = None,
    bias: Annotated[Path | None, _step("FILE", "Subtract this.")] = None,
    dark: Annotated[Path | None, _step("FILE", "Subtract this, which has no bias in it, scaled by EXPTIME.")] = None,
    flat: Annotated[Path | None, _step("FILE", "Divide by this over its mean.")] = None,
    zero: Annotated[str, _step("NAME", "median subtracts the frame's own; or none.")] = "none",
    scale: Annotated[
        str | None, _step("NAME", "Divide by the frame's median or exposure; or none. Needed if exposures differ.")
    ] = None,
    align: Annotated[str, _step("NAME", "wcs shifts it onto the first frame by whole pixels; or none.")] = "none",
    weight: Annotated[str, _step("NAME", "noise, the keyword of a header card, or none.")] = "none",
) -> None:
    """Calibrate and combine frames, or the planes of one cube, into an image for each chip. Bad pixels are left out."""
    clipping = {"sigma": sigma, "maxiters": maxiters, "spread": spread}
    method = Method.parse(combine.strip().lower(), {name: text for name, text in clipping.items() if text is not None})
    master_paths = {"bias": expand_to_one(bias), "dark": expand_to_one(dark), "flat": expand_to_one(flat)}
    recipe = Recipe(
        method,
        masters={role: path for role, path in master_paths.items() if path},
        zero=choice_of("--zero", zero, ("none", "median")),
        scale="none" if scale is None else choice_of("--scale", scale, ("none", "median", "exposure")),
        align=choice_of("--align", align, ("none", "wcs")),
        weight=weighting_of(weight),
    )
    if recipe.weight != "none" and method.name == "median":
        raise ValueError("--weight needs --combine mean, clipped or sum; a median takes no weights")
    check_outputs(output)
    files.check_not_inputs(output, recipe.masters.values())
    target = Target(output)
    inputs = _without_masters(target.left_out_of(options.inputs(file)), recipe.masters.values())
    jobs = _jobs_for(inputs, options, recipe, target)
    if scale is None:
        for job in jobs:
            chips.check_exposures(job.frames)
    if len(jobs) > 1 and not is_fits(output):
        raise ValueError(f"{output} can hold one of the frames' {len(jobs)} images; write FITS, or choose with --hdu")
    if method.cannot_reject_among(count := len(jobs[0].frames)):
        warn(f"among {count} frames no outlier can pass --sigma with --spread std; use --spread mad")
    if is_fits(output):
        files.write({output: partial(writing.write, jobs, recipe.history)})
    else:
        deliver(Result(jobs[0].image(), jobs[0].lineage, output))
