"""Finds where the module's functions and classes are handed to other code: as decorated, derived or passed on."""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cache, cached_property
from typing import NamedTuple

from splitter.facts.foreign import ForeignNames
from splitter.facts.module import ModuleFacts
from splitter.facts.values import split_chain
from splitter.model.definitions import CodeIndex, Definition
from splitter.model.library import is_standard
from splitter.model.references import CALLS, Function, Use
from splitter.model.statements import bound_name, dotted_parts, last_name, nested_statements
from splitter.model.text_search import nodes_mentioning
from splitter.model.units import Kind, Unit
from splitter.project.source import Source

_RUN_ON_A_SUBCLASS = {"__init_subclass__"}
_RUN_ON_A_CALL = {"__new__", "__init__", "__call__", "__set_name__"}
_MOST_CALLS_FOLLOWED = 3
_MOST_IMPORTERS_READ = 200


class Code(NamedTuple):
    """A function of the project."""

    source: Source
    node: Function


class Handover(NamedTuple):
    path: str
    receiver: ast.expr
    """The decorator, the base class or the call."""
    use: Use
    foreign: tuple[str, ...]
    """What the receiver is outside the project, or what it passes the definition on to, as the table writes it."""
    code: tuple[Code, ...]
    """The project's functions that may get the definition there and then."""

    @property
    def line(self) -> int:
        return self.receiver.lineno


class Handovers:
    def __init__(self, facts: ModuleFacts, index: CodeIndex) -> None:
        self.facts, self.index = facts, index
        self.foreign = ForeignNames(index)
        self._passed_to = cache(self._find_passed_to)
        self.at_definition = cache(self._find_at_definition)
        self._code: dict[tuple[Definition, frozenset[str]], tuple[Code, ...]] = {}

    def _find_at_definition(self, unit: Unit) -> list[Handover]:
        """Lists the decorators, bases and metaclasses of a unit's definitions."""
        found = []
        for node in definitions_in(unit):
            found += [self.of(self.facts.path, each, Use.DECORATE) for each in node.decorator_list]
            parents = _parents_of(node) if isinstance(node, ast.ClassDef) else []
            found += [self.of(self.facts.path, each, Use.INHERIT) for each in parents]
        return found

    def on_methods(self, unit: Unit) -> Iterator[tuple[Function, Handover]]:
        classes = (node for node in definitions_in(unit) if isinstance(node, ast.ClassDef))
        for method in (each for node in classes for each in node.body if isinstance(each, Function)):
            yield from ((method, self.of(self.facts.path, each, Use.DECORATE)) for each in method.decorator_list)

    def as_argument(self, unit: Unit) -> list[Handover]:
        """Lists the calls, in the module and its importers, that are passed a unit's definitions or new instances."""
        calls = (each for name in unit.scan.binds for each in self._calls.get(name, ()))
        return [self.of(path, call, Use.ARGUMENT) for path, call in calls]

    @cached_property
    def _calls(self) -> dict[str, list[tuple[str, ast.Call]]]:
        facts = self.facts
        defined = {node.name for unit in facts.code for node in definitions_in(unit)}
        passed = {
            ref.name for unit in facts.code for ref in unit.scan.references if ref.use in (Use.ARGUMENT, Use.READ)
        }
        classes = {unit.label for unit in facts.code if unit.kind is Kind.CLASS}
        files = [(facts.source, {name: name for name in defined & passed})]
        for importer in facts.outside.importers[:_MOST_IMPORTERS_READ]:
            aliases = {bound_name(each): each.name for node in importer.from_imports for each in node.names}
            names = {name: name for name in (defined if "*" in aliases else importer.taken)} | aliases
            files.append((importer.source, {local: name for local, name in names.items() if name in defined}))
        found: dict[str, list[tuple[str, ast.Call]]] = defaultdict(list)
        for source, names in files:
            for call in nodes_mentioning(source, set(names)) if names else ():
                if isinstance(call, ast.Call):
                    made = {last_name(each) for each in call.args if isinstance(each, ast.Call)}
                    instances = {word for word in made if names.get(word) in classes}
                    for word in sorted(_argument_names(call) & names.keys() | instances):
                        found[names[word]].append((source.path, call))
        return found

    def of(self, path: str, receiver: ast.expr, use: Use) -> Handover:
        """Works out what a decorator, a base or a call is, and which of the project's code it runs."""
        callee = receiver.func if isinstance(receiver, ast.Call) else receiver
        root, links = split_chain(callee)
        foreign = self.foreign.of_expression(path, callee)
        code: tuple[Code, ...] = ()
        if isinstance(root, ast.Name):
            attributes = tuple(link.attr for link in links if isinstance(link, ast.Attribute))
            target = self.index.resolve(path, root.id, attributes)
            if target.definition:
                hooks = _RUN_ON_A_SUBCLASS if use is Use.INHERIT else _RUN_ON_A_CALL
                code = self.code_run_by(target.definition, frozenset(target.parts[-1:] or hooks))
        further = (name for each in code if use is not Use.INHERIT for name in self._passed_to(each))
        return Handover(path, receiver, use, (*foreign, *further), code)

    def _find_passed_to(self, code: Code) -> list[str]:
        """Finds the third parties to which a function, or one inside it, passes its first parameter."""
        nodes = list(ast.walk(code.node))
        parameters = (
            [each.arg for each in node.args.args] for node in nodes if isinstance(node, Function | ast.Lambda)
        )
        first = {next((name for name in names if name not in ("self", "cls")), "") for names in parameters}
        calls = (node for node in nodes if isinstance(node, ast.Call) and node.args)
        callees = (call.func for call in calls if isinstance(call.args[0], ast.Name) and call.args[0].id in first)
        plain = (callee.func if isinstance(callee, ast.Call) else callee for callee in callees)
        names = (name for callee in plain for name in self.foreign.of_expression(code.source.path, callee))
        return [name for name in names if not is_standard(name)]

    def code_run_by(self, definition: Definition, methods: frozenset[str]) -> tuple[Code, ...]:
        """Lists a function, or the given methods of a class or an object, and what those call in turn."""
        if (definition, methods) not in self._code:
            found: dict[Code, None] = {}
            level = [(definition, methods)]
            for _ in range(_MOST_CALLS_FOLLOWED):
                functions = [each for step in level for each in self._functions(*step) if each[1] not in found]
                found |= dict.fromkeys(code for _, code in functions)
                level = [step for owner, code in functions for step in self._called_by(owner, code.node)]
            self._code[definition, methods] = tuple(found)
        return self._code[definition, methods]

    def _functions(self, definition: Definition, methods: Collection[str]) -> Iterator[tuple[Definition, Code]]:
        source = self.index.project.source(definition.path)
        yield from ((definition, Code(source, node)) for node in definition.nodes if isinstance(node, Function))
        makers = [definition] if definition.is_class else self._made_from(definition)
        for member in (each for maker in makers for each in self.index.family(maker)):
            source = self.index.project.source(member.path)
            for node in member.nodes:
                if isinstance(node, Function):
                    yield member, Code(source, node)
                elif isinstance(node, ast.ClassDef):
                    own = (each for each in node.body if isinstance(each, Function))
                    is_metaclass = "type" in [word for base in node.bases for word in dotted_parts(base)]
                    wanted = {*methods, *(_RUN_ON_A_CALL - {"__call__"} if is_metaclass else ())}
                    yield from ((member, Code(source, each)) for each in own if each.name in wanted)
                    for keyword in node.keywords:
                        if (parts := dotted_parts(keyword.value)) and (meta := self._resolve(member.path, parts)):
                            yield from self._functions(meta, ("__new__", "__init__")) if meta is not member else ()

    def _made_from(self, definition: Definition) -> list[Definition]:
        """The classes and factories that a variable's value was made with, or that it is another name for."""
        used = (ref for ref in definition.own_references if definition.value and ref.use in (*CALLS, Use.READ))
        found = (self._resolve(definition.path, [ref.name, *ref.attributes]) for ref in used)
        return [each for each in found if each and (each.is_class or each.is_function)]

    def _called_by(self, owner: Definition, function: Function) -> Iterator[tuple[Definition, frozenset[str]]]:
        """Yields what a function calls, other than in a wrapper that runs only when the decorated function does."""
        nested = (
            node for node in nested_statements(function.body, enter_definitions=True) if isinstance(node, Function)
        )
        wrappers = (node for node in nested if node.args.vararg)
        later = {line for node in wrappers for line in range(node.lineno, (node.end_lineno or 0) + 1)}
        for body in owner.bodies.get(function.name, ()):
            if owner.is_class and later:
                attributes = (node for node in ast.walk(function) if isinstance(node, ast.Attribute))
                yield owner, frozenset(node.attr for node in attributes if node.lineno not in later)
            elif owner.is_class:
                yield owner, frozenset(body.attributes)
            for reference in body.references:
                if reference.use in CALLS and reference.line not in later:
                    target = self.index.resolve(owner.path, reference.name, reference.attributes)
                    if target.definition:
                        yield target.definition, frozenset(target.parts[-1:] or _RUN_ON_A_CALL)

    def _resolve(self, path: str, parts: list[str]) -> Definition | None:
        return self.index.resolve(path, parts[0], tuple(parts[1:])).definition


def definitions_in(unit: Unit) -> list[Function | ast.ClassDef]:
    """Lists the top-level functions and classes of a unit, those under an `if` too."""
    statements = nested_statements([node for node in unit.nodes if isinstance(node, ast.stmt)])
    return [node for node in statements if isinstance(node, Function | ast.ClassDef)]


def _parents_of(node: ast.ClassDef) -> list[ast.expr]:
    """Lists a class's bases, without their type arguments, and its metaclass."""
    bases = [base.value if isinstance(base, ast.Subscript) else base for base in node.bases]
    return bases + [keyword.value for keyword in node.keywords if keyword.arg == "metaclass"]


def _argument_names(call: ast.Call) -> set[str]:
    """The last word of each argument that is a plain or dotted name, also within a list."""
    arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
    items = (item for argument in arguments for item in getattr(argument, "elts", [argument]))
    return {parts[-1] for item in items if (parts := dotted_parts(item))}
