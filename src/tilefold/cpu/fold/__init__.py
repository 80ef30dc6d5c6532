"""Statistics that accumulate in one pass, such as sums and extremes."""
