"""Bring the elements of each group together, so that any statistic can run on them."""
