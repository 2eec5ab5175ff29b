"""The edits that take one class's methods out into mixins."""

import ast
import re
from collections.abc import Iterator, Sequence
from itertools import chain, count

from splitter.mixins.nodes import last_word
from splitter.mixins.safety import Safety
from splitter.model.outline import LICENCE, PRAGMA
from splitter.model.statements import top_line
from splitter.planning.stored import Mixin
from splitter.project.source import Edit, Source
from splitter.project.syntax import TypeVarTuple
from splitter.templates import boilerplate

_TYPING_IMPORT = b"import typing as _typing"
"""A private name, so that `import *` from the module binds no more than it did."""

_BLANK_LINES = re.compile(rb"(?:[ \t\f]*(?:\r\n|\n|\r))*")
_WIDTH = 88


class Extraction:
    def __init__(self, safety: Safety, mixins: Sequence[Mixin]) -> None:
        self.owner = safety.owner
        self.node = safety.owner.node
        self.source = safety.owner.source
        self.types = safety.types
        self.generic_base = self.types.generic_base if self.types.checked else None
        self.mixins = mixins
        self.needs_typing = False
        function = next(iter(self.owner.methods.values())).defs[0]
        self.indent = self.source.line(function.lineno)[: function.col_offset].decode()
        self.module = safety.lookup.project.modules.name_of(self.source.path)
        named = (self.owner.methods[name] for mixin in mixins for name in mixin.methods if name in safety.named)
        self.named_lines = {function.lineno for method in named for function in method.defs}
        first = f"_method_of_{self.owner.name.strip('_').lower()}"
        names = chain([first], (f"{first}_{number}" for number in count(2)))
        self.name_keeper = next(name for name in names if name.encode() not in self.source.data)

    def edits(self) -> list[Edit]:
        starts = self.source.line_starts
        top = starts[self._top_line() - 1]
        classes = b"".join(self._class(mixin) + self.source.newline * 2 for mixin in self.mixins)
        if self.named_lines:
            keeper = boilerplate.name_keeper(self.name_keeper, self.owner.name, self.module)
            classes = (
                f"{keeper}\n\n".replace("    ", self.indent).encode().replace(b"\n", self.source.newline) + classes
            )
        cuts = sorted(span for mixin in self.mixins for span in self._spans(mixin))
        edits = [Edit(top, top, classes), *self._bases()]
        edits += [Edit(starts[first - 1], starts[last], b"") for first, last in cuts]
        if self.node.body[0].lineno <= cuts[0][1]:
            # What now comes first in the class needs no blank line above it.
            ends = {last for _, last in cuts}
            end = starts[min(ends - {first - 1 for first, _ in cuts})]
            blanks = _BLANK_LINES.match(self.source.data, end)
            edits += [Edit(end, blanks.end(), b"")] if blanks else []
        return edits

    def _spans(self, mixin: Mixin) -> list[tuple[int, int]]:
        return sorted(span for name in mixin.methods for span in self.owner.methods[name].spans)

    def _top_line(self) -> int:
        """Above the class's own comments, but below those that belong to the file."""
        top = start = top_line(self.source, self.node)
        above = self.source.tree.body.index(self.node)
        floor = (self.source.tree.body[above - 1].end_lineno or 0) if above else 0
        while top - 1 > floor and self.source.line(top - 1).startswith(b"#"):
            top -= 1
        comments = map(self.source.line, range(top, start))
        is_header = not above and any(
            text[:2] == b"#!" or PRAGMA.match(text) or LICENCE.search(text) for text in comments
        )
        return start if is_header else top

    def _class(self, mixin: Mixin) -> bytes:
        newline = self.source.newline
        ignores = self.types.declarations(mixin.methods).ignores
        lines = (line for first, last in self._spans(mixin) for line in range(first, last + 1))
        decorator = f"{self.indent}@{self.name_keeper}".encode() + newline
        texts = [
            decorator * (line in self.named_lines) + _with_ignore(self.owner.text(line, line), ignores.get(line))
            for line in lines
        ]
        methods = b"".join(text if text.endswith((b"\n", b"\r")) else text + newline for text in texts)
        opening = "".join(f"{line}\n" for line in self._opening(mixin))
        return opening.encode().replace(b"\n", newline) + _BLANK_LINES.sub(b"", methods, count=1)

    def _opening(self, mixin: Mixin) -> Iterator[str]:
        indent, declarations = self.indent, self.types.declarations(mixin.methods)
        yield f"class {mixin.name}{self._generic_heading()}:"
        # A class without a docstring would inherit the mixin's, as `help` and `inspect.getdoc` see it.
        if ast.get_docstring(self.node) and (reason := re.sub(r"[^\w.,:;()'-]+", " ", mixin.reason).strip()):
            yield from (f'{indent}"""{reason}"""', "")
        if self._has_slots() and self.types.checked:
            # mypy would take the empty slots to forbid every assignment to `self`.
            yield from (f"{indent}if not {self._type_checking()}:", f"{indent * 2}__slots__ = ()", "")
        elif self._has_slots():
            yield from (f"{indent}__slots__ = ()", "")
        if declarations.lines:
            yield f"{indent}if {self._type_checking()}:"
            yield from (indent * 2 + line.replace("\t", indent) for line in declarations.lines)
            yield ""

    def _has_slots(self) -> bool:
        """A decorator such as `dataclass(slots=True)` may add them."""
        decorators = self.node.decorator_list
        keywords = (word.arg for node in decorators if isinstance(node, ast.Call) for word in node.keywords)
        by_default = {last_word(node) for node in decorators} & {"define", "frozen", "mutable"}
        named = any("slot" in last_word(node) for node in decorators)
        return "__slots__" in self.owner.other_bindings or "slots" in keywords or bool(by_default) or named

    def _type_checking(self) -> str:
        for node in self.source.tree.body[: self.source.tree.body.index(self.node)]:
            for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
                if isinstance(node, ast.Import) and alias.name == "typing":
                    return f"{alias.asname or alias.name}.TYPE_CHECKING"
                if alias.name == "TYPE_CHECKING" and not alias.asname:
                    return alias.name
        self.needs_typing = True
        return "_typing.TYPE_CHECKING"

    def _generic_heading(self) -> str:
        if parameters := getattr(self.node, "type_params", ()):
            return f"[{', '.join(self.source.text(parameter).decode() for parameter in parameters)}]"
        base = self.generic_base
        return f"({ast.unparse(base)})" if base else ""

    def _type_arguments(self) -> str:
        if parameters := getattr(self.node, "type_params", ()):
            names = (f"*{part.name}" if isinstance(part, TypeVarTuple) else part.name for part in parameters)
            return f"[{', '.join(names)}]"
        base = self.generic_base
        return ast.unparse(base).removeprefix(ast.unparse(base.value)) if base else ""

    def _bases(self) -> list[Edit]:
        """The mixins come first, so that their methods still override those of the old bases."""
        source, node, newline = self.source, self.node, self.source.newline.decode()
        names = [mixin.name + self._type_arguments() for mixin in self.mixins]
        offset = self._end_of_name()
        has_brackets = source.data.startswith(b"(", offset)
        stacked = "".join(f"{newline}{self.indent}{name}," for name in names)
        is_long = len(source.line(node.lineno)) + len(", ".join(names)) + 2 > _WIDTH
        arguments: list[ast.expr | ast.keyword] = [*node.bases, *node.keywords]
        if not arguments:
            text = stacked + newline if is_long else ", ".join(names)
            text = text if has_brackets else f"({text})"
            return [Edit(offset + has_brackets, offset + has_brackets, text.encode())]
        offset += 1
        if rest := re.compile(rb"[ \t]*(?:#[^\r\n]*)?(?=[\r\n])").match(source.data, offset):
            return [Edit(rest.end(), rest.end(), stacked.encode())]
        end = max(source.span(argument)[1] for argument in arguments)
        # A comment such as `# type: ignore` must stay on the line of `class`.
        if is_long and re.compile(rb"\):[ \t]*[\r\n]").match(source.data, end) and source.line_at(end) == node.lineno:
            opening = f"{stacked}{newline}{self.indent}"
            return [Edit(offset, offset, opening.encode()), Edit(end, end, f",{newline}".encode())]
        return [Edit(offset, offset, f"{', '.join(names)}, ".encode())]

    def _end_of_name(self) -> int:
        """Where the bases begin, or would: after the class's name and its type parameters."""
        source = self.source
        if parameters := getattr(self.node, "type_params", ()):
            found = re.compile(rb"(?:[\s,)]|#[^\r\n]*)*\][\s\\]*").match(source.data, source.span(parameters[-1])[1])
        else:
            found = re.compile(rb"class[\s\\]+[^\s\\(:]+[\s\\]*").match(source.data, source.span(self.node)[0])
        assert found
        return found.end()


def _with_ignore(line: bytes, codes: set[str] | None) -> bytes:
    """Which of the codes mypy reports can't be told without running it, hence `unused-ignore`."""
    if not codes:
        return line
    code = line.rstrip()
    listed = sorted(codes) if codes == {"attr-defined"} else [*sorted(codes), "unused-ignore"]
    return code + f"  # type: ignore[{', '.join(listed)}]".encode() + line[len(line.rstrip(b"\r\n")) :]


def typing_import(source: Source, first_edit: int) -> Edit:
    """Adds the import of `TYPE_CHECKING` after the imports that open the file."""
    opening = None
    for node in source.tree.body:
        is_docstring = node is source.tree.body[0] and ast.get_docstring(source.tree) is not None
        if not is_docstring and not isinstance(node, ast.Import | ast.ImportFrom):
            break
        opening = node
    if opening is None:
        return Edit(first_edit, first_edit, _TYPING_IMPORT + source.newline * 3)
    offset = source.line_starts[opening.end_lineno or opening.lineno]
    return Edit(offset, offset, _TYPING_IMPORT + source.newline)
