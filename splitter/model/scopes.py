"""Which global names a piece of top-level code binds and uses, and when, by Python's own scoping rules."""

import ast
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from splitter.model.library import BASE_HOOK, CLASS_MAKERS, MUTATING_METHODS, TYPE_CONSTRUCTORS, TYPE_FUNCTIONS
from splitter.model.references import AT_IMPORT, CALLS, LAMBDAS, Body, Function, Import, Reference, Scan, Use, When
from splitter.model.statements import blocks_of, bound_name, certain_bindings, last_name, target_names

_Position = tuple[int, int]


@dataclass(eq=False, slots=True)
class _Scope:
    kind: str
    parent: "_Scope | None" = None
    bound: set[str] = field(default_factory=set)
    declared_global: set[str] = field(default_factory=set)
    parameters: tuple[str, ...] = ()
    class_body: Sequence[ast.stmt] = ()


class _Context(NamedTuple):
    scope: _Scope
    key: str
    body: Body
    when: When
    function: Function | None = None
    class_name: str = ""
    in_type: bool = False
    quoted_in: ast.AST | None = None


def scan(nodes: Iterable[ast.AST], postponed_annotations: bool, skip: Iterable[ast.AST] = ()) -> Scan:
    """Scan statements or expressions at the top level of a module, leaving out the nodes in `skip`."""
    return _Scanner(postponed_annotations, set(skip)).run(nodes)


class _Scanner:
    def __init__(self, postponed_annotations: bool, skip: set[ast.AST]) -> None:
        self.postponed = postponed_annotations
        self.skip = skip
        self.result = Scan({AT_IMPORT: Body()})
        # An explicit stack, since CPython compiles chains far deeper than Python can recurse.
        self.pending: list[tuple[Any, _Context, Use]] = []
        self.uses: list[tuple[str, tuple[str, ...], Use, ast.AST, _Context]] = []
        self.bindings: list[tuple[str, ast.AST, _Context]] = []

    def run(self, nodes: Iterable[ast.AST]) -> Scan:
        self.push(nodes, _Context(_Scope("module"), AT_IMPORT, self.result.bodies[AT_IMPORT], When.IMPORT))
        pending, skip, children = self.pending, self.skip, _Scanner.children
        while pending:
            node, context, use = pending.pop()
            if node is not None and not (skip and node in skip):
                _VISITORS.get(type(node).__name__, children)(self, node, context, use)
        self.resolve()
        return self.result

    def push(self, nodes: Iterable[Any], context: _Context, use: Use = Use.READ) -> None:
        append = self.pending.append
        for node in nodes:
            # Most nodes of a big table are constants, which matter only as quoted types or as this one string.
            if type(node) is not ast.Constant or context.in_type or node.value == "__module__":
                append((node, context, use))

    def children(self, node: ast.AST, context: _Context, use: Use) -> None:
        for name in node._fields:
            value = getattr(node, name, None)
            if type(value) is list:
                self.push([item for item in value if isinstance(item, ast.AST)], context)
            elif isinstance(value, ast.AST) and value._fields:
                self.pending.append((value, context, Use.READ))

    def bind(self, name: str | None, node: ast.AST, context: _Context) -> None:
        if name:
            name = _mangled(name, context.class_name)
            context.scope.bound.add(name)
            self.bindings.append((name, node, context))

    def visit_Name(self, node: ast.Name, context: _Context, use: Use) -> None:
        if type(node.ctx) is not ast.Store:
            self.uses.append((node.id, (), use, node, context))
        if type(node.ctx) is not ast.Load:
            self.bind(node.id, node, context)

    def visit_Constant(self, node: ast.Constant, context: _Context, use: Use) -> None:
        if context.in_type and isinstance(node.value, str):
            try:
                quoted = ast.parse(f"({node.value}\n)", mode="eval").body
            except (SyntaxError, ValueError, RecursionError):
                return
            self.push([quoted], context._replace(when=When.ANNOTATION, quoted_in=context.quoted_in or node))
        elif node.value == "__module__":
            context.body.attributes.add("__module__")

    def visit_Attribute(self, node: ast.Attribute, context: _Context, use: Use) -> None:
        if type(node.ctx) is not ast.Load:
            use = Use.MUTATE
        attributes = []
        root: ast.expr = node
        while type(root) is ast.Attribute:
            attributes.append(root.attr)
            root = root.value
        attributes.reverse()
        context.body.attributes.update(attributes)
        if type(root) is ast.Name:
            self.uses.append((root.id, tuple(attributes), use, root, context))
            return
        changes = use is Use.MUTATE or (use in CALLS and node.attr in MUTATING_METHODS)
        if changes and isinstance(root, ast.Call) and last_name(root.func) == "type":
            context.body.changes_class = True
        acts_on_result = use is Use.COMMAND and isinstance(root, ast.Call)
        self.pending.append((root, context, Use.MUTATE if changes or acts_on_result else Use.READ))

    def visit_Subscript(self, node: ast.Subscript, context: _Context, use: Use) -> None:
        if type(node.ctx) is not ast.Load or use is Use.MUTATE:
            # The empty attribute tells `self.rows[0] = x`, which changes `rows`, from `self.rows = x`.
            self.pending.append((ast.Attribute(node.value, "", ast.Store()), context, Use.MUTATE))
        else:
            context.body.calls_unknown |= use in CALLS
            self.pending.append((node.value, context, use if use in (Use.INHERIT, *CALLS) else Use.READ))
        name = last_name(node.value)
        items = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        if context.in_type or name in TYPE_CONSTRUCTORS:
            typed = {"Literal": 0, "Annotated": 1}.get(name, len(items))
            self.push(items[:typed], context._replace(in_type=True))
            self.push(items[typed:], context._replace(in_type=False))
        else:
            self.push(items, context)

    def visit_Expr(self, node: ast.Expr, context: _Context, use: Use) -> None:
        self.pending.append((node.value, context, Use.COMMAND if type(node.value) is ast.Call else Use.READ))

    def visit_Call(self, node: ast.Call, context: _Context, use: Use) -> None:
        if context.in_type:
            context = context._replace(in_type=False)
        context.body.changes_results |= use is Use.MUTATE
        callee_use = use if use in (Use.COMMAND, Use.DECORATE) else Use.COMMAND if use is Use.MUTATE else Use.CALL
        self.pending.append((node.func, context, callee_use))
        arguments = [*node.args, *[keyword.value for keyword in node.keywords]]
        name = last_name(node.func)
        if name in CLASS_MAKERS:
            context.body.attributes.add(BASE_HOOK)
        if name in TYPE_FUNCTIONS:
            types = arguments[TYPE_FUNCTIONS[name]]
            self.push(types, context._replace(in_type=True))
            arguments = [argument for argument in arguments if argument not in types]
        elif type(node.func) is ast.Name and name in _SPECIAL_BUILTINS:
            if name in ("setattr", "delattr", "next") and arguments:
                self.pending.append((ast.Attribute(arguments.pop(0), "", ast.Store()), context, Use.MUTATE))
            elif _reaches_namespace(name, node, context.scope):
                self.result.namespace_calls.append((node, context.key))
        self.push(arguments, context, Use.ARGUMENT)

    def visit_List(self, node: ast.List | ast.Tuple, context: _Context, use: Use) -> None:
        self.push(node.elts, context)

    visit_Tuple = visit_List

    def visit_AugAssign(self, node: ast.AugAssign, context: _Context, use: Use) -> None:
        if isinstance(node.target, ast.Name):
            self.uses.append((node.target.id, ("",), Use.MUTATE, node.target, context))
        self.push([node.target, node.value], context)

    def visit_AnnAssign(self, node: ast.AnnAssign, context: _Context, use: Use) -> None:
        self.annotate([node.annotation], context, evaluated=context.scope.kind != "function")
        self.push([node.target], context)
        self.push([node.value], context._replace(in_type=last_name(node.annotation) == "TypeAlias"))

    def visit_NamedExpr(self, node: ast.NamedExpr, context: _Context, use: Use) -> None:
        scope = context.scope
        while scope.kind == "comprehension" and scope.parent:
            scope = scope.parent
        self.bind(node.target.id, node.target, context._replace(scope=scope))
        self.push([node.value], context)

    def visit_Global(self, node: ast.Global, context: _Context, use: Use) -> None:
        context.scope.declared_global.update(_mangled(name, context.class_name) for name in node.names)
        self.result.global_statements.append(node)

    def visit_Import(self, node: Import, context: _Context, use: Use) -> None:
        context.body.imports.append(node)
        for alias in node.names:
            self.bind(bound_name(alias) if alias.name != "*" else None, node, context)

    visit_ImportFrom = visit_Import

    def visit_ExceptHandler(self, node: ast.AST, context: _Context, use: Use) -> None:
        self.bind(getattr(node, "name", None) or getattr(node, "rest", None), node, context)
        self.children(node, context, use)

    visit_MatchAs = visit_MatchStar = visit_MatchMapping = visit_ExceptHandler

    def visit_FunctionDef(self, node: Function, context: _Context, use: Use) -> None:
        self.bind(node.name, node, context)
        self.push(node.decorator_list, context, Use.DECORATE)
        generic = self.with_type_parameters(node, context)
        inner = self.enter_function(node.args, node.name, context, generic.scope)
        self.annotate([node.returns, *(parameter.annotation for parameter in parameters_of(node.args))], generic)
        self.push(node.body, inner._replace(function=context.function or node))

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_Lambda(self, node: ast.Lambda, context: _Context, use: Use) -> None:
        self.push([node.body], self.enter_function(node.args, LAMBDAS, context, context.scope))

    def enter_function(self, arguments: ast.arguments, name: str, context: _Context, parent: _Scope) -> _Context:
        self.push([*arguments.defaults, *arguments.kw_defaults], context)
        names = tuple(_mangled(parameter.arg, context.class_name) for parameter in parameters_of(arguments))
        self.result.local_names.update(names)
        inner = context._replace(scope=_Scope("function", parent, set(names), parameters=names), in_type=False)
        if context.when is not When.IMPORT:
            return inner
        body = self.result.bodies.setdefault(name, Body(is_method=context.scope.kind == "class" and name != LAMBDAS))
        return inner._replace(key=name, body=body, when=When.CALL)

    def visit_ClassDef(self, node: ast.ClassDef, context: _Context, use: Use) -> None:
        self.bind(node.name, node, context)
        self.push(node.decorator_list, context, Use.DECORATE)
        generic = self.with_type_parameters(node, context)
        self.push(node.bases, generic, Use.INHERIT)
        if node.bases:
            context.body.attributes.add(BASE_HOOK)
        for keyword in node.keywords:
            self.push([keyword.value], generic, Use.CALL if keyword.arg == "metaclass" else Use.ARGUMENT)
        scope = _Scope("class", generic.scope, class_body=node.body)
        self.push(node.body, context._replace(scope=scope, class_name=node.name))

    def visit_TypeAlias(self, node: Any, context: _Context, use: Use) -> None:
        self.push([node.name], context)
        self.push([node.value], self.lazily(self.with_type_parameters(node, context)))

    def with_type_parameters(self, node: ast.AST, context: _Context) -> _Context:
        parameters = getattr(node, "type_params", None)
        if not parameters:
            return context
        inner = context._replace(scope=_Scope("generic", context.scope, {parameter.name for parameter in parameters}))
        self.push((child for parameter in parameters for child in ast.iter_child_nodes(parameter)), self.lazily(inner))
        return inner

    def lazily(self, context: _Context) -> _Context:
        """For a type that Python evaluates on first use, as it does a lambda's body."""
        if context.when is not When.IMPORT:
            return context._replace(in_type=True)
        body = self.result.bodies.setdefault(LAMBDAS, Body())
        return context._replace(key=LAMBDAS, body=body, when=When.CALL, in_type=True)

    def annotate(self, annotations: Sequence[ast.expr | None], context: _Context, evaluated: bool = True) -> None:
        when = context.when if evaluated and not self.postponed else When.ANNOTATION
        self.push(annotations, context._replace(when=when, in_type=True))

    def visit_ListComp(self, node: Any, context: _Context, use: Use) -> None:
        inner = context._replace(scope=_Scope("comprehension", context.scope))
        for number, clause in enumerate(node.generators):
            self.push([clause.iter], inner if number else context)
            self.push([clause.target, *clause.ifs], inner)
        self.push([node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt], inner)

    visit_SetComp = visit_DictComp = visit_GeneratorExp = visit_ListComp

    def resolve(self) -> None:
        self.bindings.sort(key=lambda binding: _position(binding[1]))
        for name, node, context in self.bindings:
            if context.scope.kind != "module" and name not in context.scope.declared_global:
                self.result.local_names.add(name)
            elif context.when is When.IMPORT:
                self.result.binds[name] = None
            else:
                context.body.references.append(Reference(name, (), Use.REBIND, When.CALL, node, context.function))
        for name, attributes, use, node, context in reversed(self.uses):
            name = _mangled(name, context.class_name) if context.class_name else name
            node = context.quoted_in or node
            if context.scope.parent and (owner := _local_owner(name, context, node)):
                _note_local_use(name, attributes, use, owner, context.body)
            else:
                context.body.references.append(Reference(name, attributes, use, context.when, node, context.function))


_VISITORS: dict[str, Callable[[_Scanner, Any, _Context, Use], None]] = {
    name.removeprefix("visit_"): method for name, method in vars(_Scanner).items() if name.startswith("visit_")
}
_SPECIAL_BUILTINS = {"setattr", "delattr", "next", "globals", "locals", "vars", "dir", "eval", "exec"}


def parameters_of(arguments: ast.arguments) -> list[ast.arg]:
    every = [*arguments.posonlyargs, *arguments.args, arguments.vararg, *arguments.kwonlyargs, arguments.kwarg]
    return [parameter for parameter in every if parameter]


def _reaches_namespace(builtin: str, call: ast.Call, scope: _Scope) -> bool:
    if builtin in ("eval", "exec"):
        return len(call.args) == 1 and not call.keywords
    return not call.args and (builtin == "globals" or scope.kind == "module")


def _mangled(name: str, class_name: str) -> str:
    if class_name and name.startswith("__") and not name.endswith("__") and class_name.strip("_"):
        return f"_{class_name.lstrip('_')}{name}"
    return name


def _position(node: ast.AST) -> _Position:
    return getattr(node, "lineno", 0), getattr(node, "col_offset", 0)


def _local_owner(name: str, context: _Context, node: ast.AST) -> _Scope | None:
    scope = context.scope
    sees_class = True
    while scope.parent:
        if scope.kind != "class":
            if name in scope.declared_global:
                return None
            if name in scope.bound:
                return scope
        elif not sees_class:
            if name == "__class__":
                return scope
        elif name in scope.bound or name in scope.declared_global:
            return scope if _class_has_bound(name, scope, context, node) else None
        sees_class &= scope.kind == "generic"
        scope = scope.parent
    return None


def _class_has_bound(name: str, scope: _Scope, context: _Context, node: ast.AST) -> bool:
    """In a class body a name means the global, until the class has bound it for certain."""
    # `get_type_hints` looks a class's annotations up in the module, whatever the class binds.
    if name in scope.declared_global or context.when is When.ANNOTATION:
        return False
    place, earlier = _position(node), []
    blocks = [scope.class_body]
    for block in blocks:
        for statement in block:
            if (statement.end_lineno or 0, statement.end_col_offset or 0) <= place:
                earlier.append(statement)
            elif not isinstance(statement, Function | ast.ClassDef) and _position(statement) <= place:
                blocks += [inner for inner in blocks_of(statement) if _position(inner[0]) <= place][-1:]
                if isinstance(statement, ast.For) and name in target_names(statement.target):
                    return place >= _position(statement.body[0])
    return name in {_mangled(each, context.class_name) for each in certain_bindings(earlier)}


def _note_local_use(name: str, attributes: tuple[str, ...], use: Use, owner: _Scope, body: Body) -> None:
    if use in CALLS and not attributes:
        body.calls_unknown = True
    changes = use is Use.MUTATE or (use in CALLS and attributes and attributes[-1] in MUTATING_METHODS)
    if not changes or name not in owner.parameters or attributes == ("",) and name == "kwargs":
        return
    if not (body.is_method and name == owner.parameters[0]):
        body.changes_arguments = True
    elif name != "self" or attributes[0] == "__class__":
        body.changes_class = True
    elif len(attributes) > 1:
        body.changed_through_self.add(attributes[0])
