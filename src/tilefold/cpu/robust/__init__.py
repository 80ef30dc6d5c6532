"""Statistics that outliers hardly move: in sorted lanes for short slices, and in several passes for the others."""
