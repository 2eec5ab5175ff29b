"""Tells whose object a name stands for, through the project's aliases, modules, subclasses and factories."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from splitter.model.definitions import CodeIndex, Definition
from splitter.model.library import BUILTINS, is_standard
from splitter.model.references import Function
from splitter.model.statements import bound_name, nested_statements

_Locals = Mapping[str, Sequence[ast.expr | str]]
"""A function's variables, each with the values that it is assigned, or the dotted name that it is imported as."""


class ForeignNames:
    """Gives what a name stands for outside the project, written as the table of libraries writes it.

    After `app = Flask(__name__)`, `app.route` is `flask.Flask().route`. A class stands for its bases and its metaclass,
    and a decorated function for what its decorators returned. The project's own objects stand for nothing.
    """

    def __init__(self, index: CodeIndex) -> None:
        self.index = index
        self._known: dict[tuple[Definition, bool], tuple[str, ...]] = {}

    def of_name(self, path: str, name: str, attributes: Sequence[str] = ()) -> tuple[str, ...]:
        target = self.index.resolve(path, name, tuple(attributes))
        parts = [part for part in target.parts if part]
        if (definition := target.definition) is None:
            is_unbound = parts[0] == "builtins" and parts[1:] and parts[1] not in BUILTINS  # It came through a star.
            return (".".join(["*", *parts[1:]] if is_unbound else parts),)
        if definition.is_class and parts and self._defines(definition, parts[0]):
            return ()
        return tuple(".".join([each, *parts]) for each in self._of_definition(definition, is_called=False))

    def third_parties(self, path: str, name: str, attributes: Sequence[str] = ()) -> tuple[str, ...]:
        """Those of `of_name` that are not from the standard library."""
        return tuple(each for each in self.of_name(path, name, attributes) if not is_standard(each))

    def of_expression(self, path: str, node: ast.expr, variables: _Locals | None = None) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self._evaluate(path, node, variables or {})))

    def _defines(self, owner: Definition, attribute: str) -> bool:
        return any(attribute in member.class_attributes for member in self.index.family(owner))

    def _of_definition(self, definition: Definition, is_called: bool) -> tuple[str, ...]:
        key = definition, is_called
        if key not in self._known:
            self._known[key] = ()  # A definition may be made from itself.
            read = self._returned if is_called else self._bound
            self._known[key] = tuple(dict.fromkeys(read(definition)))
        return self._known[key]

    def _bound(self, definition: Definition) -> Iterator[str]:
        path = definition.path
        if definition.first_import:
            yield definition.first_import
        for node in nested_statements([node for node in definition.nodes if isinstance(node, ast.stmt)]):
            if isinstance(node, ast.ClassDef) and node.name == definition.name:
                for parent in parents_of(node):
                    yield from self._evaluate(path, parent, {})
            elif isinstance(node, Function) and node.name == definition.name:
                for decorator in node.decorator_list:
                    callee = decorator.func if isinstance(decorator, ast.Call) else decorator
                    yield from (f"{each}()" for each in self._evaluate(path, callee, {}))
            for name, value in _assignments(node):
                if name == definition.name:
                    yield from (value,) if isinstance(value, str) else self._evaluate(path, value, {})

    def _returned(self, definition: Definition) -> Iterator[str]:
        for function in (node for node in definition.nodes if isinstance(node, Function)):
            for node in nested_statements(function.body):
                if isinstance(node, ast.Return) and node.value:
                    yield from self._evaluate(definition.path, node.value, variables_of(function))

    def _evaluate(self, path: str, node: ast.expr, variables: _Locals) -> Iterator[str]:
        root, steps = split_chain(node)
        if isinstance(root, ast.Name) and root.id not in variables:
            yield from self._from_global(path, root.id, steps)
            return
        values: Sequence[ast.expr | str] = _alternatives(root)
        if isinstance(root, ast.Name):
            values, variables = variables[root.id], {**variables, root.id: ()}
        for value in values:
            for found in (value,) if isinstance(value, str) else self._evaluate(path, value, variables):
                yield found + "".join(steps)

    def _from_global(self, path: str, name: str, steps: list[str]) -> Iterator[str]:
        length = next((number for number, step in enumerate(steps) if step[0] != "."), len(steps))
        attributes, rest = tuple(step[1:] for step in steps[:length]), steps[length:]
        target = self.index.resolve(path, name, attributes)
        if target.definition and target.definition.is_function and not target.parts and rest[:1] == ["()"]:
            found, rest = self._of_definition(target.definition, is_called=True), rest[1:]
        else:
            found = self.of_name(path, name, attributes)
        yield from (each + "".join(rest) for each in found)


def split_chain(node: ast.expr) -> tuple[ast.expr, list[str]]:
    """Splits `a.b(x)[y]` into `a` and `[".b", "()", "[]"]`."""
    chain = [node]
    while isinstance(last := chain[-1], ast.Attribute | ast.Call | ast.Subscript):
        chain.append(last.func if isinstance(last, ast.Call) else last.value)
    return chain[-1], [_step(link) for link in reversed(chain[:-1])]


def _step(link: ast.expr) -> str:
    if isinstance(link, ast.Attribute):
        return f".{link.attr}"
    return "()" if isinstance(link, ast.Call) else "[]"


def parents_of(node: ast.ClassDef) -> list[ast.expr]:
    """Lists a class's bases, without their type arguments, and its metaclass."""
    bases = [base.value if isinstance(base, ast.Subscript) else base for base in node.bases]
    return bases + [keyword.value for keyword in node.keywords if keyword.arg == "metaclass"]


@lru_cache(maxsize=1024)
def variables_of(function: Function) -> _Locals:
    """Lists a function's parameters and plain variables, with what each is assigned."""
    arguments = function.args
    parameters = [*arguments.posonlyargs, *arguments.args, arguments.vararg, *arguments.kwonlyargs, arguments.kwarg]
    found: dict[str, list[ast.expr | str]] = {parameter.arg: [] for parameter in parameters if parameter}
    shared: set[str] = set()
    for node in nested_statements(function.body):
        shared.update(node.names if isinstance(node, ast.Global) else ())
        for name, value in _assignments(node):
            found.setdefault(name, []).append(value)
    return {name: values for name, values in found.items() if name not in shared}


def _assignments(node: ast.stmt) -> Iterator[tuple[str, ast.expr | str]]:
    """The names that a statement assigns, each with the value that it is or comes out of."""
    if isinstance(node, ast.Import):
        yield from ((bound_name(alias), alias.name if alias.asname else bound_name(alias)) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from ((bound_name(alias), f"{'.' * node.level}{node.module or ''}.{alias.name}") for alias in node.names)
    pairs = _targets(node)
    for target, value in pairs:
        if isinstance(target, ast.Name):
            yield target.id, value
        elif isinstance(target, ast.Tuple | ast.List):
            if isinstance(value, ast.Tuple | ast.List) and len(value.elts) == len(target.elts):
                pairs += zip(target.elts, value.elts, strict=True)
            else:
                pairs += [(each, _item_of(value)) for each in target.elts]


def _targets(node: ast.stmt) -> list[tuple[ast.expr, ast.expr]]:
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
        case ast.BinOp(ast.Name() | ast.Attribute() | ast.Call() as left, ast.Div()):  # A path, and a part of one.
            return [left]
        case ast.NamedExpr(_, value):
            return [value]
    return []
