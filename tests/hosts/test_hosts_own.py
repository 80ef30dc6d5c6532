"""The tests that the hosts ship pass under `accelerate(min_size=0)`, and the engine serves their calls."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import pytest

pytestmark = pytest.mark.hosts


class Suite(NamedTuple):
    path: str  # below the folder that has the host
    choice: str  # for pytest's -k
    served: str  # Calls of each of these must really be served.


STATISTICS = "median or quantile or -std or _std or -var]"  # A bare "std" would choose all of TestDataArray.
SUITES = [
    Suite("numpy/lib/tests/test_function_base.py", "median or quantile or percentile", "median quantile percentile"),
    Suite(
        "numpy/lib/tests/test_nanfunctions.py",
        "",
        "nanmedian nanquantile nanpercentile nansum nanmean nanvar nanstd nanmin nanmax nanargmin nanargmax",
    ),
    Suite(
        "scipy/ndimage/tests/test_filters.py",
        "rank or median or percentile",
        "median_filter rank_filter percentile_filter",
    ),
    Suite("scipy/signal/tests/test_signaltools.py", "MedFilt", "medfilt medfilt2d"),
    Suite("scipy/stats/tests/test_stats.py", "Trim or MedianAbsDeviation or IQR", "trim_mean median_abs_deviation iqr"),
    Suite("scipy/stats/tests/test_stats.py", "TestSkew or TestKurtosis", "skew kurtosis"),
    Suite("bottleneck/tests/reduce_test.py", "", "median nanmedian nansum nanmean nanstd nanmin nanargmax ss"),
    Suite("bottleneck/tests/move_test.py", "", "move_sum move_mean move_std move_min move_argmax move_median"),
    Suite("bottleneck/tests/input_modification_test.py", "", "nanmedian move_mean"),
    Suite("astropy/stats/tests/test_sigma_clipping.py", "", "SigmaClip mad_std"),
    Suite("astropy/stats/tests/test_funcs.py", "mad_std or median_absolute", "median nanmedian"),
    Suite("ccdproc/tests/test_combiner.py", "", "nanmedian median_absolute_deviation"),
    Suite("photutils/background/tests/test_background_2d.py", "", "SigmaClip"),
    Suite("photutils/background/tests/test_core.py", "", "SigmaClip"),
    Suite("xarray/tests/test_dataarray.py", f"reduce or {STATISTICS}", "median quantile"),
    Suite("xarray/tests/test_dataset.py", "reduce or quantile", "quantile var"),
    Suite("xarray/tests/test_variable.py", "quantile", "quantile"),
    Suite("xarray/tests/test_groupby.py", f"reduc or Resample or {STATISTICS}", "median quantile"),
    Suite("xarray/tests/test_rolling.py", "median or -std", "median std"),
    Suite("xarray/tests/test_coarsen.py", "", "median std"),
    Suite("pandas/tests/window/test_rolling.py", "median or quantile", "median"),
    Suite("pandas/tests/window/test_rolling_functions.py", "median", "median"),
    Suite("pandas/tests/window/test_groupby.py", "median or quantile or test_rolling", "quantile"),
    Suite("pandas/tests/window/test_timeseries_window.py", "median or quantile", "median quantile"),
    Suite("pandas/tests/window/test_rolling_quantile.py", "", "quantile"),
]

# Each test that may fail, by its file, with the reason.
KNOWN_FAILURES = {
    "numpy/lib/tests/test_nanfunctions.py": {
        "TestNanFunctions_NumberTypes::test_nanfunc_ddof[nanstd-1d-f]": "It wants the last bit of `np.std` in float32.",
    },
    "xarray/tests/test_groupby.py": {
        "test_dask_da_groupby_median": "It checks with a mock that flox is called.",
        "test_dask_da_resample_median": "It checks with a mock that flox is called.",
    },
}
MOST_FAILURES = 0.02


@pytest.mark.parametrize("suite", SUITES, ids=lambda suite: suite.path)
def test_a_hosts_own_tests(suite, tmp_path):
    host = suite.path.partition("/")[0]
    folder = Path(find_spec(host).origin).parents[1]
    outcome_path = tmp_path / "outcome.json"
    options = ["-q", "-p", "hosts_plugin", "-p", "no:cacheprovider", "-c", os.devnull, "--tb=short", "-k", suite.choice]
    paths = os.pathsep.join([str(Path(__file__).parent), *filter(None, [os.environ.get("PYTHONPATH")])])
    done = subprocess.run(
        [
            sys.executable,
            "-m",
            "pytest",
            *options,
            f"--rootdir={folder}",
            f"--confcutdir={folder}",
            folder / suite.path,
        ],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": paths, "HOSTS_OUTCOME": str(outcome_path)},
        capture_output=True,
        text=True,
        timeout=1800,
    )
    assert outcome_path.exists(), done.stdout + done.stderr
    outcome = json.loads(outcome_path.read_text())

    known = KNOWN_FAILURES.get(suite.path, {})
    assert {test: why for test, why in outcome["failed"].items() if test not in known} == {}
    assert len(outcome["failed"]) < MOST_FAILURES * (outcome["passed"] + len(outcome["failed"]))
    served = {name.rpartition(".")[2] for name in outcome["served"]}
    assert served >= set(suite.served.split()), outcome["report"]
