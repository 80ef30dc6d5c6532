"""Make the plan for a request and a layout, in any scope, and keep the recent plans."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from tilefold.backends.array.base import Plan, SlicePlan, Strides
from tilefold.backends.array.counting import CountPlan
from tilefold.backends.array.folding import FoldPlan
from tilefold.backends.array.grouping import GroupPlan
from tilefold.backends.array.moving import MovingPlan
from tilefold.backends.array.ordering import KthPlan, TopPlan
from tilefold.backends.array.ranking import RankPlan
from tilefold.backends.array.robust import RobustPlan
from tilefold.backends.array.vectors import VectorPlan
from tilefold.backends.array.weighted import ReweightingPlan, WeightedRankPlan
from tilefold.core.call import Request, resolve
from tilefold.core.methods import (
    Counting,
    Folding,
    KthRank,
    OfVectors,
    Ranking,
    Reweighting,
    Robust,
    TopRanks,
    WeightedRanking,
)
from tilefold.core.operands import LayoutKey, Operand, layout_key, layout_of
from tilefold.core.scopes import Groups, Slices, Spans, Window
from tilefold.cpu.access.layout import Mask

PLANS_KEPT = 512
_ANY_SPANS = Spans(np.empty(0), np.empty(0), None)
_MOST_FRAMES_KEPT = 64  # A plan has tables of its frames. This bounds the kept plans to a few MiB.
_SLICE_PLANS: dict[type, type[SlicePlan]] = {
    Counting: CountPlan,
    Folding: FoldPlan,
    Ranking: RankPlan,
    KthRank: KthPlan,
    TopRanks: TopPlan,
    Robust: RobustPlan,
    WeightedRanking: WeightedRankPlan,
    OfVectors: VectorPlan,
}


def _new_plan(request: Request, x: LayoutKey, masks: tuple[Mask, ...], out_strides: Strides | None) -> Plan:
    layout = layout_of(*x)
    call = resolve(request, layout.shape, layout.dtype)
    match request.scope:
        case Slices() if isinstance(request.statistic.method, Reweighting):
            return ReweightingPlan(call, layout, masks, plan_for)
        case Slices():
            return _SLICE_PLANS[type(request.statistic.method)](call, layout, masks, out_strides)
        case Window():
            return MovingPlan(call, layout, masks, request, plan_for)
        case Groups():
            return GroupPlan(call, layout, masks, plan_for)


kept_plan = lru_cache(PLANS_KEPT)(_new_plan)


def plan_for(request: Request, operand: Operand) -> Plan:
    """Find or make the plan for an input with its masks and weights."""
    x = layout_key(operand.data)
    masks = operand.mask_layouts
    if operand.weights is not None:
        # The engine reads weights as it reads masks, and takes them last.
        masks += (Mask(layout_of(*layout_key(operand.weights)), hides=False),)
    _, _, _, frames = x
    most_frames = max([len(frames), *(len(mask.layout.frames) for mask in masks)])
    make = kept_plan if most_frames <= _MOST_FRAMES_KEPT else _new_plan
    return make(_without_data(request), x, masks, None)


def _without_data(request: Request) -> Request:
    """Take out the arrays in a request, so that one plan serves all of their shape and keeps none alive."""
    if isinstance(request.scope, Groups):
        request = request._replace(scope=replace(request.scope, labels=None, members=None))
    if isinstance(request.scope, Window) and request.scope.spans is not None:
        request = request._replace(scope=request.scope._replace(spans=_ANY_SPANS))
    # A window's one quantile is part of its plan.
    if request.leading is not None and not isinstance(request.scope, Window):
        request = request._replace(leading=request.leading._replace(flat=()))
    return request
