"""The public functions: their signatures, and the choice of who serves an input."""
