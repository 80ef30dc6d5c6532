"""Make the plan for a request and a layout, and keep the recent ones."""

from collections.abc import Callable
from functools import lru_cache

from tilefold.backends.array.base import Plan, Strides
from tilefold.backends.array.counting import CountPlan
from tilefold.backends.array.folding import FoldPlan
from tilefold.backends.array.ordering import KthPlan, TopPlan
from tilefold.backends.array.ranking import RankPlan
from tilefold.backends.array.robust import RobustPlan
from tilefold.core.call import Request, resolve
from tilefold.core.methods import Counting, Folding, KthRank, Ranking, Robust, TopRanks
from tilefold.core.operands import Described, Operand, describe, layout_of
from tilefold.cpu.access.layout import Mask

PLANS_KEPT = 512
_MOST_FRAMES_KEPT = 64  # a plan has tables of its frames; this bounds the kept plans to a few MiB
_PLANNERS: dict[type, Callable[..., Plan]] = {
    Counting: CountPlan,
    Folding: FoldPlan,
    Ranking: RankPlan,
    KthRank: KthPlan,
    TopRanks: TopPlan,
    Robust: RobustPlan,
}


def _plan(request: Request, x: Described, masks: tuple[Mask, ...], out_strides: Strides | None) -> Plan:
    return _PLANNERS[type(request.statistic.method)](resolve(request, x[0], x[2]), layout_of(*x), masks, out_strides)


kept_plan = lru_cache(PLANS_KEPT)(_plan)


def plan_for(request: Request, operand: Operand) -> Plan:
    if request.leading:  # one plan serves all numbers of a shape
        request = request._replace(leading=request.leading._replace(flat=()))
    x, masks = describe(operand.data), operand.mask_layouts
    if operand.weights is not None:  # read as a mask is, and last
        masks += (Mask(layout_of(*describe(operand.weights)), False),)
    is_large = max([len(x[3]), *(len(mask.layout.frames) for mask in masks)]) > _MOST_FRAMES_KEPT
    return (_plan if is_large else kept_plan)(request, x, masks, None)
