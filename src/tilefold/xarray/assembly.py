"""Compute each variable of a DataArray or a Dataset, and put the results together with their coordinates."""

import warnings
from collections.abc import Callable, Collection, Hashable
from typing import Any, TypeAlias

import xarray as xr

from tilefold.dtypes import unsupported
from tilefold.xarray import other_types
from tilefold.xarray.arguments import Job, Labelled
from tilefold.xarray.attributes import still_true
from tilefold.xarray.scope import Scope
from tilefold.xarray.storage import Stored
from tilefold.xarray.units import split_unit
from tilefold.xarray.values import evaluate

# It takes a variable, and those of the caller's dimensions that the variable has.
ScopeMaker: TypeAlias = Callable[[xr.DataArray, tuple[Hashable, ...]], Scope]


def coordinates_among(x: Labelled, names: Collection[Hashable]) -> xr.Coordinates:
    """Return these coordinates, with each index of which no part is left out."""
    variables = {name: variable for name, variable in x.coords.variables.items() if name in names}
    indexes = {
        name: index for name, index in x.xindexes.items() if x.xindexes.get_all_coords(name).keys() <= variables.keys()
    }
    return xr.Coordinates(variables, indexes)


def coordinates_without(x: Labelled, dims: Collection[Hashable]) -> xr.Coordinates:
    """Return the coordinates that depend on none of `dims`."""
    names = [name for name, variable in x.coords.variables.items() if set(dims).isdisjoint(variable.dims)]
    return coordinates_among(x, names)


def results_of(
    job: Job, x: Labelled, dims: tuple[Hashable, ...], scope_for: ScopeMaker, coords: xr.Coordinates, stacklevel: int
) -> list[Any]:
    """Return an object like `x` for each of the statistic's results. `stacklevel` leads from here to the caller."""
    if isinstance(x, xr.DataArray):
        variables = _of_variable(job, x, scope_for(x, dims))
        if not variables:
            raise unsupported(x.dtype, f"the input of {job.statistic}")
        return [xr.DataArray(variable, coords, name=x.name) for variable in variables]

    found = {}
    for name, array in x.data_vars.items():
        own_dims = tuple(dim for dim in dims if dim in array.dims)
        found[name] = _of_variable(job, array, scope_for(array, own_dims)) if own_dims else [_passed(job, array)]
    dropped = [f"{name!r} ({x[name].dtype})" for name, variables in found.items() if not variables]
    if dropped:
        message = f"dropped the variables of types that have no {job.statistic} here: {', '.join(dropped)}"
        warnings.warn(message, stacklevel=stacklevel)

    datasets = []
    for number, output in enumerate(job.statistic.outputs):
        # A variable that passes through has one result, so it goes into the first Dataset alone.
        own = {name: variables[number] for name, variables in found.items() if number < len(variables)}
        datasets.append(xr.Dataset(own, coords, still_true(x.attrs, output.scale) if job.keep_attrs else {}))
    return datasets


def _of_variable(job: Job, array: xr.DataArray, scope: Scope) -> list[xr.Variable]:
    """Return the results, or none if the variable's type has no such statistic."""
    if other_types.suits_the_engine(array):
        return evaluate(job, array, scope)
    result = other_types.by_xarray(job, array, scope)
    return [] if result is None else [result]


def _passed(job: Job, array: xr.DataArray) -> xr.Variable:
    """Pass on a variable that has none of the dimensions."""
    variable = array.variable.copy(deep=False)
    if job.keep_attrs:
        return variable
    variable.attrs = {}
    if not other_types.suits_the_engine(array) or not array.attrs:
        return variable
    # Without their attributes, stored numbers could never be decoded.
    numbers, unit = split_unit(array.data)
    stored = Stored.read(numbers, array.attrs)
    if stored.is_plain and "_Unsigned" not in array.attrs:
        return variable
    values = stored.decoded().data
    return xr.Variable(array.dims, values if unit is None else unit.attach(values))
