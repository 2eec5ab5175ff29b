"""A plan as people and programs read it. Paths are POSIX strings from the project's root."""

from dataclasses import dataclass

from splitter.project.risks import Risk


@dataclass(frozen=True)
class Member:
    """A definition, a statement or an entry of the source."""

    name: str
    kind: str
    """`function`, `class`, `assignment`, `statement`, `entry`, `import` or `preamble`."""
    line: int
    lines: int
    why: str = ""
    """Why it is in this module, where there is more to say than the module's own reason."""


@dataclass(frozen=True)
class Module:
    path: str
    lines: int
    bytes: int
    summary: str
    reason: str
    members: tuple[Member, ...]
    imports: tuple[str, ...]
    """The other modules of the split that it imports at its top."""
    other_names: tuple[str, ...] = ()
    """Names that would suit it too."""


@dataclass(frozen=True)
class Cut:
    """A dependency that goes against the load order, and so is bound late."""

    module: str
    name: str
    home: str
    """Where the name is defined; empty if it comes from a module outside the split."""
    binding: str
    """`foot`, `function`, `lookup` or `typing`."""
    cost: str


@dataclass(frozen=True)
class Split:
    """How one file is divided."""

    source: str
    lines: int
    bytes: int
    max_lines: int
    max_bytes: int
    remainder: Module
    """What is left at the old import path."""
    modules: tuple[Module, ...]
    """The new modules, in the order they load."""
    cuts: tuple[Cut, ...] = ()
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    risks: tuple[Risk, ...] = ()
    """The costliest first."""
    dropped: tuple[str, ...] = ()
    """The names that the old path no longer has, under `tidy`."""


@dataclass(frozen=True)
class Plan:
    path: str
    """The plan file, as an absolute path."""
    splits: tuple[Split, ...]
