"""Libraries that earlier versions built import `connect` from here."""

from tilefold.acl.runtime.entry import connect

__all__ = ["connect"]
