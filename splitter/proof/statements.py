"""Reads what single statements bind and import, without entering the functions and classes that they define."""

import ast
from collections.abc import Iterator, Sequence
from typing import NamedTuple

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
IMPORTS = (ast.Import, ast.ImportFrom)
TRIES = (ast.Try, ast.TryStar)
_WITHS = (ast.With, ast.AsyncWith)
_COMPOUND = (ast.If, ast.For, ast.AsyncFor, ast.While, ast.Match, *TRIES, *_WITHS)

# Labels for the arms that an import can stand in. Any other label states a condition.
TYPING = "type checking"
SCRIPT = "script"
ATTEMPT = "try"

Chain = tuple[str, ...]
Guard = frozenset[str]
UNGUARDED: Guard = frozenset()


class Imported(NamedTuple):
    """One name of an import statement. `module` is `None` for the `name = None` that stands in for a failed one."""

    name: str
    level: int
    module: str | None
    attribute: str | None
    binds_root: bool
    """`import a.b` binds `a`, where `import a.b as c` binds `a.b`."""
    guard: Guard
    line: int

    @property
    def runs(self) -> bool:
        """Whether it can take place when the module is imported."""
        return TYPING not in self.guard and SCRIPT not in self.guard


def chain_of(node: ast.AST) -> Chain | None:
    """Return `("a", "b")` for `a.b`."""
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    return (node.id, *reversed(parts)) if isinstance(node, ast.Name) else None


def last_name(node: ast.AST) -> str:
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def string_of(node: ast.AST | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def is_docstring(statement: ast.AST) -> bool:
    return isinstance(statement, ast.Expr) and string_of(statement.value) is not None


def assignment(statement: ast.AST) -> tuple[str, ast.expr] | None:
    """Return the name and value of `name = value` or `name: annotation = value`."""
    match statement:
        case ast.Assign(targets=[ast.Name(id=name)], value=value):
            return name, value
        case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value):
            return name, value
    return None


def parameters_of(arguments: ast.arguments) -> list[ast.arg]:
    every = [*arguments.posonlyargs, *arguments.args, arguments.vararg, *arguments.kwonlyargs, arguments.kwarg]
    return [parameter for parameter in every if parameter]


def blocks(statement: ast.AST) -> list[list[ast.stmt]]:
    if not isinstance(statement, _COMPOUND):
        return []
    if isinstance(statement, ast.Match):
        return [case.body for case in statement.cases]
    if isinstance(statement, TRIES):
        handlers = [handler.body for handler in statement.handlers]
        return [statement.body, *handlers, statement.orelse, statement.finalbody]
    return [statement.body] if isinstance(statement, _WITHS) else [statement.body, statement.orelse]


def within(statement: ast.stmt) -> Iterator[ast.stmt]:
    """Yield the statement and those in its blocks, outer ones first."""
    stack = [statement]
    while stack:
        yield (node := stack.pop())
        stack += [inner for block in blocks(node) for inner in block][::-1]


def only_imports(statement: ast.stmt) -> bool:
    """Whether this is an import, or an `if` or `try` that holds imports and at most `pass` and `name = None`."""
    found = False
    for node in within(statement):
        if isinstance(node, IMPORTS):
            found = True
        elif not isinstance(node, (ast.If, *TRIES, ast.Pass)) and not _stand_ins(node):
            return False
    return found


def _stand_ins(statement: ast.stmt) -> list[str]:
    match statement:
        case ast.Assign(value=ast.Constant(value=None), targets=targets):
            names = [target.id for target in targets if isinstance(target, ast.Name)]
            return names if len(names) == len(targets) else []
    return []


def is_script_test(test: ast.expr) -> bool:
    match test:
        case ast.Compare(left=left, ops=[ast.Eq()], comparators=[right]):
            return {last_name(side) or string_of(side) for side in (left, right)} == {"__name__", "__main__"}
    return False


def is_platform_test(test: ast.expr) -> bool:
    """Whether a condition has one answer wherever it is asked, as one on `sys.platform` or `os.name` has."""
    names = {node.id for node in ast.walk(test) if isinstance(node, ast.Name)}
    return bool(names) and names <= {"sys", "os", "platform", "version_info"} and "environ" not in ast.unparse(test)


def condition_label(test: ast.expr) -> str:
    """Describe a condition without the modules that its names are reached through."""
    words = []
    stack: list[ast.AST] = [test]
    while stack:
        node = stack.pop()
        if chain_of(node):
            words.append(last_name(node))
        else:
            words.append(repr(node.value) if isinstance(node, ast.Constant) else last_name(node) or type(node).__name__)
            stack += ast.iter_child_nodes(node)
    return " ".join(words)


def arms(statement: ast.stmt, guard: Guard, copyable: bool) -> list[tuple[list[ast.stmt], Guard]]:
    """Return each block with the guard that it runs under.

    A guard that may be copied has its conditions written out; those of other statements are compared as code.
    """
    labels: Sequence[str] = ()
    if isinstance(statement, ast.If):
        if last_name(statement.test) == "TYPE_CHECKING":
            labels = (TYPING, "")
        elif is_script_test(statement.test):
            labels = (SCRIPT, "")
        else:
            condition = condition_label(statement.test) if copyable else ""
            labels = (f"if {condition}", f"unless {condition}")
    elif isinstance(statement, TRIES):
        caught = [condition_label(handler.type) if copyable and handler.type else "" for handler in statement.handlers]
        labels = (ATTEMPT, *(f"except {label}" for label in caught), ATTEMPT, "")
    elif isinstance(statement, ast.For | ast.AsyncFor | ast.While | ast.Match):
        labels = ["a block that may not run"] * len(blocks(statement))
    found = blocks(statement)
    padded = labels or [""] * len(found)
    return [(block, guard | {label} if label else guard) for block, label in zip(found, padded, strict=True)]


def imported_by(statement: ast.stmt, guard: Guard, copyable: bool) -> list[Imported]:
    """Return the names that this very statement imports."""
    found = []
    if isinstance(statement, ast.Import):
        for alias in statement.names:
            name = alias.asname or alias.name.partition(".")[0]
            found.append(Imported(name, 0, alias.name, None, not alias.asname, guard, alias.lineno))
    elif isinstance(statement, ast.ImportFrom):
        for alias in statement.names:
            module = statement.module or ""
            name = alias.asname or alias.name
            found.append(Imported(name, statement.level, module, alias.name, False, guard, alias.lineno))
    elif copyable:
        found = [Imported(name, 0, None, None, False, guard, statement.lineno) for name in _stand_ins(statement)]
    return found


def guarded(statement: ast.stmt) -> Iterator[tuple[ast.stmt, Guard, bool]]:
    """Yield the statements within one, each with its guard and whether that guards imports alone."""
    stack = [(statement, UNGUARDED, False)]
    while stack:
        node, guard, copyable = stack.pop()
        if isinstance(node, (ast.If, *TRIES)):
            copyable = copyable or only_imports(node)
        yield node, guard, copyable
        stack += [(inner, under, copyable) for block, under in arms(node, guard, copyable) for inner in block][::-1]


def target_names(targets: Sequence[ast.AST | None]) -> list[str]:
    names = []
    stack = list(reversed(targets))
    while stack:
        node = stack.pop()
        if isinstance(node, ast.Name):
            names.append(node.id)
        elif isinstance(node, ast.Tuple | ast.List):
            stack += reversed(node.elts)
        elif isinstance(node, ast.Starred):
            stack.append(node.value)
    return names


def defined_by(statement: ast.stmt) -> list[str]:
    """Return the names that this very statement binds, other than by import, `except ... as` or `:=`."""
    if isinstance(statement, DEFINITIONS):
        return [statement.name]
    if isinstance(statement, ast.Assign):
        return target_names(statement.targets)
    if isinstance(statement, ast.AugAssign | ast.For | ast.AsyncFor):
        return target_names([statement.target])
    if isinstance(statement, ast.AnnAssign):
        return target_names([statement.target]) if statement.value else []
    if isinstance(statement, ast.With | ast.AsyncWith):
        return target_names([item.optional_vars for item in statement.items])
    if isinstance(statement, ast.Match):
        patterns = (node for case in statement.cases for node in ast.walk(case.pattern))
        return [name for node in patterns if (name := getattr(node, "name", None) or getattr(node, "rest", None))]
    return target_names([getattr(statement, "name", None)])  # `type X = ...`


def bound_by(statement: ast.stmt) -> set[str]:
    return {*defined_by(statement), *(entry.name for entry in imported_by(statement, UNGUARDED, False))}


def certainly_bound(statement: ast.stmt) -> set[str]:
    """Return the names that are bound whichever arms run. A loop is taken to run at least once."""
    bound: dict[ast.stmt, set[str]] = {}
    for node in reversed(list(within(statement))):
        found = [{name for inner in block for name in bound[inner]} for block in blocks(node)]
        finishing = [not block or not isinstance(block[-1], ast.Raise) for block in blocks(node)]
        always: set[str] = set()
        if isinstance(node, TRIES):
            always, found, finishing = found[-1], [found[0] | found[-2], *found[1:-2]], finishing[:-2]
        if isinstance(node, (ast.If, *TRIES)):
            ways = [names for names, finishes in zip(found, finishing, strict=True) if finishes]
            bound[node] = always | (set.intersection(*ways) if ways else set())
        elif isinstance(node, ast.Match):
            bound[node] = set()
        else:
            bound[node] = bound_by(node).union(*found)
    return bound[statement]
