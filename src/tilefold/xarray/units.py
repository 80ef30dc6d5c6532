"""Take the unit off a pint or astropy array, and put the right one on each result."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tilefold.loaded import is_from
from tilefold.xarray.arguments import Data
from tilefold.xarray.meanings import Meaning


@dataclass(frozen=True)
class Unit(ABC):
    """A unit of either library."""

    native: Any

    @abstractmethod
    def attach(self, numbers: Data) -> Data:
        """Make a quantity, with no copy."""

    @abstractmethod
    def detach(self, quantity: Any) -> Data:
        """Return a quantity's numbers in this unit."""

    @abstractmethod
    def of_differences(self) -> Self:
        """Return the unit of a difference. It is another one if the zero is arbitrary, as that of Celsius is."""

    def power(self, exponent: int) -> Self:
        return type(self)(self.native**exponent)

    def of_result(self, meaning: Meaning, statistic: str) -> Self | None:
        """Return a result's unit. For a product, that is the unit of one factor."""
        match meaning:
            case Meaning.NUMBER | Meaning.SHAPE:
                return None
            case Meaning.LEVEL:
                return self
            case Meaning.SPREAD:
                return self.of_differences()
            case Meaning.VARIANCE:
                return self.of_differences().power(2)
            case Meaning.TOTAL | Meaning.MAGNITUDE | Meaning.PRODUCT:
                self._check_has_true_zero(statistic)
                return self
            case Meaning.SQUARES:
                self._check_has_true_zero(statistic)
                return self.power(2)

    def _check_has_true_zero(self, statistic: str) -> None:
        if self.of_differences() != self:
            raise ValueError(
                f"the {statistic} of values in {self.native} has no unit, since their zero is arbitrary;"
                " convert them to an absolute unit, or take the unit off"
            )


class _PintUnit(Unit):
    def attach(self, numbers: Data) -> Data:
        # Multiplying by the unit would copy the numbers, and is refused for degrees Celsius.
        return self.native._REGISTRY.Quantity(numbers, self.native)

    def detach(self, quantity: Any) -> Data:
        return quantity.magnitude if quantity.units == self.native else quantity.m_as(self.native)

    def of_differences(self) -> Self:
        one = self.attach(1.0)
        if one._is_logarithmic:
            raise ValueError(
                f"pint has no unit for a sum or a spread of values in {self.native};"
                " convert them to a linear unit, or take the unit off"
            )
        return type(self)((one - one).units)


class _AstropyUnit(Unit):
    def attach(self, numbers: Data) -> Data:
        if not isinstance(numbers, np.ndarray | np.generic):
            # An astropy quantity cannot hold a Dask array, so each chunk becomes one.
            return numbers.map_blocks(self.attach, meta=self.attach(np.empty((0,) * numbers.ndim, numbers.dtype)))
        from astropy.units import Quantity

        return Quantity(np.asarray(numbers), self.native, dtype=numbers.dtype, copy=False, subok=True)

    def detach(self, quantity: Any) -> Data:
        return quantity.view(np.ndarray) if quantity.unit == self.native else quantity.to_value(self.native)

    def of_differences(self) -> Self:
        # Only a logarithmic unit, such as AB magnitudes, has a function unit.
        return type(self)(getattr(self.native, "function_unit", self.native))


def unit_of(value: Any) -> Unit | None:
    if is_from(value, "pint", "Quantity"):
        return _PintUnit(value.units)
    if is_from(value, "astropy.units", "Quantity"):
        return _AstropyUnit(value.unit)
    return None


def split_unit(data: Data) -> tuple[Data, Unit | None]:
    """Return an array's numbers and its unit. A Dask array may be inside the quantity, or have quantities as chunks."""
    if unit := unit_of(data):
        return unit.detach(data), unit
    if is_from(data, "dask.array", "Array") and (unit := unit_of(data._meta)):
        return data.map_blocks(unit.detach, meta=np.empty((0,) * data.ndim, data.dtype)), unit
    return data, None


def number_in(unit: Unit | None, value: object, name: str) -> object:
    """Convert an option that is a quantity to `unit`. A bare number is taken to be in it."""
    own = unit_of(value)
    if own is None:
        return value
    if unit is None or type(own) is not type(unit):
        raise ValueError(f"{name} has the unit '{own.native}', but the input has none of that library; give a number")
    return unit.detach(value)
