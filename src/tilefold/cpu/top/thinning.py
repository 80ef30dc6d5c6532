"""Drop most of the candidates that are not among the best k, by counting alone. That is far cheaper than a sort."""

from tilefold.cpu.compiler.markers import helper, inline
from tilefold.cpu.simd.memory import load
from tilefold.cpu.simd.scalars import get, put
from tilefold.cpu.simd.vector import Vec, across, full
from tilefold.dtypes import I64

_LANES = 8
_MOST_GUESSES = 16  # Unless keys are tied, about six are enough. The limit keeps the worst case linear.
_LONGEST_LIST = 1 << 20  # These loops do not watch for Ctrl-C.


@inline
def _no_counts() -> Vec:
    return full(0, I64, _LANES)


@inline
def _count_lower(counts: Vec, address: int, pivot: int) -> Vec:
    return counts - (load(address, I64, _LANES) < pivot).spread(I64)


@inline
def _add_up(counts: Vec) -> int:
    return across("add", counts).as_int()


@helper
def _count_at_least(keys: int, count: int, pivot: int) -> int:
    in_vectors = count - count % _LANES
    counts = _no_counts()
    for at in range(0, in_vectors, _LANES):
        counts = _count_lower(counts, keys + 8 * at, pivot)
    lower = _add_up(counts)
    for at in range(in_vectors, count):
        lower += get(keys, at) < pivot
    return count - lower


@helper
def cut_between(keys: int, count: int, fewest: int, most: int) -> tuple[int, int]:
    """Look for a key that from `fewest` to `most` of the keys reach. Return whether one was found, and that key.

    Each guess is the next key in the list that earlier guesses have not ruled out, as in quickselect.
    """
    if count > _LONGEST_LIST:
        return False, 0
    low = -1 << 63
    high = (1 << 63) - 1
    guesses = 0
    # The latest candidates beat the last threshold, so they are the likeliest guesses.
    for at in range(count - 1, -1, -1):
        pivot = get(keys, at)
        if (pivot <= low) | (pivot >= high):
            continue
        reaching = _count_at_least(keys, count, pivot)
        if reaching < fewest:
            high = pivot
        elif reaching > most:
            low = pivot
        else:
            return True, pivot
        guesses += 1
        if guesses == _MOST_GUESSES:
            break
    return False, 0


@helper
def keep_from(keys: int, indices: int, count: int, cut: int) -> int:
    """Keep the candidates whose keys reach `cut`, in their order. Return their number."""
    kept = 0
    for at in range(count):
        key = get(keys, at)
        put(keys, kept, key)
        put(indices, kept, get(indices, at))
        kept += key >= cut
    return kept
