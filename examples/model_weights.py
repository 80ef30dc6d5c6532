"""Prepare a model for 8-bit quantisation: find the layers with outliers, then each one's scales and loud channels.

Needs the `torch` extra, and safetensors.

python examples/model_weights.py [LAYERS WIDTH [FOLDER]]        # a real model is about 32 and 4096

The checkpoint is kept only in a FOLDER, which must be new.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from safetensors.torch import save_file

import tilefold

OUTLIERS = 8  # in each row


def initialise(layers: int, width: int) -> list[torch.Tensor]:
    """bfloat16 weights, of which every 37th input channel is twenty times as large."""
    torch.manual_seed(0)
    gains = torch.where(torch.arange(width) % 37 == 0, 0.4, 0.02)
    return [(torch.randn(width, width) * gains).bfloat16() for _ in range(layers)]


def save_checkpoint(folder: Path, layers: int, width: int) -> Path:
    """Write four layers to each shard, and give the path of the index."""
    weights = initialise(layers, width)
    weight_map = {}
    for first in range(0, layers, 4):
        shard = f"model-{first // 4 + 1:05}.safetensors"
        tensors = {f"layers.{number}.weight": weights[number] for number in range(first, min(first + 4, layers))}
        save_file(tensors, folder / shard)
        weight_map |= dict.fromkeys(tensors, shard)
    index = folder / "model.safetensors.index.json"
    index.write_text(json.dumps({"weight_map": weight_map}))
    return index


def survey(weights: torch.Tensor) -> dict[str, torch.Tensor]:
    magnitudes = weights.abs()
    return {
        "scale": tilefold.absmax(weights, 1, dtype=torch.float32) / 127,
        "spread": tilefold.std(weights, 0, dtype=torch.float32),
        "clip": tilefold.quantile(magnitudes, 0.99, 1, dtype=torch.float32),
        "outliers": tilefold.topk(magnitudes, OUTLIERS).indices,
    }


if __name__ == "__main__":
    layers, width = map(int, sys.argv[1:3]) if sys.argv[1:] else (2, 370)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(sys.argv[3]) if sys.argv[3:] else Path(scratch, "model")
        folder.mkdir()
        index = save_checkpoint(folder, layers, width)
        subprocess.run([sys.executable, "-m", "tilefold", "describe", index], check=True)
    for number, found in enumerate(map(survey, initialise(layers, width))):
        loud = found["spread"] > 5 * tilefold.median(found["spread"])
        print(f"layer {number}: {tilefold.sum(loud)} loud channels, median scale {tilefold.median(found['scale']):.4f}")
        assert torch.equal(loud, torch.arange(width) % 37 == 0)
    print("the loud channels match those that were planted")
