"""The public functions: their signatures, a few lines each."""
