"""Works out which paths and module names an expression may stand for, without running it.

A value is text. One that starts with `/` is a path from the project's root, and a module stands for its file.
`UNKNOWN` takes the place of any part that can't be worked out.
"""

import ast
import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import islice, product
from typing import NamedTuple

from splitter.facts.file_index import FileIndex, fixture_name, index_of
from splitter.model.references import Function
from splitter.model.statements import bound_name, last_name, nested_statements, string_value
from splitter.project import Project
from splitter.project.modules import absolute_name, leaf_of, lineage, parent_of

UNKNOWN = "\0"
_IMPORTED = "\1"
"""Stands before the dotted name of a module that can't be told, because part of the name is unknown."""
_MOST_STEPS = 10
_MOST_EFFORT = 5000
"""The expressions after which only a name's nearest definition is still looked at."""
_MOST_VALUES = 50
_LONGEST_HELPER = 8
"""The statements beyond which a function is taken to do more than work out a path or find a module."""
_MOST_CALLERS = 12
_JOIN = {"join", "joinpath", "Path", "PurePath", "PosixPath"}
_KEEP_ARGUMENT = {"str", "fspath", "abspath", "realpath", "normpath", "list", "tuple", "sorted", "getfile"}
_KEEP_ARGUMENT |= {"reload", "module_from_spec", "param"}
_KEEP_RECEIVER = {"resolve", "absolute", "as_posix", "expanduser", "load_module", "values", "items"}
_FIND_MODULE = {"import_module", "__import__", "find_spec", "import_string", "importorskip", "import_fresh_module"}
_FIND_FOLDER = {"files", "get_data", "PackageLoader", "Flask", "Quart"}
_FIND_FOLDER |= {f"resource_{what}" for what in ("filename", "string", "stream", "listdir")}
"""Functions that look into the folder of the module that they are given."""
GIVE_A_FOLDER = {*_FIND_FOLDER, "dirname", "parent", "parents", "with_name"}
_LOAD_SECOND_ARGUMENT = {"spec_from_file_location", "SourceFileLoader", "load_source"}
_FIELD = re.compile(r"%s|\{\w*\}")


class Scope(NamedTuple):
    path: str
    function: Function | None = None
    steps: int = 0
    """How many names were followed to get here."""
    arguments: tuple[ast.Call, "Scope"] | None = None
    """The call by which the function was entered, if its parameters are to be taken from that alone."""


class Locations:
    def __init__(self, project: Project, candidates: Callable[[], Collection[str]]) -> None:
        """`candidates` gives the files that are worth reading, to follow an import or to find a function's callers."""
        self.project, self.candidates = project, candidates
        self._effort = 0
        self._callers: dict[str, list[str]] = {}
        self._variables: dict[tuple[str, str, Function | None], list[str]] = {}

    def may_matter(self, path: str) -> bool:
        return path in self.candidates()

    def of(self, node: ast.AST | None, scope: Scope) -> list[str]:
        """Lists the values that an expression may have."""
        self._effort += 1
        is_affordable = scope.steps < _MOST_STEPS and (self._effort < _MOST_EFFORT or scope.steps < 2)
        found = self._evaluate(node, scope) if is_affordable else ()
        return list(dict.fromkeys(islice(found, _MOST_VALUES))) or [UNKNOWN]

    def _evaluate(self, node: ast.AST | None, scope: Scope) -> Iterable[str]:
        match node:
            case ast.Constant(str(text)):
                return [text]
            case ast.Name(name) if scope.arguments:
                return self._variable(name, scope._replace(steps=scope.steps + 1))
            case ast.Name(name):
                inner = scope._replace(steps=scope.steps + 1)
                return self._remember((name, scope.path, scope.function), self._variable(name, inner))
            case ast.Attribute(ast.Name(name), "__module__"):
                return self._module_defining(name, scope)
            case ast.Attribute(ast.Name("self" | "cls"), name):
                return self._remember((f".{name}", scope.path, None), self._field(name, scope))
            case ast.Attribute(owner, name):
                return [each for value in self.of(owner, scope) for each in self._attribute(value, name, scope)]
            case ast.Subscript(ast.Attribute(owner, "parents"), ast.Constant(int(number))):
                return [value + "/.." * (number + 1) for value in self.of(owner, scope)]
            case ast.Subscript(owner, key) if last_name(owner) == "modules":
                return [self._module(name, scope) for name in self.of(key, scope)]
            case ast.Subscript(inner) | ast.FormattedValue(inner) | ast.Starred(inner):
                return self.of(inner, scope)
            case ast.BinOp(left, ast.Div(), right):
                return self._combine([left, right], scope, "/")
            case ast.BinOp(left, ast.Add(), right):
                return self._combine([left, right], scope, "")
            case ast.BinOp(ast.Constant(str(template)), ast.Mod(), right):
                return self._fill(template, right.elts if isinstance(right, ast.Tuple) else [right], scope)
            case ast.JoinedStr(parts):
                return self._combine(parts, scope, "")
            case ast.List(items) | ast.Tuple(items) | ast.Set(items) | ast.Dict(_, items) | ast.BoolOp(_, items):
                return [value for item in items for value in self.of(item, scope)]
            case ast.IfExp(_, body, orelse):
                return [*self.of(body, scope), *self.of(orelse, scope)]
            case ast.Call():
                return self._call(node, scope)
        return ()

    def _remember(self, key: tuple[str, str, Function | None], values: Iterator[str]) -> list[str]:
        if key not in self._variables:
            self._variables[key] = []  # A variable may be made from itself.
            self._variables[key] = list(values)
        return self._variables[key]

    def _combine(self, parts: Sequence[ast.AST], scope: Scope, separator: str) -> Iterator[str]:
        return map(separator.join, product(*(self.of(part, scope) for part in parts)))

    def _fill(self, template: str, values: Sequence[ast.expr], scope: Scope) -> Iterator[str]:
        first, *texts = map(ast.Constant, _FIELD.split(template))
        filled = (part for pair in zip(values, texts, strict=False) for part in pair)
        return self._combine([first, *filled], scope, "")

    def _call(self, call: ast.Call, scope: Scope) -> Iterable[str]:
        name, first = last_name(call), next(iter(call.args), None)
        receiver = getattr(call.func, "value", None)
        text = string_value(receiver)
        if name == "format" and text:
            return self._fill(text, [*call.args, *(keyword.value for keyword in call.keywords)], scope)
        if name == "join" and text:
            return self._combine(getattr(first, "elts", [None]), scope, text)
        if name in _LOAD_SECOND_ARGUMENT and call.args[1:]:
            return self.of(call.args[1], scope)
        if name in _JOIN:
            return self._combine([receiver, *call.args] if receiver and name == "joinpath" else call.args, scope, "/")
        if name in _KEEP_ARGUMENT or name in _KEEP_RECEIVER:
            return self.of(first or receiver, scope)
        if name == "dirname":
            return [f"{value}/.." for value in self.of(first, scope)]
        if name == "with_name" and receiver and first:
            return self._combine([receiver, first], scope, "/../")
        if name in _FIND_MODULE or name in _FIND_FOLDER:
            suffix = "/.." if name in _FIND_FOLDER else ""
            return [self._module(value, scope) + suffix for value in self.of(first, scope)]
        if name == "getmodule" and isinstance(first, ast.Name):
            return [self._module(value, scope) for value in self._module_defining(first.id, scope)]
        if name in ("get", "getenv") and call.args[1:]:
            return self.of(call.args[1], scope)
        if name == "get" and last_name(receiver) == "modules":
            return [self._module(value, scope) for value in self.of(first, scope)]
        if not name:
            return ()
        functions = (
            (path, each)
            for path in self._files_defining(call.func, scope)
            for each in self._index(path).functions(name)
        )
        return [
            value
            for path, function in functions
            if len(function.body) <= _LONGEST_HELPER
            for value in self._results(function, Scope(path, function, scope.steps + 3, (call, scope)))
        ]

    def _files_defining(self, function: ast.expr, scope: Scope) -> list[str]:
        """The files in which a called function may be defined."""
        if isinstance(function, ast.Attribute) and last_name(function.value) not in ("self", "cls"):
            files = self.of(function.value, scope)
        elif self._index(scope.path).functions(last_name(function)):
            return [scope.path]
        else:
            files = [self._module(name, scope) for name in self._module_defining(last_name(function), scope)]
        return [
            file[1:] for file in files if file.startswith("/") and file.endswith(".py") and self.may_matter(file[1:])
        ]

    def _results(self, function: Function, scope: Scope) -> Iterator[str]:
        """What a function returns or yields."""
        for node in nested_statements(function.body):
            match node:
                case ast.Return(value) | ast.Expr(ast.Yield(value)):
                    yield from self.of(value, scope._replace(function=function))

    def _module_defining(self, name: str, scope: Scope) -> Iterator[str]:
        """The dotted name of the module from which a file imports a name."""
        inner = nested_statements(scope.function.body) if scope.function else ()
        for node in (*self._index(scope.path).statements, *inner):
            if isinstance(node, ast.ImportFrom) and name in map(bound_name, node.names):
                yield absolute_name(self.project.modules.package_of(scope.path), node.level, node.module) or UNKNOWN

    def _module(self, name: str, scope: Scope) -> str:
        """The file of the module that has a dotted name. A namespace package gets one that doesn't exist."""
        modules = self.project.modules
        if name.startswith(("/", UNKNOWN, _IMPORTED)):
            return name
        if name.startswith("."):
            name = modules.package_of(scope.path) + name
        if UNKNOWN in name:
            return _IMPORTED + name
        found = modules.find(name, scope.path)
        for root in (modules.root_of(scope.path), "", "src"):
            if not found and modules.holds_python(folder := posixpath.join(root, name.replace(".", "/"))):
                found = f"{folder}/__init__.py"
        return f"/{found}" if found else UNKNOWN

    def _attribute(self, owner: str, name: str, scope: Scope) -> Iterable[str]:
        if name in ("parent", "__path__", "submodule_search_locations"):
            return [f"{owner}/.."]
        if name in ("__file__", "origin", "__spec__"):
            return [owner]
        if not (owner.startswith("/") and owner.endswith(".py")):
            return ()
        inner = Scope(owner[1:], None, scope.steps + 1)
        submodule = self._module(f"{self.project.modules.name_of(inner.path)}.{name}", scope)
        if submodule != UNKNOWN:
            return [submodule]
        is_worth_parsing = name.startswith("__") or self.may_matter(inner.path)
        return self.of(ast.Name(name), inner) if is_worth_parsing else ()

    def _variable(self, name: str, scope: Scope) -> Iterator[str]:
        modules, path = self.project.modules, scope.path
        own = {"__file__": f"/{path}", "__spec__": f"/{path}", "__path__": f"/{path}/.."}
        own |= {"__name__": modules.name_of(path), "__package__": modules.package_of(path)}
        if name in own:
            yield own[name]
            return
        if not scope.function:
            yield from self._bound(name, self._index(path).statements, scope)
        elif local := [*self._bound(name, nested_statements(scope.function.body), scope), *self._passed(name, scope)]:
            yield from local
        else:
            yield from self.of(ast.Name(name), Scope(path, self._index(path).enclosing[scope.function], scope.steps))

    def _bound(self, name: str, statements: Iterable[ast.stmt], scope: Scope) -> Iterator[str]:
        for node in statements:
            match node:
                case ast.Assign([ast.Name(target)], value) | ast.For(ast.Name(target), value) if target == name:
                    yield from self.of(value, scope)
                case ast.For(ast.Tuple([_, ast.Name(target)]), value) if target == name:
                    yield from self.of(value, scope)
                case ast.AnnAssign(ast.Name(target), _, assigned) if target == name:
                    yield from self.of(assigned, scope)
                case ast.With(items):
                    values = (item.context_expr for item in items if last_name(item.optional_vars) == name)
                    yield from (found for each in values for found in self.of(each, scope))
                case ast.Import(aliases):
                    named = (alias.name if alias.asname else name for alias in aliases if bound_name(alias) == name)
                    yield from (self._module(each, scope) for each in named)
                case ast.ImportFrom(module, aliases, level):
                    origin = absolute_name(self.project.modules.package_of(scope.path), level, module) or UNKNOWN
                    for alias in (alias for alias in aliases if bound_name(alias) == name):
                        yield from self._attribute(self._module(origin, scope), alias.name, scope)

    def _field(self, name: str, scope: Scope) -> Iterator[str]:
        """What is assigned to an attribute by any class of the file, or of a file that it imports from."""
        imports = (node for node in self._index(scope.path).statements if isinstance(node, ast.ImportFrom))
        package = self.project.modules.package_of(scope.path)
        modules = dict.fromkeys(absolute_name(package, node.level, node.module) or UNKNOWN for node in imports)
        files = filter(None, (self.project.modules.find(module, scope.path) for module in modules))
        for path in (scope.path, *filter(self.may_matter, files)):
            for value, function in self._index(path).attribute_values(name):
                yield from self.of(value, Scope(path, function, scope.steps + 1))

    def _passed(self, name: str, scope: Scope) -> Iterator[str]:
        """What a parameter may be: its default, a fixture's value, or an argument that its function is called with."""
        function = scope.function
        assert function
        arguments, outside = function.args, Scope(scope.path, None, scope.steps)
        positional = [each.arg for each in (*arguments.posonlyargs, *arguments.args)]
        if name not in positional and name not in (each.arg for each in arguments.kwonlyargs):
            return
        defaults = dict(zip(reversed(positional), reversed(arguments.defaults), strict=False))
        defaults |= {each.arg: d for each, d in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True) if d}
        yield from self.of(defaults.get(name), outside)
        if function.name.startswith("test") or fixture_name(function):
            yield from self._from_pytest(name, function, outside)
            return
        positional = [each for each in positional if each not in ("self", "cls")]
        for call, caller in [scope.arguments] if scope.arguments else self._calls_of(function, scope):
            given = dict(zip(positional, call.args, strict=False))
            given |= {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}
            yield from self.of(given.get(name), caller._replace(steps=scope.steps + 1))

    def _calls_of(self, function: Function, scope: Scope) -> Iterator[tuple[ast.Call, Scope]]:
        called = function.name
        if called == "__init__":
            classes = (node for node in self._index(scope.path).statements if isinstance(node, ast.ClassDef))
            called = next((node.name for node in classes if function in node.body), called)
        module = leaf_of(self.project.modules.name_of(scope.path))
        files = self._files_mentioning(f"{called}(") if self._effort < _MOST_EFFORT else []
        importing = (path for path in files if path in self._files_mentioning(module) or path.endswith("__init__.py"))
        for path in dict.fromkeys([scope.path, *islice(importing, _MOST_CALLERS)]):
            yield from ((call, Scope(path, caller)) for call, caller in self._index(path).calls(called))

    def _from_pytest(self, name: str, function: Function, scope: Scope) -> Iterator[str]:
        for mark in function.decorator_list:
            if isinstance(mark, ast.Call) and last_name(mark) == "parametrize" and name in ast.unparse(mark.args[0]):
                yield from self.of(mark.args[-1], scope)
        conftests = [posixpath.join(folder, "conftest.py") for folder in lineage(posixpath.dirname(scope.path))]
        plugins = [
            path for path in self._files_mentioning("fixture") if not posixpath.basename(path).startswith("test")
        ]
        for path in dict.fromkeys([scope.path, *filter(self.may_matter, conftests), *plugins]):
            for fixture in self._index(path).fixtures(name):
                yield from self._results(fixture, scope._replace(path=path))

    def _files_mentioning(self, word: str) -> list[str]:
        if word not in self._callers:
            self._callers[word] = [
                path for path in self.candidates() if word.encode() in (self.project.read(path) or b"")
            ]
        return self._callers[word]

    def _index(self, path: str) -> FileIndex:
        return index_of(self.project, path)


def joins(call: ast.Call) -> bool:
    """Whether a call makes a path of parts."""
    return last_name(call) in (*_JOIN, "with_name")


def may_name_module(value: str, module: str) -> bool:
    """Whether a value is a module of the same package, with a name that is partly unknown and may be this one's."""
    pattern = r"[\w.]*".join(map(re.escape, value.removeprefix(_IMPORTED).split(UNKNOWN)))
    return value.startswith(f"{_IMPORTED}{parent_of(module)}.") and bool(re.fullmatch(pattern, module))


def names_file(value: str, path: str) -> bool:
    """Whether a value is a file's path, or the end of it."""
    if not value.endswith(posixpath.basename(path)):
        return False
    value = posixpath.normpath(value)
    if value.startswith("/") and UNKNOWN not in value:
        return value.lstrip("/") == path
    end = value.rpartition(UNKNOWN)[2].lstrip("./")
    return f"/{path}".endswith(f"/{end}") and end != "__init__.py"
