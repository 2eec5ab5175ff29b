"""Follows a module object and its dotted name through fixtures, helpers and constants, to the code that patches it."""

import ast
import posixpath
import re
from collections.abc import Iterator, Set
from dataclasses import replace
from functools import cache, cached_property

from splitter import libraries
from splitter.facts.computed_imports import LOADERS, computed_imports_of, writes_to_any_module
from splitter.facts.file_index import fixture_name, index_of
from splitter.facts.importer import ONLY_LOOK, Importer, ImporterReader, Write
from splitter.facts.locations import GIVE_A_FOLDER, UNKNOWN, Locations, Scope, may_name_module, names_file
from splitter.model.graphs import inverted
from splitter.model.library import is_standard, is_test_file
from splitter.model.references import Function
from splitter.model.resolver import Found, Resolver, likeliest
from splitter.model.statements import dotted_parts, last_name, string_value
from splitter.project import Project
from splitter.project.modules import leaf_of, parent_of

_RUN_A_FILE = {"run_path": 0, "spec_from_file_location": 1, "SourceFileLoader": 1, "load_source": 1, "open": 0}
"""Functions that may run a file, with the position of its path among their arguments."""
_LOADS_A_FILE = re.compile(rb"run_path|spec_from_file_location|SourceFileLoader|load_source|\bexec\(")
_MAY_WRITE = re.compile(
    rb"patch|setattr|delattr|swap_attr|reload|fixture|modules|__dict__|(?<!self)\.\w+ *[-+*|]?=[^=]"
)
_ACTS_ON_A_MODULE = re.compile(
    r"(?<!dis)patch|fake|stub|mock|swap|[gs]etattr|delattr|^(?:object|dict|multiple|reload)$", re.I
)
_LIST_NAMES = ("dir", "vars", "getmembers", "__dict__")
_MOST_FILES = 60
_MOST_METHODS = 5
"""The files that are read for a method of an unknown object."""


def follow_trail(project: Project, path: str, importers: dict[str, Importer]) -> dict[str, Importer]:
    """Adds to the importers what they, and the files that they hand the module to, do with it indirectly."""
    name = re.escape(posixpath.basename(path).encode())
    file_name = re.compile(rb"%b(?<=[\"'/]%b)[\"']" % (name, name))
    module = project.modules.name_of(path)
    words: dict[str, set[str]] = {}
    for file, found in importers.items():
        may_load = file_name.search(found.source.data) and _may_load(found, path)
        if found.passes_on or may_load or _may_find_module(found, module):
            words[file] = {leaf_of(module), "__module__", "getmodule", *found.aliases}
    for file, _ in computed_imports_of(project, path):
        words.setdefault(file, set()).update(LOADERS)
    resolver, result = Resolver.of(project), dict(importers)
    pending = list(words)
    most = len(pending) + _MOST_FILES
    for file in pending:
        if not index_of(project, file).body:
            continue
        reader = _TrailReader(project, path, file, Locations(project, words.keys), resolver)
        result[file] = reader.follow(words[file], importers.get(file) or Importer(reader.source))
        for other, word in reader.next_files():
            if other != path and word not in words.setdefault(other, set()) and len(pending) < most:
                words[other].add(word)
                pending += [] if other in pending[pending.index(file) + 1 :] else [other]
    for file, write in writes_to_any_module(project, path):
        known = result.get(file) or Importer(project.source(file))
        result[file] = known if write in known.writes else replace(known, writes=[*known.writes, write])
    return result


def _may_find_module(importer: Importer, module: str) -> bool:
    """Whether a file asks for the module of a definition, or has the parts of this one's dotted name."""
    data, leaf = importer.source.data, leaf_of(module).encode()
    is_joined = any(f"{parent_of(module)}.{gap}".encode() in data for gap in ("{", "%s", '" +', "' +"))
    has_parts = is_joined and (b'"%b"' % leaf in data or b"'%b'" % leaf in data)
    return has_parts or bool(importer.from_imports and b"getmodule(" in data)


def _may_load(importer: Importer, path: str) -> bool:
    """Whether a file that holds the name of another may run that, itself or through a helper."""
    return not path.endswith("__init__.py") or bool(_LOADS_A_FILE.search(importer.source.data))


class _TrailReader(ImporterReader):
    """Reads the code that may hold the module, working out for each expression whether it does."""

    def __init__(self, project: Project, target: str, path: str, values: Locations, resolver: Resolver) -> None:
        super().__init__(project, target, project.source(path), frozenset())
        self.project, self.values, self.resolver = project, values, resolver
        self.scope = Scope(path)
        self.receivers: dict[tuple[str, str], None] = {}
        """The project's functions that are handed the module or its name, each after its file."""
        self.holders: dict[tuple[str, bool], None] = {}
        """The functions, constants and attributes that hold one of those, and whether each is a fixture."""
        self.indirect_names: set[str] = set()
        """The names that may hold the module, other than by an import."""
        own = [] if is_test_file(path) else [leaf_of(project.modules.name_of(path))]
        self.with_callers = Locations(project, cache(lambda: [*values.candidates(), *project.mentioning(*own)]))
        """Reads more files, and so is asked only which names are patched."""

    def is_module(self, node: ast.AST | None) -> bool:
        return isinstance(node, ast.Name | ast.Attribute | ast.Call | ast.Subscript) and self._may_give_module(node)

    def _may_give_module(self, node: ast.AST) -> bool:
        values = self.values.of(node, self.scope)
        return any(names_file(value, self.target) or may_name_module(value, self.name) for value in values)

    def text_of(self, node: ast.expr) -> str | None:
        return next(self._dotted_names(node, self.values), None)

    def _dotted_names(self, node: ast.expr, values: Locations) -> Iterator[str]:
        """The values of an expression that begin with the module's name. An unknown start may be its package."""
        unknown_package = f"{UNKNOWN}.{leaf_of(self.name)}"
        for value in values.of(node, self.scope):
            value = self.name + value.removeprefix(unknown_package) if value.startswith(unknown_package) else value
            if f"{value}.".startswith(f"{self.name}."):
                yield value

    def read_setter(self, module: ast.expr, attribute: ast.expr | None) -> None:
        self._add_writes(self.with_callers.of(attribute, self.scope), module.lineno)

    def read_patch_target(self, node: ast.expr, is_certain: bool = True) -> None:
        if self.text_of(node) is None:
            return
        rests = (value.removeprefix(self.name)[1:] for value in self._dotted_names(node, self.with_callers))
        self._add_writes([rest for rest in rests if rest and "." not in rest], node.lineno)
        self.result.indirect_reads.update(re.findall(rf"^{re.escape(self.name)}\.(\w+)\.", self.text_of(node) or ""))

    def _add_writes(self, names: list[str], line: int) -> None:
        """Records writes. A parameter is always partly unknown, so the trail is lost only if no name is known."""
        known = [name for name in names if UNKNOWN not in name]
        self.result.writes += [Write(name, line) for name in known]
        if names and not known:
            self.result.computed_write = line

    def follow(self, words: Set[str], known: Importer) -> Importer:
        """Reads the code that mentions one of the words, then that which mentions what was found to hold the module."""
        self.patchers.update(name.decode() for name in re.findall(rb"\bpatch +as +(\w+)", self.source.data))
        index, path = index_of(self.project, self.scope.path), self.scope.path
        read: set[ast.AST] = set()
        while fresh := [each for each in index.nodes(*words) if each[0] not in read]:
            self.indirect_names.update(words - known.aliases.keys())
            read.update(node for node, _ in fresh)
            for located in fresh:
                self._read_node(*located)
            for function, nodes in inverted({node: [function] for node, function in fresh}).items():
                self.scope = self.scope._replace(function=function)
                self.read_listings([node for node in nodes if not self._is_idle_guess(node)])
            words = {*(name for name, _ in self.holders), *(name for file, name in self.receivers if file == path)}
        return self._merged(known)

    def _read_node(self, node: ast.AST, function: Function | None) -> None:
        self.scope = self.scope._replace(function=function)
        self._read_folder(node)
        match node:
            case ast.Attribute(owner, name, context):
                is_write = not isinstance(context, ast.Load) and last_name(owner) != "self"
                if is_write or name in ("update", "pop", "setdefault") or last_name(owner) in self.indirect_names:
                    self.read_attribute(node)
            case ast.Call():
                self._read_loading(node)
                may_act = _ACTS_ON_A_MODULE.search(last_name(node)) or last_name(node) in self.patchers
                if may_act and not self._is_idle_guess(node):
                    self.read_call(node, is_temporary=False)
                self._read_handing_over(node)
            case ast.Subscript(ctx=ast.Store() | ast.Del()):
                self.read_namespace_write(node.value)
            case ast.Return(ast.expr() as value) | ast.Yield(ast.expr() as value) if function and self._holds_it(value):
                self.holders[fixture_name(function) or function.name, bool(fixture_name(function))] = None
            case ast.Assign([target, *_], value) | ast.AnnAssign(target, _, ast.expr() as value):
                is_shared = not function or isinstance(target, ast.Attribute)
                if is_shared and last_name(target)[:2] not in ("", "__") and self._holds_it(value):
                    self.holders[last_name(target), False] = None

    def _read_folder(self, node: ast.AST) -> None:
        """Notes a path that leads through the module's folder, which is another once the module is a package."""
        if isinstance(node, ast.Call | ast.Attribute | ast.Subscript) and self.source.path != self.target:
            word = last_name(node.value if isinstance(node, ast.Subscript) else node)
            values = self.values.of(node, self.scope) if word in GIVE_A_FOLDER else ()
            if any(value.startswith(f"/{self.target}/..") for value in values):
                self.result.finds_files = self.result.finds_files or node.lineno

    def _is_idle_guess(self, node: ast.AST) -> bool:
        """Whether code reads any module of the package in a way that a split keeps: in a test, or by a public name."""
        match node:
            case ast.Call(ast.Name("getattr"), [subject, name, *_]):
                is_idle = not any(value.startswith("_") for value in self.values.of(name, self.scope))
            case ast.Call(_, [subject, *_]) | ast.Attribute(subject) if last_name(node) in _LIST_NAMES:
                is_idle = is_test_file(self.source.path)
            case _:
                return False
        return is_idle and not any(names_file(value, self.target) for value in self.values.of(subject, self.scope))

    def _read_loading(self, call: ast.Call) -> None:
        name = last_name(call)
        if name in _RUN_A_FILE and self._loads_files:
            given = [*call.args[_RUN_A_FILE[name] :][:1], *(keyword.value for keyword in call.keywords)]
            runs_it = name != "open" or b"exec(" in self.source.text(self.scope.function or call) + self._line(call)
            values = (value for node in given for value in self.values.of(node, self.scope))
            if runs_it and any(names_file(value, self.target) for value in values):
                self.result.load_by_path = call.lineno
        operands = map(last_name, [getattr(call.func, "value", None), *call.args])
        if name in ("pop", "delitem") and "modules" in operands and self.name in map(self.text_of, call.args):
            self.result.fresh_import = call.lineno

    @cached_property
    def _loads_files(self) -> bool:
        return bool(_LOADS_A_FILE.search(self.source.data))

    def _line(self, node: ast.expr) -> bytes:
        return self.source.line(node.lineno)

    def _read_handing_over(self, call: ast.Call) -> None:
        parts = dotted_parts(call.func)
        names = self.resolver.namespace(self.source.path)
        if any(keyword.arg == "namespace" and self.is_module(keyword.value) for keyword in call.keywords):
            self.result.computed_write = call.lineno
        is_global = bool(parts) and (parts[0] in names.imports or parts[0] in names.definitions)
        if not is_global and not parts[1:]:
            return
        given = (*call.args, *(keyword.value for keyword in call.keywords))
        arguments: list[ast.expr] = [
            each for each in given if isinstance(each, ast.Name | ast.Attribute | ast.Constant)
        ]
        is_module = any(map(self.is_module, arguments))
        is_file = any(names_file(string_value(each) or "", self.target) for each in arguments)
        if not (is_module or is_file or any(self.text_of(each) for each in arguments)):
            return
        callee = likeliest(self.resolver.of_name(self.source.path, parts[0], parts[1:])) if is_global else None
        if is_module and parts[1:] and (not callee or (callee.kind is Found.DEFINITION and callee.attributes)):
            for path in self.project.mentioning(f"def {parts[-1]}(self", suffixes=(".py",))[:_MOST_METHODS]:
                self._add_receiver(path, parts[-1])
        if callee and callee.kind is Found.DEFINITION:
            self._add_receiver(callee.path, (callee.name, *callee.attributes)[-1])
        elif callee and callee.kind is Found.EXTERNAL and is_module and is_test_file(self.source.path):
            is_known = is_standard(callee.name) or libraries.is_known(callee.name)
            if not is_known and parts[-1] not in ONLY_LOOK:
                self.result.lost = call.lineno

    def _add_receiver(self, path: str, name: str) -> None:
        """Notes a function that may write to what it is given, or a class or method that may keep it for others to."""
        source, functions = self.project.source(path), index_of(self.project, path).functions(name)
        keeps_it = not functions or any(each.col_offset for each in functions)
        texts = [source.data] if keeps_it else map(source.text, functions)
        if any(_MAY_WRITE.search(text) or _LOADS_A_FILE.search(text) for text in texts):
            self.receivers[path, name if functions else "__init__"] = None

    def _merged(self, known: Importer) -> Importer:
        """Joins what was found with the plain reading, whose nodes are the only ones that may be rewritten."""
        found = self.result
        seen = {write.name for write in known.writes if write.node is None}
        plain = {(write.name, write.line) for write in known.writes}
        writes = {(each.name, each.line) for each in found.writes if each.name not in seen} - plain
        reads = {node.attr for node in found.reads if node not in known.reads}
        is_resolved = known.computed_write in {line for _, line in writes | plain} and not found.computed_write
        return replace(
            known,
            writes=[*known.writes, *(Write(*each) for each in sorted(writes))],
            indirect_reads=known.indirect_reads | found.indirect_reads | reads,
            computed_write=(None if is_resolved and found.writes else known.computed_write or found.computed_write),
            computed_read=known.computed_read or found.computed_read or (None if known.listing else found.listing),
            listing=known.listing or found.listing,
            sees_order=known.sees_order or found.sees_order,
            namespace_write=known.namespace_write or found.namespace_write,
            reload=known.reload or found.reload,
            fresh_import=known.fresh_import or found.fresh_import,
            load_by_path=found.load_by_path,
            finds_files=found.finds_files,
            lost=found.lost,
        )

    def next_files(self) -> Iterator[tuple[str, str]]:
        """Yields the other files that may get the module or its name from this one, each with the word to look for."""
        path = self.scope.path
        yield from (each for each in self.receivers if each[0] != path)
        word = leaf_of(self.project.modules.name_of(path)).encode()
        for name, is_fixture in self.holders:
            mention = re.compile(rb"\b%b\b" % re.escape(name.encode()))
            for file in self.project.mentioning(name, suffixes=(".py",)):
                data = self.project.read(file) or b""
                sees_fixture = is_fixture and not is_test_file(path) and (is_test_file(file) or b"fixture" in data)
                is_near = word in data or (path.endswith("__init__.py") and file.startswith(posixpath.dirname(path)))
                if file != path and (sees_fixture or is_near) and mention.search(data) and _MAY_WRITE.search(data):
                    yield file, name

    def _holds_it(self, node: ast.expr) -> bool:
        is_container = isinstance(node, ast.List | ast.Tuple | ast.Dict) and self._may_give_module(node)
        return is_container or self.is_module(node) or self.text_of(node) is not None
