"""Windows of Dask arrays along times or within labels. Each chunk of the result reads only what its windows cover."""

from functools import partial

import dask.array as da
import numpy as np

from tilefold.backends.dask.inputs import Lazy, compute_chunk
from tilefold.core.call import Call, Request
from tilefold.core.scopes import Spans, Window
from tilefold.core.statistic import Scale
from tilefold.dtypes import I32, Array


class _Covering:
    """Finds the part of the spans that a stretch of positions needs."""

    def __init__(self, spans: Spans, length: int) -> None:
        self._spans = spans
        self._order = np.arange(length) if spans.order is None else spans.order
        self._places = np.full(length, -1)  # of each position in that order
        self._places[self._order] = np.arange(len(self._order))

    def _places_of(self, first: int, stop: int) -> Array:
        places = self._places[first:stop]
        return np.sort(places[places >= 0])

    def __call__(self, first: int, stop: int) -> tuple[int, int, Spans]:
        """Give the stretch that the windows of these positions cover, and the spans within it."""
        backs, aheads = self._spans.backs, self._spans.aheads
        own = self._places_of(first, stop)
        low = int(self._order[own - backs[own]].min(initial=first))
        high = int(self._order[own + aheads[own]].max(initial=stop - 1)) + 1
        kept = self._places_of(low, high)
        numbers = np.arange(len(kept))
        own_backs = numbers - kept.searchsorted(kept - backs[kept])
        own_aheads = kept.searchsorted(kept + aheads[kept], "right") - 1 - numbers
        order = None if self._spans.order is None else self._order[kept] - low
        return low, high, Spans(own_backs.astype(I32), own_aheads.astype(I32), order)


def moving(request: Request, window: Window, call: Call, arrays: list[Lazy], meta: Array) -> Lazy:
    assert window.spans is not None
    (axis,) = call.axes
    data = arrays[0]
    covering = _Covering(window.spans, call.input_shape[axis])
    before_axis = (slice(None),) * axis
    ends = np.cumsum(data.chunks[axis]).tolist()
    found = []
    for first, stop in zip([0, *ends], ends, strict=False):
        low, high, spans = covering(first, stop)
        parts = [lazy[*before_axis, low:high].rechunk({axis: -1}, method="tasks") for lazy in arrays]
        own = request._replace(scope=window._replace(spans=spans))
        function = partial(_of_chunk, own, low, (*before_axis, slice(first - low, stop - low)))
        chunks = (*parts[0].chunks[:axis], (stop - first,), *parts[0].chunks[axis + 1 :])
        found.append(da.map_blocks(function, *parts, chunks=chunks, meta=meta, token="tilefold-spans"))
    return da.concatenate(found, axis)


def _of_chunk(request: Request, origin: int, wanted: tuple[slice, ...], *arrays: Array) -> Array:
    result = compute_chunk(request, *arrays)[0][wanted].copy()
    if request.statistic.outputs[0].scale is Scale.INDEX:
        indices = np.ma.getdata(result)
        indices[indices >= 0] += origin
    return result
