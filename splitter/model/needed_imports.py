"""Chooses which of the imports that bind one name some code needs, and so takes along when it moves."""

from collections import defaultdict
from collections.abc import Iterable
from math import inf

from splitter.model.bindings import Bindings, Origin
from splitter.model.references import Reference, When


def needed_origins(bindings: Bindings, name: str, references: list[Reference]) -> list[Origin]:
    """Finds the imports that bind a name. Of several `import a.b`, only those that the references lead into."""
    origins = bindings.imported.get(name) or bindings.seeds[name]
    if len(origins) == 1 or not all(origin.is_dotted for origin in origins) or not references:
        return origins
    chains = {reference.attributes for reference in references}
    chosen: set[Origin] = set()
    for chain in chains:
        depths = {origin: _shared_depth(origin, chain) for origin in origins}
        deepest = max(depths.values())
        whole = [origin for origin in origins if depths[origin] == deepest == origin.target.count(".")]
        candidates = whole or [origin for origin in origins if depths[origin] == deepest]
        if not chain:
            chosen.update(origins)
        elif not chosen.intersection(candidates):
            chosen.update([next((each for each in candidates if not each.guard), candidates[0])] if deepest else [])
            chosen.update(each for each in candidates if each.guard and deepest)
    roots = [origin for origin in origins if "." not in origin.target]
    if not chosen or (roots and any(all(not _shared_depth(each, chain) for each in chosen) for chain in chains)):
        chosen.update(roots or origins[:1])
    if all(origin.guard for origin in chosen):
        chosen.update(roots or [origin for origin in origins if not origin.guard][:1])
    first_use = min((each.line for each in references if each.when is When.IMPORT), default=inf)
    if all(origin.node.lineno > first_use for origin in chosen):
        chosen.add(origins[0])
    return [origin for origin in origins if origin in chosen]


def imports_run_for(bindings: Bindings, references: Iterable[Reference]) -> list[Origin]:
    """Lists the imports that a module of the code with these references is certain to run."""
    by_name = defaultdict(list)
    for reference in (each for each in references if each.name in bindings.imported):
        by_name[reference.name].append(reference)
    run = (name for name, own in by_name.items() if any(each.when is not When.ANNOTATION for each in own))
    return [origin for name in run for origin in needed_origins(bindings, name, by_name[name]) if not origin.guard]


def _shared_depth(origin: Origin, attributes: tuple[str, ...]) -> int:
    pairs = list(zip(origin.target.split(".")[1:], attributes, strict=False))
    return next((depth for depth, (ours, theirs) in enumerate(pairs) if ours != theirs), len(pairs))
