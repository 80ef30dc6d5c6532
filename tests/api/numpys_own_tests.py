"""Runs NumPy's own tests with our functions in the place of its. It needs a process of its own."""

import importlib
import json
import os
import types
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from spied_numpy import SpiedNumpy, reason_for_numpy

MODULES = ["numpy.lib.tests.test_function_base", "numpy.lib.tests.test_nanfunctions"]
NAMES = ["median", "quantile", "percentile", "nanmedian", "nanquantile", "nanpercentile"]
CHOICE = "(median or quantile or percentile) and not Signatures"


class Reporter:
    """A plugin for pytest that notes each test's outcome, and who served its calls."""

    def __init__(self, ours):
        self._ours = ours
        self.passed = 0
        self.failed = {}
        self.by_engine = Counter()
        self.by_numpy_for_no_reason = []

    def pytest_runtest_logreport(self, report):
        test = report.nodeid.split("::", 1)[1]
        if report.failed:
            self.failed[test] = report.longreprtext[-500:]
        elif report.passed and report.when == "call":
            self.passed += 1
        for call in self._ours.calls:
            if call.by_engine:
                self.by_engine[call.name] += 1
            elif reason_for_numpy(call) is None:
                self.by_numpy_for_no_reason.append(f"{test}: {call.name} of {call.arguments}")
        self._ours.calls.clear()


def main(report_path):
    # A first call compiles, and so would miss a deadline. The tests take these settings when they are imported.
    settings.register_profile("untimed", deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
    settings.load_profile("untimed")
    modules = [importlib.import_module(name) for name in MODULES]

    ours = SpiedNumpy()
    stand_in = types.ModuleType("numpy")
    stand_in.__getattr__ = lambda name: getattr(ours if name in NAMES else np, name)
    for module in modules:
        module.np = stand_in

    reporter = Reporter(ours)
    options = ["-q", "--tb=line", "-c", os.devnull, "--noconftest", "-p", "no:cacheprovider", "-k", CHOICE]
    pytest.main([*options, *(module.__file__ for module in modules)], plugins=[reporter])
    report = {name: value for name, value in vars(reporter).items() if not name.startswith("_")}
    Path(report_path).write_text(json.dumps(report))
