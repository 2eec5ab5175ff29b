"""Proposes mixins for classes that are too long for any file. The planner then places them like other classes."""

from splitter.mixins.proposing import mixin_risks, propose_mixins, searches_for_mixins

__all__ = ["mixin_risks", "propose_mixins", "searches_for_mixins"]
