"""Dask arrays, lazily. It uses only what Dask offers both with and without its `array.query-planning`."""
