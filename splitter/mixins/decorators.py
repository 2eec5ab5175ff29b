"""Whether a decorator can tell that its method is now defined earlier, and in another class."""

import ast
from collections.abc import Iterator

from splitter.mixins.lookup import Definition, Lookup, Target
from splitter.mixins.nodes import (
    dotted_name,
    last_word,
    scope_bindings,
)
from splitter.model.references import Function
from splitter.model.scopes import parameters_of
from splitter.project.source import Source

_PURE_MODULES = (
    *("collections.", "contextlib.", "functools.", "importlib.util.find_spec", "inspect.", "itertools.", "math."),
    *("mock.", "operator.", "os.getenv", "os.path.", "pathlib.", "platform.", "pytest.", "re.", "shutil.which"),
    *("sys.get", "sysconfig.", "textwrap.", "threading.Lock", "threading.RLock", "types.", "typing.", "unittest."),
)
_IMPURE_BUILTINS = {"eval", "exec", "globals", "input", "locals", "next", "open", "print"}
_PURE_METHODS = {*dir(str), "get", "items", "keys", "values"} - set(dir(object))
_DEEPEST_CALL = 4


class Purity:
    def __init__(self, lookup: Lookup) -> None:
        self.lookup = lookup
        self._known: dict[tuple[ast.AST, int], bool] = {}

    def of_decorator(self, source: Source, decorator: ast.expr) -> bool:
        if isinstance(decorator, ast.Call):
            arguments = [*decorator.args, *(keyword.value for keyword in decorator.keywords)]
            is_pure = self._of_target(self.lookup.resolve(source, decorator.func), 2, 0)
            return is_pure and all(self.of_value(source, argument) for argument in arguments)
        return self._of_target(self.lookup.resolve(source, decorator), 1, 0)

    def of_value(self, source: Source, value: ast.expr) -> bool:
        return all(self._of_step(source, node, set(), 0) for node in _run_now([value], 1))

    def _of_target(self, target: Target, levels: int, depth: int) -> bool:
        """Whether a call is harmless. `levels` is 2 for a factory, whose inner function runs with the class too."""
        if not isinstance(target, Definition):
            name = target or ""
            if name.startswith("builtins."):
                return name.removeprefix("builtins.") not in _IMPURE_BUILTINS
            return name.startswith(_PURE_MODULES)
        if depth > _DEEPEST_CALL:
            return False
        if (target.node, levels) not in self._known:
            self._known[target.node, levels] = True  # a call back to itself adds nothing
            self._known[target.node, levels] = self._of_definition(target, levels, depth)
        return self._known[target.node, levels]

    def _of_definition(self, target: Definition, levels: int, depth: int) -> bool:
        source, node = target
        if any(getattr(part, "attr", None) in ("__qualname__", "co_qualname", "_getframe") for part in ast.walk(node)):
            return False
        if isinstance(node, ast.ClassDef):
            members = dict(scope_bindings(node.body))
            hook = members.get("__set_name__")
            if isinstance(hook, Function) and _uses_second_parameter(hook):
                return False
            running = (members.get(name) for name in ("__new__", "__init__", "__call__")[: levels + 1])
            parts: list[Target] = [Definition(source, member) for member in running if isinstance(member, Function)]
            return all(self._of_target(part, 1, depth + 1) for part in parts) and all(
                self._of_target(base, levels, depth + 1) for base in self.lookup.bases(target)
            )
        steps = list(_run_now(node.body, levels))
        functions = [node, *(step for step in steps if isinstance(step, Function))]
        own = {parameter.arg for function in functions for parameter in parameters_of(function.args)}
        own |= {name for function in functions for name, made in scope_bindings(function.body) if _is_fresh(made)}
        return all(self._of_step(source, step, own, depth + 1) for step in steps)

    def _of_step(self, source: Source, node: ast.AST, own: set[str], depth: int) -> bool:
        """Whether a node is harmless. `own` names the call's own variables, whose attributes it may change."""
        if isinstance(node, ast.Nonlocal):
            return own.issuperset(node.names)
        if isinstance(node, ast.Global | ast.NamedExpr):
            return False
        if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            return isinstance(node, ast.Attribute) and dotted_name(node.value) in own
        if not isinstance(node, ast.Call):
            return True
        if isinstance(node.func, ast.Attribute) and node.func.attr in _PURE_METHODS:
            return True
        if isinstance(node.func, ast.Call):
            return self._of_target(self.lookup.resolve(source, node.func.func), 2, depth)
        if isinstance(node.func, ast.Attribute) and isinstance(node.func.value, ast.Call):
            return dotted_name(node.func.value.func) == "super"
        if dotted_name(node.func) == "setattr":
            return bool(node.args) and dotted_name(node.args[0]) in own
        is_local = dotted_name(node.func).partition(".")[0] in own
        return not is_local and self._of_target(self.lookup.resolve(source, node.func), 1, depth)


def _run_now(body: list[ast.stmt] | list[ast.expr], levels: int) -> Iterator[ast.AST]:
    """The nodes that run with the body: its own and, with `levels` at 2, those of the functions that it defines."""
    stack: list[tuple[ast.AST, int]] = [(node, levels) for node in body]
    while stack:
        node, level = stack.pop()
        yield node
        if isinstance(node, Function):
            stack += [(ast.Call(decorator, [], []), level) for decorator in node.decorator_list]
            stack += [(statement, level - 1) for statement in node.body if level > 1 and not _is_wrapper(node)]
        elif isinstance(node, ast.Lambda):
            stack += [(node.body, level - 1)] if level > 1 else []
        elif not isinstance(node, ast.Raise):
            stack += [(child, level) for child in ast.iter_child_nodes(node)]


def _is_wrapper(function: Function) -> bool:
    """Whether a function stands in for the method, and so runs only when that is called."""
    return any(last_word(decorator) == "wraps" for decorator in function.decorator_list)


def _is_fresh(statement: ast.AST) -> bool:
    """Whether a local variable is something other than a second name for a global object."""
    return not (isinstance(statement, ast.Assign) and dotted_name(statement.value))


def _uses_second_parameter(hook: Function) -> bool:
    owner = [parameter.arg for parameter in parameters_of(hook.args)][1:2]
    return any(isinstance(node, ast.Name) and node.id in owner for node in ast.walk(hook))
