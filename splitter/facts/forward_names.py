"""Finds the modules in which libraries look quoted names up, which need not be where those are written."""

import ast
import re
from collections.abc import Iterator

from splitter.facts.handovers import Handovers
from splitter.facts.module import ModuleFacts
from splitter.libraries import Column, is_listed
from splitter.model.bindings import Presence
from splitter.model.definitions import CodeIndex, Definition
from splitter.model.references import AT_IMPORT, Reference, Use, When
from splitter.model.statements import last_name, string_value
from splitter.model.units import Unit

_COMPLETE_A_CLASS = ("model_rebuild", "rebuild_dataclass")
_USE_CALLERS_NAMES = (b"model_rebuild", b"rebuild_dataclass", b"TypeAdapter")


def find_forward_names(facts: ModuleFacts, index: CodeIndex) -> dict[int, set[str]]:
    """Gives each unit the module's names that are looked up for it, though its own code doesn't show them."""
    handovers, found = Handovers(facts, index), {}
    has_calls = any(name in facts.source.data for name in _USE_CALLERS_NAMES)
    for unit in facts.code:
        foreign = (name for each in handovers.at_definition(unit) for name in each.foreign)
        is_resolved = any(is_listed(Column.RESOLVES_ANNOTATIONS, name) for name in foreign)
        names = set(_in_aliases(index, unit.scan.bodies[AT_IMPORT].references) if is_resolved else ())
        if has_calls and any(name in facts.source.data[unit.start : unit.end] for name in _USE_CALLERS_NAMES):
            names.update(_for_calls(index, unit))
        names = names - unit.scan.binds.keys() - unit.names_read
        if bound := {name for name in names if facts.bindings.presence.get(name) is Presence.CERTAIN}:
            found[unit.index] = bound
    return found


def find_classes_made_from_annotations(facts: ModuleFacts, handovers: Handovers) -> dict[int, bool]:
    """Finds the classes whose quoted or postponed fields are looked up by `__module__` as they are made.

    A dataclass, which gets `False`, only asks which of them are `ClassVar` and the like.
    """
    found = {}
    for unit in (unit for unit in facts.code if isinstance(unit.node, ast.ClassDef)):
        fields = [each for each in ast.iter_child_nodes(unit.node) if isinstance(each, ast.AnnAssign)]
        lines = {line for each in fields for line in range(each.lineno, (each.end_lineno or 0) + 1)}
        late = (each for each in unit.scan.bodies[AT_IMPORT].references if each.when is When.ANNOTATION)
        for each in handovers.at_definition(unit) if fields and any(ref.line in lines for ref in late) else ():
            is_own = any(b"get_type_hints(" in code.source.text(code.node) for code in each.code)
            if is_own or any(is_listed(Column.RESOLVES_AT_ONCE, name) for name in each.foreign):
                found[unit.index] = True
            elif last_name(each.receiver) == "dataclass":
                found.setdefault(unit.index, False)
    return found


def _definitions(index: CodeIndex, path: str, references: list[Reference]) -> list[Definition]:
    types = (each for each in references if each.use in (Use.READ, Use.ARGUMENT) or each.attributes)
    return list(filter(None, (index.resolve(path, each.name, each.attributes).definition for each in types)))


def _in_aliases(index: CodeIndex, references: list[Reference]) -> Iterator[str]:
    """Yields the names that stand in quotes in aliases such as `Orders = list["Order"]`, and in those that they use."""
    reached = _definitions(index, index.path, references)
    for alias in reached:
        if isinstance(alias.value, ast.Subscript | ast.BinOp | ast.Name):
            yield from (each.name for each in alias.own_references if each.when is When.ANNOTATION)
            reached += [each for each in _definitions(index, alias.path, alias.own_references) if each not in reached]


def _for_calls(index: CodeIndex, unit: Unit) -> Iterator[str]:
    """Yields the names that pydantic may take from the module of the code that calls it."""
    references = list(unit.scan.references)
    yield from _in_aliases(index, references)
    calls = [node for node in ast.walk(unit.node) if isinstance(node, ast.Call)]
    for call in (each for each in calls if last_name(each) == "TypeAdapter" and each.args):
        yield from re.findall(r"\w+", " ".join(filter(None, map(string_value, ast.walk(call.args[0])))))
    if any(last_name(call) in _COMPLETE_A_CLASS for call in calls):
        # A class of this module finds its names in its own, but one from elsewhere may have them for checkers only.
        reached = _definitions(index, index.path, references)
        for model in reached:
            if model.path != index.path:
                yield from (each.name for each in model.own_references if each.when is When.ANNOTATION)
            further = (*_definitions(index, model.path, model.own_references), *index.family(model))
            reached += [each for each in dict.fromkeys(further) if each not in reached]
