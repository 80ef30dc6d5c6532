"""Statistics that need the elements of given ranks, such as medians and quantiles."""
