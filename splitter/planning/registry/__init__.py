"""Lays out a module that is built around huge literals: `core`, `utils` and `definitions/<topic>`."""

from splitter.planning.registry.assembly import propose_registry_layout
from splitter.planning.registry.literals import literals_to_split

__all__ = ["literals_to_split", "propose_registry_layout"]
