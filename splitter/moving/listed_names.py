"""The source's `__all__`: the one that it has, or one that keeps `import *` as it was."""

import ast

from splitter import boilerplate
from splitter.analysis.bindings import Presence
from splitter.analysis.exports import declared_all
from splitter.analysis.facts import ModuleFacts
from splitter.analysis.generated import Generated
from splitter.analysis.units import Kind
from splitter.moving.forwarding import Forwarding
from splitter.moving.site import Site
from splitter.moving.spelling import sort_key

_WHY = "# `import *` binds the names that it always has, and not the new modules.\n"


def listed_names(site: Site, forwarding: Forwarding, packed: bool) -> tuple[set[str], str]:
    """The names that are surely in `__all__`, and the statement to add if `import *` would otherwise change."""
    facts = site.facts
    earlier = [index for index, kind in facts.traits.generated.items() if kind is Generated.COMPUTED_ALL]
    hidden = _new_submodules(site).union(*(_strings_in_sets(facts.units[index].node) for index in earlier))
    has_owned = any(not name.startswith("_") for name in forwarding.owners)
    if not earlier and ("__all__" in facts.bindings.binders or not (hidden or has_owned)):
        return _declared(facts), ""
    names = None if earlier else _public_names(site)
    if names is None:
        return set(), _WHY + boilerplate.computed_all(sorted(hidden), has_owned)
    quoted = [site.style.quoted(name) for name in sorted(names, key=sort_key)]
    line = f"__all__ = [{', '.join(quoted)}]\n"
    fits = len(line) <= site.style.width
    return names, _WHY + (line if fits else site.style.listing("__all__ = [", quoted, "]", packed=packed))


def _new_submodules(site: Site) -> set[str]:
    module = site.facts.module
    words = {site.names[path].removeprefix(f"{module}.").partition(".")[0] for path in site.inside - site.existing}
    return {word for word in words if word[0] != "_" and not site.project.modules.find(f"{module}.{word}", site.source)}


def _strings_in_sets(statement: ast.AST) -> set[str]:
    sets = (node for node in ast.walk(statement) if isinstance(node, ast.Set))
    return {ast.literal_eval(element) for node in sets for element in node.elts}


def _declared(facts: ModuleFacts) -> set[str]:
    """Where names are added in ways that can't be followed, those that `__all__` starts with."""
    first = [facts.units[index].node for index in facts.bindings.binders.get("__all__", [])[:1]]
    start = [node for node in first if isinstance(node, ast.stmt)]
    return set(declared_all(facts.source.tree.body) or declared_all(start) or ())


def _public_names(site: Site) -> set[str] | None:
    """`None` if they depend on the run."""
    facts, bindings = site.facts, site.facts.bindings
    public = {name: presence for name, presence in bindings.presence.items() if not name.startswith("_")}
    is_open = bindings.blind_stars or any(unit.scan.namespace_calls for unit in facts.units)
    if is_open or Presence.MAYBE in public.values() or site.source.endswith("__init__.py"):
        return None
    futures = {name for unit in facts.units if unit.kind is Kind.PREAMBLE for name in unit.scan.binds}
    return futures | {name for name in public if public[name] is Presence.CERTAIN and site.offers_again(name)}
