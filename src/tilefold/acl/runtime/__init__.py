"""Serves the calls that C programs make to the acl libraries. Handlers take the C arguments as integers."""
