"""The front door of import rewriting: the project's other files follow the code to its new homes."""

import ast

from splitter.drafting.context import MoveContext
from splitter.drafting.forwarding import Forwarding
from splitter.drafting.import_plan import ImportPlan
from splitter.drafting.importers import ImporterEditor, NewHomes
from splitter.model.statements import bound_name
from splitter.phrases import some_of
from splitter.project.modules import absolute_name
from splitter.project.source import Edit, Source, splice
from splitter.rewrite.import_edits import comment_on, has_own_lines


def follow_moved_names(import_plan: ImportPlan, forwarding: Forwarding) -> tuple[dict[str, list[Edit]], list[str]]:
    """The edits for each importer, and a note for each reason that some were left at the old path."""
    context = import_plan.context
    homes = NewHomes(import_plan, forwarding)
    edits: dict[str, list[Edit]] = {}
    kept: dict[str, list[str]] = {}
    for importer in context.facts.outside.importers:
        # The stubs of the source and its destinations are split along with them.
        is_our_stub = importer.path.endswith(".pyi") and importer.path.removesuffix("i") in context.names
        if importer.path == context.source or is_our_stub or context.project.settings.excludes(importer.path):
            continue
        editor = ImporterEditor(homes, importer)
        if found := editor.edits():
            edits[importer.path] = found
        if editor.kept_because:
            kept.setdefault(editor.kept_because, []).append(importer.path)
    notes = [
        f"{some_of(paths, 1)} still {'import' if paths[1:] else 'imports'} from "
        f"{context.facts.module}, because {reason}."
        for reason, paths in kept.items()
    ]
    if places := [f"{each.path}:{each.stand_in}" for each in context.facts.outside.importers if each.stand_in]:
        notes.append(f"Importers are left alone, because {places[0]} puts a stand-in for the module in place.")
    return edits, notes


def rewritten(context: MoveContext, path: str, edits: list[Edit]) -> bytes:
    """An importer's new bytes. Neighbouring imports of the source and its new modules are sorted by module."""
    old = context.project.source(path)
    source = Source(path, old.encode(splice(old.data, edits)))
    package, ours = context.project.modules.package_of(path), set(context.names.values())
    runs: list[list[ast.ImportFrom]] = [[]]
    for node in source.tree.body:
        if isinstance(node, ast.ImportFrom) and absolute_name(package, node.level, node.module) in ours:
            if not runs[-1] or runs[-1][-1].end_lineno != node.lineno - 1:
                runs.append([])
            runs[-1].append(node)
    sorting = []
    for run in runs:
        names = [bound_name(alias) for node in run for alias in node.names]
        is_plain = all(has_own_lines(source, node) and not comment_on(source, node.end_lineno or 0) for node in run)
        if is_plain and "*" not in names and len(set(names)) == len(names):
            ordered = sorted(run, key=lambda node: (-node.level, node.module or ""))
            sorting += [Edit(*source.span(place), source.text(node)) for place, node in zip(run, ordered, strict=True)]
    return source.encode(splice(source.data, sorting))
