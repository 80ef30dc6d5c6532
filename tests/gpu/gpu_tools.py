"""Run the GPU engine on a GPU if there is one, and else in Triton's interpreter. Import this before Triton."""

import os

import pytest
import torch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
if DEVICE == "cpu":
    os.environ["TRITON_INTERPRET"] = "1"
pytest.importorskip("triton")


def use_gpu_engine(monkeypatch):
    from tilefold.interop.tensors.engines import ENGINES

    monkeypatch.setitem(ENGINES, DEVICE, ENGINES["cuda"])
