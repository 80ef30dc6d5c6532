"""Judge results in tests."""

from tilefold.testing.assertions import assert_close

__all__ = ["assert_close"]

assert_close.__module__ = __name__  # so that pickles outlive a move of the private modules
