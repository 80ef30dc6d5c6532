"""For tests that change what the planners decide."""

from contextlib import contextmanager
from unittest import mock

from tilefold.api import dispatch
from tilefold.backends.array.plans import kept_plan
from tilefold.cpu.fused import tasks


def forget_plans():
    kept_plan.cache_clear()
    dispatch._prepared.cache_clear()


@contextmanager
def fusing():
    """Give small inputs the kernels of large ones, and fail unless one was planned."""
    forget_plans()
    try:
        with (
            mock.patch.object(tasks, "FEWEST_ELEMENTS", 0),
            mock.patch.object(tasks, "fused_job", wraps=tasks.fused_job) as planner,
        ):
            yield
        assert planner.called, "nothing was fused"
    finally:
        forget_plans()
