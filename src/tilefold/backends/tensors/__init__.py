"""PyTorch tensors: the two engines behind them, and the custom operators."""
