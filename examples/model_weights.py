"""Prepare a model's weights for 8-bit quantisation: each channel's scale and spread, and the outliers to keep apart.

Needs the `torch` extra.

python examples/model_weights.py [LAYERS] [WIDTH]        # a real model is about 32 and 4096
"""

import sys

import torch

import tilefold

OUTLIERS = 8  # in each row


def initialise(layers: int, width: int) -> list[torch.Tensor]:
    """bfloat16 weights, of which every 37th input channel is twenty times as large."""
    torch.manual_seed(0)
    gains = torch.where(torch.arange(width) % 37 == 0, 0.4, 0.02)
    return [(torch.randn(width, width) * gains).bfloat16() for _ in range(layers)]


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
    for number, found in enumerate(map(survey, initialise(layers, width))):
        loud = found["spread"] > 5 * tilefold.median(found["spread"])
        print(f"layer {number}: {tilefold.sum(loud)} loud channels, median scale {tilefold.median(found['scale']):.4f}")
        assert torch.equal(loud, torch.arange(width) % 37 == 0)
    print("the loud channels match those that were planted")
