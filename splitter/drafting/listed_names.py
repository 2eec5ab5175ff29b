"""The source's `__all__`: the one that it has, or one that keeps `import *` as it was."""

import ast

from splitter.drafting.context import MoveContext
from splitter.drafting.forwarding import Forwarding
from splitter.facts.generated import Generated
from splitter.facts.module import ModuleFacts
from splitter.model.bindings import Presence
from splitter.model.exports import declared_all
from splitter.model.units import Kind
from splitter.rewrite.rendering import sort_key
from splitter.templates import boilerplate

_WHY = "# `import *` binds the names that it always has, and not the new modules.\n"


def listed_names(context: MoveContext, forwarding: Forwarding, packed: bool) -> tuple[set[str], str]:
    """The names that are surely in `__all__`, and the statement to add if `import *` would otherwise change."""
    facts = context.facts
    earlier = [index for index, kind in facts.traits.generated.items() if kind is Generated.COMPUTED_ALL]
    hidden = _new_submodules(context).union(*(_strings_in_sets(facts.units[index].node) for index in earlier))
    has_owned = any(not name.startswith("_") for name in forwarding.owners)
    if not earlier and ("__all__" in facts.bindings.binders or not (hidden or has_owned)):
        return _declared(facts), ""
    names = None if earlier else _public_names(context)
    if names is None:
        return set(), _WHY + boilerplate.computed_all(sorted(hidden), has_owned)
    quoted = [context.style.quoted(name) for name in sorted(names, key=sort_key)]
    line = f"__all__ = [{', '.join(quoted)}]\n"
    fits = len(line) <= context.style.width
    return names, _WHY + (line if fits else context.style.listing("__all__ = [", quoted, "]", packed=packed))


def _new_submodules(context: MoveContext) -> set[str]:
    module = context.facts.module
    words = {
        context.names[path].removeprefix(f"{module}.").partition(".")[0] for path in context.inside - context.existing
    }
    return {
        word
        for word in words
        if word[0] != "_" and not context.project.modules.find(f"{module}.{word}", context.source)
    }


def _strings_in_sets(statement: ast.AST) -> set[str]:
    sets = (node for node in ast.walk(statement) if isinstance(node, ast.Set))
    return {ast.literal_eval(element) for node in sets for element in node.elts}


def _declared(facts: ModuleFacts) -> set[str]:
    """Where names are added in ways that can't be followed, those that `__all__` starts with."""
    first = [facts.units[index].node for index in facts.bindings.binders.get("__all__", [])[:1]]
    start = [node for node in first if isinstance(node, ast.stmt)]
    return set(declared_all(facts.source.tree.body) or declared_all(start) or ())


def _public_names(context: MoveContext) -> set[str] | None:
    """`None` if they depend on the run."""
    facts, bindings = context.facts, context.facts.bindings
    public = {name: presence for name, presence in bindings.presence.items() if not name.startswith("_")}
    is_open = bindings.blind_stars or any(unit.scan.namespace_calls for unit in facts.units)
    if is_open or Presence.MAYBE in public.values() or context.source.endswith("__init__.py"):
        return None
    futures = {name for unit in facts.units if unit.kind is Kind.PREAMBLE for name in unit.scan.binds}
    return futures | {name for name in public if public[name] is Presence.CERTAIN and context.is_reexported(name)}
