"""Draw the user guide's pictures from the results of its own examples, so that the two cannot disagree.

python benchmarks/guide_pictures.py        # writes them beside docs/guide.md
"""

import doctest
from pathlib import Path
from types import SimpleNamespace

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.dates import DateFormatter, MonthLocator
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from numpy.typing import ArrayLike

GUIDE = Path(__file__).parents[1] / "docs/guide.md"


def run_guide() -> SimpleNamespace:
    """Run the guide's examples, and return the variables that they leave."""
    variables: dict[str, object] = {}
    for example in doctest.DocTestParser().get_examples(GUIDE.read_text("utf-8")):
        exec(example.source, variables)
    return SimpleNamespace(**variables)


def show(axes: Axes, image: ArrayLike, title: str, **colours: object) -> AxesImage:
    axes.set(title=title, xticks=[], yticks=[])
    return axes.imshow(image, interpolation="nearest", **colours)


def stacking(figure: Figure, guide: SimpleNamespace) -> None:
    frame, mean, clipped, count = figure.subplots(1, 4)
    grays = {"cmap": "gray", "vmin": 3950, "vmax": 4130}
    show(frame, guide.frames[0], "One frame", **grays)
    show(mean, guide.mean, "The mean of 25", **grays)
    show(clipped, guide.clipped.mean, "The clipped mean", **grays)
    figure.colorbar(show(count, guide.clipped.count, "Frames kept", cmap="magma"), shrink=0.7)


def compositing(figure: Figure, guide: SimpleNamespace) -> None:
    scene, composite, curve = figure.subplots(1, 3, width_ratios=[1, 1, 1.7])
    greens = {"cmap": colormaps["YlGn"].with_extremes(over="lightgray"), "vmin": 500, "vmax": 5000}
    show(scene, guide.scenes.sel(time="2025-06-12"), "12 June (clouds in gray)", **greens)
    show(composite, guide.monthly.sel(time="2025-06-01"), "June's clear median", **greens)

    pixel = {"y": 20, "x": 20}
    seen = guide.scenes.where(guide.clear).isel(pixel)
    month_edges = [*guide.monthly.time.values, guide.scenes.time.values[-1]]
    curve.plot(seen.time, seen, ".", color="gray", label="clear views")
    curve.stairs(guide.monthly.isel(pixel), month_edges, baseline=None, color="tab:orange", label="monthly")
    curve.plot(seen.time, guide.smooth.isel(pixel), color="tab:green", label="moving")
    curve.xaxis.set(major_locator=MonthLocator(bymonth=[1, 4, 7, 10]), major_formatter=DateFormatter("%b"))
    curve.set(title="One pixel's medians", ylabel="counts")
    curve.legend(fontsize="small")


def surveying(figure: Figure, guide: SimpleNamespace) -> None:
    layer, spread, steps = figure.subplots(1, 3, width_ratios=[1, 1.3, 1.3])
    show(layer, guide.weights.abs().float(), "The weights' magnitudes", cmap="gray_r", vmax=0.3)
    spread.plot(guide.spread)
    spread.set(title="Each column's std", xlabel="column")
    steps.semilogy(guide.step, ".", label="all columns")
    steps.semilogy(guide.finer_step, ".", label="without the loud ones")
    steps.set(title="Each row's step", xlabel="row", ylim=(2e-4, 6e-2))
    steps.legend(fontsize="small", loc="upper right")


if __name__ == "__main__":
    results = run_guide()
    for draw in (stacking, compositing, surveying):
        picture = Figure((10, 2.9), layout="constrained")
        draw(picture, results)
        picture.savefig(GUIDE.with_name(f"{draw.__name__}.png"), dpi=100)
