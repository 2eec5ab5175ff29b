"""Reads an import statement into the names that it binds, each with the absolute name of its module."""

import ast
from dataclasses import dataclass, field

from splitter.model.references import Import
from splitter.project.modules import absolute_name, top_of


@dataclass(frozen=True)
class ImportedName:
    """One name of an import: `from module import member as alias`, or `import module as alias`.

    Two are equal if they import the same thing under the same alias, wherever they stand.
    """

    module: str
    """Absolute. Only a relative import that climbs out of the top package keeps its dots."""
    member: str | None = None
    alias: str | None = None
    relative: bool = field(default=False, compare=False)
    for_typing: bool = field(default=False, compare=False)
    """It stands under `if TYPE_CHECKING:`."""
    statement: Import | None = field(default=None, compare=False, repr=False)
    node: ast.alias | None = field(default=None, compare=False, repr=False)

    @property
    def name(self) -> str:
        """The name that it binds, or `*`."""
        return self.alias or self.member or top_of(self.module)

    @property
    def is_dotted(self) -> bool:
        """Whether it is `import a` or `import a.b`, either of which binds `a`."""
        return not self.member and not self.alias

    @property
    def target(self) -> str:
        """The dotted name of what it imports: `a.b` for both `import a.b` and `from a import b`."""
        return f"{self.module}.{self.member}" if self.member else self.module

    @property
    def meaning(self) -> str:
        """The dotted name of what `name` then means: `a` for `import a.b`."""
        return self.name if self.is_dotted else self.target

    @property
    def identity(self) -> tuple[str, str, str | None]:
        """A key that is equal for `import a` and `import a as a`."""
        return self.name, self.module, self.member

    @property
    def line(self) -> int:
        return self.node.lineno if self.node else 1


def imported_names(statement: Import, package: str, for_typing: bool = False) -> list[ImportedName]:
    """The names of an import statement that stands in a module of `package`."""
    if isinstance(statement, ast.Import):
        return [
            ImportedName(node.name, None, node.asname, False, for_typing, statement, node) for node in statement.names
        ]
    level, written = statement.level, statement.module
    module = absolute_name(package, level, written) or "." * level + (written or "")
    return [
        ImportedName(module, node.name, node.asname, level > 0, for_typing, statement, node) for node in statement.names
    ]
