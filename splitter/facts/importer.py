"""Reads how one file uses a module: what it imports from it, reads on it, and assigns in it."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from splitter.model.library import is_test_file
from splitter.model.references import Import
from splitter.model.statements import bound_name, dotted_parts, last_name, string_value
from splitter.model.text_search import import_lines, nodes_mentioning, statements_at
from splitter.model.walking import walk
from splitter.project import Project
from splitter.project.modules import absolute_name
from splitter.project.source import Source
from splitter.templates import boilerplate

_SETTERS = {"setattr", "delattr", "object", "swap_attr"}
_PATCHERS = {"patch", "setattr", "delattr"}
_PATCHING_WORD = re.compile(r"(?<!dis)patch|fake|stub|mock|swap", re.I)
ONLY_LOOK = {"getattr", "hasattr", "dir", "vars", "print", "reload"}
ONLY_LOOK |= {"getmembers", "getsource", "DocTestSuite", "testmod"}
_BY_KEY = {"get", "pop", "setdefault", "update"}
_PLAIN_IMPORT = re.compile(rb"\s*from [\w.]*\b(\w+) import ([\w, ]+)(?:#.*)?\s*")
_GLOBALS_WRITE = re.compile(rb"\b(\w+)\.__globals__(\[[^]]*\]\s*=[^=]|\.update\(|\s*,\s*(\{|\w+=))")
_ANY_ASSIGNMENT = re.compile(
    rb"(?<!\bself)(?<!\bcls)\.(?P<attribute>\w+) *[-+*|]?=(?!=)"
    rb"|(?:setattr|\.object|swap_attr)\(\s*(?!self,)[\w.]+,\s*(?:[\"'](?P<quoted>\w+)[\"']|\w)"
)


class Write(NamedTuple):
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
    """`module.name`, however the module is written."""
    writes: list[Write] = field(default_factory=list)
    strings: list[ast.Constant] = field(default_factory=list)
    """Strings that begin with the module's dotted name."""
    patch_strings: list[ast.Constant] = field(default_factory=list)
    """Those of them that name something to patch."""
    aliases: dict[str, list[tuple[Import, ast.alias]]] = field(default_factory=dict)
    """Names that only imports bind and that lead to the module, with those imports."""
    module_names: set[str] = field(default_factory=set)
    """The names that it binds to the module itself."""
    stand_in: int | None = None
    """The line where it puts something else into `sys.modules` under the module's name."""
    computed_write: int | None = None
    """The line of an assignment whose name is computed."""
    namespace_write: int | None = None
    """The line where it changes the module's `__dict__`."""
    reload: int | None = None
    load_by_path: int | None = None
    """The line where it runs the module's file, as `runpy.run_path` does."""
    finds_files: int | None = None
    """The line where it goes from the module's file to the folder around it."""
    computed_read: int | None = None
    """The line of a `getattr` whose name is computed."""
    indirect_reads: set[str] = field(default_factory=set)
    """Names that it reads with `getattr`, or on a value that stands for the module, such as a fixture."""
    passes_on: bool = False
    """Whether it uses the module, or its dotted name, as a value that may reach other files."""
    lost: int | None = None
    """The line where it hands the module to code that can't be read."""
    fresh_import: int | None = None
    """The line where it has the module run again, as a second copy."""
    listing: int | None = None
    """The line where it lists the module's names."""
    sees_order: bool = False
    """Whether it lists them in the order they were bound, and isn't a test, which only compares them."""

    @property
    def path(self) -> str:
        return self.source.path

    @property
    def is_involved(self) -> bool:
        lines = (self.computed_write, self.namespace_write, self.reload, self.load_by_path, self.computed_read)
        uses = (self.from_imports, self.aliases, self.strings, self.writes, self.indirect_reads)
        return any((*uses, *lines, self.finds_files))

    @property
    def import_lines(self) -> list[int]:
        imports = [*self.from_imports, *(node for pairs in self.aliases.values() for node, _ in pairs)]
        return [node.lineno for node in imports]

    @property
    def line(self) -> int:
        """The line of its first import of the module."""
        return min(self.import_lines, default=1)

    @property
    def taken(self) -> set[str]:
        imported = {alias.name for node in self.from_imports for alias in node.names}
        return imported | {node.attr for node in self.reads} | self.indirect_reads


def read_importer(project: Project, target: str, source: Source, relayed: frozenset[str]) -> Importer:
    """Reads a file's uses of the target. `relayed`: further dotted names of it, which its importers give it."""
    return ImporterReader(project, target, source, relayed).read()


class ImporterReader:
    def __init__(self, project: Project, target: str, source: Source, relayed: frozenset[str]) -> None:
        self.relayed = relayed
        self.patchers = set(_PATCHERS)
        self.modules = project.modules
        self.target = target
        self.name = self.modules.name_of(target)
        self.leaves = {name.rpartition(".")[2] for name in (self.name, *relayed)}
        self.source = source
        self.result = Importer(source)
        self.meanings: dict[str, set[str]] = defaultdict(set)

    def is_target(self, dotted: str | None) -> bool:
        if dotted in self.relayed:
            return True
        if not dotted or dotted.rpartition(".")[2] != self.name.rpartition(".")[2]:
            return False
        return self.modules.find(dotted, self.source.path) == self.target

    def read(self) -> Importer:
        lines = import_lines(self.source)
        self.read_imports(filter(self.may_lead_to_target, lines))
        name = self.name.encode()
        quoted = re.search(rb"%b(?<=[\"']%b)\b" % (re.escape(name), re.escape(name)), self.source.data)
        has_table = boilerplate.COPIES.encode() in self.source.data
        if quoted or has_table or self.result.aliases or self.relayed:
            # Any other import may give one of these names a second meaning.
            self.result, self.meanings = Importer(self.source), defaultdict(set)
            self.read_imports(lines)
            self.read_uses()
        for found in _GLOBALS_WRITE.finditer(self.source.data) if b"__globals__" in self.source.data else ():
            if found[1].decode() in self.result.taken:
                self.result.namespace_write = self.source.line_at(found.start())
        key = rb"[\"']" + re.escape(self.name.encode()) + rb"[\"']"
        stand_in = rb"modules\[" + key + rb"\]\s*=[^=]|modules[\"']?\s*,\s*(\{[^}]*)?" + key
        if quoted and self.source.path != self.target and (place := re.search(stand_in, self.source.data)):
            self.result.stand_in = self.source.line_at(place.start())
        afresh = rb"(?:fresh_module\(\s*|modules\.pop\(\s*|del +sys\.modules\[|delitem\(\s*sys\.modules,\s*)" + key
        if quoted and (place := re.search(afresh, self.source.data)):
            self.result.fresh_import = self.source.line_at(place.start())
        self.result.passes_on |= self.passes_name_on()
        return self.result

    def passes_name_on(self) -> bool:
        """Whether the file holds the module's dotted name, or part of it, other than as the target of a patch."""
        result, data = self.result, self.source.data
        targets = {*result.patch_strings, *(write.node for write in result.writes)}
        name, leaf = (re.escape(each.encode()) for each in (self.name, self.name.rpartition(".")[2]))
        return bool(
            not targets.issuperset(result.strings)
            or any(node.attr in ("__name__", "__file__", "__spec__") for node in result.reads)
            or (result.from_imports and b".__module__" in data)
            # A pattern that begins with fixed text is searched for many times more quickly.
            or re.search(rb"""\.%b(?:(?<=[}"']\.%b)|(?<=%%s\.%b))[."']""" % (leaf, leaf, leaf), data)
            or re.search(rb"""%b(?<=["']%b)\.[{%%"']""" % (name, name), data)
        )

    def may_lead_to_target(self, line: int) -> bool:
        """Whether a line is more than a plain import of other things from another module, which needn't be parsed."""
        found = _PLAIN_IMPORT.fullmatch(self.source.line(line))
        parts = self.name.encode().split(b".")
        return not found or found[1] == parts[-1] or not set(parts).isdisjoint(found[2].replace(b",", b" ").split())

    def read_imports(self, lines: Iterable[int]) -> None:
        for node, in_function in statements_at(self.source, lines):
            if isinstance(node, Import):
                self.read_import(node, in_function)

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
            if alias.name == "patch":
                self.patchers.add(bound_name(alias))
            if self.is_target(meaning) and not in_function:
                self.result.module_names.add(bound_name(alias))
            if any(f"{name}.".startswith(f"{meaning}.") for name in self.relayed if name != self.name):
                self.result.aliases[bound_name(alias)] = []
            elif self.is_target(meaning) or self.name.startswith(f"{meaning}."):
                self.result.aliases.setdefault(bound_name(alias), []).append((node, alias))

    def is_module(self, node: ast.AST | None) -> bool:
        if isinstance(node, ast.Call) and last_name(node) in ("import_module", "importorskip", "import_fresh_module"):
            return bool(node.args) and self.is_target(string_value(node.args[0]))
        if isinstance(node, ast.Subscript) and last_name(node.value) == "modules":
            return self.is_target(string_value(node.slice))
        parts = dotted_parts(node) if node else []
        if self.name in self.meanings.get(".".join(parts), ()):
            return True
        may_be = len(parts) == 1 or (parts and parts[-1] in self.leaves)
        meanings = self.meanings.get(parts[0], ()) if may_be else ()
        return any(self.is_target(".".join([meaning, *parts[1:]])) for meaning in meanings)

    def read_uses(self) -> None:
        # A use through a parent package holds the module's own name too.
        direct = {name for name in self.result.aliases if any(map(self.is_target, self.meanings[name]))}
        qualified = [rb"""[."'](?:\s|\\|#.*)*+%b\b""" % re.escape(leaf.encode()) for leaf in self.leaves]
        words = {*direct, boilerplate.COPIES, *self.patchers}
        nodes = nodes_mentioning(self.source, words, qualified)
        assignments = (node for node in nodes if isinstance(node, ast.Assign) and self.is_module(node.value))
        assigned = {".".join(dotted_parts(target)) for node in assignments for target in node.targets} - {""}
        for name in assigned:
            self.meanings[name].add(self.name)
        nodes = nodes_mentioning(self.source, words | assigned, qualified) if assigned else nodes
        contexts = {node.context_expr for node in nodes if isinstance(node, ast.withitem)}
        contexts.update(each for node in nodes for each in getattr(node, "decorator_list", ()))
        for node in nodes:
            if isinstance(node, ast.Attribute):
                self.read_attribute(node)
            elif isinstance(node, ast.Call):
                self.read_call(node, is_temporary=node in contexts)
            elif isinstance(node, ast.Constant):
                is_text = isinstance(node.value, str) and node.value.startswith(self.name)
                if is_text and re.match(r"([.:][\w.]+)?$", str(node.value).removeprefix(self.name)):
                    self.result.strings.append(node)
            elif isinstance(node, ast.Subscript) and not isinstance(node.ctx, ast.Load):
                self.read_namespace_write(node.value)
            elif isinstance(node, ast.Assign) and last_name(node.targets[0]) == boilerplate.COPIES:
                self.read_forwarding_table(node.value)
        self.read_escapes(nodes)
        self.read_listings(nodes)
        if line := self.result.computed_write:
            names = {b"".join(groups) for groups in re.findall(rb"[\"'](\w+)[\"']|[(,]\s*(\w+)=", self.source.data)}
            self.result.writes += [Write(name.decode(), line) for name in sorted(names)]
        if self.result.reads and self.result.aliases.keys() - direct:
            nodes = nodes_mentioning(self.source, set(self.result.aliases))
        rebound = set(map(_name_bound_by, nodes))
        rebound.update(name for node in nodes if isinstance(node, ast.Global | ast.Nonlocal) for name in node.names)
        for name in list(self.result.aliases):
            if name in rebound or len(self.meanings[name]) > 1:
                self.result.aliases[name] = []

    def read_escapes(self, nodes: list[ast.AST]) -> None:
        """Takes any assignment to an attribute in this file for one to the module, once that is passed around."""
        understood: set[ast.AST] = {node.value for node in nodes if isinstance(node, ast.Attribute)}
        for node in nodes:
            if isinstance(node, ast.Call) and (last_name(node) in ONLY_LOOK | _SETTERS or "assert" in last_name(node)):
                understood.update(node.args[:1] if last_name(node) in _SETTERS else node.args)
            elif isinstance(node, ast.Compare):
                understood.update([node.left, *node.comparators])
        loaded = (node for node in nodes if not isinstance(getattr(node, "ctx", None), ast.Store | ast.Del))
        if not any(node not in understood and isinstance(node, ast.expr) and self.is_module(node) for node in loaded):
            return
        self.result.passes_on = True
        for found in _ANY_ASSIGNMENT.finditer(self.source.data):
            line = self.source.line_at(found.start())
            if name := found["attribute"] or found["quoted"]:
                self.result.writes.append(Write(name.decode(), line))
            else:
                self.result.computed_write = self.result.computed_write or line

    def read_listings(self, nodes: list[ast.AST]) -> None:
        looked_up: set[ast.AST] = {node.value for node in nodes if isinstance(node, ast.Subscript)}
        looked_up.update(node.value for node in nodes if isinstance(node, ast.Attribute) and node.attr in _BY_KEY)
        looked_up.update(each for node in nodes if isinstance(node, ast.Compare) for each in node.comparators)
        for node in nodes:
            if isinstance(node, ast.Call) and node.args and last_name(node) in ("dir", "vars", "getmembers"):
                subject = node.args[0]
            elif isinstance(node, ast.Attribute) and node.attr == "__dict__":
                subject = node.value
            else:
                continue
            if node not in looked_up and self.is_module(subject):
                self.result.listing = self.result.listing or node.lineno
                self.result.sees_order |= last_name(node) in ("vars", "__dict__") and not is_test_file(self.source.path)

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

    def read_call(self, node: ast.Call, is_temporary: bool) -> None:
        """Reads a call that may patch the module. `is_temporary`: it is a context manager or a decorator."""
        function = last_name(node)
        named = {keyword.arg: keyword.value for keyword in node.keywords}
        first = node.args[0] if node.args else named.get("target")
        second = node.args[1] if len(node.args) > 1 else named.get("attribute") or named.get("name")
        if first is None:
            return
        dotted = self.text_of(first)
        if function == "dict" and dotted in (self.name, f"{self.name}.__dict__"):
            self.result.namespace_write = node.lineno
        elif function == "dict" and isinstance(node.func, ast.Attribute):
            self.read_namespace_write(first)
        elif function == "reload" and self.is_module(first):
            self.result.reload = node.lineno
        elif function == "getattr" and self.is_module(first):
            if name := string_value(second):
                self.result.indirect_reads.add(name)
            else:
                self.result.computed_read = node.lineno
        elif function in ("get_type_hints", "get_annotations") and self.is_module(first):
            self.result.indirect_reads.add("__annotations__")
        elif function == "multiple" and (self.is_module(first) or self.is_target(dotted)):
            self.result.writes += [Write(name, node.lineno) for name in named if name]
        elif function in _SETTERS and self.is_module(first):
            self.read_setter(first, second)
        elif function in self.patchers or _PATCHING_WORD.search(function) or function in ("dict", "object"):
            self.read_patch_target(first)
        elif is_temporary and dotted and not re.search("raises|warn|log", function, re.I):
            self.read_patch_target(first, is_certain=False)
        if function not in ONLY_LOOK | _SETTERS and "assert" not in function and any(map(self.is_module, node.args)):
            given = [*map(string_value, node.args), *named]
            self.result.writes += [Write(name, node.lineno) for name in given if name]

    def text_of(self, node: ast.expr) -> str | None:
        return string_value(node)

    def read_setter(self, module: ast.expr, attribute: ast.expr | None) -> None:
        if name := string_value(attribute):
            self.result.writes.append(Write(name, module.lineno, module))
        else:
            self.result.computed_write = module.lineno

    def read_patch_target(self, node: ast.expr, is_certain: bool = True) -> None:
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            module, _, name = node.value.rpartition(".")
            if self.is_target(module):
                self.result.writes.append(Write(name, node.lineno, node if is_certain else None))
            elif is_certain and node.value.startswith(f"{self.name}."):
                self.result.patch_strings.append(node)
        elif isinstance(node, ast.JoinedStr | ast.BinOp | ast.Name | ast.Call):
            # A target that is built at run time may be any name that the file holds.
            text = self.source.text(node)
            names = re.findall(rb"[.\"'](\w+)[\"']", text)
            if isinstance(node, ast.Name):
                names += re.findall(rb"[\"']" + re.escape(self.name.encode()) + rb"\.(\w+)[\"']", self.source.data)
            self.result.writes += [Write(name.decode(), node.lineno) for name in names]
            if re.search(rb"\.(\{\w*\}|%s)?[\"']", text) and not re.search(rb"\w[\"']$", text):
                self.result.computed_write = node.lineno

    def read_forwarding_table(self, table: ast.expr) -> None:
        for module, names in zip(table.keys, table.values, strict=True) if isinstance(table, ast.Dict) else ():
            if self.is_module(module):
                self.result.writes += [Write(name, names.lineno) for n in walk(names) if (name := string_value(n))]


def _name_bound_by(node: ast.AST) -> str | None:
    if isinstance(node, ast.Name):
        return None if isinstance(node.ctx, ast.Load) else node.id
    if isinstance(node, ast.arg):
        return node.arg
    return None if isinstance(node, ast.alias) else getattr(node, "name", None)
