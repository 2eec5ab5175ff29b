"""Dotted names in strings and in settings files: patch targets, plugins, entry points."""

import ast
import posixpath
import re
from collections.abc import Iterable, Iterator

from splitter.analysis.statements import last_name, string_value
from splitter.moving.manifests import followed_places
from splitter.moving.manifests.pieces import inside
from splitter.project.source import Edit
from splitter.relocation.naming import Naming, Renaming, is_within
from splitter.relocation.outline import Outline

SETTINGS_SUFFIXES = (".toml", ".cfg", ".ini", ".yaml", ".yml", ".json", ".importlinter", "entry_points.txt")

_TAKE_MODULES = re.compile(
    r"import_?(module|string|orskip|_)|_?_import__|find_spec|run_module|patch|resolve_name|include"
)
_LISTS_OF_MODULES = re.compile(r"pytest_plugins|extensions|.*(_APPS|_MODULES?|_PLUGINS|URLCONF)")
_BEFORE_VALUE = r"""(?:^|["'=,\[]|: |- |-> |-p |ext://)[ \t]*"""
_AFTER_VALUE = r"""["',\]]| *\[| -|[ \t]*(?:[#=]|\r?$)"""
_RUNS_CODE = r"(?:^[ \t]*(?:>>> |\.\.\. )?[ \t]*|; *)(?:from {0}[\w.]* import |import {0}\b)|(?:^| )-m {0}\b"


def fixed_names(outlines: Iterable[Outline], moved: Iterable[Outline]) -> set[str]:
    """Names that loggers and tasks are given in so many words. They look like paths, but don't depend on one."""
    follows_module = any(
        node.id == "__name__" and "ogger" in last_name(outline.call_around(node))
        for outline in moved
        for node in outline.names
    )
    found = set()
    for outline in outlines:
        for node in outline.strings:
            call, parent = outline.call_around(node), outline.parents[node]
            decorates = call and call in getattr(outline.parents[call], "decorator_list", ())
            names_task = decorates and isinstance(parent, ast.keyword) and parent.arg == "name"
            if names_task or "ogger" in last_name(call) and not follows_module:
                found.add(str(node.value))
    return found


class Strings:
    def __init__(self, naming: Naming, renaming: Renaming, fixed: set[str]) -> None:
        self._naming = naming
        self._renaming = renaming
        self._fixed = fixed
        self._old = re.escape(renaming.old)
        self._reference = rf"{self._old}(?:[.:](?:\w+|\*))*"

    def in_code(self, outline: Outline) -> list[Edit]:
        source = outline.source
        followed = followed_places(source.path, source.data)
        in_chains = {chain.node for chain in outline.chains}
        edits: set[Edit] = set()
        for node in outline.strings:
            start, end = source.span(node)
            if node not in in_chains and not any(start <= place < end for place in followed):
                edits.update(self._follow(outline, node))
        return sorted(edits)

    def _follow(self, outline: Outline, node: ast.Constant) -> Iterator[Edit]:
        text, route = str(node.value), self._naming.route
        old, new = self._renaming
        if "/" in text and route.moved(text) != text:
            yield from self._replace(outline, node, text, route.moved(text))
        elif text.startswith("."):
            yield from self._follow_relative(outline, node)
        elif old == new or old not in text:
            return
        elif found := re.fullmatch(
            rf"(\s*[\w.-]+\s*=\s*)?({self._reference})([.:]|\.%s|\.\{{\w*\}}| *\[[\w, ]+\])?", text
        ):
            is_asked_for = self._takes_module(outline, node) or bool(
                found[1] and outline.source.path.endswith("setup.py")
            )
            if is_asked_for or text not in self._fixed and self._is_meant(found[2], is_open=bool(found[3])):
                yield from self._replace(outline, node, found[2], new + found[2][len(old) :])
        elif outline.source.path.endswith("setup.py") and "=" in text:
            yield from self._replace_all(outline, node, rf"(?<==)( *){self._old}(?=[\w.]*:)(?!\w)")
        elif re.search(_RUNS_CODE.format(self._old), text, re.M):
            shape = rf"()(?<![\w./-]){self._old}(?![\w/-])" if "." in old else rf"(from |-m ){self._old}\b"
            yield from self._replace_all(outline, node, shape)

    def _is_meant(self, reference: str, is_open: bool = False) -> bool:
        """One plain word could be anything, and so could a name that the module doesn't have."""
        if following := re.split("[.:]", reference[len(self._renaming.old) :])[1:]:
            return self._naming.defines(following)
        return "." in self._renaming.old or (is_open and self._naming.route.is_folder)

    @staticmethod
    def _takes_module(outline: Outline, node: ast.expr) -> bool:
        parent = outline.parents[node]
        if isinstance(parent, ast.JoinedStr):
            return parent.values[0] is node and Strings._takes_module(outline, parent)
        if (call := outline.call_around(node)) and call.args[:1] == [node]:
            is_table = isinstance(call.func, ast.Attribute) and last_name(call.func.value) == "modules"
            return is_table or bool(_TAKE_MODULES.fullmatch(last_name(call)))
        if call:
            return last_name(call) in ("import_module", "setitem", "delitem") and (
                last_name(call) == "import_module" or last_name(call.args[0]) == "modules"
            )
        if isinstance(parent, ast.Subscript):
            return last_name(parent.value) == "modules"
        if isinstance(parent, ast.Compare):
            return any(last_name(side) in ("modules", "__module__") for side in (parent.left, *parent.comparators))
        if isinstance(parent, ast.List | ast.Tuple):
            if "-m" in map(string_value, parent.elts[: parent.elts.index(node)][-1:]):
                return True
            parent = outline.parents[parent]
        return isinstance(parent, ast.Assign) and bool(_LISTS_OF_MODULES.fullmatch(last_name(parent.targets[0])))

    def _follow_relative(self, outline: Outline, node: ast.Constant) -> Iterator[Edit]:
        """`import_module(".name", package)`."""
        call, text = outline.call_around(node), str(node.value)
        arguments = [*call.args, *(keyword.value for keyword in call.keywords)] if call else []
        if last_name(call) not in ("import_module", "find_spec") or len(arguments) != 2 or arguments[0] is not node:
            return
        module = self._naming.project.modules.name_of(outline.source.path)
        base = string_value(arguments[1]) or {"__package__": outline.package, "__name__": module}.get(
            last_name(arguments[1])
        )
        if not base:
            return

        def resolved(package: str) -> str:
            level = len(text) - len(text.lstrip("."))
            return ".".join([*package.split(".")[: package.count(".") + 2 - level], text[level:]])

        base_after, target = self._renaming.apply(base), self._renaming.apply(resolved(base))
        if resolved(base_after) != target:
            yield from self._replace(
                outline, node, text, target.removeprefix(base_after) if is_within(target, base_after) else target
            )

    @staticmethod
    def _replace(outline: Outline, node: ast.Constant, old: str, new: str) -> Iterator[Edit]:
        source = outline.source
        start, end = source.span(node)
        found = re.compile(rb"(?<![\w.{])%b(?! *=)" % re.escape(old.encode())).search(source.data, start, end)
        if found:
            yield Edit(*found.span(), new.encode())
        elif not isinstance(outline.parents[node], ast.JoinedStr):  # it is written in parts
            yield Edit(start, end, repr(str(node.value).replace(old, new, 1)).encode())

    def _replace_all(self, outline: Outline, node: ast.Constant, shape: str) -> Iterator[Edit]:
        # An escaped line break ends in a letter, which would pass for part of the name.
        data = outline.source.data.replace(b"\\n", b"  ")
        for found in re.compile(shape.encode()).finditer(data, *outline.source.span(node)):
            if data[found.start() - 1 : found.start()] != b"{":
                yield Edit(found.end(1), found.end(), self._renaming.new.encode())

    def in_settings(self, path: str, data: bytes) -> list[Edit]:
        """A name counts where it is a whole value or key, outside comments."""
        old, new = self._renaming
        if old == new or not inside(self._naming.route.old, posixpath.dirname(path)) and "." not in old:
            return []
        followed = followed_places(path, data)
        value = rf"{_BEFORE_VALUE}({self._reference})(?={_AFTER_VALUE})"
        edits = []
        for found in re.finditer(value.encode(), data, re.M):
            start = found.start(1)
            line = data[data.rfind(b"\n", 0, start) + 1 : start]
            section = re.findall(rb"^\[.*", data[:start], re.M)[-1:]
            is_entry_point = b"=" in line and any(re.search(rb"entry.points|plugins", title) for title in section)
            reference = found[1].decode()
            is_title = line.startswith(b"[") and not path.endswith(".json")
            if start in followed or is_title or re.search(rb"(^|\s)[#;]|^name *=", line) or reference in self._fixed:
                continue
            if is_entry_point or self._is_meant(reference):
                edits.append(Edit(start, start + len(old.encode()), new.encode()))
        return edits
