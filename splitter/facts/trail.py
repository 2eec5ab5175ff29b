"""Follows a module object and its dotted name through fixtures, helpers and constants, to the code that patches it."""

import ast
import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace

from splitter import libraries
from splitter.facts.importer import ONLY_LOOK, Importer, ImporterReader, Write
from splitter.facts.locations import UNKNOWN, Locations, Scope, body_of, fixture_name, names_file, walk_with_functions
from splitter.model.library import is_standard, is_test_file
from splitter.model.resolver import Found, Resolver, likeliest
from splitter.model.statements import dotted_parts, last_name, string_value
from splitter.project import Project
from splitter.project.modules import leaf_of

_RUN_A_FILE = {"run_path": 0, "spec_from_file_location": 1, "SourceFileLoader": 1, "load_source": 1, "open": 0}
"""Functions that may run a file, with the position of its path among their arguments."""
_LOADS_A_FILE = re.compile(rb"run_path|spec_from_file_location|SourceFileLoader|load_source|\bexec\(")
_MAY_WRITE = re.compile(
    rb"patch|setattr|delattr|swap_attr|reload|fixture|modules|__dict__|(?<!self)\.\w+ *[-+*|]?=[^=]"
)
_MOST_FILES = 150


def follow_trail(project: Project, path: str, importers: dict[str, Importer]) -> dict[str, Importer]:
    """Adds to the importers what they, and the files that they hand the module to, do with it indirectly."""
    word = leaf_of(project.modules.name_of(path)).encode()
    file_name = re.compile(rb"[\"'/]%b[\"']" % re.escape(posixpath.basename(path).encode()))
    pending = [each for each, found in importers.items() if found.passes_on or file_name.search(found.source.data)]
    resolver, result = Resolver.of(project), dict(importers)

    def may_matter(file: str) -> bool:
        return file in pending or word in (project.read(file) or b"")

    for file in pending:
        reader = _TrailReader(project, path, importers.get(file), file, Locations(project, may_matter), resolver)
        if found := reader.follow():
            result[file] = found
        fresh = (each for each in dict.fromkeys(reader.next_files()) if each not in pending and each != path)
        pending += list(fresh)[: max(_MOST_FILES - len(pending), 0)]
    return result


class _TrailReader(ImporterReader):
    """Reads a whole file, working out for each expression whether it may be the module."""

    def __init__(
        self, project: Project, target: str, known: Importer | None, path: str, values: Locations, resolver: Resolver
    ) -> None:
        self.project, self.known, self.values, self.resolver = project, known, values, resolver
        self.nodes = list(walk_with_functions(body_of(project, path)))
        super().__init__(project, target, project.source(path if self.nodes else target), frozenset())
        self.scope = Scope(path)
        self.receivers: list[str] = []
        """The project's files that are handed the module or its name."""

    def is_module(self, node: ast.AST | None) -> bool:
        if not isinstance(node, ast.Name | ast.Attribute | ast.Call | ast.Subscript):
            return False
        return any(names_file(value, self.target) for value in self.values.of(node, self.scope))

    def text_of(self, node: ast.expr) -> str | None:
        return next(self._dotted_names(node), None)

    def _dotted_names(self, node: ast.expr) -> Iterator[str]:
        """The values of an expression that begin with the module's name. An unknown start may be its package."""
        unknown_package = f"{UNKNOWN}.{leaf_of(self.name)}"
        for value in self.values.of(node, self.scope):
            value = self.name + value.removeprefix(unknown_package) if value.startswith(unknown_package) else value
            if f"{value}.".startswith(f"{self.name}."):
                yield value

    def read_setter(self, module: ast.expr, attribute: ast.expr | None) -> None:
        self._add_writes(self.values.of(attribute, self.scope), module.lineno)

    def read_patch_target(self, node: ast.expr, is_certain: bool = True) -> None:
        rests = (value.removeprefix(self.name)[1:] for value in self._dotted_names(node))
        self._add_writes([rest for rest in rests if rest and "." not in rest], node.lineno)
        self.result.indirect_reads.update(re.findall(rf"^{re.escape(self.name)}\.(\w+)\.", self.text_of(node) or ""))

    def _add_writes(self, names: list[str], line: int) -> None:
        """A helper's parameter is always partly unknown, so the trail counts as lost only if no name is known."""
        known = [name for name in names if UNKNOWN not in name]
        self.result.writes += [Write(name, line) for name in known]
        if names and not known:
            self.result.computed_write = line

    def follow(self) -> Importer | None:
        data = self.source.data
        if not self.nodes:
            return None
        self.patchers.update(name.decode() for name in re.findall(rb"\bpatch +as +(\w+)", data))
        for node, function in self.nodes:
            self.scope = self.scope._replace(function=function)
            if isinstance(node, ast.Attribute):
                self.read_attribute(node)
            elif isinstance(node, ast.Call):
                self._read_loading(node)
                self.read_call(node, is_temporary=False)
                self._read_handing_over(node)
            elif isinstance(node, ast.Subscript) and not isinstance(node.ctx, ast.Load):
                self.read_namespace_write(node.value)
        return self._merged()

    def _read_loading(self, call: ast.Call) -> None:
        name = last_name(call)
        if name in _RUN_A_FILE and _LOADS_A_FILE.search(self.source.data):
            given = [*call.args[_RUN_A_FILE[name] :][:1], *(keyword.value for keyword in call.keywords)]
            runs_it = name != "open" or b"exec(" in self.source.text(self.scope.function or call) + self._line(call)
            values = (value for node in given for value in self.values.of(node, self.scope))
            if runs_it and any(names_file(value, self.target) for value in values):
                self.result.load_by_path = call.lineno
        operands = map(last_name, [getattr(call.func, "value", None), *call.args])
        if name in ("pop", "delitem") and "modules" in operands and self.name in map(self.text_of, call.args):
            self.result.fresh_import = call.lineno

    def _line(self, node: ast.expr) -> bytes:
        return self.source.line(node.lineno)

    def _read_handing_over(self, call: ast.Call) -> None:
        arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
        is_module = any(map(self.is_module, arguments))
        parts = dotted_parts(call.func)
        is_file = any(names_file(string_value(each) or "", self.target) for each in arguments)
        if not parts or not (is_module or is_file or any(self.text_of(each) for each in arguments)):
            return
        callee = likeliest(self.resolver.of_name(self.source.path, parts[0], parts[1:]))
        if callee.kind is Found.DEFINITION:
            self.receivers.append(callee.path)
        elif callee.kind is Found.EXTERNAL and is_module and is_test_file(self.source.path):
            is_known = is_standard(callee.name) or libraries.is_known(callee.name)
            if not is_known and parts[-1] not in ONLY_LOOK:
                self.result.lost = call.lineno

    def _merged(self) -> Importer:
        """Joins what was found with the plain reading, whose nodes are the only ones that may be rewritten."""
        found, known = self.result, self.known or Importer(self.source)
        seen = {write.name for write in known.writes if write.node is None}
        plain = {(write.name, write.line) for write in known.writes}
        writes = {(each.name, each.line) for each in found.writes if each.name not in seen} - plain
        reads = {node.attr for node in found.reads if node not in known.reads}
        is_resolved = known.computed_write in {line for _, line in writes | plain} and not found.computed_write
        return replace(
            known,
            writes=[*known.writes, *(Write(*each) for each in sorted(writes))],
            indirect_reads=known.indirect_reads | found.indirect_reads | reads,
            computed_write=None if is_resolved and found.writes else known.computed_write or found.computed_write,
            computed_read=known.computed_read or found.computed_read,
            namespace_write=known.namespace_write or found.namespace_write,
            reload=known.reload or found.reload,
            fresh_import=known.fresh_import or found.fresh_import,
            load_by_path=found.load_by_path,
            lost=found.lost,
        )

    def next_files(self) -> Iterator[str]:
        """Yields the files that may get the module or its name from this one."""
        yield from self.receivers
        path = self.scope.path
        word = leaf_of(self.project.modules.name_of(path)).encode()
        for name, is_fixture in dict.fromkeys(self._holders()):
            mention = re.compile(rb"\b%b\b" % re.escape(name.encode()))
            for file in self.project.mentioning(name, suffixes=(".py",)):
                data = self.project.read(file) or b""
                sees_fixture = is_fixture and not is_test_file(path) and (is_test_file(file) or b"fixture" in data)
                is_near = word in data or (path.endswith("__init__.py") and file.startswith(posixpath.dirname(path)))
                if (sees_fixture or is_near) and mention.search(data) and _MAY_WRITE.search(data):
                    yield file

    def _holders(self) -> Iterator[tuple[str, bool]]:
        """Yields the functions, constants and attributes that hold the module or its name, and which are fixtures."""
        for node, function in self.nodes:
            self.scope = self.scope._replace(function=function)
            match node:
                case ast.Return(ast.expr() as value) | ast.Yield(ast.expr() as value) if function:
                    if self._holds_it(value):
                        yield fixture_name(function) or function.name, bool(fixture_name(function))
                case ast.Assign([target, *_], value) | ast.AnnAssign(target, _, ast.expr() as value):
                    if (not function or isinstance(target, ast.Attribute)) and self._holds_it(value):
                        yield last_name(target) or UNKNOWN, False
                case ast.Call() if function and self.result.computed_write == node.lineno:
                    yield function.name, False

    def _holds_it(self, node: ast.expr) -> bool:
        return self.is_module(node) or self.text_of(node) is not None
