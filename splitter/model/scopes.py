"""Finds which names some top-level code binds and uses, in which scope and when, by Python's own scoping rules."""

import ast
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from splitter.model.library import BASE_HOOK, CLASS_MAKERS, MUTATING_METHODS, TYPE_CONSTRUCTORS, TYPE_FUNCTIONS
from splitter.model.references import AT_IMPORT, CALLS, LAMBDAS, Body, Function, Import, Reference, Scan, Use, When
from splitter.model.statements import blocks_of, bound_name, certain_bindings, last_name, target_names
from splitter.project.syntax import TypeAlias, deep_recursion
from splitter.project.syntax.skimming import SKIMMED_TYPES

CONTAINER_DISPLAYS = (ast.List, ast.Set, ast.Dict, ast.ListComp, ast.SetComp, ast.DictComp)
# This is the hottest code of `plan`, and reading a member from an enum costs as much as a call.
_READ, _CALL, _COMMAND, _ARGUMENT, _MUTATE = Use.READ, Use.CALL, Use.COMMAND, Use.ARGUMENT, Use.MUTATE
_DECORATE, _IMPORT_TIME = Use.DECORATE, When.IMPORT
_SPECIAL_BUILTINS = {"setattr", "delattr", "next", "globals", "locals", "vars", "dir", "eval", "exec"}
_SPECIAL_CALLS = {*CLASS_MAKERS, *TYPE_FUNCTIONS, *_SPECIAL_BUILTINS}


@dataclass(eq=False, slots=True)
class Scope:
    kind: str
    """`module`, `class`, `function`, `comprehension`, or `generic` for type parameters."""
    parent: "Scope | None" = None
    bound: set[str] = field(default_factory=set)
    declared_global: frozenset[str] = frozenset()
    declared_nonlocal: frozenset[str] = frozenset()
    parameters: tuple[str, ...] = ()
    class_body: Sequence[ast.stmt] = ()


@dataclass(eq=False, slots=True)
class Context:
    """Where a node stands, and when it runs."""

    scope: Scope
    key: str
    body: Body
    when: When
    function: Function | None = None
    class_name: str = ""
    in_type: bool = False
    quoted_in: ast.AST | None = None

    def copy(self, scope: Scope | None = None, when: When | None = None, in_type: bool | None = None) -> "Context":
        in_type = self.in_type if in_type is None else in_type
        scope, when = scope or self.scope, when or self.when
        return Context(scope, self.key, self.body, when, self.function, self.class_name, in_type, self.quoted_in)


class NameBinding(NamedTuple):
    name: str
    node: ast.AST
    context: Context
    alias: ast.alias | None = None
    """For an import, whose `node` is the whole statement."""


def scan(nodes: Iterable[ast.AST], postponed_annotations: bool, skip: Iterable[ast.AST] = ()) -> Scan:
    """Scan statements or expressions at the top level of a module, leaving out the nodes in `skip`."""
    return ScopeWalk(nodes, postponed_annotations, set(skip)).global_names()


class ScopeWalk:
    """Every binding and every use of a name in some code, each with its context."""

    def __init__(self, nodes: Iterable[ast.AST], postponed_annotations: bool, skip: set[ast.AST]) -> None:
        self.postponed = postponed_annotations
        self.nodes, self.skip = tuple(nodes), skip
        self.result = Scan({AT_IMPORT: Body()})
        self.uses: list[tuple[str, tuple[str, ...], Use, ast.AST, Context]] = []
        self.bindings: list[NameBinding] = []
        self.parameters: list[tuple[Scope, Sequence[Any]]] = []
        """The scopes that have parameters or type parameters, with those."""
        with deep_recursion():
            self.visit(self.nodes, Context(Scope("module"), AT_IMPORT, self.result.bodies[AT_IMPORT], _IMPORT_TIME))

    def global_names(self) -> Scan:
        """Sort the bindings and uses into those of globals and the rest."""
        result = self.result
        self.bindings.sort(key=lambda binding: position(binding.node))
        for name, node, context, _ in self.bindings:
            if context.scope.parent and name not in context.scope.declared_global:
                result.local_names.add(name)
            elif context.when is _IMPORT_TIME:
                result.binds[name] = None
            else:
                context.body.references.append(Reference(name, (), Use.REBIND, When.CALL, node, context.function))
        for name, attributes, use, node, context in self.uses:
            name = mangled(name, context.class_name) if context.class_name else name
            node = context.quoted_in or node
            if not (context.scope.parent and (owner := local_owner(name, context, node))):
                context.body.references.append(Reference(name, attributes, use, context.when, node, context.function))
            elif use is not _READ and use is not _ARGUMENT:
                _note_local_use(name, attributes, use, owner, context.body)
                if _changes_object(attributes, use) and isinstance(getattr(node, "ctx", None), ast.Load):
                    self.note_changed_local(name, context)
        return result

    def note_changed_local(self, name: str, context: Context) -> None:
        context.body.changed_locals.add(((context.function,) if context.function else self.nodes, name))

    def visit(self, nodes: Iterable[Any], context: Context, use: Use = _READ) -> None:
        skip = self.skip
        for node in nodes:
            kind = type(node)
            if skip and node in skip:
                continue
            # Most nodes of a big table are constants, which matter only as quoted types or as this one string.
            if kind is ast.Constant:
                if context.in_type or node.value == "__module__":
                    self.visit_Constant(node, context, use)
            elif kind is ast.Name and type(node.ctx) is ast.Load:
                self.uses.append((node.id, (), use, node, context))
            elif visitor := _VISITORS.get(kind):
                visitor(self, node, context, use)
            elif isinstance(node, ast.AST):
                self.visit_children(node, context)

    def visit_children(self, node: ast.AST, context: Context) -> None:
        for name in node._fields:
            value = getattr(node, name, None)
            if type(value) is list:
                self.visit(value, context)
            elif isinstance(value, ast.AST) and value._fields:
                self.visit((value,), context)

    def bind(self, name: str, node: ast.AST, context: Context, alias: ast.alias | None = None) -> None:
        name = mangled(name, context.class_name) if context.class_name else name
        if name not in context.scope.declared_nonlocal:
            context.scope.bound.add(name)
        self.bindings.append(NameBinding(name, node, context, alias))

    def visit_Name(self, node: ast.Name, context: Context, use: Use) -> None:
        """Note a name that is assigned or deleted."""
        if type(node.ctx) is ast.Del:
            self.uses.append((node.id, (), use, node, context))
        self.bind(node.id, node, context)

    def visit_Constant(self, node: ast.Constant, context: Context, use: Use) -> None:
        if context.in_type and isinstance(node.value, str):
            try:
                quoted = ast.parse(f"({node.value}\n)", mode="eval").body
            except (SyntaxError, ValueError, RecursionError):
                return
            inside = context.copy(when=When.ANNOTATION)
            inside.quoted_in = context.quoted_in or node
            self.visit((quoted,), inside)
        elif node.value == "__module__":
            context.body.attributes.add("__module__")

    def visit_Attribute(self, node: ast.Attribute, context: Context, use: Use) -> None:
        if type(node.ctx) is not ast.Load:
            use = _MUTATE
        attributes: tuple[str, ...] = (node.attr,)
        root = node.value
        while type(root) is ast.Attribute:
            attributes = (root.attr, *attributes)
            root = root.value
        context.body.attributes.update(attributes)
        if type(root) is ast.Name:
            self.uses.append((root.id, attributes, use, root, context))
            return
        changes = use is _MUTATE or (use in CALLS and node.attr in MUTATING_METHODS)
        if changes and isinstance(root, ast.Call) and last_name(root.func) == "type":
            context.body.changes_class = True
        acts_on_result = use is _COMMAND and isinstance(root, ast.Call)
        self.visit((root,), context, _MUTATE if changes or acts_on_result else _READ)

    def change_in_place(self, node: ast.expr, context: Context) -> None:
        # The empty attribute tells `self.rows[0] = x`, which changes `rows`, from `self.rows = x`.
        self.visit_Attribute(ast.Attribute(node, "", ast.Store()), context, _MUTATE)

    def visit_Subscript(self, node: ast.Subscript, context: Context, use: Use) -> None:
        if type(node.ctx) is not ast.Load or use is _MUTATE:
            self.change_in_place(node.value, context)
        else:
            is_called = use in CALLS
            context.body.calls_unknown |= is_called
            self.visit((node.value,), context, use if is_called or use is Use.INHERIT else _READ)
        name = last_name(node.value)
        items = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        if context.in_type or name in TYPE_CONSTRUCTORS or use is Use.INHERIT:
            typed = {"Literal": 0, "Annotated": 1}.get(name, len(items))
            self.visit(items[:typed], context.copy(in_type=True))
            self.visit(items[typed:], context.copy(in_type=False))
        else:
            self.visit(items, context)

    def visit_Expr(self, node: ast.Expr, context: Context, use: Use) -> None:
        self.visit((node.value,), context, _COMMAND if type(node.value) is ast.Call else _READ)

    def visit_Call(self, node: ast.Call, context: Context, use: Use) -> None:
        if context.in_type:
            context = context.copy(in_type=False)
        if use is _MUTATE:
            context.body.changes_results = True
            use = _COMMAND
        elif use is not _COMMAND and use is not _DECORATE:
            use = _CALL
        self.visit((node.func,), context, use)
        arguments = [*node.args, *[keyword.value for keyword in node.keywords]] if node.keywords else node.args
        if (name := last_name(node.func)) in _SPECIAL_CALLS:
            arguments = self.special_call(name, node, arguments, context)
        self.visit(arguments, context, _ARGUMENT)

    def special_call(self, name: str, node: ast.Call, arguments: list[ast.expr], context: Context) -> list[ast.expr]:
        """Note what a well-known function does, and return the arguments that it takes like any other."""
        if name in CLASS_MAKERS:
            context.body.attributes.add(BASE_HOOK)
        if name in TYPE_FUNCTIONS:
            types = arguments[TYPE_FUNCTIONS[name]]
            self.visit(types, context.copy(in_type=True))
            return [argument for argument in arguments if argument not in types]
        if type(node.func) is ast.Name and name in _SPECIAL_BUILTINS:
            if name in ("setattr", "delattr", "next") and arguments:
                self.change_in_place(arguments[0], context)
                return arguments[1:]
            if _reaches_namespace(name, node, context.scope):
                self.result.namespace_calls.append((node, context.key))
        return arguments

    def visit_List(self, node: ast.List | ast.Tuple, context: Context, use: Use) -> None:
        self.visit(node.elts, context)

    visit_Tuple = visit_List

    def visit_Assign(self, node: ast.Assign, context: Context, use: Use) -> None:
        self.visit((*node.targets, node.value), context)

    def visit_AugAssign(self, node: ast.AugAssign, context: Context, use: Use) -> None:
        self.visit((node.target, node.value), context)
        if isinstance(node.target, ast.Name):
            self.uses.append((node.target.id, ("",), _MUTATE, node.target, context))
            # With anything but a container, it most likely makes a new number or string.
            if context.scope.parent and isinstance(node.value, CONTAINER_DISPLAYS):
                self.note_changed_local(node.target.id, context)

    def visit_AnnAssign(self, node: ast.AnnAssign, context: Context, use: Use) -> None:
        self.annotate([node.annotation], context, evaluated=context.scope.kind != "function")
        self.visit((node.target,), context)
        self.visit((node.value,), context.copy(in_type=last_name(node.annotation) == "TypeAlias"))

    def visit_NamedExpr(self, node: ast.NamedExpr, context: Context, use: Use) -> None:
        if use is _MUTATE:
            self.change_in_place(node.target, context)
        scope = context.scope
        while scope.kind == "comprehension" and scope.parent:
            scope = scope.parent
        self.bind(node.target.id, node.target, context.copy(scope))
        self.visit((node.value,), context)

    def visit_Global(self, node: ast.Global, context: Context, use: Use) -> None:
        context.scope.declared_global |= {mangled(name, context.class_name) for name in node.names}
        self.result.global_statements.append(node)

    def visit_Nonlocal(self, node: ast.Nonlocal, context: Context, use: Use) -> None:
        context.scope.declared_nonlocal |= {mangled(name, context.class_name) for name in node.names}

    def visit_Import(self, node: Import, context: Context, use: Use) -> None:
        context.body.imports.append(node)
        for alias in node.names:
            if alias.name != "*":
                self.bind(bound_name(alias), node, context, alias)

    visit_ImportFrom = visit_Import

    def visit_ExceptHandler(self, node: ast.AST, context: Context, use: Use) -> None:
        if name := getattr(node, "name", None) or getattr(node, "rest", None):
            self.bind(name, node, context)
        self.visit_children(node, context)

    visit_MatchAs = visit_MatchStar = visit_MatchMapping = visit_ExceptHandler

    def visit_FunctionDef(self, node: Function, context: Context, use: Use) -> None:
        self.bind(node.name, node, context)
        self.visit(node.decorator_list, context, _DECORATE)
        generic = self.with_type_parameters(node, context)
        inner = self.enter_function(node.args, node.name, context, generic.scope)
        self.annotate([node.returns, *(parameter.annotation for parameter in parameters_of(node.args))], generic)
        inner.function = context.function or node
        self.visit(node.body, inner)

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_Lambda(self, node: ast.Lambda, context: Context, use: Use) -> None:
        self.visit((node.body,), self.enter_function(node.args, LAMBDAS, context, context.scope))

    def enter_function(self, arguments: ast.arguments, name: str, context: Context, parent: Scope) -> Context:
        self.visit((*arguments.defaults, *arguments.kw_defaults), context)
        parameters = parameters_of(arguments)
        names = tuple(mangled(parameter.arg, context.class_name) for parameter in parameters)
        self.result.local_names.update(names)
        inner = context.copy(Scope("function", parent, set(names), parameters=names), in_type=False)
        self.parameters.append((inner.scope, parameters))
        return self.deferred(inner, name, is_method=context.scope.kind == "class" and name != LAMBDAS)

    def deferred(self, fresh: Context, key: str, is_method: bool = False) -> Context:
        """Turn a new context into that of code which runs when it is called."""
        if fresh.when is _IMPORT_TIME:
            fresh.key, fresh.when, fresh.body = key, When.CALL, self.result.bodies.setdefault(key, Body(is_method))
        return fresh

    def visit_ClassDef(self, node: ast.ClassDef, context: Context, use: Use) -> None:
        self.bind(node.name, node, context)
        self.visit(node.decorator_list, context, _DECORATE)
        generic = self.with_type_parameters(node, context)
        self.visit(node.bases, generic, Use.INHERIT)
        if node.bases:
            context.body.attributes.add(BASE_HOOK)
        for keyword in node.keywords:
            self.visit((keyword.value,), generic, _CALL if keyword.arg == "metaclass" else _ARGUMENT)
        inner = context.copy(Scope("class", generic.scope, class_body=node.body))
        inner.class_name = node.name
        self.visit(node.body, inner)

    def visit_TypeAlias(self, node: Any, context: Context, use: Use) -> None:
        self.visit((node.name,), context)
        self.visit_lazy_types((node.value,), self.with_type_parameters(node, context))

    def with_type_parameters(self, node: ast.AST, context: Context) -> Context:
        parameters = getattr(node, "type_params", None)
        if not parameters:
            return context
        inner = context.copy(Scope("generic", context.scope, {parameter.name for parameter in parameters}))
        self.parameters.append((inner.scope, parameters))
        self.visit_lazy_types((child for parameter in parameters for child in ast.iter_child_nodes(parameter)), inner)
        return inner

    def visit_lazy_types(self, nodes: Iterable[ast.AST], context: Context) -> None:
        """Visit types that Python evaluates on first use, as it does a lambda's body."""
        self.visit(nodes, self.deferred(context.copy(in_type=True), LAMBDAS))

    def annotate(self, annotations: Sequence[ast.expr | None], context: Context, evaluated: bool = True) -> None:
        if any(annotations):
            when = context.when if evaluated and not self.postponed else When.ANNOTATION
            self.visit(annotations, context.copy(when=when, in_type=True))

    def visit_ListComp(self, node: Any, context: Context, use: Use) -> None:
        inner = context.copy(Scope("comprehension", context.scope))
        for number, clause in enumerate(node.generators):
            self.visit((clause.iter,), inner if number else context)
            self.visit((clause.target, *clause.ifs), inner)
        self.visit((node.key, node.value) if isinstance(node, ast.DictComp) else (node.elt,), inner)

    visit_SetComp = visit_DictComp = visit_GeneratorExp = visit_ListComp


_VISITORS: dict[type, Callable[[ScopeWalk, Any, Context, Use], None]] = {
    TypeAlias if name == "visit_TypeAlias" else getattr(ast, name.removeprefix("visit_")): method
    for name, method in vars(ScopeWalk).items()
    if name.startswith("visit_") and not name.islower()
}
_VISITORS |= {skimmed: _VISITORS[kind] for kind, skimmed in SKIMMED_TYPES.items()}


def parameters_of(arguments: ast.arguments) -> list[ast.arg]:
    every = [*arguments.posonlyargs, *arguments.args, arguments.vararg, *arguments.kwonlyargs, arguments.kwarg]
    return [parameter for parameter in every if parameter]


def mangled(name: str, class_name: str) -> str:
    """The name that Python compiles a private name to, inside a class."""
    if class_name and name.startswith("__") and not name.endswith("__") and class_name.strip("_"):
        return f"_{class_name.lstrip('_')}{name}"
    return name


def position(node: ast.AST) -> tuple[int, int]:
    return getattr(node, "lineno", 0), getattr(node, "col_offset", 0)


def local_owner(name: str, context: Context, node: ast.AST) -> Scope | None:
    """The scope whose variable a name means at a node; `None` for a global."""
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


def _reaches_namespace(builtin: str, call: ast.Call, scope: Scope) -> bool:
    if builtin in ("eval", "exec"):
        return len(call.args) == 1 and not call.keywords
    return not call.args and (builtin == "globals" or scope.kind == "module")


def _class_has_bound(name: str, scope: Scope, context: Context, node: ast.AST) -> bool:
    """Whether a class body has certainly bound a name by then. Until it has, the name means the global."""
    # `get_type_hints` looks a class's annotations up in the module, whatever the class binds.
    if name in scope.declared_global or context.when is When.ANNOTATION:
        return False
    place, earlier = position(node), []
    blocks = [scope.class_body]
    for block in blocks:
        for statement in block:
            if (statement.end_lineno or 0, statement.end_col_offset or 0) <= place:
                earlier.append(statement)
            elif not isinstance(statement, Function | ast.ClassDef) and position(statement) <= place:
                blocks += [inner for inner in blocks_of(statement) if position(inner[0]) <= place][-1:]
                if isinstance(statement, ast.For) and name in target_names(statement.target):
                    return place >= position(statement.body[0])
    return name in {mangled(each, context.class_name) for each in certain_bindings(earlier)}


def _changes_object(attributes: tuple[str, ...], use: Use) -> bool:
    return use is _MUTATE or (use in CALLS and bool(attributes) and attributes[-1] in MUTATING_METHODS)


def _note_local_use(name: str, attributes: tuple[str, ...], use: Use, owner: Scope, body: Body) -> None:
    if use in CALLS and not attributes:
        body.calls_unknown = True
    if not _changes_object(attributes, use) or name not in owner.parameters or attributes == ("",) and name == "kwargs":
        return
    if not (body.is_method and name == owner.parameters[0]):
        body.changes_arguments = True
    elif name != "self" or attributes[0] == "__class__":
        body.changes_class = True
    elif len(attributes) > 1:
        body.changed_through_self.add(attributes[0])
