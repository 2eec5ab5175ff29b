"""Finds what a unit reads and changes when it runs, in the project and outside it.

Calls into the project's own code are followed (`calls`). Any other is judged by the table of libraries (`verdicts`),
and one that can't be traced may do anything.
"""

import ast
from collections.abc import Iterable, Iterator, Sequence, Set
from functools import cache
from typing import NamedTuple

from splitter.facts.calls import CallGraph, Step, takes_callback
from splitter.facts.changes import Changes
from splitter.facts.foreign import ForeignNames
from splitter.facts.holding import Holdings
from splitter.facts.own_state import has_mutable_default, only_labels_subclass, only_remembers
from splitter.facts.sites import Action, Site, find_sites
from splitter.facts.state import OUTSIDE, OWN, PROJECT, Effects, State, States
from splitter.facts.values import Code, Value, leading_attributes, split_chain
from splitter.facts.verdicts import PURE, SEVERITY, UNTRACED, OutsideUse, Verdict, is_harmless_method, judge, worst
from splitter.libraries import Behaviour, Column, is_listed
from splitter.model import library
from splitter.model.aliasing import changes_through_locals
from splitter.model.bindings import read_bindings
from splitter.model.definitions import DISPLAYS, CodeIndex, Definition
from splitter.model.imported_names import imported_names
from splitter.model.library import is_standard
from splitter.model.references import AT_IMPORT, CALLS, LAMBDAS, Body, Reference, Use, When
from splitter.model.statements import dotted_parts, is_main_guard, last_name, target_names
from splitter.model.units import Kind, Unit, split_units
from splitter.project import Project
from splitter.project.risks import Allowances, RiskKind

_MOST_ENTRIES_READ = 100
_ONLY_STORE_OR_SHOW = {"print", *library.MUTATING_METHODS, *library.LOGGING_METHODS}


class _Trace(NamedTuple):
    """What some code does to the outside world, and the project's functions that were read to find that out."""

    verdict: Verdict
    functions: Set[Step]


def module_effects(project: Project, path: str) -> Iterator[tuple[Unit, Effects]]:
    """Yields what each statement of a module does as the module loads."""
    units = split_units(project.source(path))
    bindings = read_bindings(project, path, units)
    reader = EffectReader(CodeIndex(project, path, units, bindings))
    code = (unit for unit in units if unit.kind is not Kind.PREAMBLE and unit.index not in bindings.import_units)
    return ((unit, reader.of_unit(unit, units)) for unit in code)


def is_waived(allow: Allowances, kind: RiskKind, unit: Unit, use: OutsideUse) -> bool:
    return allow.covers(kind, *use.names, *unit.scan.binds)


class EffectReader:
    def __init__(self, index: CodeIndex) -> None:
        self.index = index
        self.states, self.foreign = States(index), ForeignNames(index)
        self.values, self.holdings = self.foreign.values, Holdings(self.states)
        self.calls = CallGraph(self.values, self.states)
        self.changes = Changes(self.foreign, self.calls, self.holdings)
        self._first_unknown: dict[int | None, OutsideUse] = {}
        self._consequences_of: dict[Code, tuple[Verdict, list[Code]]] = {}
        self._traces: dict[object, _Trace] = {}
        self._made_by_unread_code: dict[Definition, bool] = {}
        self._run = cache(self._find_run)
        self._of_use = cache(self._find_of_use)
        self._steps_in, self._combined_once = cache(self._find_steps_in), cache(self._find_combined)

    def of_unit(self, unit: Unit, units: Sequence[Unit]) -> Effects:
        """Finds what a unit does as the module loads. `units` are all those of the module."""
        body = unit.scan.bodies[AT_IMPORT]
        effects = Effects()
        if is_main_guard(unit.node):
            return effects
        steps = self._read_body(self.index.path, body, effects, at_top=True)
        if any(name == "type" and use in CALLS for name, _, use in body.distinct_uses):  # It may make a subclass.
            named = ((each, self.index.resolve(self.index.path, each.name, ()).definition) for each in body.references)
            bases = [each._replace(attributes=(), use=Use.INHERIT) for each, found in named if found and found.is_class]
            steps |= self._read_body(self.index.path, Body(references=bases), effects)
        effects.outside, traced = self._outside_uses(unit, units)
        effects.absorb(self._combined(steps | traced))
        effects.stores = set(effects.writes)
        used = [reference for reference in body.references if reference.when is When.IMPORT]
        commands = [reference for reference in used if reference.use is Use.COMMAND]
        may_call = (
            body.calls_unknown
            or _calls_a_lambda(unit)
            or any((each.name, *each.attributes)[-1] not in _ONLY_STORE_OR_SHOW for each in commands)
        )
        if may_call or effects.calls_unknown or any(takes_callback(*each) for each in body.distinct_uses):
            self._run_callbacks(unit, used, effects)
        if commands or effects.changes_arguments:
            effects.writes |= self._arguments(used, classes_too=bool(commands))
        if isinstance(unit.node, ast.For):
            self._change_items(unit.node, used, effects)
        if isinstance(unit.node, ast.ClassDef) and any("Enum" in last_name(base) for base in unit.node.bases):
            own = self.index.local(self.index.path, unit.label)
            effects.absorb(self._combined(self.calls.steps_of_calling(own) if isinstance(own, Definition) else set()))
        if body.changes_results:
            effects.writes |= {state for state in effects.reads if state[0] == OWN and self._is_data(state[1])}
        self._add_suspicions(unit, used, effects)
        return effects

    def _add_suspicions(self, unit: Unit, used: list[Reference], effects: Effects) -> None:
        allow, path = self.index.project.settings.allow, self.index.path
        unknown = (use for use in effects.outside if use.behaviour is Behaviour.UNKNOWN)
        if not all(is_waived(allow, RiskKind.ORDER, unit, use) for use in unknown):
            effects.suspected.add(OUTSIDE)
        imported = (each for node in unit.scan.bodies[AT_IMPORT].imports for each in imported_names(node, ""))
        if effects.outside or any(not is_standard(each.module) for each in imported):
            effects.reads.add(OUTSIDE)
        if effects.may_change_arguments:
            effects.suspected |= self._arguments(used, classes_too=False)
            passed = (each for each in used if each.use is Use.ARGUMENT)
            names = (name for each in passed for name in self.foreign.of_name(path, each.name, each.attributes))
            effects.suspected |= {OUTSIDE for name in names if is_listed(Column.VARIABLES, name)}
        effects.sets_up = effects.changes_outside and unit.kind not in (Kind.FUNCTION, Kind.CLASS)

    def add_indirect_calls(self, effects: Effects, bodies: Iterable[tuple[Unit, str]]) -> None:
        """Adds the effects of every function within reach of code that calls a variable."""
        effects.absorb(self._combined(set().union(*(self._steps_in(*body) for body in bodies))))

    def _find_steps_in(self, unit: Unit, key: str) -> set[Step]:
        own = (self.index.bound_by(self.index.path, name, unit.node) for name in unit.scan.binds)
        steps = {Step(each, key) for each in own if isinstance(each, Definition)}
        return steps.union(self.calls.handed_on(unit.scan.bodies[key]))

    def _outside_uses(self, unit: Unit, units: Sequence[Unit]) -> tuple[list[OutsideUse], set[Step]]:
        """Lists the first use of each name by which a unit reads or may change the outside world, and what it runs.

        Unless it may be waived, a huge literal's first unknown call stands for all the entries below it.
        """
        if unit.literal in self._first_unknown:
            return [self._first_unknown[unit.literal]], set()
        top, entries = Code(self.index.path), {node for index in unit.entries for node in units[index].nodes}
        first_sites: dict[object, Site] = {}
        for site in find_sites(top, unit.nodes, entries):
            parts = dotted_parts(site.node)
            is_global = parts and site.code is top and not site.is_untraced
            first_sites.setdefault((site.action, *parts) if is_global else site, site)
        uses, functions = [], set[Step]()
        for key, site in first_sites.items():
            if key not in self._traces:
                self._traces[key] = self._trace(site)
            (behaviour, name), run = self._traces[key]
            functions |= run
            if behaviour is not Behaviour.PURE:
                uses.append(OutsideUse(behaviour, site.action, site.written, name, site.node.lineno))
        uses.sort(key=lambda use: (-SEVERITY[use.behaviour], use.line))
        is_huge = unit.literal is not None and len(units[unit.literal].entries) > _MOST_ENTRIES_READ
        is_unknown = uses and uses[0].behaviour is Behaviour.UNKNOWN
        if is_huge and is_unknown and not self.index.project.settings.allow.entries:
            self._first_unknown[unit.literal] = uses[0]
        return uses, functions

    def _trace(self, site: Site) -> _Trace:
        found = self._consequences(site)
        traces = [self._trace_function(each) if isinstance(each, Code) else _Trace(each, set()) for each in found]
        return _Trace(worst(each.verdict for each in traces), set().union(*(each.functions for each in traces)))

    def _trace_function(self, first: Code) -> _Trace:
        """Judges a function together with all that it calls. The first unknown call ends the search."""
        if first not in self._traces:
            verdict, functions, seen, pending = PURE, set[Step](), {first}, [first]
            while pending and verdict.behaviour is not Behaviour.UNKNOWN:
                code = pending.pop()
                known = self._traces.get(code)
                own, called = (known.verdict, []) if known else self._consequences_in(code)
                verdict = worst((verdict, own))
                functions.update(known.functions if known else self.calls.steps_of([code]))
                pending += [each for each in called if each not in seen]
                seen.update(called)
            self._traces[first] = _Trace(verdict, functions)
        return self._traces[first]

    def _consequences_in(self, code: Code) -> tuple[Verdict, list[Code]]:
        if code not in self._consequences_of:
            self._consequences_of[code] = PURE, []
            body = getattr(code.node, "body", [])
            sites = find_sites(code, body if isinstance(body, list) else [body], set())
            found = [each for site in sites for each in self._consequences(site)]
            called = dict.fromkeys(each for each in found if isinstance(each, Code))
            self._consequences_of[code] = worst(each for each in found if isinstance(each, Verdict)), list(called)
        return self._consequences_of[code]

    def _consequences(self, site: Site) -> Iterator[Verdict | Code]:
        """Yields what is certain of one use, and the project's functions that it runs."""
        action, node, code, is_untraced = site
        root, links = split_chain(node)
        definition, is_global = None, False
        if isinstance(root, ast.Name) and not is_untraced and not self.values.scope_of(code, root):
            definition, is_global = self.index.resolve(code.path, root.id, leading_attributes(links)).definition, True
            if definition and definition.path != self.index.path and definition.is_mutable:
                yield Verdict(Behaviour.READS)  # Unread code may hold it.
        if not is_untraced and (definition or not is_global):
            yield from self.calls.accessors(site, links)
        if not is_global and action in (Action.LOAD, Action.HAND_ON):
            return  # A variable's value was judged where it was made.
        is_called = action in (Action.CALL, Action.DECORATE)
        for value in (None,) if is_untraced else self.values.of(code, node):
            if isinstance(value, str):
                yield judge(site, value)
            elif is_called or action is Action.DERIVE:
                yield from self._consequences_of_running(site, value)
                if is_called and definition and self._may_hold_foreign_object(definition, links):
                    yield UNTRACED

    def _consequences_of_running(self, site: Site, value: Value) -> Iterator[Verdict | Code]:
        for callee in self.calls.run_by(site.action, value):
            if isinstance(callee, Code):
                yield callee
            elif isinstance(callee, str):
                yield judge(site, callee)
            elif value or site.action is Action.DERIVE or not is_harmless_method(site):
                yield UNTRACED

    def _may_hold_foreign_object(self, definition: Definition, links: list[ast.expr]) -> bool:
        """Whether a call through a variable may reach a third party's object. A list's or dict's own method can't."""
        is_own_method = isinstance(definition.value, DISPLAYS) and list(map(type, links)) == [ast.Attribute]
        return not is_own_method and self._is_made_by_unread_code(definition)

    def _is_made_by_unread_code(self, definition: Definition) -> bool:
        if definition.is_data and definition not in self._made_by_unread_code:
            self._made_by_unread_code[definition] = False
            traces = map(self._trace, find_sites(Code(definition.path), definition.nodes, set()))
            self._made_by_unread_code[definition] = any(each.verdict.behaviour is Behaviour.UNKNOWN for each in traces)
        return self._made_by_unread_code.get(definition, False)

    def _is_data(self, name: str) -> bool:
        found = self.index.local(self.index.path, name)
        return isinstance(found, Definition) and found.is_data

    def _run_callbacks(self, unit: Unit, used: list[Reference], effects: Effects) -> None:
        steps: set[Step] = set()
        for reference in used:
            if isinstance(found := self.index.local(self.index.path, reference.name), Definition):
                steps |= self.calls.steps_of_calling(found)
        for key, body in unit.scan.bodies.items():
            if key != AT_IMPORT and not body.is_method and (key == LAMBDAS or effects.calls_unknown):
                steps |= self._read_body(self.index.path, body, effects)
        effects.absorb(self._combined(steps))

    def _change_items(self, loop: ast.For, used: list[Reference], effects: Effects) -> None:
        """Counts what is done to a loop's variable as done to the things that it runs over."""
        variables, listed = target_names(loop.target), set(ast.walk(loop.iter))
        has_command = any(reference.use is Use.COMMAND for reference in used)
        changes = (Use.MUTATE, Use.COMMAND, *([Use.ARGUMENT] if has_command else []))
        if not any(reference.name in variables and reference.use in changes for reference in used):
            return
        for reference in used:
            if reference.node in listed and reference.use not in CALLS and (found := self._changeable(reference)):
                items = [] if found.is_class or found.is_function else self.states.made_from(found)
                for item in (each for each in (found, *items) if not each.is_stateless):
                    effects.writes |= self.states.behind(item, ())

    def _arguments(self, used: list[Reference], classes_too: bool) -> set[State]:
        states: set[State] = set()
        for reference in used:
            found = self._changeable(reference) if reference.use is Use.ARGUMENT else None
            if found and (found.is_data or (classes_too and not found.is_stateless)):
                states |= self.states.behind(found, reference.attributes[:1])
                states |= self.states.items_of(found) if isinstance(found.value, DISPLAYS) else set()
        return states

    def _changeable(self, reference: Reference) -> Definition | None:
        """Finds the module's own definition of a name, or the data of another module that it is imported from."""
        found = self.index.local(self.index.path, reference.name)
        if not isinstance(found, str):
            return found
        theirs = self.index.resolve(self.index.path, reference.name, reference.attributes).definition
        return theirs if theirs and theirs.is_data else None

    def _find_combined(self, steps: frozenset[Step]) -> Effects:
        seen, pending = set(steps), set(steps)
        parts = []
        while pending:
            effects, following = self._run(pending.pop())
            parts.append(effects)
            pending |= following - seen
            seen |= following
        return Effects.of_all(parts)

    def _combined(self, steps: set[Step]) -> Effects:
        """Gives the effects of some functions and of all that they call."""
        return self._combined_once(frozenset(steps))

    def _find_run(self, step: Step) -> tuple[Effects, set[Step]]:
        """Gives what a function does itself, and the functions that it may call."""
        definition, key, closure = step
        effects = Effects()
        following: set[Step] = set()
        family = self.index.family(definition) if definition.is_class else [definition]
        for member in family:
            for whole in member.bodies.get(key, ()):
                body = _part_of(whole, closure) if closure else whole
                following |= self._read_body(member.path, body, effects)
                following |= self.calls.methods_named(definition, body.attributes) if body.is_method else set()
                if body.calls_unknown and member.is_function:  # It may call a parameter's default.
                    following |= self.calls.functions_in(member)
                if body.changes_arguments and has_mutable_default(member, key):
                    effects.writes.add(self.states.of(member, ()))
                if body.changes_arguments and member.is_function:
                    effects.writes |= self.holdings.in_defaults(member)
                only_labels = body.changes_class and key == "__init_subclass__" and only_labels_subclass(member)
                for owner in family if body.is_method else ():
                    shared = body.changed_through_self & owner.class_attributes
                    if body.changed_through_self:
                        effects.writes |= self.holdings.on_self(owner, body.changed_through_self)
                    if only_labels:
                        effects.reads.add(self.states.of(owner, ()))
                    elif body.changes_class or (shared and not owner.is_dataclass):
                        effects.writes.add(self.states.of(owner, ()))
        if definition.path != self.index.path and only_remembers(definition):
            effects.writes.clear()
        return effects, following

    def _read_body(self, path: str, body: Body, effects: Effects, at_top: bool = False) -> set[Step]:
        """Adds what a body does itself to `effects`, and gives the functions that it may call."""
        is_own = path == self.index.path
        through_locals = changes_through_locals(body)
        changes_arguments = body.changes_arguments or through_locals.reach_parameters
        effects.changes_arguments |= changes_arguments and is_own
        effects.may_change_arguments |= changes_arguments
        effects.writes |= self.holdings.made_by_call(path, body.references if body.changes_results else ())
        effects.writes |= self.holdings.made_by_call(path, through_locals.calls)
        effects.calls_unknown |= body.calls_unknown and is_own and not at_top
        if body.imports and not at_top:
            self._note_imports(path, body, effects)
        for name, attributes, use in (*body.distinct_uses, *through_locals.uses):
            own = self._of_use(path, name, attributes, use, at_top)
            effects.reads |= own.reads
            effects.writes |= own.writes
            effects.reenters |= own.reenters
            effects.rebinds |= own.rebinds
        steps = self.calls.steps_in(path, body, at_top)
        if not at_top and any(map(_changes_arguments, steps)):
            effects.writes |= self.holdings.passed_by(path, body)
        return steps

    def _find_of_use(self, path: str, name: str, attributes: tuple[str, ...], use: Use, at_top: bool) -> Effects:
        """Gives what one use of a global reads and changes, apart from what the functions that it runs do."""
        effects = Effects()
        self._note_read(path, name, attributes, use, effects)
        if at_top or use not in (Use.READ, Use.ARGUMENT):
            effects.writes |= self.changes.by_special_methods(path, name, attributes)
        if use is Use.ARGUMENT and attributes and attributes[-1] in library.MUTATING_METHODS:
            use = Use.CALL  # Whoever gets such a method is likely to call it.
        if use not in (Use.READ, Use.ARGUMENT):
            effects.writes |= self.changes.by_use(path, name, attributes, use)
            if use in (Use.MUTATE, Use.REBIND) and not self.index.resolve(path, name, attributes).parts:
                effects.rebinds = {state[1] for state in effects.writes if state[0] == PROJECT}
            return effects
        held = self.index.local(path, name)
        if at_top and isinstance(held, str) and (not attributes or "." in held):  # Not a whole library's names.
            held = self.index.resolve(path, name, attributes).definition
        if isinstance(held, Definition) and held.is_data and self.changes.when_read(held):
            effects.writes |= self.changes.behind(held, ())
        return effects

    def _note_imports(self, path: str, body: Body, effects: Effects) -> None:
        """Takes the data that a function imports for itself to be read and, if it changes anything, changed."""
        package = self.index.project.modules.package_of(path)
        for imported in (each for node in body.imports for each in imported_names(node, package)):
            if path != self.index.path:
                effects.imports |= {imported.target, imported.module}
            if imported.target == self.calls.module:
                effects.reenters |= body.attributes
            if imported.member and imported.module == self.calls.module:
                effects.reenters.add(imported.member)
        for found in (each for each in self.calls.imported_by(path, body) if each.is_data):
            effects.reads |= self.states.behind(found, ())
            calls_method = any(self.calls.methods_named(each, body.attributes) for each in self.calls.classes_of(found))
            if calls_method or body.attributes & {"", *library.MUTATING_METHODS}:
                effects.writes |= self.states.behind(found, ())

    def _note_read(self, path: str, name: str, attributes: tuple[str, ...], use: Use, effects: Effects) -> None:
        found = self.index.local(path, name)
        if isinstance(found, Definition):
            # Naming a class or function, as a base or a value, sees its identity and none of its state.
            if attributes or use in CALLS or not (found.is_class or found.is_function):
                effects.reads |= self.states.behind(found, attributes[:1]) | self.holdings.held_by(found)
        elif found:
            dotted = ".".join([found, *attributes])
            inside = f"{self.calls.module}."
            # What a top-level `from` import took is not fetched again.
            if path != self.index.path and dotted.startswith(inside) and not found.startswith(inside):
                effects.reenters.add(dotted.removeprefix(inside).partition(".")[0])
            effects.reads.add(tuple(dotted.split(".")))
            effects.reads.update((PROJECT, word) for word in (found.rpartition(".")[2], *attributes))
            if path == self.index.path and "." in found:
                theirs = self.index.resolve(path, name, attributes).definition
                effects.reads |= self.states.aliased(theirs)
                effects.reads |= self.holdings.held_by(theirs) if theirs and (theirs.is_data or attributes) else set()
        elif path != self.index.path and name not in library.BUILTINS:
            effects.reads.add((PROJECT, name))


def _part_of(body: Body, closure: ast.AST) -> Body:
    """Narrows a function's body to the globals that one nested function uses."""
    nodes = set(ast.walk(closure))
    return Body(references=[each for each in body.references if each.node in nodes], attributes=body.attributes)


def _calls_a_lambda(unit: Unit) -> bool:
    calls = (node for root in unit.nodes for node in ast.walk(root) if isinstance(node, ast.Call))
    is_worth_a_look = LAMBDAS in unit.scan.bodies and unit.literal is None and not unit.entries
    return is_worth_a_look and any(isinstance(call.func, ast.Lambda) for call in calls)


def _changes_arguments(step: Step) -> bool:
    return any(body.changes_arguments for body in step.definition.bodies.get(step.name, ()))
