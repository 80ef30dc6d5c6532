"""Quantiles of weighted elements: the least element at which the weights so far reach a share of all."""
