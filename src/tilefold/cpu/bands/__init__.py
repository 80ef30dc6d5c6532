"""Statistics of observations that have several coordinates, such as the bands of a pixel: a pixel in each lane."""
