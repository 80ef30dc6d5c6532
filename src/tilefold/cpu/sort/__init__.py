"""Sort many short slices at once, each in one lane of a vector."""
