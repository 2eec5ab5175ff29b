"""Words what the user should know about a drafted change."""

import re
from collections.abc import Sequence

from splitter.drafting.context import MoveContext
from splitter.drafting.import_plan import ImportPlan
from splitter.drafting.old_path import OldPath
from splitter.drafting.outside_uses import why_all_are_taken
from splitter.phrases import quoted, some_of
from splitter.planning.destinations import foreign_root
from splitter.project.risks import RiskKind

_MAY_DO_WITHOUT = re.compile(rb"getattr\([\w.]+, [\w.]+, ")


def notes_on(plan: ImportPlan, old_path: OldPath, dropped: Sequence[str]) -> list[str]:
    context = plan.context
    notes = [
        f"In {path}, the moved code calls `{name}` `{alias}`, since that module has a `{name}` of its own."
        for path, aliases in context.renamings.items()
        for name, alias in aliases.items()
    ]
    if dropped:
        notes.append(f"{context.facts.module} no longer exports {some_of(quoted(dropped), 12)}.")
    if old_path.is_deleted:
        notes.append(f"{context.source} has no tests left, and is deleted.")
    return notes


def warnings_on(context: MoveContext, old_path: OldPath) -> list[str]:
    facts = context.facts
    warnings = _shifted_line(context, old_path)
    if (place := facts.outside.listing) and context.inside - context.existing:
        warnings.append(f"{place} lists the names in {facts.module}, and will find the new modules among them.")
    elif (place := _lookup_by_any_name(context)) and context.inside - context.existing:
        warnings.append(f"{place} looks computed names up in {facts.module}, and may now find a new module among them.")
    for path in context.destinations:
        if (root := foreign_root(context.project, facts, path)) is not None:
            warnings.append(
                f"{context.source}:{context.units[path][0].line}: this now comes from `{context.names[path]}`, so "
                f"{root or '.'}/ must be on the import path wherever {context.source} runs."
            )
    if context.main_path:
        warnings.append(
            f"The block at {context.source}:{facts.units[-1].line} goes to {context.main_path}. "
            f"Run it with `python -m {facts.module}`; `python {context.source}` no longer works."
        )
    if names := old_path.unlisted:
        warnings.append(
            f"{facts.place(facts.bindings.defined[names[0]][-1])}: `from {facts.module} import *` no longer binds "
            f"{some_of(quoted(names), 12)}, as `__all__` can't list what isn't always defined. Nothing in the "
            "repository relies on it. If other code does, import by name there, or leave `tidy` off."
        )
    if context.placement.options.tidy and (why := why_all_are_taken(context)):
        warnings.append(f"The old path keeps every name in spite of `tidy`, because {why}.")
    return warnings


def _lookup_by_any_name(context: MoveContext) -> str | None:
    """Finds code that asks whether the module has a computed name, and does without it otherwise."""
    facts = context.facts
    for importer in (each for each in facts.outside.importers if not facts.is_test_file(each.path)):
        if (line := importer.computed_read) and _MAY_DO_WITHOUT.search(importer.source.line(line)):
            return None if facts.allow.covers(RiskKind.NAMESPACE, facts.module) else f"{importer.path}:{line}"
    return None


def _shifted_line(context: MoveContext, old_path: OldPath) -> list[str]:
    """Warns of the first line that a test names, and that the change puts elsewhere."""
    for line, place in sorted(context.facts.traits.expected_lines.items()):
        was, now = context.facts.source.raw.splitlines(), old_path.text.splitlines()
        if context.source_path != context.source or now[line - 1 : line] != was[line - 1 : line]:
            return [
                f"{place} names line {line} of {context.source}, which moves. `splitter where` finds its new place."
            ]
    return []
