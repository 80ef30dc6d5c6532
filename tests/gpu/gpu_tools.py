"""Run the GPU engine on a GPU if there is one, and else in Triton's interpreter."""

import os

import pytest

pytest.importorskip("triton")
DEVICE = "cpu" if os.environ.get("TRITON_INTERPRET") == "1" else "cuda"
if DEVICE == "cuda" and not pytest.importorskip("torch").cuda.is_available():
    pytest.skip("PyTorch cannot use this machine's GPU; set TRITON_INTERPRET=1", allow_module_level=True)


def use_gpu_engine(monkeypatch):
    from tilefold.backends.tensors.engines import ENGINES

    monkeypatch.setitem(ENGINES, DEVICE, ENGINES["cuda"])
