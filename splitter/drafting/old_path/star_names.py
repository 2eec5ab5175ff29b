"""Writes the `__all__` that keeps `import *` as it was, and that tells checkers what the old path exports."""

import ast
from collections import defaultdict
from typing import NamedTuple

from splitter.drafting.context import MoveContext
from splitter.drafting.forwarding import Forwarding
from splitter.drafting.old_path.platforms import platform_test
from splitter.drafting.old_path.tidying import Tidying, declared_names
from splitter.drafting.text import all_statement
from splitter.facts.generated import Generated, hidden_submodules
from splitter.model.bindings import Presence
from splitter.model.references import Import
from splitter.model.statements import scope_bindings
from splitter.model.units import Kind
from splitter.rewrite.rendering import guarded
from splitter.templates import boilerplate

_BLOCKS = ast.For | ast.While | ast.With
_MOST_ONE_A_LINE = 150
"""A longer `__all__` has several names to a line."""


class StarNames(NamedTuple):
    listed: frozenset[str]
    """The names that `__all__` is seen to hold."""
    declaration: str = ""
    """The new statement for the module's own names."""
    additions: str = ""
    """New statements for names that it has only for compatibility."""
    computed: str = ""
    """The new statement for names that depend on the run."""
    reads: frozenset[str] = frozenset()
    """The source's own imports that these read."""
    unlisted: tuple[str, ...] = ()
    """The public definitions that `import *` no longer binds, since a literal can't list what may be missing."""


def star_names(context: MoveContext, forwarding: Forwarding, tidying: Tidying | None, packed: bool) -> StarNames:
    facts, generated = context.facts, context.facts.traits.generated
    earlier = [index for index, kind in generated.items() if kind in (Generated.COMPUTED_ALL, Generated.MORE_NAMES)]
    hidden = sorted(context.new_submodules.union(*(hidden_submodules(facts.units[index]) for index in earlier)))
    has_owned = any(not name.startswith("_") for name in forwarding.owners)
    computed = boilerplate.more_names(hidden, has_owned)
    if set(facts.bindings.binders.get("__all__", ())).difference(earlier):
        return StarNames(declared_names(facts), computed=computed if earlier else "")
    if built := frozenset(facts.traits.built_all):  # Decorators list these, each in the module where it runs.
        has_left = any(context.path_defining(name) != context.source for name in built)
        return StarNames(built, all_statement(context, "=", built, packed) if has_left else "")
    is_open = bool(facts.bindings.blind_stars) or any(unit.scan.namespace_calls for unit in facts.units)
    is_needed = earlier or has_owned or (hidden and not (tidying and facts.bindings.blind_stars))
    if not is_needed and (is_open or not _becomes_facade(context)):
        return StarNames(frozenset())
    by_test: dict[str, list[str]] = defaultdict(list)
    reads: set[str] = set()
    unlisted: list[str] = []
    is_open |= context.source.endswith("__init__.py") and (not tidying or tidying.has_star_importers)
    for name in _public_names(context, tidying):
        if facts.bindings.presence.get(name, Presence.CERTAIN) is Presence.CERTAIN:
            by_test[""].append(name)
        elif test := platform_test(facts, name):
            by_test[test.text].append(name)
            reads |= test.names
        else:
            is_open |= not tidying or name in tidying.taken_by_star
            unlisted += [name] if _is_assigned(context, name) else []
    listed = frozenset(name for names in by_test.values() for name in names)
    is_long = len(listed) > _MOST_ONE_A_LINE
    # Without the list, each name is written twice in its import, and again for the linters.
    if is_open and not is_needed and not is_long:
        return StarNames(frozenset())
    always = by_test.pop("", [])
    imported = [name for name in always if not tidying and name not in facts.bindings.defined]
    declaration = all_statement(context, "=", set(always).difference(imported), packed or is_long)
    declaration += "".join(guarded(test, all_statement(context, "+=", set(own))) for test, own in by_test.items())
    additions = all_statement(context, "+=", set(imported), packed=True) if imported else ""
    if is_open or earlier:
        return StarNames(listed, declaration, additions, computed, frozenset(reads))
    return StarNames(listed, declaration, additions, reads=frozenset(reads), unlisted=tuple(unlisted))


def _is_assigned(context: MoveContext, name: str) -> bool:
    """Whether a name is defined on purpose, unlike what a loop, a `with` or an optional import leaves behind."""
    facts = context.facts
    nodes = (facts.units[index].node for index in facts.bindings.defined.get(name, ()))
    outer = [n for n in nodes if isinstance(n, ast.stmt) and not isinstance(n, _BLOCKS)]
    binders = scope_bindings(outer).get(name, outer)  # A `:=` binds it without a statement of its own.
    return any(not isinstance(node, Import | _BLOCKS) for node in binders)


def _becomes_facade(context: MoveContext) -> bool:
    """Whether a split takes most public names out of a module that is there to be imported."""
    facts, later = context.facts, context.placement.leaving_later
    is_split = len(context.destinations) > 1 or bool(later)
    is_watched = facts.traits.namespace_line or facts.outside.listing
    if not is_split or is_watched or context.is_script or facts.is_test_file(context.source):
        return False
    public = [binders[-1] for name, binders in facts.bindings.defined.items() if not name.startswith("_")]
    return 2 * sum(index in later or not context.stays(index) for index in public) > len(public)


def _public_names(context: MoveContext, tidying: Tidying | None) -> list[str]:
    """Lists the names that `import *` is to bind, where they are bound at all."""
    facts, bindings = context.facts, context.facts.bindings
    bound = (name for name, presence in bindings.presence.items() if presence in (Presence.CERTAIN, Presence.MAYBE))
    names = [name for name in bound if not name.startswith("_") and context.is_reexported(name)]
    if tidying:
        kept = (name for name in names if name not in tidying.droppable)
        return [name for name in kept if name in bindings.defined or name in tidying.exported_imports]
    return [*names, *(name for unit in facts.units if unit.kind is Kind.PREAMBLE for name in unit.scan.binds)]
