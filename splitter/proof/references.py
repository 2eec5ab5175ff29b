"""Finds the global names that a statement uses, and when. It works out scopes apart from the mover's analysis."""

import ast
import warnings
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from splitter.proof import statements
from splitter.proof.statements import UNGUARDED, Chain, Guard, Imported, chain_of, last_name, parameters_of, string_of

Time = Literal["import", "call", "typing"]
Action = Literal["read", "call", "rebind", "assign", "change"]
"""`rebind` stores through `global`; `assign` stores an attribute, as a patch does too; `change` stores an item."""

_COMPREHENSIONS = {ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp}
SETTERS = {"patch", "object", "multiple", "setattr", "delattr", "spy", "swap_attr"}
_GETTERS = {"getattr", "hasattr"}
_LEAVES = {"ctx", "op", "ops", "attr", "arg", "kind", "conversion", "type_comment", "simple", "kwd_attrs", "rest"}


class Reference(NamedTuple):
    chain: Chain
    time: Time
    action: Action
    via: tuple[Imported, ...]
    """The imports inside the statement that bind the first name; empty if it is one of the module's."""
    function: str
    """`f` or `Class.method` for a use in its body; empty for one that runs with the statement."""
    node: Any


@dataclass
class Usage:
    references: list[Reference] = field(default_factory=list)
    imports: list[tuple[Imported, str]] = field(default_factory=list)
    """Each with the function that it stands in."""
    method_calls: list[tuple[str, str]] = field(default_factory=list)
    """A method, and one that it calls on `self` or `cls`."""
    annotated: bool = False


_Arms = tuple[tuple[Guard, range], ...]
"""The blocks around a statement, each with the label that it adds and its lines."""


@dataclass(eq=False)
class _Scope:
    kind: Literal["module", "class", "function", "comprehension", "generic"]
    parent: "_Scope | None"
    time: Time
    function: str
    prefix: str = ""
    private: str = ""
    """The class whose name is put before `__private` names."""
    bound: dict[str, tuple[int, int]] = field(default_factory=dict)
    """Where each name starts to be bound, which matters in a module or a class."""
    bound_until: dict[str, int] = field(default_factory=dict)
    """For a name that a class may leave unbound, the last line on which it surely hides the global."""
    imports: dict[str, list[tuple[Imported, _Arms]]] = field(default_factory=dict)
    globals: set[str] = field(default_factory=set)
    nonlocals: set[str] = field(default_factory=set)

    def bind(self, names: Iterable[str], position: tuple[int, int] = (0, 0)) -> None:
        for name in names:
            self.bound[name] = min(self.bound.get(name, position), position)

    def inner(self, kind: Literal["class", "function", "comprehension"], name: str = "") -> "_Scope":
        if kind == "function":
            return _Scope(kind, self, "call", self.prefix + name, f"{self.prefix}{name}.", self.private)
        private = name.lstrip("_") if kind == "class" else self.private
        return _Scope(kind, self, self.time, self.function, f"{self.prefix}{name}.", private)


def survey(
    nodes: Sequence[ast.AST], lazy_annotations: bool, holes: Collection[ast.AST] = (), bodies: bool = True
) -> Usage:
    """Return what statements or expressions of a module use, leaving out `holes`.

    Without `bodies`, it also leaves out function bodies and the annotations that aren't evaluated.
    """
    return _Survey(lazy_annotations, holes, bodies).run(nodes)


def expression_in(text: str) -> ast.expr | None:
    """Parse a quoted annotation."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(f"({text}\n)", mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


class _Survey:
    def __init__(self, lazy_annotations: bool, holes: Collection[ast.AST], bodies: bool) -> None:
        self.lazy_annotations = lazy_annotations
        self.holes = holes
        self.bodies = bodies
        self.usage = Usage()
        self.uses: list[tuple[Chain, Time, Action, _Scope, Any]] = []
        self.blocks: list[tuple[Sequence[ast.stmt], _Scope, Guard, bool, _Arms]] = []
        self.expressions: list[tuple[list[Any], _Scope, Time]] = []

    def run(self, nodes: Sequence[ast.AST]) -> Usage:
        module = _Scope("module", None, "import", "")
        self.blocks.append(([node for node in nodes if isinstance(node, ast.stmt)], module, UNGUARDED, False, ()))
        self.expressions.append(([node for node in nodes if isinstance(node, ast.expr)], module, "import"))
        while self.blocks:
            block, scope, guard, copyable, around = self.blocks.pop()
            for statement in block:
                self.statement(statement, scope, guard, copyable, around)
        while self.expressions:
            self.walk(*self.expressions.pop())
        for use in self.uses:
            name, scope = use[0][0], use[3]
            is_plain_local = (
                name in scope.bound and scope.kind == "function" and not scope.imports and not scope.globals
            )
            if not is_plain_local or use[2] == "call":
                self.settle(*use)
        return self.usage

    def statement(self, node: ast.stmt, scope: _Scope, guard: Guard, copyable: bool, around: _Arms) -> None:
        time: Time = "typing" if statements.TYPING in guard else scope.time
        # The commonest statements take a short cut.
        if type(node) is ast.Expr or type(node) is ast.Return:
            self.walk([node.value], scope, time)
            return
        if type(node) is ast.Assign and not copyable and scope.kind == "function":
            scope.bound.update(dict.fromkeys(statements.target_names(node.targets), (0, 0)))
            self.walk([*node.targets, node.value], scope, time)
            return
        inner = statements.blocks(node)
        start = (inner[0][0].lineno, inner[0][0].col_offset) if inner else _end(node)
        scope.bind(statements.defined_by(node), start)
        if isinstance(node, statements.DEFINITIONS):
            self.definition(node, scope, time)
        elif isinstance(node, ast.Global):
            scope.globals.update(node.names if scope.parent else ())
        elif isinstance(node, ast.Nonlocal):
            scope.nonlocals.update(node.names)
        elif imported := statements.imported_by(node, guard, copyable):
            for entry in imported:
                scope.bind([entry.name], start)
                scope.imports.setdefault(entry.name, []).append((entry, around))
                self.usage.imports.append((entry, scope.function))
                if scope.kind == "function":
                    self.uses.append(((entry.name,), time, "rebind", scope, node))
        elif inner:
            if isinstance(node, (ast.If, *statements.TRIES)):
                copyable = copyable or statements.only_imports(node)
            for block, label in statements.arms(node, UNGUARDED, copyable):
                if block:
                    lines = range(block[0].lineno, _end(block[-1])[0] + 1)
                    self.blocks.append((block, scope, guard | label, copyable, (*around, (label, lines))))
            self.expressions.append((_heads(node, scope), scope, time))
        elif isinstance(node, ast.AnnAssign):
            if scope.kind == "function":
                scope.bind(statements.target_names([node.target]))
            self.annotation(node.annotation, scope, "typing" if scope.kind == "function" else time)
            self.expressions.append(([node.target, node.value], scope, time))
        elif type(node).__name__ == "TypeAlias":
            self.expressions.append(([getattr(node, "value")], self.generic(node, scope), "call"))  # noqa: B009
        else:
            if isinstance(node, ast.AugAssign) and (chain := chain_of(node.target)):
                self.uses.append((chain, time, "read", scope, node.target))
            elif isinstance(node, ast.Delete) and scope.kind == "function":
                scope.bind(statements.target_names(node.targets))
            self.expressions.append((list(ast.iter_child_nodes(node)), scope, time))

    def definition(
        self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef, scope: _Scope, time: Time
    ) -> None:
        if scope.kind == "function":
            self.uses.append(((node.name,), time, "rebind", scope, node))
        for decorator in node.decorator_list:
            if chain := chain_of(decorator):
                self.uses.append((chain, time, "call", scope, decorator))
            else:
                self.expressions.append(([decorator], scope, time))
        outer = self.generic(node, scope)
        if isinstance(node, ast.ClassDef):
            self.expressions.append(([*node.bases, *node.keywords], outer, time))
            body = outer.inner("class", node.name)
            self.mark_uncertain(node, body)
        else:
            self.expressions.append(([*node.args.defaults, *node.args.kw_defaults], scope, time))
            for annotation in (*(argument.annotation for argument in parameters_of(node.args)), node.returns):
                if annotation:
                    self.annotation(annotation, outer, time)
            if not self.bodies:
                return
            body = outer.inner("function", node.name)
            body.bind(argument.arg for argument in parameters_of(node.args))
        if time == "typing":
            body.time = time
        self.blocks.append((node.body, body, frozenset([statements.TYPING] if time == "typing" else []), False, ()))

    def generic(self, node: ast.stmt, scope: _Scope) -> _Scope:
        """Return the scope that holds a definition's type parameters."""
        if not (parameters := getattr(node, "type_params", None)):
            return scope
        inner = _Scope("generic", scope, scope.time, scope.function, scope.prefix, scope.private)
        inner.bind(parameter.name for parameter in parameters)
        limits = [getattr(parameter, part, None) for parameter in parameters for part in ("bound", "default_value")]
        self.expressions.append((limits, inner, "call"))
        return inner

    def mark_uncertain(self, node: ast.ClassDef, scope: _Scope) -> None:
        compound = [statement for statement in node.body if statements.blocks(statement)]
        for statement in compound:
            names = {name for inner in statements.within(statement) for name in statements.defined_by(inner)}
            scope.bound_until |= dict.fromkeys(names, statement.end_lineno or 0)
        for statement in node.body if compound else ():
            for name in statements.certainly_bound(statement):
                scope.bound_until.pop(name, None)

    def annotation(self, node: ast.expr, scope: _Scope, time: Time) -> None:
        self.usage.annotated |= scope.kind != "function"
        if not self.bodies:
            self.expressions += [] if self.lazy_annotations else [([node], scope, time)]
            return
        self.expressions.append(([node], scope, "typing" if self.lazy_annotations else time))
        stack: list[tuple[ast.AST, ast.AST | None]] = [(node, None)]
        while stack:
            part, quoted = stack.pop()
            if (text := string_of(part)) is not None:
                stack += [(tree, quoted or part)] if (tree := expression_in(text)) else []
            elif chain := chain_of(part):
                self.uses += [(chain, "typing", "read", scope, quoted)] if quoted else []
            elif isinstance(part, ast.Subscript) and last_name(part.value) in ("Literal", "Annotated"):
                typed = part.slice.elts[:1] if isinstance(part.slice, ast.Tuple) else []
                stack += [(inner, quoted) for inner in (part.value, *typed * (last_name(part.value) != "Literal"))]
            elif not isinstance(part, ast.Call):
                stack += [(inner, quoted) for inner in ast.iter_child_nodes(part)]

    def walk(self, stack: list[Any], scope: _Scope, time: Time) -> None:
        """Record the uses in some expressions. This is the hot loop: it meets every expression of the old code."""
        use, pop, push, holes = self.uses.append, stack.pop, stack.append, self.holes
        while stack:
            node = pop()
            kind = type(node)
            if kind is ast.Constant or node is None:
                continue
            if kind is ast.Name:
                reads = type(node.ctx) is ast.Load or (type(node.ctx) is ast.Del and not scope.parent)
                use(((node.id,), time, "read" if reads else "rebind", scope, node))
            elif kind is ast.keyword:
                push(node.value)
            elif kind is ast.Attribute:
                if chain := chain_of(node):
                    use((chain, time, "read" if type(node.ctx) is ast.Load else "assign", scope, node))
                else:
                    while type(node) is ast.Attribute:
                        node = node.value
                    push(node)
            elif kind is ast.Call:
                stack += node.keywords
                if chain := chain_of(node.func):
                    use((chain, time, "call", scope, node.func))
                    by_name = chain[-1] in SETTERS or chain[-1] in _GETTERS
                    stack += node.args[1:] if by_name and self.named_access(node, chain, scope, time) else node.args
                else:
                    stack += (node.func, *node.args)
            elif kind is ast.Subscript and type(node.ctx) is not ast.Load and (chain := chain_of(node.value)):
                use((chain, time, "change", scope, node.value))
                push(node.slice)
            elif holes and node in holes:
                continue
            elif kind is ast.Tuple or kind is ast.List:
                stack += node.elts
            elif kind is ast.Lambda or kind is ast.NamedExpr or kind in _COMPREHENSIONS:
                stack += self.nested(node, scope, time)
            else:
                for name in node._fields:
                    if name not in _LEAVES:
                        value = getattr(node, name, None)
                        if type(value) is list:
                            stack += value
                        elif isinstance(value, ast.AST):
                            push(value)

    def nested(self, node: Any, scope: _Scope, time: Time) -> list[Any]:
        """Take the parts that belong to another scope, and return the rest."""
        if isinstance(node, ast.NamedExpr):
            while scope.kind == "comprehension" and scope.parent:
                scope = scope.parent
            scope.bind([node.target.id], _end(node))
            self.expressions.append(([node.target], scope, time))
            return [node.value]
        if isinstance(node, ast.Lambda):
            inner = scope.inner("function", "<lambda>")
            inner.bind(argument.arg for argument in parameters_of(node.args))
            self.expressions.append(([node.body], inner, "typing" if time == "typing" else "call"))
            return [*node.args.defaults, *node.args.kw_defaults]
        inner = scope.inner("comprehension")
        parts = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        for loop in node.generators:
            inner.bind(statements.target_names([loop.target]))
            parts += [loop.target, *loop.ifs, None if loop is node.generators[0] else loop.iter]
        self.expressions.append((parts, inner, time))
        return [node.generators[0].iter]

    def named_access(self, call: ast.Call, callee: Chain, scope: _Scope, time: Time) -> bool:
        """Record `patch("a.b")`, `setattr(a, "b", ...)` and their kin as uses of `a.b`; say if this is one."""
        if not call.args:
            return False
        target = call.args[0]
        action: Action = "read" if callee[-1] in _GETTERS else "assign"
        names = [name for argument in call.args[1:2] if (name := string_of(argument)) and name.isidentifier()]
        if callee[-1] == "multiple":
            names = [keyword.arg for keyword in call.keywords if keyword.arg]
        if (chain := chain_of(target)) and names and callee[-1] != "patch":
            self.uses += [((*chain, name), time, action, scope, target) for name in names]
            return True
        parts = tuple((string_of(target) or "").split("."))
        if action == "assign" and all(part.isidentifier() for part in parts):
            via = (Imported(parts[0], 0, ".".join(parts), None, True, UNGUARDED, 0),)
            chains = [(*parts, name) for name in names] if callee[-1] == "multiple" else [parts]
            self.usage.references += [Reference(each, "call", action, via, "<patch>", target) for each in chains]
        return False

    def settle(self, chain: Chain, time: Time, action: Action, start: _Scope, node: Any) -> None:
        """Keep a use whose first name is global, or is bound by an import inside the statement."""
        name = chain[0]
        scope: _Scope | None = start
        sees_class = True
        while scope:
            if name in scope.globals:
                break
            if name in scope.bound and name not in scope.nonlocals and _hides(scope, name, node, start, sees_class):
                if name in scope.imports and action != "rebind":
                    ahead = scope is not start
                    earlier = (found for found in scope.imports[name] if ahead or found[0].line <= node.lineno)
                    if via := tuple(_seen_from(node.lineno, *found) for found in earlier):
                        self.usage.references.append(Reference(chain, time, action, via, start.function, node))
                elif action == "call" and len(chain) == 2 and name in ("self", "cls"):
                    self.usage.method_calls.append((start.function, chain[1]))
                return
            sees_class = sees_class and scope.kind == "generic"
            scope = scope.parent
        if action == "rebind" and name not in start.globals:
            return
        if start.private and name.startswith("__") and not name.endswith("__"):
            chain = (f"_{start.private}{name}", *chain[1:])
        self.usage.references.append(Reference(chain, time, action, (), start.function, node))


def _seen_from(line: int, entry: Imported, around: _Arms) -> Imported:
    """Give an import the guard that a use sees. A block that holds both is no condition."""
    labels = (label for label, lines in around if line not in lines)
    return entry._replace(guard=(entry.guard & {statements.TYPING}).union(*labels))


def _hides(scope: _Scope, name: str, node: Any, start: _Scope, sees_class: bool) -> bool:
    """Whether a scope's own binding of a name is the one that a use finds."""
    if (scope.kind == "module" and start.function) or (scope.kind == "class" and not sees_class):
        return False
    if scope.kind in ("module", "class"):
        line: int = node.lineno
        return scope.bound[name] <= (line, node.col_offset) and line <= scope.bound_until.get(name, line)
    return True


def _end(node: ast.stmt | ast.expr) -> tuple[int, int]:
    return node.end_lineno or 0, node.end_col_offset or 0


def _heads(node: ast.stmt, scope: _Scope) -> list[Any]:
    """Return the expressions of a compound statement outside its blocks."""
    if isinstance(node, statements.TRIES):
        for handler in node.handlers:
            scope.bind([handler.name] if handler.name else [], (handler.lineno, handler.col_offset))
        return [handler.type for handler in node.handlers]
    if isinstance(node, ast.Match):
        for case in node.cases:
            scope.bind(statements.defined_by(node), (case.pattern.lineno, case.pattern.col_offset))
        return [node.subject, *(part for case in node.cases for part in (case.pattern, case.guard))]
    return [child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.stmt)]
