"""The adapters. Each has its host's names for the parameters that it understands, and gives the host's own answer.

An adapter raises `Declined` if it cannot, and must do so before it changes any of its arguments.
"""
