"""Builds the acl libraries. `tilefold.acl.runtime` serves their calls."""
