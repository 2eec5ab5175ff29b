"""Proposes mixins for classes that are too long for any file. The planner then places them like other classes."""

from splitter.mixins.proposing import propose_mixins

__all__ = ["propose_mixins"]
