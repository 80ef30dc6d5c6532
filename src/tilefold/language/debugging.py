"""Run each operation as it is recorded, so that tiles hold real values."""

from collections.abc import Sequence

import numpy as np

from tilefold.core.memory import address_of
from tilefold.dtypes import Array
from tilefold.language.lowering import Lowering
from tilefold.language.machine import BUFFER_BYTES
from tilefold.language.tensors import private_copies
from tilefold.language.trace import Access, Operation


class Stepper:
    """Works on copies: the caller's memory is only written once the whole launch has passed its checks."""

    def __init__(self, arrays: Sequence[Array]) -> None:
        self._arrays = [*private_copies(arrays), np.zeros(BUFFER_BYTES, np.uint8)]
        self._addresses = list(map(address_of, self._arrays))

    def run(self, operation: Operation) -> None:
        lowering = Lowering(self._arrays, buffer=len(self._arrays) - 1)
        lowering.emit(operation)
        lowering.builder.end_task()
        lowering.builder.finish().run(self._addresses)

    def values(self, access: Access) -> Array:
        buffer = access.buffer
        whole = np.ndarray(buffer.shape, buffer.dtype, self._arrays[-1], buffer.address)
        return whole[: access.shape[0], : access.shape[1]]
