"""The public functions: their signatures and docstrings. Each one hands its arguments to `dispatch.compute`."""
