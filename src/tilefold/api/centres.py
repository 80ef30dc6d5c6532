"""Centres of observations that have several bands."""

from __future__ import annotations

from typing import Any

from numpy.typing import ArrayLike

from tilefold.api.dispatch import compute
from tilefold.api.overloads import AnyArray, gives_array, gives_median_result
from tilefold.api.shared_docs import documented
from tilefold.core.arguments import as_index
from tilefold.core.foreign import is_tensor
from tilefold.stats.centres import GEOMEDIAN, MEDOID
from tilefold.stats.medians import MedianResult


@gives_array
@documented
def geomedian(
    x: ArrayLike, axis: int, bands: int, *, where: ArrayLike | None = None, fill_value: float | None = None
) -> AnyArray:
    """Find the geometric median: the point with the least sum of distances to the observations.

    Unlike a median of each band, it keeps the bands consistent with each other.
    An observation with a NaN or a hidden element in any band is left out.

    Parameters
    ----------
    {x, observations, bands, where, fill_value}

    Returns
    -------
    array
        It lacks `axis`. Floats keep their type, and integers give float64. Before it
        is rounded, its sum of Euclidean distances is within a relative 1e-6 of the
        least. It is NaN if an observation is infinite.

    See Also
    --------
    medoid : The best of the observations themselves.

    Examples
    --------
    One far observation hardly moves it:

    >>> import tilefold
    >>> tilefold.geomedian([[0.0, 0.0], [2.0, 0.0], [0.0, 2.0], [900.0, 900.0]], axis=0, bands=1).round(3)
    array([1., 1.])
    """
    return compute(GEOMEDIAN, x, as_index(axis), False, None, None, where, bands=bands, fill_value=fill_value)


@gives_median_result
@documented
def medoid(
    x: ArrayLike, axis: int, bands: int, *, where: ArrayLike | None = None, fill_value: float | None = None
) -> MedianResult[AnyArray]:
    """Find the observation with the least sum of Euclidean distances to the others.

    An observation with a NaN or a hidden element in any band is left out.

    Parameters
    ----------
    {x, observations, bands, where, fill_value}

    Returns
    -------
    MedianResult
        `values` lacks `axis`, and has the input's type. `indices` lacks `bands` too,
        and is -1 where nothing is left. Of equal sums the first wins, and beside an
        infinite observation all are equal.

    Notes
    -----
    The time grows with the square of the number of observations.

    Examples
    --------
    >>> import tilefold
    >>> tilefold.medoid([[0, 0], [1, 2], [3, 3], [90, 90], [1, 1]], axis=0, bands=1)
    MedianResult(values=array([1, 2]), indices=np.int64(1))
    """
    values, indices = compute(MEDOID, x, as_index(axis), False, None, None, where, bands=bands, fill_value=fill_value)
    ndim = values.ndim + 1
    place = bands % ndim - (axis % ndim < bands % ndim)
    if values.shape[place] == 0:
        raise ValueError(f"axis {bands} has no bands, so there is no medoid")
    of_first_band: Any = indices[(slice(None),) * place + (0,)]
    return MedianResult(values, of_first_band.clone() if is_tensor(of_first_band) else of_first_band.copy())
