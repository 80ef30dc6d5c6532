"""The arguments of a public function, before they are checked."""

from collections.abc import Mapping
from typing import NamedTuple

from tilefold.core.call import Request, request_for
from tilefold.core.results import Outs
from tilefold.core.statistic import Statistic


class Given(NamedTuple):
    statistic: Statistic
    x: object
    axis: object
    keepdims: object
    dtype: object
    outs: Outs
    where: object
    weights: object
    options: Mapping[str, object]  # the statistic's own, and any `scope`

    def request(self, **changed: object) -> Request:
        """Check the arguments that are not arrays. `changed` replaces some of the options."""
        return request_for(self.statistic, self.axis, self.keepdims, self.dtype, **{**self.options, **changed})
