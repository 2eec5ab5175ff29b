"""Points the project's other files at the modules that code has moved to.

1. Find the importers that may be edited.
2. Decide for each name whether an importer may take it from its new module (`drafting/importers.py`).
3. Edit the imports, attribute chains and patch targets (`rewrite/`).
4. Say which importers were left at the old path, and why.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Set
from contextlib import suppress
from typing import NamedTuple

from splitter.drafting.context import MoveContext
from splitter.drafting.forwarding import Forwarding
from splitter.drafting.import_plan import ImportPlan
from splitter.drafting.importers import ImporterEditor, RetargetPolicy
from splitter.errors import Refusal
from splitter.facts.importer import Importer
from splitter.model.statements import bound_name
from splitter.phrases import some_of
from splitter.project.modules import absolute_name
from splitter.project.risks import Risk
from splitter.project.source import Edit, Source, splice
from splitter.project.syntax import parse
from splitter.rewrite.import_edits import comment_on, has_own_lines
from splitter.style import project_style

_FROM = re.compile(rb"from(?<![^\r\n]from)[ \t]*+(\.*+)([\w\x80-\xff.]*+)")
_DEFINITION = re.compile(rb"\n(?:def |async def |class |@)")


class ImporterEdits(NamedTuple):
    edits: dict[str, list[Edit]]
    """By the importer's path."""
    notes: list[str]
    risks: list[Risk]


def retarget_importers(import_plan: ImportPlan, forwarding: Forwarding) -> ImporterEdits:
    """Edits that have each importer take moved names from their new modules, wherever that is safe."""
    context = import_plan.context
    policy = RetargetPolicy(import_plan, forwarding)
    importers = [each for each in context.facts.outside.importers if _may_be_edited(context, each)]
    editors = [ImporterEditor(policy, importer) for importer in importers]
    edits = {editor.importer.path: found for editor in editors if (found := editor.edits())}
    risks = dict.fromkeys(risk for editor in editors for risk in editor.risks)
    return ImporterEdits(edits, list(_notes(context, editors)), list(risks))


def names_still_imported(import_plan: ImportPlan, forwarding: Forwarding, names: Set[str]) -> set[str]:
    """Those of `names` that some file goes on importing from the old path, or reading as its attributes."""
    context = import_plan.context
    policy = RetargetPolicy(import_plan, forwarding)
    found: set[str] = set()
    for importer in context.facts.outside.importers:
        if taken := importer.taken & (names - found):
            kept = ImporterEditor(policy, importer).kept_names() if _may_be_edited(context, importer) else taken
            found |= taken & (kept | importer.indirect_reads)
    return found


def rewritten(context: MoveContext, path: str, edits: list[Edit]) -> bytes:
    """An importer's new bytes."""
    old = context.project.source(path)
    new = old.encode(splice(old.data, edits))
    return new if project_style(context.project, path).has_sorter else _sorted_by_module(context, Source(path, new))


def _may_be_edited(context: MoveContext, importer: Importer) -> bool:
    # The stubs of the source and its destinations are split along with them.
    is_our_stub = importer.path.endswith(".pyi") and importer.path.removesuffix("i") in context.names
    return importer.path != context.source and not is_our_stub and not context.project.settings.excludes(importer.path)


def _notes(context: MoveContext, editors: list[ImporterEditor]) -> Iterator[str]:
    by_reason = defaultdict(list)
    for editor in (editor for editor in editors if editor.kept_because):
        by_reason[editor.kept_because].append(editor.importer.path)
    for reason, paths in by_reason.items():
        verb = "import" if paths[1:] else "imports"
        yield f"{some_of(paths, 1)} still {verb} from {context.facts.module}, because {reason}."
    if places := [f"{each.path}:{each.stand_in}" for each in context.facts.outside.importers if each.stand_in]:
        yield f"Importers are left alone, because {places[0]} puts a stand-in for the module in place."


def _statements_through(source: Source, line: int) -> list[ast.stmt]:
    """The top-level statements as far as the first definition below a line. Most of a file needn't be parsed."""
    if definition := _DEFINITION.search(source.data, source.line_starts[line]):
        with suppress(Refusal):  # It stood in a string.
            return parse(source.data[: definition.start() + 1], source.path).body
    return source.tree.body


def _sorted_by_module(context: MoveContext, source: Source) -> bytes:
    """The file with neighbouring imports of the source and its new modules sorted by module."""
    package, ours = context.project.modules.package_of(source.path), set(context.names.values())
    named = (
        (found, absolute_name(package, len(found[1]), found[2].decode() or None))
        for found in _FROM.finditer(source.data)
    )
    lines = [source.line_at(found.start()) for found, module in named if module in ours]
    runs: list[list[ast.ImportFrom]] = [[]]
    for node in _statements_through(source, lines[-1]) if lines[1:] else ():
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
