"""Dotted names in strings and in settings files: patch targets, plugins, entry points."""

import ast
import posixpath
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from splitter.errors import Refusal
from splitter.manifests import followed_places
from splitter.manifests.pieces import inside
from splitter.model.statements import last_name, string_value
from splitter.project.modules import absolute_name, is_within
from splitter.project.source import Edit
from splitter.relocation.naming import Naming, Renaming
from splitter.relocation.outline import Outline

SETTINGS_SUFFIXES = (".toml", ".cfg", ".ini", ".yaml", ".yml", ".json", ".importlinter", "entry_points.txt")

_TAKE_MODULES = re.compile(
    r"import_?(module|string|orskip|_)|_?_import__|find_spec|run_module|patch|resolve_name|include"
)
_LISTS_OF_MODULES = re.compile(r"pytest_plugins|extensions|.*(_APPS|_MODULES?|_PLUGINS|URLCONF)")
_ENTRY_POINT_NAME = r"(\s*[\w.-]+\s*=\s*)?"
_OPEN_END = r"([.:]|\.%s|\.\{\w*\}| *\[[\w, ]+\])?"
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
            if names_task or ("ogger" in last_name(call) and not follows_module):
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
            yield from _replace(outline, node, text, route.moved(text))
        elif text.startswith("."):
            yield from self._follow_relative(outline, node)
        elif old == new or old not in text:
            return
        elif found := re.fullmatch(f"{_ENTRY_POINT_NAME}({self._reference}){_OPEN_END}", text):
            entry_point, reference, open_end = found.groups()
            is_asked_for = _takes_module(outline, node) or (entry_point and outline.source.path.endswith("setup.py"))
            if is_asked_for or (text not in self._fixed and self._is_meant(reference, is_open=bool(open_end))):
                self._check_import_call(outline, node)
                yield from _replace(outline, node, reference, new + reference[len(old) :])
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

    def _check_import_call(self, outline: Outline, node: ast.Constant) -> None:
        """Without a `fromlist`, `__import__` gives the top package, from which the way down has changed."""
        call = outline.call_around(node)
        if not call or last_name(call) != "__import__" or isinstance(outline.parents[call], ast.Expr):
            return
        has_fromlist = len(call.args) > 3 or any(keyword.arg == "fromlist" for keyword in call.keywords)
        if not has_fromlist and any("." in name for name in self._renaming):
            message = (
                f"`__import__` would no longer lead to `{self._renaming.old}`. Use `importlib.import_module` first."
            )
            raise Refusal(message, outline.source.path, node.lineno)

    def _follow_relative(self, outline: Outline, node: ast.Constant) -> Iterator[Edit]:
        """`import_module(".name", package)`."""
        call, text = outline.call_around(node), str(node.value)
        arguments = [*call.args, *(keyword.value for keyword in call.keywords)] if call else []
        if last_name(call) not in ("import_module", "find_spec") or len(arguments) != 2 or arguments[0] is not node:
            return
        module = self._naming.project.modules.name_of(outline.source.path)
        own_names = {"__package__": outline.package, "__name__": module}
        base = string_value(arguments[1]) or own_names.get(last_name(arguments[1]), "")
        name = text.lstrip(".")
        level = len(text) - len(name)
        if not (meant := absolute_name(base, level, name)):
            return
        base, target = self._renaming.apply(base), self._renaming.apply(meant)
        if absolute_name(base, level, name) != target:
            yield from _replace(outline, node, text, target.removeprefix(base) if is_within(target, base) else target)

    def _replace_all(self, outline: Outline, node: ast.Constant, shape: str) -> Iterator[Edit]:
        # An escaped line break ends in a letter, which would pass for part of the name.
        data = outline.source.data.replace(b"\\n", b"  ")
        for found in re.compile(shape.encode()).finditer(data, *outline.source.span(node)):
            if data[found.start() - 1 : found.start()] != b"{":
                yield Edit(found.end(1), found.end(), self._renaming.new.encode())

    def in_settings(self, path: str, data: bytes) -> list[Edit]:
        """A name counts where it is a whole value or key, outside comments."""
        old, new = self._renaming
        if old == new or ("." not in old and not inside(self._naming.route.old, posixpath.dirname(path))):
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


def _takes_module(outline: Outline, node: ast.expr) -> bool:
    """Whether a string stands where the name of a module is expected."""
    parent = outline.parents[node]
    if isinstance(parent, ast.JoinedStr):
        return parent.values[0] is node and _takes_module(outline, parent)
    if call := outline.call_around(node):
        called = last_name(call)
        if call.args[:1] == [node]:
            is_table = isinstance(call.func, ast.Attribute) and last_name(call.func.value) == "modules"
            return is_table or bool(_TAKE_MODULES.fullmatch(called))
        return called == "import_module" or (
            called in ("setitem", "delitem") and "modules" in map(last_name, call.args[:1])
        )
    if isinstance(parent, ast.Subscript):
        return last_name(parent.value) == "modules"
    if isinstance(parent, ast.Compare):
        return any(last_name(side) in ("modules", "__module__") for side in (parent.left, *parent.comparators))
    if isinstance(parent, ast.List | ast.Tuple):
        if any(string_value(flag) == "-m" and value is node for flag, value in pairwise(parent.elts)):
            return True
        parent = outline.parents[parent]
    return isinstance(parent, ast.Assign) and bool(_LISTS_OF_MODULES.fullmatch(last_name(parent.targets[0])))


def _replace(outline: Outline, node: ast.Constant, old: str, new: str) -> Iterator[Edit]:
    source = outline.source
    start, end = source.span(node)
    if found := re.compile(rb"(?<![\w.{])%b(?! *=)" % re.escape(old.encode())).search(source.data, start, end):
        yield Edit(*found.span(), new.encode())
    elif not isinstance(outline.parents[node], ast.JoinedStr):  # it is written in parts
        yield Edit(start, end, repr(str(node.value).replace(old, new, 1)).encode())
