"""Lists what some statements do with each expression as they run: load it, call it, change it or hand it on."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from splitter.facts.values import Code, split_chain
from splitter.model.imported_names import imported_names
from splitter.model.library import CALLBACK_TAKERS, is_standard
from splitter.model.references import Function, Import
from splitter.model.statements import dotted_parts, is_main_guard, is_type_checking, target_names
from splitter.model.walking import children

_CHANGE_FIRST_ARGUMENT = {"setattr", "delattr", "next"}
_SEQUENCES = (ast.List, ast.Tuple, ast.Set)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


class Action(Enum):
    """What code does with an expression."""

    LOAD = auto()
    HAND_ON = auto()
    """It is an argument, is iterated or is subscripted, any of which may change it."""
    CHANGE = auto()
    CALL = auto()
    DECORATE = auto()
    DERIVE = auto()


class Site(NamedTuple):
    action: Action
    node: ast.expr
    code: Code
    is_untraced: bool = False
    """It starts at a variable of a comprehension."""

    @property
    def written(self) -> str:
        """The callee or object as the code writes it, without arguments and subscripts."""
        root, links = split_chain(self.node)
        steps = (f".{link.attr}" if isinstance(link, ast.Attribute) else "" for link in links)
        return (getattr(root, "id", "") + "".join(steps)).lstrip(".") or "lambda"


def find_sites(code: Code, nodes: Sequence[ast.AST], skip: set[ast.AST]) -> Iterator[Site]:
    """Yields the uses that running some statements makes. Functions that they define don't run, nor do annotations."""
    pending: list[tuple[ast.AST, Action, Code, frozenset[str]]] = [(n, Action.LOAD, code, frozenset()) for n in nodes]
    while pending:
        node, action, scope, hidden = pending.pop()
        if node in skip:
            continue
        if type(node) is ast.Name and type(node.ctx) is ast.Load:  # Half of all nodes.
            yield Site(action, node, scope, node.id in hidden)
            continue
        if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            pending.append((node.value, Action.CHANGE, scope, hidden))
            pending += [(node.slice, Action.LOAD, scope, hidden)] if isinstance(node, ast.Subscript) else []
            continue
        if isinstance(node, ast.expr) and not (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)):
            is_named = isinstance(node, ast.Name) or (isinstance(node, ast.Attribute) and bool(dotted_parts(node)))
            if isinstance(node, ast.Name | ast.Attribute) or action not in (Action.LOAD, Action.HAND_ON):
                is_hidden = bool(hidden) and getattr(split_chain(node)[0], "id", "") in hidden
                yield Site(action, node, scope, is_hidden)
            if is_named:
                continue
        if isinstance(node, _COMPREHENSIONS):
            hidden = hidden.union(*(target_names(clause.target) for clause in node.generators))
        elif isinstance(node, ast.ClassDef):
            pending += [(each, Action.LOAD, Code(scope.path, node, scope), hidden) for each in node.body]
        elif isinstance(node, Import) and isinstance(scope.node, Function):
            for each in imported_names(node, ""):
                if not is_standard(each.module):  # The function may be there to load it.
                    yield Site(Action.CALL, ast.copy_location(ast.Name(each.name), node), scope, is_untraced=True)
        pending += [(part, how, scope, hidden) for part, how in _parts(node) if part and type(part) is not ast.Constant]


def _parts(node: ast.AST) -> list[tuple[ast.AST | None, Action]]:
    """Lists the children of a node that are evaluated with it, and what is done with each."""
    if isinstance(node, ast.Call):
        return _parts_of_call(node)
    if isinstance(node, _SEQUENCES):
        return [(item, Action.LOAD) for item in node.elts]
    loaded: Iterable[ast.AST | None]
    special: list[tuple[ast.AST | None, Action]] = [
        (decorator, Action.DECORATE) for decorator in getattr(node, "decorator_list", ())
    ]
    match node:
        case ast.FunctionDef(args=args) | ast.AsyncFunctionDef(args=args) | ast.Lambda(args=args):
            loaded = [*args.defaults, *args.kw_defaults]
        case ast.ClassDef(_, bases, keywords):
            special += [(base.value if isinstance(base, ast.Subscript) else base, Action.DERIVE) for base in bases]
            special += [(each.value, Action.CALL if each.arg == "metaclass" else Action.HAND_ON) for each in keywords]
            loaded = ()
        case ast.AnnAssign(target, _, value):
            loaded = [target, value]
        case ast.If(_, _, orelse) if is_main_guard(node) or is_type_checking(node):
            loaded = orelse
        case ast.Raise():
            loaded = ()
        case ast.Assert(test):
            loaded = [test]
        case ast.Expr(ast.BinOp(left, _, right)) | ast.AugAssign(left, _, right):  # Such as `extract >> load`.
            special += [(left, Action.HAND_ON), (right, Action.HAND_ON)]
            loaded = ()
        case ast.For(iter=used) | ast.comprehension(iter=used) | ast.Starred(used) | ast.Subscript(used):
            special.append((used, Action.HAND_ON))
            loaded = (child for child in children(node) if child is not used)
        case _:
            loaded = children(node)
    return [*special, *((child, Action.LOAD) for child in loaded)]


def _parts_of_call(call: ast.Call) -> list[tuple[ast.AST | None, Action]]:
    parts: list[tuple[ast.AST | None, Action]] = [(call.func, Action.CALL)]
    parts += [(each, Action.HAND_ON) for each in call.args]
    parts += [(each.value, Action.HAND_ON) for each in call.keywords]
    name = getattr(call.func, "id", None) or getattr(call.func, "attr", "")
    if name in _CHANGE_FIRST_ARGUMENT and isinstance(call.func, ast.Name):
        parts += [(each, Action.CHANGE) for each in call.args[:1]]
    if name == "type" and len(call.args) == 3:
        parts += [(each, Action.DERIVE) for each in getattr(call.args[1], "elts", call.args[1:2])]
    if name in CALLBACK_TAKERS:
        keys = [each.value for each in call.keywords if each.arg == "key"]
        callbacks = keys if name in ("sorted", "sort", "min", "max") else call.args[:1]
        parts += [(each, Action.CALL) for each in callbacks]
    return parts
