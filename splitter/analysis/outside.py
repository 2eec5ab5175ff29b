"""How the rest of the project uses a module: what it imports from it, reads on it, and assigns in it."""

import ast
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from splitter import boilerplate
from splitter.analysis.references import Function, Import
from splitter.analysis.statements import blocks_of, bound_name, dotted_parts, first_line, last_name, string_value
from splitter.errors import SplitterError
from splitter.project import Project
from splitter.project.modules import absolute_name
from splitter.project.source import Source

_SETTERS = {"setattr", "delattr", "object", "swap_attr"}
_PATCHERS = {"patch", "setattr", "delattr"}


@dataclass(frozen=True)
class Write:
    """An assignment to one of the module's names from outside."""

    name: str
    line: int
    node: ast.expr | None = None
    """The string or the module expression that could be pointed elsewhere, if there is one."""


@dataclass
class Importer:
    source: Source
    from_imports: list[ast.ImportFrom] = field(default_factory=list)
    late_names: set[str] = field(default_factory=set)
    """Names that it imports inside functions, and so looks up afresh on each call."""
    reads: list[ast.Attribute] = field(default_factory=list)
    """`module.name`, however the module is spelled."""
    writes: list[Write] = field(default_factory=list)
    strings: list[ast.Constant] = field(default_factory=list)
    """Strings that begin with the module's dotted name."""
    patch_strings: list[ast.Constant] = field(default_factory=list)
    """Those of them that name something to patch."""
    aliases: dict[str, list[tuple[Import, ast.alias]]] = field(default_factory=dict)
    """Names that only imports bind and that lead to the module, with those imports."""
    computed_write: int | None = None
    """The line of an assignment whose name is computed."""
    namespace_write: int | None = None
    """The line where it changes the module's `__dict__`, or reloads it."""

    @property
    def path(self) -> str:
        return self.source.path

    @property
    def taken(self) -> set[str]:
        imported = {alias.name for node in self.from_imports for alias in node.names}
        return imported | {node.attr for node in self.reads}


@dataclass(frozen=True)
class Outside:
    importers: tuple[Importer, ...]
    unreadable: tuple[str, ...]
    """Files that seem to import the module, and don't parse."""

    def writes_by_name(self) -> dict[str, list[tuple[Importer, Write]]]:
        found = defaultdict(list)
        for importer in self.importers:
            for write in importer.writes:
                found[write.name].append((importer, write))
        return dict(found)


def read_outside(project: Project, path: str) -> Outside:
    """The module's own file is among the importers if it imports or patches itself."""
    word = re.escape(project.modules.name_of(path).rpartition(".")[2].encode())
    mention = re.compile(rb"(?:[.,(\"'\n][ \t]*|(?:import|from)[ \t]+)" + word + rb"\b")
    candidates = {each for each in project.python_paths if _may_mention(project.read(each) or b"", word, mention)}
    if path.endswith("__init__.py"):
        candidates |= {each for each in project.python_paths if each.startswith(path.removesuffix("__init__.py"))}
    importers, unreadable = [], []
    for candidate in sorted(candidates):
        try:
            importer = _Reader(project, path, project.source(candidate)).read()
        except SplitterError:
            if re.search(rb"(?m)^\s*(from|import)\b.*\b" + word + rb"\b", project.read(candidate) or b""):
                unreadable.append(candidate)
            continue
        if importer:
            importers.append(importer)
    return Outside(tuple(importers), tuple(unreadable))


def _may_mention(data: bytes, word: bytes, mention: re.Pattern[bytes]) -> bool:
    position = data.find(word)
    while position >= 0:
        if mention.search(data, max(position - 40, 0), position + len(word) + 1):
            return True
        position = data.find(word, position + 1)
    return False


class _Reader:
    def __init__(self, project: Project, target: str, source: Source) -> None:
        self.modules = project.modules
        self.target = target
        self.name = self.modules.name_of(target)
        self.source = source
        self.result = Importer(source)
        self.meanings: dict[str, set[str]] = defaultdict(set)

    def is_target(self, dotted: str | None) -> bool:
        if not dotted or dotted.rpartition(".")[2] != self.name.rpartition(".")[2]:
            return False
        return self.modules.find(dotted, self.source.path) == self.target

    def read(self) -> Importer | None:
        for node, in_function in _imports(self.source):
            self.read_import(node, in_function)
        quoted = re.search(rb"[\"']" + re.escape(self.name.encode()) + rb"\b", self.source.data)
        has_table = boilerplate.COPIES.encode() in self.source.data
        if quoted or has_table or self.result.aliases:
            self.read_uses()
        found = self.result
        return found if found.from_imports or found.aliases or found.strings or found.writes else None

    def read_import(self, node: Import, in_function: bool) -> None:
        module = None
        if isinstance(node, ast.ImportFrom):
            module = absolute_name(self.modules.package_of(self.source.path), node.level, node.module)
            if self.is_target(module):
                self.result.from_imports.append(node)
                self.result.late_names.update(alias.name for alias in node.names if in_function)
        for alias in node.names:
            meaning = f"{module}.{alias.name}" if module else alias.name if alias.asname else bound_name(alias)
            self.meanings[bound_name(alias)].add(meaning)
            if self.is_target(meaning) or self.name.startswith(f"{meaning}."):
                self.result.aliases.setdefault(bound_name(alias), []).append((node, alias))

    def is_module(self, node: ast.AST | None) -> bool:
        if isinstance(node, ast.Call) and last_name(node) in ("import_module", "importorskip", "import_fresh_module"):
            return bool(node.args) and self.is_target(string_value(node.args[0]))
        if isinstance(node, ast.Subscript) and last_name(node.value) == "modules":
            return self.is_target(string_value(node.slice))
        parts = dotted_parts(node) if node else []
        if self.name in self.meanings.get(".".join(parts), ()):
            return True
        meanings = self.meanings.get(parts[0], ()) if parts else ()
        return any(self.is_target(".".join([meaning, *parts[1:]])) for meaning in meanings)

    def read_uses(self) -> None:
        words = {*self.result.aliases, self.name, boilerplate.COPIES, "patch", "setattr"}
        nodes = _nodes_mentioning(self.source, words)
        assignments = (node for node in nodes if isinstance(node, ast.Assign) and self.is_module(node.value))
        assigned = {".".join(dotted_parts(target)) for node in assignments for target in node.targets} - {""}
        for name in assigned:
            self.meanings[name].add(self.name)
        nodes = _nodes_mentioning(self.source, words | assigned) if assigned else nodes
        for node in nodes:
            if isinstance(node, ast.Attribute):
                self.read_attribute(node)
            elif isinstance(node, ast.Call):
                self.read_call(node)
            elif isinstance(node, ast.Constant):
                if isinstance(node.value, str) and re.match(rf"{re.escape(self.name)}([.:][\w.]+)?$", node.value):
                    self.result.strings.append(node)
            elif isinstance(node, ast.Subscript) and not isinstance(node.ctx, ast.Load):
                self.read_namespace_write(node.value)
            elif isinstance(node, ast.Assign) and last_name(node.targets[0]) == boilerplate.COPIES:
                self.read_forwarding_table(node.value)
        if self.result.computed_write:
            names = set(re.findall(rb"[\"'](\w+)[\"']", self.source.data))
            self.result.writes += [Write(name.decode(), self.result.computed_write) for name in sorted(names)]
        rebound = {name for node in nodes if (name := _name_bound_by(node))}
        rebound.update(name for node in nodes if isinstance(node, ast.Global | ast.Nonlocal) for name in node.names)
        for name in list(self.result.aliases):
            if name in rebound or len(self.meanings[name]) > 1:
                self.result.aliases[name] = []

    def read_attribute(self, node: ast.Attribute) -> None:
        if self.is_module(node.value):
            if isinstance(node.ctx, ast.Load):
                self.result.reads.append(node)
            else:
                self.result.writes.append(Write(node.attr, node.lineno, node.value))
        elif node.attr in ("update", "pop", "setdefault"):
            self.read_namespace_write(node.value)

    def read_namespace_write(self, node: ast.expr) -> None:
        by_attribute = isinstance(node, ast.Attribute) and node.attr == "__dict__" and self.is_module(node.value)
        by_call = isinstance(node, ast.Call) and last_name(node) == "vars" and any(map(self.is_module, node.args))
        if by_attribute or by_call:
            self.result.namespace_write = node.lineno

    def read_call(self, node: ast.Call) -> None:
        function = last_name(node)
        named = {keyword.arg: keyword.value for keyword in node.keywords}
        first = node.args[0] if node.args else named.get("target")
        second = node.args[1] if len(node.args) > 1 else named.get("attribute") or named.get("name")
        if first is None:
            return
        dotted = string_value(first)
        if function == "dict" and dotted in (self.name, f"{self.name}.__dict__"):
            self.result.namespace_write = node.lineno
        elif function == "dict" and isinstance(node.func, ast.Attribute):
            self.read_namespace_write(first)
        elif function == "reload" and self.is_module(first):
            self.result.namespace_write = node.lineno
        elif function == "multiple" and (self.is_module(first) or self.is_target(dotted)):
            self.result.writes += [Write(name, node.lineno) for name in named if name]
        elif function in _SETTERS and self.is_module(first):
            if name := string_value(second):
                self.result.writes.append(Write(name, node.lineno, first))
            else:
                self.result.computed_write = node.lineno
        elif function in _PATCHERS or "patch" in function or function in ("dict", "object"):
            self.read_patch_target(first)

    def read_patch_target(self, node: ast.expr) -> None:
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            module, _, name = node.value.rpartition(".")
            if self.is_target(module):
                self.result.writes.append(Write(name, node.lineno, node))
            elif node.value.startswith(f"{self.name}."):
                self.result.patch_strings.append(node)
        elif isinstance(node, ast.JoinedStr | ast.BinOp | ast.Name | ast.Call):
            # A target that is built at run time may be any name that the file spells out.
            for text in re.findall(rb"[.\"'](\w+)[\"']", self.source.text(node)):
                self.result.writes.append(Write(text.decode(), node.lineno))
            if isinstance(node, ast.Name):
                for text in re.findall(rb"[\"']" + re.escape(self.name.encode()) + rb"\.(\w+)[\"']", self.source.data):
                    self.result.writes.append(Write(text.decode(), node.lineno))

    def read_forwarding_table(self, table: ast.expr) -> None:
        for module, names in zip(table.keys, table.values, strict=True) if isinstance(table, ast.Dict) else ():
            if self.is_module(module):
                self.result.writes += [Write(name, names.lineno) for n in ast.walk(names) if (name := string_value(n))]


def _statements_mentioning(source: Source, pattern: re.Pattern[bytes]) -> Iterator[tuple[ast.stmt, bool]]:
    """Those whose text matches, outermost first, and whether a function holds each. Most of a file is skipped."""
    lines = sorted({source.line_at(found.start()) for found in pattern.finditer(source.data)})
    pending = [(node, False) for node in reversed(source.tree.body)]
    while pending:
        node, in_function = pending.pop()
        following = bisect_left(lines, first_line(node))
        if following < len(lines) and lines[following] <= (node.end_lineno or 0):
            yield node, in_function
            inner = [child for block in blocks_of(node) for child in block]
            pending += [(child, in_function or isinstance(node, Function)) for child in reversed(inner)]


def _imports(source: Source) -> Iterator[tuple[Import, bool]]:
    found = _statements_mentioning(source, re.compile(rb"import"))
    return ((node, in_function) for node, in_function in found if isinstance(node, Import))


def _nodes_mentioning(source: Source, words: set[str]) -> list[ast.AST]:
    pattern = re.compile(b"|".join(re.escape(word.encode()) for word in words))
    nodes: list[ast.AST] = [node for node, _ in _statements_mentioning(source, pattern)]
    for node in nodes:
        nodes += [child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.stmt)]
    return nodes


def _name_bound_by(node: ast.AST) -> str | None:
    if isinstance(node, ast.Name):
        return None if isinstance(node.ctx, ast.Load) else node.id
    if isinstance(node, ast.arg):
        return node.arg
    return None if isinstance(node, ast.alias) else getattr(node, "name", None)
