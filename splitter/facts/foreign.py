"""Tells which third party's object a name stands for."""

import ast
from collections.abc import Iterable, Sequence

from splitter.facts.values import Code, Instance, Value, Values
from splitter.model.definitions import CodeIndex
from splitter.model.library import is_standard


class ForeignNames:
    """Gives what a name stands for outside the project, written as the table of libraries writes it.

    After `app = Flask(__name__)`, `app.route` is `flask.Flask().route`. A class stands for its bases and its metaclass,
    and a decorated function for what its decorators returned. The project's own objects stand for nothing.
    """

    def __init__(self, index: CodeIndex) -> None:
        self.index = index
        self.values = Values(index)

    def of_name(self, path: str, name: str, attributes: Sequence[str] = ()) -> tuple[str, ...]:
        return self._names(self.values.of_global(path, name, attributes))

    def of_expression(self, path: str, node: ast.expr) -> tuple[str, ...]:
        return self._names(self.values.of(Code(path), node))

    def third_parties(self, path: str, name: str, attributes: Sequence[str] = ()) -> tuple[str, ...]:
        """Gives those of `of_name` that are not from the standard library."""
        return tuple(each for each in self.of_name(path, name, attributes) if not is_standard(each))

    def _names(self, values: Iterable[Value]) -> tuple[str, ...]:
        found = []
        for value in values:
            owner, call = (value.of, "()") if isinstance(value, Instance) else (value, "")
            behind: list[Value] = [owner]
            if isinstance(owner, Code) and isinstance(owner.node, ast.ClassDef):
                behind = [*self.values.lineage(owner), *self.values.metaclasses(owner)]
            found += [each + call for each in behind if isinstance(each, str)]
        return tuple(dict.fromkeys(found))
