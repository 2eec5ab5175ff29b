"""Finds what a statement does to the world outside the project. Only what is known to be harmless counts as such.

Calls into the project's own code are followed. Any other call is judged by the table of libraries, and one that
can't be traced may do anything. What happens to the project's own variables is the subject of `effects`.
"""

import ast
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from splitter.facts.values import Code, Instance, Value, Values, leading_attributes, split_chain
from splitter.libraries import Behaviour, Column, behaviour_of, is_listed
from splitter.model.definitions import DISPLAYS, Definition
from splitter.model.imported_names import imported_names
from splitter.model.library import CALLBACK_TAKERS, LOGGING_METHODS, MUTATING_METHODS, VALUE_METHODS, is_standard
from splitter.model.references import Function, Import
from splitter.model.statements import decorator_names, dotted_parts, is_main_guard, is_type_checking, target_names

CONSTRUCTORS = ("__new__", "__init__", "__post_init__")
_RANK = {behaviour: rank for rank, behaviour in enumerate(reversed(Behaviour))}
_CHANGE_FIRST_ARGUMENT = {"setattr", "delattr", "next"}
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


class Verdict(NamedTuple):
    behaviour: Behaviour
    name: str = ""
    """The name from outside the project that gave rise to it, if it could be traced."""


class OutsideUse(NamedTuple):
    """A place where a statement reads the outside world, or may change it."""

    behaviour: Behaviour
    action: Action
    written: str
    """The callee or object as the statement writes it."""
    name: str
    line: int

    @property
    def names(self) -> tuple[str, ...]:
        """What `--allow KIND:NAME` may call it."""
        return tuple(dict.fromkeys(filter(None, (self.written, self.written.rpartition(".")[2], self.name))))

    @property
    def spelling(self) -> str:
        """The use as a message names it."""
        shapes = {Action.CALL: "`{}()`", Action.DECORATE: "`@{}`", Action.DERIVE: "deriving from `{}`"}
        return shapes.get(self.action, "this use of `{}`").format(self.written)


_PURE = Verdict(Behaviour.PURE)
_UNTRACED = Verdict(Behaviour.UNKNOWN)


class _Site(NamedTuple):
    action: Action
    node: ast.expr
    code: Code
    is_untraced: bool = False
    """It starts at a variable of a comprehension."""


class PurityReader:
    def __init__(self, values: Values) -> None:
        self.values, self.index = values, values.index
        self._direct: dict[Code, tuple[Verdict, list[Code]]] = {}
        self._total: dict[Code, Verdict] = {}
        self._by_name: dict[tuple[object, ...], Verdict] = {}
        self._made_by_unread_code: dict[Definition, bool] = {}

    def outside_uses(self, path: str, nodes: Sequence[ast.AST], skip: Iterable[ast.AST] = ()) -> list[OutsideUse]:
        """Lists the first use of each name by which top-level code reads or may change the outside world."""
        found: dict[tuple[object, ...], OutsideUse] = {}
        top = Code(path)
        for site in _sites(top, nodes, set(skip)):
            parts = dotted_parts(site.node)
            key = (path, site.action, *parts) if parts and site.code is top and not site.is_untraced else (site,)
            if key not in self._by_name:
                self._by_name[key] = self._judge(site)
            behaviour, name = self._by_name[key]
            if behaviour is not Behaviour.PURE and key not in found:
                found[key] = OutsideUse(behaviour, site.action, _as_written(site.node), name, site.node.lineno)
        return sorted(found.values(), key=lambda use: (-_RANK[use.behaviour], use.line))

    def _judge(self, site: _Site) -> Verdict:
        return _worst(self._run(each) if isinstance(each, Code) else each for each in self._consequences(site))

    def _run(self, first: Code) -> Verdict:
        """Judges a function together with all that it calls."""
        if first not in self._total:
            verdict, seen, pending = _PURE, {first}, [first]
            while pending and verdict.behaviour is not Behaviour.UNKNOWN:
                code = pending.pop()
                own, called = (self._total[code], []) if code in self._total else self._read(code)
                verdict = _worst((verdict, own))
                pending += [each for each in called if each not in seen]
                seen.update(called)
            self._total[first] = verdict
        return self._total[first]

    def _read(self, code: Code) -> tuple[Verdict, list[Code]]:
        if code not in self._direct:
            self._direct[code] = _PURE, []
            body = getattr(code.node, "body", [])
            sites = _sites(code, body if isinstance(body, list) else [body], set())
            found = [each for site in sites for each in self._consequences(site)]
            called = dict.fromkeys(each for each in found if isinstance(each, Code))
            self._direct[code] = _worst(each for each in found if isinstance(each, Verdict)), list(called)
        return self._direct[code]

    def _consequences(self, site: _Site) -> Iterator[Verdict | Code]:
        """Yields what is certain of one use, and the project's functions that it runs."""
        action, node, code, is_untraced = site
        root, links = split_chain(node)
        name = root.id if isinstance(root, ast.Name) and not is_untraced else None
        definition = None
        is_global = name is not None and not self.values.scope_of(code, name)
        if name and is_global:
            definition = self.index.resolve(code.path, name, leading_attributes(links)).definition
            if definition and definition.path != self.index.path and is_mutable(definition):
                yield Verdict(Behaviour.READS)  # Unread code may hold it.
        if not is_untraced and (definition or not is_global):
            yield from self._accessors(site, links)
        if not is_global and action in (Action.LOAD, Action.HAND_ON):
            return  # A variable's value was judged where it was made.
        for value in (None,) if is_untraced else self.values.of(code, node):
            if action is Action.DERIVE:
                yield from self._derive(value)
            elif isinstance(value, str):
                yield _judge_name(site, value)
            elif action in (Action.CALL, Action.DECORATE):
                yield from self._call(site, value)
                if definition and not _is_own_method(definition, links) and self._is_made_by_unread_code(definition):
                    yield _UNTRACED  # It may hold a third party's object.

    def _accessors(self, site: _Site, links: list[ast.expr]) -> Iterator[Code]:
        """Yields the properties and special methods that using one of the project's objects may run."""
        for link in (link for link in links if isinstance(link, ast.Attribute)):
            for owner in (each for each in self.values.of(site.code, link.value) if isinstance(each, Instance)):
                members = list(self._methods(owner, [link.attr]))
                yield from filter(_is_property, members) if members else self._methods(owner, ["__getattr__"])
        for value in self.values.of(site.code, site.node) if site.action is Action.HAND_ON else ():
            if isinstance(value, Instance):
                yield from self._methods(value, ["__getitem__", "__iter__", "__next__"])

    def _call(self, site: _Site, value: Value) -> Iterator[Verdict | Code]:
        if isinstance(value, Instance):
            for method in self.values.attribute(value, "__call__"):
                yield method if isinstance(method, Code) else _UNTRACED
        elif isinstance(value, Code) and isinstance(value.node, ast.ClassDef):
            yield from self._methods(value, CONSTRUCTORS)
            yield from self._field_factories(site, value)
            yield from (_judge_name(site, base) for base in self.values.lineage(value) if isinstance(base, str))
            for metaclass in self.values.metaclasses(value):
                yield from self._methods(metaclass, ["__call__"])
        elif isinstance(value, Code):
            yield value
        elif not _is_harmless_method(site):
            yield _UNTRACED

    def _field_factories(self, site: _Site, owner: Code) -> Iterator[Verdict | Code]:
        """Yields what a generated constructor calls, as for `field(default_factory=...)`."""
        for member in (each for each in self.values.lineage(owner) if isinstance(each, Code)):
            defaults = (getattr(each, "value", None) for each in getattr(member.node, "body", ()))
            keywords = (each for default in defaults for each in getattr(default, "keywords", ()))
            for keyword in (each for each in keywords if each.arg in ("default_factory", "factory")):
                for factory in self.values.of(member, keyword.value):
                    if isinstance(factory, str):
                        yield _judge_name(site, factory)
                    elif _is_class(factory):
                        yield from self._methods(factory, CONSTRUCTORS)
                    else:
                        yield from self._call(site, factory)

    def _derive(self, parent: Value) -> Iterator[Verdict | Code]:
        if not isinstance(parent, Code):
            name = parent if isinstance(parent, str) else ""
            yield _PURE if is_standard(name) else Verdict(behaviour_of(name), name)
            return
        yield from self._methods(parent, ["__init_subclass__"])
        ancestors: list[Value] = [*self.values.lineage(parent)]
        for metaclass in self.values.metaclasses(parent):
            yield from self._methods(metaclass, [*CONSTRUCTORS, "__prepare__"])
            ancestors += self.values.lineage(metaclass) if isinstance(metaclass, Code) else [metaclass]
        for ancestor in (each for each in ancestors if not isinstance(each, Code)):
            yield from self._derive(ancestor)

    def _methods(self, owner: Value, names: Iterable[str]) -> Iterator[Code]:
        found = (method for name in names for method in self.values.attribute(owner, name))
        return (method for method in found if isinstance(method, Code))

    def _is_made_by_unread_code(self, definition: Definition) -> bool:
        if definition.is_data and definition not in self._made_by_unread_code:
            self._made_by_unread_code[definition] = False
            verdicts = map(self._judge, _sites(Code(definition.path), definition.nodes, set()))
            self._made_by_unread_code[definition] = any(each.behaviour is Behaviour.UNKNOWN for each in verdicts)
        return self._made_by_unread_code.get(definition, False)


def is_mutable(definition: Definition) -> bool:
    """Whether a variable's object can change. Tuples and arithmetic are taken not to."""
    value = definition.value
    is_arithmetic = isinstance(value, ast.BinOp) and ast.Constant in (type(value.left), type(value.right))
    return definition.is_data and not is_arithmetic and not isinstance(value, ast.Tuple | ast.UnaryOp)


def _is_own_method(definition: Definition, links: list[ast.expr]) -> bool:
    """Whether a call is of a list's or dict's own method, and not of one of its items."""
    return isinstance(definition.value, DISPLAYS) and len(links) == 1 and isinstance(links[0], ast.Attribute)


def _worst(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=lambda verdict: _RANK[verdict.behaviour], default=_PURE)


def _judge_name(site: _Site, name: str) -> Verdict:
    """Judges a use of something from outside the project."""
    maker = behaviour_of(name.rpartition("()")[0]) if "()" in name else None
    is_variable = is_listed(Column.VARIABLES, name.partition("[]")[0])
    if site.action is Action.DECORATE:
        return Verdict(behaviour_of(name.removesuffix("()")), name)
    if site.action is Action.CALL:
        return Verdict(_behaviour_of_call(site, name, maker), name)
    if site.action is Action.CHANGE:
        return _PURE if maker is Behaviour.PURE else Verdict(Behaviour.UNKNOWN, name)
    is_fixed = is_listed(Behaviour.PURE, name) or maker is Behaviour.PURE
    has_state = name.endswith("()") and not is_fixed and (maker is Behaviour.UNKNOWN or not is_standard(name))
    if site.action is Action.HAND_ON and has_state:
        return Verdict(Behaviour.UNKNOWN, name)
    if is_standard(name):
        return Verdict(Behaviour.READS, name) if is_variable else _PURE
    if is_listed(Behaviour.UNKNOWN, name):
        return Verdict(Behaviour.UNKNOWN, name)
    return _PURE if behaviour_of(name) is Behaviour.PURE else Verdict(Behaviour.READS, name)


def _behaviour_of_call(site: _Site, name: str, maker: Behaviour | None) -> Behaviour:
    behaviour = behaviour_of(name)
    if behaviour is not Behaviour.UNKNOWN or not is_standard(name) or is_listed(Behaviour.UNKNOWN, name):
        return behaviour
    if _only_reports(site) and name.startswith(("logging.", "warnings.")):
        return Behaviour.PURE
    method = name.rpartition(".")[2]
    is_plain_value = maker is Behaviour.PURE or (maker is Behaviour.READS and method not in MUTATING_METHODS)
    return Behaviour.PURE if is_plain_value and method in VALUE_METHODS else behaviour


def _is_harmless_method(site: _Site) -> bool:
    """A method of an object that can't be traced is taken for a string's or a container's, if it has such a name."""
    return isinstance(site.node, ast.Attribute) and (site.node.attr in VALUE_METHODS or _only_reports(site))


def _only_reports(site: _Site) -> bool:
    """Whether a function logs or warns. Few constructors and decorators would be harmless if that counted."""
    return site.code.node is not None and "".join(dotted_parts(site.node)[-1:]) in LOGGING_METHODS


def _is_class(value: Value) -> bool:
    return isinstance(value, Code) and isinstance(value.node, ast.ClassDef)


def _is_property(code: Code) -> bool:
    return code.node is not None and any("property" in name for name in decorator_names(code.node))


def _as_written(node: ast.expr) -> str:
    root, links = split_chain(node)
    steps = (f".{link.attr}" if isinstance(link, ast.Attribute) else "" for link in links)
    return (getattr(root, "id", "") + "".join(steps)).lstrip(".") or "lambda"


def _sites(code: Code, nodes: Sequence[ast.AST], skip: set[ast.AST]) -> Iterator[_Site]:
    """Yields the uses that running some statements makes. Functions that they define don't run, nor do annotations."""
    pending: list[tuple[ast.AST, Action, Code, frozenset[str]]] = [(n, Action.LOAD, code, frozenset()) for n in nodes]
    while pending:
        node, action, scope, hidden = pending.pop()
        if node in skip:
            continue
        if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            pending.append((node.value, Action.CHANGE, scope, hidden))
            pending += [(node.slice, Action.LOAD, scope, hidden)] if isinstance(node, ast.Subscript) else []
            continue
        if isinstance(node, ast.expr) and not (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)):
            is_named = isinstance(node, ast.Name) or (isinstance(node, ast.Attribute) and bool(dotted_parts(node)))
            if isinstance(node, ast.Name | ast.Attribute) or action not in (Action.LOAD, Action.HAND_ON):
                is_hidden = bool(hidden) and getattr(split_chain(node)[0], "id", "") in hidden
                yield _Site(action, node, scope, is_hidden)
            if is_named:
                continue
        if isinstance(node, _COMPREHENSIONS):
            hidden = hidden.union(*(target_names(clause.target) for clause in node.generators))
        elif isinstance(node, ast.ClassDef):
            pending += [(each, Action.LOAD, Code(scope.path, node, scope), hidden) for each in node.body]
        elif isinstance(node, Import) and isinstance(scope.node, Function):
            for each in imported_names(node, ""):
                if not is_standard(each.module):  # The function may be there to load it.
                    yield _Site(Action.CALL, ast.copy_location(ast.Name(each.name), node), scope, is_untraced=True)
        pending += [(part, how, scope, hidden) for part, how in _parts(node) if part and type(part) is not ast.Constant]


def _parts(node: ast.AST) -> list[tuple[ast.AST | None, Action]]:
    """Lists the children of a node that are evaluated with it, and what is done with each."""
    if isinstance(node, ast.Call):
        return _parts_of_call(node)
    loaded: Iterable[ast.AST | None]
    special: list[tuple[ast.AST | None, Action]] = [
        (decorator, Action.DECORATE) for decorator in getattr(node, "decorator_list", ())
    ]
    match node:
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            loaded = items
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
            loaded = (child for child in ast.iter_child_nodes(node) if child is not used)
        case _:
            loaded = ast.iter_child_nodes(node)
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
