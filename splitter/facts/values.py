"""Works out what an expression may stand for, through the project's aliases, modules, subclasses and factories."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from splitter.model.definitions import CodeIndex, Definition
from splitter.model.imported_names import imported_names
from splitter.model.library import BUILTINS, is_standard
from splitter.model.references import Function, Import
from splitter.model.scopes import parameters_of
from splitter.model.statements import certain_bindings, decorator_names, nested_statements

_MOST_VALUES = 16
_DEEPEST = 40
_MODULE_TEXTS = {"__version__", "__name__", "__file__", "__doc__"}
_STAND_FOR_AN_ARGUMENT = {"functools.partial": 0, "builtins.staticmethod": 0, "typing.cast": 1}


class Code(NamedTuple):
    """A function, a class body, or the top level of a module."""

    path: str
    node: Function | ast.Lambda | ast.ClassDef | None = None
    parent: "Code | None" = None
    owner: "Code | None" = None
    """For a method, the class on which it was looked up."""


class Instance(NamedTuple):
    """An object of one of the project's classes."""

    of: Code
    is_super: bool = False


Value = str | Code | Instance | None
"""A string names something outside the project, as the table of libraries writes it. `None` could be anything."""

_Binding = ast.AST | str | None
"""What binds a variable: a definition, an assigned expression, an imported name, or something else."""


class Values:
    def __init__(self, index: CodeIndex) -> None:
        self.index = index
        self._known: dict[object, tuple[Value, ...]] = {}
        self._variables: dict[ast.AST, dict[str, list[_Binding]]] = {}
        self._lineages: dict[Code, list[Code | str | None]] = {}
        self._depth = 0

    def of(self, code: Code, node: ast.expr) -> tuple[Value, ...]:
        root, links = split_chain(node)
        if isinstance(root, ast.Name) and (scope := self.scope_of(code, root)):
            values = self._of_variable(scope, root.id)
        elif isinstance(root, ast.Name):
            attributes = leading_attributes(links)
            values, links = self.of_global(code.path, root.id, attributes), links[len(attributes) :]
        elif isinstance(root, ast.Lambda):
            values = (Code(code.path, root, code),)
        else:
            values = _distinct(value for each in _alternatives(root) for value in self.of(code, each))
        for link in links:
            values = _distinct(found for value in values for found in self._follow(code, value, link))
        return values

    def of_global(self, path: str, name: str, attributes: Sequence[str] = ()) -> tuple[Value, ...]:
        target = self.index.resolve(path, name, tuple(attributes))
        parts = [part for part in target.parts if part]
        if (definition := target.definition) is None:
            came_by_a_star = parts[0] == "builtins" and parts[1:] and parts[1] not in BUILTINS and parts[1][:2] != "__"
            if parts[0] != "builtins" and parts[-1] in _MODULE_TEXTS:
                return ("builtins.str()",)
            return (".".join(["*", *parts[1:]] if came_by_a_star else parts),)
        values = self._remember(definition, self._of_definition(definition))
        for attribute in parts:
            values = _distinct(found for value in values for found in self.attribute(value, attribute))
        return values

    def attribute(self, value: Value, name: str) -> tuple[Value, ...]:
        """Looks an attribute up. A property stands for its function."""
        if value is None or isinstance(value, str):
            return (value and f"{value}.{name}",)
        owner, call = (value.of, "()") if isinstance(value, Instance) else (value, "")
        if not isinstance(owner.node, ast.ClassDef):
            return ()  # What a function's decorators returned may have it.
        lineage = self.lineage(owner)
        members = [each for each in lineage if isinstance(each, Code) and name in self.variables(each)]
        outside = [each and f"{each}{call}.{name}" for each in lineage if not isinstance(each, Code)]
        is_super = isinstance(value, Instance) and value.is_super
        found = [
            each._replace(owner=owner) if isinstance(each, Code) and each.parent == member else each
            for member in (members if is_super else members[:1])
            for each in self._of_variable(member, name)
        ]
        return (*found, *outside) if is_super else _distinct(found or outside)

    def result(self, value: Value) -> tuple[Value, ...]:
        """Gives what calling a value returns."""
        if value is None or isinstance(value, str):
            return (value and f"{value}()",)
        if isinstance(value, Instance):
            methods = (each for each in self.attribute(value, "__call__") if not isinstance(each, Instance))
            return _distinct(found for method in methods for found in self.result(method))
        if isinstance(value.node, ast.ClassDef):
            return (Instance(value),)
        return self._remember(value, (found for each in _returned(value.node) for found in self.of(value, each)))

    def lineage(self, owner: Code) -> list[Code | str | None]:
        """Lists a class and its ancestors, as far as the first of them that lie outside the project."""
        if owner not in self._lineages:
            found = self._lineages.setdefault(owner, [owner])
            for member in found:
                if isinstance(member, Code) and isinstance(member.node, ast.ClassDef):
                    bases = (each.value if isinstance(each, ast.Subscript) else each for each in member.node.bases)
                    for base in (value for each in bases for value in self.of(outer(member), each)):
                        known = None if isinstance(base, Instance) else base
                        found += [] if known in found else [known]
        return self._lineages[owner]

    def metaclasses(self, owner: Code) -> list[Value]:
        classes = (each for each in self.lineage(owner) if isinstance(each, Code))
        keywords = ((each, keyword) for each in classes for keyword in getattr(each.node, "keywords", ()))
        return [value for each, one in keywords if one.arg == "metaclass" for value in self.of(outer(each), one.value)]

    def scope_of(self, code: Code, name: ast.Name) -> Code | None:
        """Finds the function or class whose variable a name is."""
        if isinstance(code.node, ast.ClassDef) and name.id in self.variables(code):
            # Until a class body has bound a name, it means the global.
            above = (each for each in code.node.body if (each.end_lineno or 0) < name.lineno)
            if not self.index.local(code.path, name.id) or name.id in certain_bindings(list(above)):
                return code
        scope: Code | None = code
        while scope and scope.node:
            if not isinstance(scope.node, ast.ClassDef) and name.id in self.variables(scope):
                return scope
            scope = scope.parent
        return None

    def variables(self, code: Code) -> dict[str, list[_Binding]]:
        if code.node and code.node not in self._variables:
            self._variables[code.node] = _read_variables(code.node)
        return self._variables[code.node] if code.node else {}

    def _remember(self, key: object, values: Iterable[Value]) -> tuple[Value, ...]:
        if key not in self._known:
            if self._depth > _DEEPEST:
                return (None,)
            self._known[key] = (None,)  # A value may be made from itself.
            self._depth += 1
            self._known[key] = _distinct(values)
            self._depth -= 1
        return self._known[key]

    def _of_definition(self, definition: Definition) -> Iterator[Value]:
        if definition.first_import:
            yield definition.first_import
        for node in nested_statements([node for node in definition.nodes if isinstance(node, ast.stmt)]):
            for name, binding in _bindings(node):
                if name == definition.name:
                    yield from self._of_binding(Code(definition.path), binding)

    def _of_variable(self, code: Code, name: str) -> tuple[Value, ...]:
        if code.owner and name == _receiver(code.node):
            return (Instance(code.owner) if name == "self" else code.owner,)
        bindings = self.variables(code)[name]
        return self._remember((code, name), (value for each in bindings for value in self._of_binding(code, each)))

    def _of_binding(self, code: Code, binding: _Binding) -> Iterator[Value]:
        if isinstance(binding, ast.expr):
            yield from self.of(code, binding)
        elif isinstance(binding, Function | ast.ClassDef):
            yield Code(code.path, binding, code)
            for decorator in binding.decorator_list if isinstance(binding, Function) else ():
                yield from (found for each in self.of(code, decorator) for found in self._wrappers(each))
        else:
            yield binding if isinstance(binding, str) else None

    def _wrappers(self, decorator: Value) -> Iterable[Value]:
        """Gives what a decorator may put in its function's place. Most of the standard library's only pass calls on."""
        if not isinstance(decorator, str):
            return filter(None, self.result(decorator))
        passes_on = is_standard(decorator) and "singledispatch" not in decorator
        return [] if passes_on else [f"{decorator.removesuffix('()')}()"]

    def _follow(self, code: Code, value: Value, link: ast.expr) -> tuple[Value, ...]:
        if isinstance(link, ast.Attribute):
            return self.attribute(value, link.attr)
        if not isinstance(link, ast.Call):
            is_generic = isinstance(value, Code) and isinstance(value.node, ast.ClassDef)
            return (f"{value}[]" if isinstance(value, str) else value if is_generic else None,)
        if value == "builtins.super" and code.owner:
            return (Instance(code.owner, is_super=True),)
        if isinstance(value, str) and link.args[_STAND_FOR_AN_ARGUMENT.get(value, len(link.args)) :]:
            return self.of(code, link.args[_STAND_FOR_AN_ARGUMENT[value]])
        return self.result(value)


def outer(code: Code) -> Code:
    """Gives the code in which a function or class is defined."""
    return code.parent or Code(code.path)


def split_chain(node: ast.expr) -> tuple[ast.expr, list[ast.expr]]:
    """Splits `a.b(x)` into `a` and the links `a.b` and `a.b(x)`."""
    chain = [node]
    while isinstance(last := chain[-1], ast.Attribute | ast.Call | ast.Subscript):
        chain.append(last.func if isinstance(last, ast.Call) else last.value)
    return chain.pop(), chain[::-1]


def leading_attributes(links: list[ast.expr]) -> tuple[str, ...]:
    attributes = []
    for link in links:
        if not isinstance(link, ast.Attribute):
            break
        attributes.append(link.attr)
    return tuple(attributes)


def _distinct(values: Iterable[Value]) -> tuple[Value, ...]:
    found = tuple(dict.fromkeys(values))
    return (*found[:_MOST_VALUES], None) if len(found) > _MOST_VALUES or not found else found


def _receiver(method: ast.AST | None) -> str | None:
    if not isinstance(method, Function) or "staticmethod" in decorator_names(method):
        return None
    return next((parameter.arg for parameter in parameters_of(method.args)), None)


def _returned(function: Function | ast.Lambda | None) -> list[ast.expr]:
    if isinstance(function, ast.Lambda):
        return [function.body]
    statements = nested_statements(function.body if function else ())
    return [node.value for node in statements if isinstance(node, ast.Return) and node.value]


def _read_variables(scope: Function | ast.Lambda | ast.ClassDef) -> dict[str, list[_Binding]]:
    parameters = [] if isinstance(scope, ast.ClassDef) else parameters_of(scope.args)
    found: dict[str, list[_Binding]] = {parameter.arg: [None] for parameter in parameters}
    shared: set[str] = set()
    for node in nested_statements(scope.body if isinstance(scope.body, list) else ()):
        shared.update(node.names if isinstance(node, ast.Global | ast.Nonlocal) else ())
        for name, binding in _bindings(node):
            found.setdefault(name, []).append(binding)
    return {name: bindings for name, bindings in found.items() if name not in shared}


def _bindings(node: ast.stmt) -> Iterator[tuple[str, _Binding]]:
    if isinstance(node, Function | ast.ClassDef):
        yield node.name, node
    elif isinstance(node, Import):
        yield from ((each.name, each.meaning) for each in imported_names(node, ""))
    yield from ((handler.name, None) for handler in getattr(node, "handlers", ()) if handler.name)
    pairs = _assignments(node)
    for target, value in pairs:
        if isinstance(target, ast.Name):
            yield target.id, value
        elif isinstance(target, ast.Starred):
            pairs.append((target.value, value))
        elif isinstance(target, ast.Tuple | ast.List):
            if isinstance(value, ast.Tuple | ast.List) and len(value.elts) == len(target.elts):
                pairs += zip(target.elts, value.elts, strict=True)
            else:
                pairs += [(each, _item_of(value)) for each in target.elts]


def _assignments(node: ast.stmt) -> list[tuple[ast.expr, ast.expr]]:
    if isinstance(node, ast.Assign):
        return [(target, node.value) for target in node.targets]
    if isinstance(node, ast.AnnAssign) and node.value:
        return [(node.target, node.value)]
    if isinstance(node, ast.With):
        return [(item.optional_vars, item.context_expr) for item in node.items if item.optional_vars]
    if isinstance(node, ast.For):
        items = node.iter.elts if isinstance(node.iter, ast.Tuple | ast.List) else [_item_of(node.iter)]
        return [(node.target, item) for item in items]
    return []


def _item_of(container: ast.expr) -> ast.expr:
    return ast.Subscript(container, ast.Constant(0), ast.Load())


def _alternatives(node: ast.expr) -> list[ast.expr]:
    """The expressions whose value, or whose kind of value, an expression may have."""
    match node:
        case ast.IfExp(_, body, orelse):
            return [body, orelse]
        case ast.BoolOp(_, values):
            return values
        case ast.BinOp(left, ast.Div()):  # A path, and a part of one.
            return [left]
        case ast.NamedExpr(_, value):
            return [value]
    return []
