"""The paragraphs that the docstrings share, and the docstring of each function that is made from a declaration."""

from collections.abc import Iterable

from tilefold.core.statistic import Statistic
from tilefold.docstrings import parameters_in, sharing
from tilefold.xarray.examples import EXAMPLES

_PARAMETERS = parameters_in("""
x : DataArray or Dataset
    The input. A lazy one gives a lazy result.
dim : str or sequence of str, optional
    The dimensions to reduce. By default all are reduced.
weights : DataArray
    Each element's weight, aligned with `x` by dimension name and then by label.
    A weight of 0 hides its element, and a missing weight makes it missing.
where : DataArray of bool, optional
    Only the elements where this is true are used. It is aligned with `x` by
    dimension name and then by label.
skipna : bool, optional
    Missing elements, which are NaN or equal a marker such as `_FillValue`, are
    skipped by default. With False they count as NaN.
min_count : int, optional
    A result of fewer valid elements than this is NaN.
fill_value : number, optional
    The result where nothing is left, in place of NaN or the input's marker.
dtype : dtype, optional
    The result's type. It never narrows the arithmetic.
keep_attrs : bool, optional
    Whether to keep the attributes that are still true of the result. They are
    kept by default, unless xarray's option of this name is False.
bands : str
    The dimension of each observation's coordinates. An observation is left out if
    any of them is missing.
statistic : str
    The name of any statistic with one result, such as "median", but "average".
""")

_ONE_DIM = """\
dim : str
    The one dimension to work along."""

_ALWAYS_SKIPS = """\
skipna : bool, optional
    This statistic always skips missing elements, so False is a ValueError."""

_TEMPLATE = """\
{summary}, by dimension name.

This is `tilefold.{name}` for labelled arrays. By default it skips missing elements.

Parameters
----------
{parameters}

Returns
-------
{result}

Examples
--------
>>> import xarray as xr, tilefold.xarray as tx
>>> rain = xr.DataArray([[1.0, 8.0, 3.0], [4.0, 2.0, 6.0]], dims=("site", "time"))
{example}"""

_REPEATS = """\
weights : DataArray, optional
    How many times each element counts, aligned with `x` by dimension name and then
    by label. 0 hides an element, and a negative or NaN weight is a ValueError."""

_OBSERVATIONS = """\
dim : str
    The dimension that numbers the observations."""

documented = sharing(_PARAMETERS | {"repeats": _REPEATS, "observations": _OBSERVATIONS})


def docstring_for(statistic: Statistic, parameters: Iterable[str], array_docstring: str) -> str:
    """Describe a statistic's function. Its own options, such as `ddof`, are as in the array function's docstring."""
    entries = parameters_in(array_docstring) | _PARAMETERS
    if statistic.takes_dim:
        entries["dim"] = _ONE_DIM
    if not statistic.takes_weights:
        entries["weights"] = _REPEATS
    if statistic.fixed.get("skipna"):
        entries["skipna"] = _ALWAYS_SKIPS
    # A new statistic works before it is described. The tests name what its docstring still lacks.
    return _TEMPLATE.format(
        summary=statistic.summary,
        name=statistic.name,
        parameters="\n".join(entries.get(name, name) for name in parameters),
        result=_result_of(statistic),
        example=EXAMPLES.get(statistic.name, ""),
    )


def _result_of(statistic: Statistic) -> str:
    if statistic.leading_replaces_dim:
        dimensions = "`dim` stays, with no labels."
    elif statistic.takes_q:
        dimensions = "A list of quantiles adds the first dimension, `quantile`."
    else:
        dimensions = "The reduced dimensions are gone."
    if statistic.result_tuple is None:
        return f"DataArray or Dataset\n    It is of the input's kind.\n    {dimensions}"
    fields = ", ".join(f"`{output.name}`" for output in statistic.outputs)
    return f"{statistic.result_tuple.__name__}\n    Each of {fields} is of the input's kind.\n    {dimensions}"
