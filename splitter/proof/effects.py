"""Works out what a statement does as its module loads, following calls into the project's own functions.

This is the proof's own reading, and it counts only what it can see. The mover must be at least as careful.
"""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from splitter.proof import generated, inert
from splitter.proof.calls import CallGraph, Function
from splitter.proof.inert import Kind
from splitter.proof.modules import Item
from splitter.proof.objects import Objects, value_of
from splitter.proof.references import Reference
from splitter.proof.resolving import Origin, Side
from splitter.proof.statements import DEFINITIONS, chain_of, defined_by, last_name

Variable = tuple[str, str]
"""A module's path and a dotted name in it. The path is empty for the likes of `os.environ`."""
Call = tuple[str, ...]
"""The names that `--allow` knows a call by, the one to suggest first."""
_PASSIVE_PARTS = ("annotation", "returns", "msg")


@dataclass
class Effects:
    acts: set[Call] = field(default_factory=set)
    """The calls and stores that may change the outside world."""
    registers: set[Call] = field(default_factory=set)
    looks: bool = False
    """It reads the outside world."""
    reads: set[Variable] = field(default_factory=set)
    writes: set[Variable] = field(default_factory=set)
    hands_over: set[Variable] = field(default_factory=set)
    """The lists, sets and dicts that it passes to a call that acts."""
    samples: set[tuple[Item, str]] = field(default_factory=set)
    """The functions that it calls and that read a name which an import replaces, each with that name."""

    def absorb(self, other: "Effects", outer: Call = ()) -> None:
        """Add the effects of a function that is called under the names `outer`."""
        self.acts.update(outer + call for call in other.acts)
        self.registers.update(outer + call for call in other.registers)
        self.looks |= other.looks
        self.reads |= other.reads
        self.writes |= other.writes
        self.hands_over |= other.hands_over
        self.samples |= other.samples


class _Use(NamedTuple):
    """What one use of a name does, and the functions that it calls, each with the name as written."""

    effects: Effects | None
    callees: list[tuple[str, Function]]


class EffectReader:
    def __init__(self, side: Side) -> None:
        self.objects = Objects(side)
        self.graph = CallGraph(side)
        self._of_statements: dict[Item, Effects] = {}
        self._of_uses: dict[object, _Use | None] = {}
        self._direct: dict[Function, tuple[Effects, list[Function]]] = {}
        self._total: dict[Function, Effects] = {}
        self._parents: dict[Item, dict[ast.AST, ast.AST]] = {}

    def of(self, item: Item) -> Effects:
        """Return the effects of a top-level statement, or of an entry of a literal."""
        if item not in self._of_statements:
            effects = self._of_statements[item] = Effects()
            if not item.is_script_block and not generated.is_generated(item, self.graph.side.name_of(item.path)):
                for name, function in dict.fromkeys(self._read_statement(item, effects)):
                    effects.absorb(self._with_callees(function), _names(name))
        return self._of_statements[item]

    def reader_of_module_name(self, item: Item) -> str | None:
        """Name the project's decorator, base class or metaclass that reads a definition's `__module__`."""
        hooks = [*self._decorators(item), *self._class_hooks(item, Effects())]
        return next((name for name, function in hooks if _reads_module_name(function)), None)

    def _read_statement(self, item: Item, effects: Effects) -> Iterator[tuple[str, Function]]:
        """Record what the statement itself does, and yield the functions that it calls, with their written names."""
        yield from self._read_body(Function(item, ""), effects)
        yield from self._decorators(item)
        yield from self._class_hooks(item, effects)
        match item.node:
            case ast.Expr(value=ast.Call(func=ast.Attribute(attr=method) as callee)) if not chain_of(callee):
                _use_outside(self.objects.evaluate(item, callee), method, effects)

    def _with_callees(self, first: Function) -> Effects:
        if first not in self._total:
            total, reached = Effects(), {first}
            pending = [first]
            for function in pending:
                effects, callees = (self._total[function], []) if function in self._total else self._read(function)
                total.absorb(effects)
                pending += [callee for callee in callees if callee not in reached]
                reached.update(callees)
            self._total[first] = total
        return self._total[first]

    def _read(self, function: Function) -> tuple[Effects, list[Function]]:
        if function not in self._direct:
            effects = Effects()
            callees = [callee for _, callee in self._read_body(function, effects)]
            self._direct[function] = effects, list(dict.fromkeys([*callees, *self.graph.called_on_self(function)]))
        return self._direct[function]

    def _read_body(self, function: Function, effects: Effects) -> Iterator[tuple[str, Function]]:
        item = function.item
        uses: dict[object, _Use | None] = {}
        for reference in self.graph.references(function):
            if reference.time == "typing" or (reference.time == "call" and not function.name):
                continue
            if reference.action == "rebind":
                effects.writes |= set() if _only_caches(function) else {(item.path, reference.chain[0])}
                continue
            if function.name and not reference.via and reference.chain[0] in item.module.replacing_imports:
                effects.samples.add((item, reference.chain[0]))
            key = self.objects.key_of(item, reference), reference.action
            if key not in self._of_uses:
                origin = self.objects.referred_to(item, reference)
                found = self._use(item, reference, origin) if origin else _use_of_unbound(item, reference)
                if origin and self._depends_on_place(reference, origin):
                    uses[reference] = found
                    continue
                self._of_uses[key] = found
            uses[key] = self._of_uses[key]
        for use in filter(None, uses.values()):
            if use.effects:
                effects.absorb(use.effects)
            yield from use.callees

    def _use(self, item: Item, reference: Reference, origin: Origin) -> _Use:
        effects, written = Effects(), ".".join(reference.chain)
        functions = self._call(item, reference, origin, effects) if reference.action == "call" else []
        if reference.action in ("read", "call") or not self._is_store(item, reference):
            self._note_read(item, reference, origin, effects)
        elif origin.item:
            effects.writes.add((origin.path, origin.name))
        elif name := self.objects.outside_name(origin):
            effects.acts.add(_names(written, name))
            effects.writes.add(("", name))
        return _Use(None if effects == Effects() else effects, [(written, function) for function in functions])

    def _depends_on_place(self, reference: Reference, origin: Origin) -> bool:
        """Whether the code around a use matters. Most uses are alike wherever they stand, and are read only once."""
        name = self.objects.outside_name(origin)
        is_outside_use = name and (_shared_variable(name) or inert.kind_of(name) is not Kind.INERT)
        return bool(is_outside_use) or reference.action == "assign" or self._is_iterator(origin)

    def _note_read(self, item: Item, reference: Reference, origin: Origin, effects: Effects) -> None:
        if origin.kind == "outside":
            if (shared := _shared_variable(origin.name)) and not self._is_passive(item, reference):
                effects.looks = True
                effects.reads.add(("", shared))
        elif origin.item and ("." in origin.name or not isinstance(origin.item.node, DEFINITIONS)):
            parts = origin.name.split(".")
            effects.reads.update((origin.path, ".".join(parts[:end])) for end in range(1, len(parts) + 1))
            if self._is_iterator(origin) and self._passed_to(item, reference.node) in inert.ITERATOR_USERS:
                effects.writes.add((origin.path, origin.name))

    def _call(self, item: Item, reference: Reference, origin: Origin, effects: Effects) -> list[Function]:
        """Record what a call does, and return the project's functions that it runs."""
        home = self.graph.side.name_of(origin.path) if origin.item and origin.path != item.path else ""
        if inert.is_standard(home):  # The project's own copy of a standard module does what that one is known to.
            origin = Origin("outside", f"{home}.{origin.name}")
        written, name = ".".join(reference.chain), self.objects.outside_name(origin)
        owner, _, method = origin.name.rpartition(".")
        if name and inert.kind_of(name) is not Kind.INERT and not self._is_passive(item, reference):
            _use_outside(name, written, effects)
            if inert.kind_of(name) is Kind.ACTS and not reference.function:
                effects.hands_over.update(self._containers_passed(item, reference.node))
            elif inert.kind_of(name) is Kind.ROUTES and origin.item:
                effects.writes.add((origin.path, owner))
        if not origin.item:
            if method in inert.CHANGING_METHODS and owner in inert.SHARED_VARIABLES:
                effects.acts.add(_names(written, name))
                effects.writes.add(("", owner))
            return []
        if "." not in owner and (made_by := self.objects.class_of(origin)):
            methods = list(self.graph.methods([made_by], method if owner else "__call__"))
            if owner and any(any(_changed_attributes(each, "self")) for each in methods):
                effects.writes.add((origin.path, owner))
            return methods
        functions = list(self.graph.called_by(origin))
        is_class_method = isinstance(origin.item.node, ast.ClassDef) and "." not in owner
        if owner and method in inert.CHANGING_METHODS and not is_class_method:
            effects.writes.add((origin.path, owner))
        return functions

    def _decorators(self, item: Item) -> Iterator[tuple[str, Function]]:
        """Yield the project's functions that get a definition: a decorator, or what a decorator factory returns."""
        for decorator in getattr(item.node, "decorator_list", ()):
            callee = decorator.func if isinstance(decorator, ast.Call) else decorator
            origin = self.objects.named_by(item, callee)
            for function in self.graph.called_by(origin) if origin else ():
                applied = [function] if callee is decorator else _returned_functions(function)
                yield from ((ast.unparse(callee), each) for each in applied)

    def _class_hooks(self, item: Item, effects: Effects) -> Iterator[tuple[str, Function]]:
        """Record the outside classes that a class derives from, and yield the project's hooks that see it made."""
        if not isinstance(item.node, ast.ClassDef):
            return
        hooks = list(self.graph.methods(self.graph.bases(item), "__init_subclass__"))
        for hook in hooks:
            shared = {name for node in hook.item.node.body for name in defined_by(node)}
            changed = shared.intersection(_changed_attributes(hook, "cls", in_place=True))
            effects.writes.update((hook.item.path, f"{hook.item.node.name}.{name}") for name in changed)
        for member in self.graph.ancestry(item):
            metaclasses = [keyword.value for keyword in member.node.keywords if keyword.arg == "metaclass"]
            for parent in (*member.node.bases, *metaclasses):
                origin = self.objects.named_by(member, parent.value if isinstance(parent, ast.Subscript) else parent)
                if name := self.objects.outside_name(origin):
                    _use_outside(name, ast.unparse(parent), effects)
                elif origin and parent in metaclasses:
                    hooks += self.graph.called_by(origin)
        yield from ((hook.name.partition(".")[0], hook) for hook in hooks)

    def _is_iterator(self, origin: Origin) -> bool:
        value = value_of(origin)
        if origin.item and isinstance(value, ast.Call):
            return self.objects.outside_name(origin).removesuffix("()") in inert.ITERATOR_MAKERS
        return isinstance(value, ast.GeneratorExp)

    def _containers_passed(self, item: Item, callee: ast.AST) -> Iterator[Variable]:
        call = self._parent(item, callee)
        for argument in call.args if isinstance(call, ast.Call) and call.func is callee else ():
            origin = self.objects.named_by(item, argument)
            if origin and "." not in origin.name and isinstance(value_of(origin), ast.List | ast.Dict | ast.Set):
                yield origin.path, origin.name

    def _is_store(self, item: Item, reference: Reference) -> bool:
        """Whether an assignment takes place here and now, as one by `patch.object` doesn't."""
        is_named_in_a_call = reference.action == "assign" and isinstance(reference.node.ctx, ast.Load)
        return not is_named_in_a_call or self._passed_to(item, reference.node) in ("setattr", "delattr")

    def _is_passive(self, item: Item, reference: Reference) -> bool:
        """Whether a use stands in an annotation, or serves only to raise an error."""
        node = reference.node
        while parent := self._parent(item, node):
            if isinstance(parent, ast.Raise) or any(getattr(parent, part, None) is node for part in _PASSIVE_PARTS):
                return True
            node = parent
        return False

    def _passed_to(self, item: Item, node: ast.AST) -> str:
        call = self._parent(item, node)
        return call.func.id if isinstance(call, ast.Call) and isinstance(call.func, ast.Name) else ""

    def _parent(self, item: Item, node: ast.AST) -> ast.AST | None:
        """Find a node's parent by descending to its position, which is far quicker than walking a large statement."""
        parents = self._parents.setdefault(item, {})
        pending = [] if node in parents or node in item.nodes else list(item.nodes)
        line: int = getattr(node, "lineno", 0)
        while pending and node not in parents:
            parent = pending.pop()
            for child in ast.iter_child_nodes(parent):
                parents[child] = parent
                start = min((each.lineno for each in getattr(child, "decorator_list", ())), default=None)
                if (start or getattr(child, "lineno", 0)) <= line <= getattr(child, "end_lineno", line):
                    pending.append(child)
        return parents.get(node)


def _use_of_unbound(item: Item, reference: Reference) -> _Use | None:
    """A name that no statement binds may be a variable that only functions bind."""
    return _Use(Effects(reads={(item.path, reference.chain[0])}), []) if item.module.rebinding else None


def _names(written: str, dotted: str = "") -> Call:
    return tuple(dict.fromkeys(filter(None, (written, written.rpartition(".")[2], dotted))))


def _use_outside(name: str, written: str, effects: Effects) -> None:
    """Record a call of something outside the project, or its use as a decorator or base."""
    kind = inert.kind_of(name) if name else Kind.INERT
    effects.looks |= kind is not Kind.INERT
    if kind is Kind.ACTS:
        effects.acts.add(_names(written, name))
    elif kind in (Kind.REGISTERS, Kind.ROUTES):
        effects.registers.add(_names(written, name))
    elif name == "os.getenv":
        effects.reads.add(("", "os.environ"))


def _shared_variable(name: str) -> str | None:
    return next((shared for shared in inert.SHARED_VARIABLES if f"{name}.".startswith(f"{shared}.")), None)


def _returned_functions(factory: Function) -> list[Function]:
    body = node.body if (node := factory.node) else []
    returned = {last_name(each.value) for each in body if isinstance(each, ast.Return) and each.value}
    inner = (each.name for each in body if isinstance(each, ast.FunctionDef) and each.name in returned)
    return [Function(factory.item, f"{factory.name}.{name}") for name in inner]


def _only_caches(function: Function) -> bool:
    """Whether a function takes nothing and returns a variable that it fills once, so that any caller may be first."""
    node = function.node if function.name else None
    if not node or node.args.args or not isinstance(node.body[-1], ast.Return):
        return False
    return not any(isinstance(each, ast.AugAssign) for each in ast.walk(node))


def _changed_attributes(method: Function, owner: str, in_place: bool = False) -> Iterator[str]:
    """Yield the attributes of `self` or `cls` whose contents a method changes and, unless `in_place`, that it sets."""
    for node in ast.walk(found) if (found := method.node) else ():
        match node:
            case ast.Call(func=ast.Attribute(value=changed, attr=name)) if name in inert.CHANGING_METHODS:
                pass
            case ast.Subscript(value=changed, ctx=ast.Store()):
                pass
            case ast.Attribute(ctx=ast.Store()) if not in_place:
                changed = node
            case _:
                continue
        if (chain := chain_of(changed)) and chain[0] == owner and chain[1:]:
            yield chain[1]


def _reads_module_name(function: Function) -> bool:
    """Whether a function's own statements use its argument's `__module__` as more than a copy or a message."""
    node = function.node if b"__module__" in function.item.text else None
    pending: list[ast.AST] = list(node.body) if node else []
    parameters = {parameter.arg for parameter in node.args.args} if node else set()
    for each in pending:
        match each:
            case ast.Attribute(value=ast.Name(id=name), attr="__module__", ctx=ast.Load()) if name in parameters:
                return True
            case ast.Assign(targets=[ast.Attribute(attr="__module__")]) | ast.Raise() | ast.FunctionDef():
                continue
            case ast.Call(func=callee) if last_name(callee) in ("debug", "info", "warn", "warning", "error"):
                continue
        pending += ast.iter_child_nodes(each)
    return False
