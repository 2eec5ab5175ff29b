"""Finds which of a module's own functions may already run while it is being imported.

This errs on the side of too many: whatever such a function needs must be ready in time.
"""

import ast
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Set
from functools import cache

from splitter.facts.links import BodyKey as BodyKey
from splitter.model.bindings import Bindings
from splitter.model.library import BASE_HOOK, CALLBACK_TAKERS, MUTATING_METHODS, is_standard
from splitter.model.references import AT_IMPORT, CALLS, Reference, Use, When
from splitter.model.statements import first_line
from splitter.model.units import Kind, Unit

_CHANGES = (Use.MUTATE, Use.REBIND)
_CLASS_HOOKS = ("__init_subclass__", "__class_getitem__", "__set_name__")
_WAIT_TO_BE_ASKED = {"__reduce__", "__reduce_ex__", "__getstate__", "__setstate__", BASE_HOOK}
_NO_OPERATORS = {"__new__", "__init__", "__post_init__", "__call__", "__repr__", "__del__", *_CLASS_HOOKS}
_NEVER_CALL = {"property", "staticmethod", "classmethod", "partial", "partialmethod", "TypeVar", "NewType", "field"}
_NEVER_CALL |= {"dict", "list", "tuple", "set", "frozenset", "namedtuple", "OrderedDict", "SimpleNamespace"}
_NEVER_CALL |= {"signature", "isinstance", "issubclass", "wraps", "update_wrapper", "dir", "id", "callable"}


def _runs_unasked(method: str) -> bool:
    """Whether a method runs without being named. Special ones do, unless they wait for a pickle or a subclass."""
    return method.startswith("__") and method.endswith("__") and method not in _WAIT_TO_BE_ASKED


def _within_reach(unit: Unit, used: list[Reference], calls: list[Reference]) -> set[Reference]:
    """Gives what the calls may be handed. In a class body, that is what stands in the same statement."""
    if not calls or not isinstance(unit.node, ast.ClassDef) or unit.scan.bodies[AT_IMPORT].calls_unknown:
        return set(used) if calls else set()
    starts = [first_line(node) for node in unit.node.body]
    calling = {bisect_right(starts, call.line) for call in calls}
    return {each for each in used if 0 in calling or bisect_right(starts, each.line) in calling}


def run_at_shutdown(units: list[Unit]) -> set[BodyKey]:
    """Gives what finalisers may call. A module with exit handlers is in use to the end, by others' finalisers too."""
    bodies = {(unit.index, key): body for unit in units for key, body in unit.scan.bodies.items()}
    if any("atexit" in name for unit in units for name in unit.scan.binds):
        return set(bodies)
    by_name: dict[str, list[BodyKey]] = defaultdict(list)
    for key in bodies:
        by_name[key[1]].append(key)
    found = by_name.pop("__del__", [])
    for key in found:
        for name in {*bodies[key].attributes, *(each.name for each in bodies[key].references)} - {AT_IMPORT}:
            found += by_name.pop(name, ())
    return set(found)


def changed_by_functions(units: list[Unit], bindings: Bindings) -> set[tuple[str, ...]]:
    """Gives the globals, each with its attributes, that some function of the module visibly changes when called."""
    modules = {name for name, origins in bindings.imported.items() if isinstance(origins[-1].node, ast.Import)}
    found = set()
    for body in (body for unit in units for key, body in unit.scan.bodies.items() if key != AT_IMPORT):
        for name, attributes, use in body.distinct_uses:
            if use in _CHANGES:
                found.add((name, *filter(None, attributes[:1])) if name in modules else (name,))
            elif attributes and attributes[-1] in MUTATING_METHODS and not (name in modules and len(attributes) == 1):
                found.add((name, attributes[0]) if name in modules else (name,))
    return found


class RunFinder:
    def __init__(self, units: list[Unit], bindings: Bindings) -> None:
        self.units = units
        self.bindings = bindings
        self._binders, self._may_call_back = cache(self._find_binders), cache(self._find_may_call_back)
        self._cases: dict[int, set[int]] = defaultdict(set)
        """For a function or object, the units that register with it, and that a call of it may reach."""
        for unit in units:
            for name, attributes, use in unit.scan.bodies[AT_IMPORT].distinct_uses:
                if attributes == ("register",) and use in (Use.DECORATE, Use.COMMAND):
                    for index in self._binders(name):
                        self._cases[index].add(unit.index)
        self._methods = {key for unit in units for key, body in unit.scan.bodies.items() if body.is_method}
        self._contents, self._uses = cache(self._find_contents), cache(self._find_uses)
        self._has_operators = cache(self._find_has_operators)

    def run_by(self, unit: Unit, calls_its_own: bool, callbacks: Set[int] = frozenset()) -> set[BodyKey]:
        """Gives the functions that a unit may call.

        With `calls_its_own`, a decorator may call the one that it defines. `callbacks` are units that it may reach
        without naming them.
        """
        used = [each for each in unit.scan.bodies[AT_IMPORT].references if each.when is When.IMPORT]
        calls = [each for each in used if each.use in CALLS and self._may_call_back(*each[:3])]
        used = [each for each in used if self._binders(each.name)]
        hooks = {key for each in used if each.use is Use.INHERIT for key in self._hooks(each.name)}
        handed_over = _within_reach(unit, used, calls)
        operates = self._has_operators if unit.kind in (Kind.FUNCTION, Kind.CLASS) else self._is_instance
        objects = {
            index
            for each in used
            for index in self._binders(each.name)
            if (each in handed_over and each.use is not Use.INHERIT)
            or operates(index)
            or (self._methods.intersection(each.attributes) and self._is_instance(index))  # perhaps a property
        }
        own = {(unit.index, key) for key in unit.scan.bodies if key != AT_IMPORT}
        if calls and (calls_its_own or unit.kind not in (Kind.FUNCTION, Kind.CLASS)):
            hooks |= {key for key in own if not self.units[unit.index].scan.bodies[key[1]].is_method}
        objects |= callbacks
        if not objects and not hooks:
            return set()
        return self._closure(objects, hooks, set(unit.scan.bodies[AT_IMPORT].attributes), unit.index)

    def _find_binders(self, name: str) -> list[int]:
        """Lists the units whose code a name may stand for, even if an import takes the name over further down."""
        binders = self.bindings.binders.get(name, [])
        return binders if name in self.bindings.defined else [i for i in binders if i not in self.bindings.import_units]

    def _find_may_call_back(self, name: str, attributes: tuple[str, ...], use: Use) -> bool:
        called = (name, *attributes)[-1]
        if self._binders(name) or called in CALLBACK_TAKERS:
            return True
        origins = self.bindings.imported.get(name)
        standard = not origins or is_standard(origins[-1].target)
        return called not in _NEVER_CALL and not (standard and use is Use.DECORATE)

    def _is_instance(self, index: int) -> bool:
        """Whether the module's own code made an object, so that its operators and attributes may run that code."""
        unit = self.units[index]
        return (
            unit.kind is not Kind.FUNCTION and unit.kind is not Kind.CLASS and bool(self._uses((index, AT_IMPORT))[0])
        )

    def _find_has_operators(self, index: int) -> bool:
        """Whether an object is of one of the module's classes that has more special methods than constructors."""
        makers = self._uses((index, AT_IMPORT))[0] if self._is_instance(index) else ()
        return any(_runs_unasked(key) and key not in _NO_OPERATORS for i in makers for key in self.units[i].scan.bodies)

    def _hooks(self, name: str) -> set[BodyKey]:
        """Gives what runs when a class is derived from: hooks of its ancestors, and their metaclasses' methods."""
        found: set[BodyKey] = set()
        family = list(self._binders(name))
        for index in family:
            unit = self.units[index]
            found |= {(index, key) for key in _CLASS_HOOKS if key in unit.scan.bodies}
            metaclasses = {ast.unparse(keyword.value) for keyword in getattr(unit.node, "keywords", ())}
            for reference in unit.scan.bodies[AT_IMPORT].references:
                others = self._binders(reference.name)
                if reference.name in metaclasses:
                    found |= {(other, key) for other in others for key in self.units[other].scan.bodies if key}
                elif reference.use is Use.INHERIT or unit.kind is not Kind.CLASS:
                    family += [other for other in others if other not in family]
        return found

    def _closure(self, objects: set[int], bodies: set[BodyKey], attributes: set[str], limit: int) -> set[BodyKey]:
        """Follows calls among the units before `limit`. A method counts once its class and its name are mentioned."""
        run: set[BodyKey] = set()
        reached: set[int] = set()
        waiting: dict[str, list[BodyKey]] = defaultdict(list)
        while objects or bodies:
            fresh = {index for index in objects - reached if index < limit}
            reached |= fresh
            objects = set()
            for held, unasked, methods in map(self._contents, fresh):
                objects |= held
                bodies |= unasked
                for method in methods:
                    (bodies.add if method[1] in attributes else waiting[method[1]].append)(method)
            running, bodies = bodies - run, set()
            run |= running
            for mentioned, methods_named in map(self._uses, running):
                objects |= mentioned
                for name in methods_named - attributes:
                    attributes.add(name)
                    bodies.update(waiting.pop(name, ()))
        return run

    def _find_contents(self, index: int) -> tuple[frozenset[int], set[BodyKey], list[BodyKey]]:
        """Gives the units that an object holds, its code that runs unasked, and its other methods."""
        bodies = {key: body for key, body in self.units[index].scan.bodies.items() if key != AT_IMPORT}
        unasked = {(index, key) for key, body in bodies.items() if not body.is_method or _runs_unasked(key)}
        methods = [(index, key) for key in bodies if (index, key) not in unasked]
        return self._uses((index, AT_IMPORT))[0].union(self._cases.get(index, ())), unasked, methods

    def _find_uses(self, body: BodyKey) -> tuple[frozenset[int], set[str]]:
        """Gives the units that a body mentions, and the names of the methods that it does."""
        unit, key = self.units[body[0]], body[1]
        names = {name for name, _, _ in unit.scan.bodies[key].distinct_uses}
        found = frozenset(other for name in names for other in self._binders(name))
        return found.union(unit.entries if key == AT_IMPORT else ()), unit.scan.bodies[key].attributes & self._methods
