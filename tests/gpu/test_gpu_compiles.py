import json
import os
import re
import subprocess
import sys
from pathlib import Path

import gpu_tools  # noqa: F401
import tilefold


def test_every_kernel_compiles_for_sm_90(tmp_path):
    environment = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    script = Path(__file__).with_name("ahead_of_time.py")
    done = subprocess.run([sys.executable, script], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    compiled = json.loads(done.stdout)
    kernels = compiled["first"]
    planners = "".join(path.read_text() for path in Path(tilefold.__file__).with_name("gpu").glob("*.py"))
    assert {name for name, _ in kernels} == set(re.findall(r"[lL]aunch\(\s*\w+\.(\w+),", planners))
    assert all(".target sm_90" in ptx and not re.search(r"\b(atom|red)\.\S*f(32|64)", ptx) for _, ptx in kernels)
    for wanted in ("fold_elements", "search_alone", "tally", "partadd"):
        is_vectorised = [re.search(r"ld\.global\S*\.v4\.b32", ptx) for name, ptx in kernels if name == wanted]
        assert any(is_vectorised), f"{wanted} must load contiguous data 16 bytes at a time"
    short = next(ptx for name, ptx in kernels if name == "select_by_network")
    assert not re.search(r"\b(bar|barrier|shfl)\.", short), "a thread sorts its slice alone"
    assert 16 < short.count("ld.global") <= 18, (
        "each key is read once, then the chosen element; that loop may be peeled"
    )
    assert compiled["later"] == [], "a new size must not compile a new kernel"
