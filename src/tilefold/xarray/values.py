"""Compute a statistic of one variable, and give each result its unit and attributes."""

import xarray as xr

from tilefold.core.nullable import is_nullable
from tilefold.dtypes import BOOL
from tilefold.xarray import attributes
from tilefold.xarray.alignment import aligned
from tilefold.xarray.arguments import Data, Job
from tilefold.xarray.calculation import Calculation
from tilefold.xarray.meanings import Meaning, meaning_of
from tilefold.xarray.scope import Scope
from tilefold.xarray.storage import Stored
from tilefold.xarray.units import number_in, split_unit


def evaluate(job: Job, array: xr.DataArray, scope: Scope) -> list[xr.Variable]:
    """Return each of the statistic's results, with its unit and attributes."""
    statistic = job.statistic
    numbers, unit = split_unit(array.data)
    stored = Stored.read(numbers, array.attrs)
    meanings = [meaning_of(statistic, output) for output in statistic.outputs]
    units = [unit and unit.of_result(meaning, statistic.name) for meaning in meanings]

    options = dict(job.options)
    for name in options.keys() & {"initial", "fill_value"}:
        options[name] = number_in(units[0], options[name], name)
    job = job._replace(options=options)

    calculation = Calculation(job, scope, stored, meanings)
    if job.where is not None:
        calculation.hide(_mask(job.where, array))
    if job.weights is not None:
        calculation.weigh(aligned(job.weights, array, "weights"))
    results = calculation.run()
    if units[0] is not None and meanings[0] is Meaning.PRODUCT:
        units[0] = calculation.unit_of_product(units[0])

    variables = []
    for number, (output, result) in enumerate(zip(statistic.outputs, results, strict=True)):
        has_markers = number == 0 and calculation.has_markers
        attrs = attributes.of_result(array.attrs, stored, output.scale, has_markers) if job.keep_attrs else {}
        variable = xr.Variable(scope.dims, result, attrs)
        if own_unit := units[number]:
            variable = variable.copy(deep=False, data=own_unit.attach(variable.data))
        variables.append(variable)
    return variables


def _mask(where: xr.DataArray, array: xr.DataArray) -> Data:
    mask = aligned(where, array, "where").data
    if is_nullable(mask) and mask.dtype.kind == "b":
        return mask.to_numpy(bool, na_value=False)
    if mask.dtype != BOOL:
        raise TypeError(f"where has type {mask.dtype}; it must be boolean")
    return mask
