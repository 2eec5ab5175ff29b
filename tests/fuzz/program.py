"""A generated project, with the commands to run on it."""

import re
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Step:
    """`move`, or `plan` followed by `apply`. The options are the library's keyword arguments."""

    command: str
    names: tuple[str, ...] = ()
    options: dict = field(default_factory=dict)
    only: int | None = None
    """Apply this one of the plan's modules first, and the rest afterwards."""
    on_largest: bool = False
    """Split the largest file that the earlier steps left, in place of the source."""


@dataclass(frozen=True)
class Program:
    files: dict[str, tuple[str, ...]]
    """Each file's top-level statements, which are what shrinking drops."""
    source: str
    root: str
    steps: tuple[Step, ...]
    styles: tuple[str, ...] = ()
    """How the files are saved: `tabs`, `crlf`, `bom`, `tight` and `unterminated`."""

    @property
    def is_test_module(self):
        return self.source.rpartition("/")[2].startswith("test_")

    def has_option(self, name):
        return any(step.options.get(name) for step in self.steps)

    def module_of(self, path):
        return path.removeprefix(self.root).removesuffix(".py").replace("/", ".").removesuffix(".__init__")

    def saved(self):
        return {path: self._save(statements) for path, statements in self.files.items()}

    def _save(self, statements):
        text = ("\n" if "tight" in self.styles else "\n\n").join(statements)
        if text and "unterminated" not in self.styles:
            text += "\n"
        if "tabs" in self.styles:
            text = re.sub(r"(?m)^(    )+", lambda indent: "\t" * (len(indent[0]) // 4), text)
        if "crlf" in self.styles:
            text = text.replace("\n", "\r\n")
        return text.encode("utf-8-sig" if "bom" in self.styles else "utf-8")
