"""Writes new import statements in a file's own style."""

import ast
import re
from collections.abc import Sequence
from textwrap import fill
from typing import NamedTuple

from splitter.model.references import Import
from splitter.project.source import Source

_NOQA = re.compile(r"#\s*noqa(?::\s*([A-Z]+\d+(?:[,\s]+[A-Z]+\d+)*))?", re.I)
_PEP8_WIDTH, _USUAL_WIDTH, _MOST_WIDTH = 79, 88, 120


class ImportClause(NamedTuple):
    """One imported name, as a statement writes it."""

    module: str
    """What follows `from`, with any leading dots. Empty for a plain `import`."""
    name: str
    asname: str | None = None

    @classmethod
    def of(cls, node: Import, alias: ast.alias) -> "ImportClause":
        return cls(written_module(node), alias.name, alias.asname)

    @classmethod
    def for_module(cls, module: str, bound: str, package: str = "", relative: bool = False) -> "ImportClause":
        """The clause with which a file in `package` binds a module to the name `bound`."""
        parent, _, last = module.rpartition(".")
        return cls(render_module(parent, package, relative) if parent else "", last, None if bound == last else bound)

    @property
    def bound_name(self) -> str:
        return self.asname or self.name.partition(".")[0]

    @property
    def text(self) -> str:
        return f"{self.name} as {self.asname}" if self.asname else self.name

    @property
    def statement(self) -> str:
        return f"from {self.module} import {self.text}" if self.module else f"import {self.text}"


def written_module(node: Import) -> str:
    """What follows `from`, with any leading dots. Empty for a plain `import`."""
    return "." * node.level + (node.module or "") if isinstance(node, ast.ImportFrom) else ""


def is_lazy(node: ast.stmt) -> bool:
    """Whether a statement is a `lazy import` or a `lazy from`."""
    return bool(getattr(node, "is_lazy", False))


class Style(NamedTuple):
    newline: bytes = b"\n"
    indent: str = "    "
    width: int = _USUAL_WIDTH
    quote: str = '"'
    one_name_each: bool = False
    """Whether the file has a statement for each name that it imports from a module."""
    is_width_known: bool = False
    """Whether `width` comes from the project's settings, and is no guess."""

    @classmethod
    def of(cls, source: Source) -> "Style":
        indented = re.search(rb"^(?:async def|def|class) .*:\r?\n(?:\s*\n)?([ \t]+)\S", source.data, re.M)
        imports = [node for node in source.skim().body if isinstance(node, Import)]
        modules = [(node.level, node.module) for node in imports if isinstance(node, ast.ImportFrom)]
        one_each = len(modules) - len(set(modules)) > 2 and all(len(node.names) == 1 for node in imports)
        widest = max((len(source.line(node.lineno).partition(b"#")[0].rstrip()) for node in imports), default=0)
        sample = source.data[:50_000]
        single = sample.count(b"'") > sample.replace(b'"""', b"").count(b'"')
        is_narrow = max(map(len, sample.splitlines()), default=0) <= _PEP8_WIDTH
        width = _PEP8_WIDTH if is_narrow else min(max(widest, _USUAL_WIDTH), _MOST_WIDTH)
        return cls(
            source.newline, indented[1].decode() if indented else "    ", width, "'" if single else '"', one_each
        )

    def render(self, text: str, margin: bytes = b"") -> bytes:
        """Generated text, which is written with four spaces and `\\n`, as this file would have it."""
        text = re.sub(r"(?m)^(?:    )+", lambda found: self.indent * (len(found[0]) // 4), text)
        lines = (margin + line if line.strip() else line for line in text.encode().splitlines(keepends=True))
        return b"".join(lines).replace(b"\n", self.newline)

    def quoted(self, name: str) -> str:
        return f"{self.quote}{name}{self.quote}"

    def listing(self, opening: str, items: Sequence[str], closing: str, comment: str = "", packed: bool = False) -> str:
        """Items between brackets, over several lines."""
        rows: list[str] = []
        for item in items:
            if packed and rows and len(rows[-1]) + len(item) + 2 <= self.width:
                rows[-1] += f" {item},"
            else:
                rows.append(f"    {item},")
        return "\n".join([opening + comment, *rows, closing]) + "\n"

    def from_import(
        self, module: str, names: Sequence[str], comment: str = "", packed: bool = False, lazy: bool = False
    ) -> str:
        opening = f"{'lazy ' * lazy}from {module} import "
        if self.one_name_each and not packed and names[1:]:
            return "".join(self.from_import(module, [name], comment, lazy=lazy) for name in names)
        line = opening + ", ".join(names)
        may_run_over = len(names) == 1 and not self.is_width_known and self.width > _PEP8_WIDTH
        width = _MOST_WIDTH if may_run_over else self.width
        if len(line + comment * (not self.one_name_each)) <= width or names == ["*"]:
            return f"{line}{comment}\n"
        return self.listing(f"{opening}(", names, ")", comment, packed)


def render_module(target: str, package: str, relative: bool) -> str:
    """How a module in `package` writes `target` after `from`."""
    ours, theirs = package.split("."), target.split(".")
    shared = next(
        (n for n, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b), min(len(ours), len(theirs))
    )
    if not relative or not package or not shared:
        return target
    return "." * (len(ours) - shared + 1) + ".".join(theirs[shared:])


def sort_key(name: str) -> tuple[int, str]:
    """Constants, classes, then the rest, as import sorters have it."""
    return 0 if name.isupper() and len(name) > 1 else 1 if name[0].isupper() else 2, name.lower()


def render_alias(alias: ast.alias) -> str:
    return f"{alias.name} as {alias.asname}" if alias.asname else alias.name


def with_noqa(comment: str, *codes: str) -> str:
    """A line's trailing comment, with its leading spaces, changed to silence some more linter codes."""
    found = _NOQA.search(comment)
    missing = [code for code in codes if not found or (found[1] and code not in found[1])]
    if not missing:
        return comment
    if found:
        return f"{comment[: found.end()]}, {', '.join(missing)}{comment[found.end() :]}"
    return f"{comment.rstrip()}  # noqa: {', '.join(missing)}"


def noqa_codes(text: str) -> list[str]:
    """The codes that the `noqa` comments in some text list."""
    return [code for codes in _NOQA.findall(text) for code in re.findall(r"\w+", codes)]


def without_noqa(comment: str, *codes: str) -> str:
    """A line's trailing comment without some codes. With the last of them goes any explanation in brackets."""
    found = _NOQA.search(comment)
    if not found or not codes:
        return comment
    if left := [code for code in noqa_codes(found[0]) if code not in codes]:
        return comment[: found.start(1)] + ", ".join(left) + comment[found.end() :]
    rest = re.sub(r"^\s*\([^)]*\)", "", comment[found.end() :]).strip()
    return (comment[: found.start()] + (rest if rest[:1] in "#" else f"# {rest}")).rstrip()


def docstring(summary: str, encoding: str, width: int) -> str:
    """Writes a summary, if there is one, as a docstring. Nothing in it may end the string."""
    line = "".join(character for character in " ".join(summary.split()) if character.isprintable())
    escaped = line.replace("\\", "\\\\").replace('"', '\\"')
    escaped = escaped.encode(encoding, "backslashreplace").decode(encoding)
    if len(escaped) + 6 <= width:
        return f'"""{escaped}"""\n' if line else ""
    return fill(f'"""{escaped}', width, break_long_words=False, break_on_hyphens=False) + '\n"""\n'


def optional(statement: str, error: str = "ImportError") -> str:
    """An import of a name that its module may not have bound."""
    indented = "".join(f"    {line}" for line in statement.splitlines(keepends=True))
    return f"try:\n{indented}except {error}:  # not always defined\n    pass\n"


def guarded(test: str, statements: str) -> str:
    return f"if {test}:\n" + "".join(f"    {line}" for line in statements.splitlines(keepends=True))
