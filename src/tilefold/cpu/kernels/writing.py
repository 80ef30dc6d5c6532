"""Write contiguous results to an array of any layout."""

from collections.abc import Callable

from tilefold.cpu.kernels.walking import element_mover, locate
from tilefold.cpu.layout import Walk
from tilefold.cpu.simd.scalars import copy_bytes


def scattered(itemsize: int) -> Callable[[Walk, int, int, int, int], None]:
    move = element_mover(itemsize, False)

    def write(walk: Walk, data: int, first: int, count: int, values: int) -> None:
        step = walk.step
        done = 0
        while done < count:
            length = min(count - done, walk.run - (first + done) % walk.run)
            target = data + locate(walk, first + done)
            if step == itemsize:
                copy_bytes(target, values + done * itemsize, length * itemsize)
            else:
                for i in range(length):
                    move(target + i * step, values + (done + i) * itemsize)
            done += length

    return write
