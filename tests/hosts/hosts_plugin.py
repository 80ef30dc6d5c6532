"""A plugin for pytest that runs a host's own tests under `accelerate(min_size=0)`, and writes down what happened."""

import json
import os
from pathlib import Path

from hypothesis import HealthCheck, settings

import tilefold

# A first call compiles, and so would miss a deadline.
settings.register_profile("untimed", deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
settings.load_profile("untimed")

_speedup = tilefold.accelerate(min_size=0)
_passed = set()
_failed = {}


def pytest_runtest_logreport(report):
    test = report.nodeid.split("::", 1)[1]
    if report.failed:
        _failed[test] = report.longreprtext[-1500:]
    elif report.passed and report.when == "call":
        _passed.add(test)


def pytest_collectreport(report):
    if report.failed:
        _failed[report.nodeid] = report.longreprtext[-1500:]


def pytest_sessionfinish():
    outcome = {"passed": len(_passed), "failed": _failed, "served": _speedup.served, "report": _speedup.report()}
    Path(os.environ["HOSTS_OUTCOME"]).write_text(json.dumps(outcome))
