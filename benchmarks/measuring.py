"""Timing, and Markdown tables."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

ROUNDS = 3


def fastest_times(calls: dict[str, Callable[[], Any]]) -> dict[str, float]:
    """The contestants take turns, so that a slow spell of the machine falls on them all."""
    best = dict.fromkeys(calls, np.inf)
    for call in calls.values():
        call()
    for _ in range(ROUNDS):
        for name, call in calls.items():
            deadline = time.perf_counter() + 0.1
            while (start := time.perf_counter()) < deadline:
                call()
                best[name] = min(best[name], time.perf_counter() - start)
    return best


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def print_head(*titles: str) -> None:
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))
