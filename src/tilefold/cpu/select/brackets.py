"""What the kernels for long slices are told, and what they keep for each slice."""

from typing import NamedTuple

from tilefold.cpu.access.layout import Cuts
from tilefold.cpu.select.job import SelectPlan

# Each slice has a workspace: a bracket, a tally per part, then the candidates that lie inside the bracket.
# Words of the bracket. VERDICT and MIDDLE have one for each of the two middles.
LOW, HIGH, SCANNER, STORED, INDEX, VERDICT, MIDDLE = 0, 1, 2, 3, 4, 5, 7
BRACKET_BYTES, TALLY_BYTES = 128, 72
# Where a middle lies in relation to the bracket.
FOUND, BELOW_IT, ABOVE_IT, UNKNOWN = range(4)

CALLERS_ARRAYS = 7  # see Selection.run
WORKSPACES, BATCH = CALLERS_ARRAYS, CALLERS_ARRAYS + 1


class LongPlan(NamedTuple):
    selection: SelectPlan
    parts: Cuts
    draw: int
    draw_visible: int  # with masks: draws their bytes too, and drops what they hide
    scan: int
    scan_ties: int
    sample_size: int
    spread: int
    highest_key: int
    capacity: int
    candidates: int  # offsets in a slice's workspace
    own_cells: int  # 0 if the cells fit in a thread's scratch
    workspace_bytes: int
