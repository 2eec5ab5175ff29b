"""Moves methods into mixins that stand just above their class, in the same file."""

import ast
from collections.abc import Sequence

from splitter.errors import UsageError, suggestion
from splitter.mixins.checks import check_methods, check_names
from splitter.mixins.safety import safety_of
from splitter.mixins.text import Extraction, typing_import
from splitter.planning.stored import Mixin
from splitter.project import Project
from splitter.project.source import Edit, splice


def extract_mixins(project: Project, path: str, mixins: Sequence[Mixin]) -> bytes:
    """The file's new bytes. The mixins may come from an edited plan, so everything is checked afresh."""
    source = project.source(path)
    mixins = [mixin for mixin in mixins if mixin.methods]
    check_names(source, mixins)
    classes = {node.name: node for node in source.tree.body if isinstance(node, ast.ClassDef)}
    edits: list[Edit] = []
    needs_typing = False
    for name in dict.fromkeys(mixin.owner for mixin in mixins):
        if name not in classes:
            message = f"the plan has mixins for `{name}`, but this file has no such class.{suggestion(name, classes)}"
            raise UsageError(message, path)
        safety = safety_of(project, path, classes[name])
        own = [mixin for mixin in mixins if mixin.owner == name]
        check_methods(safety, own)
        extraction = Extraction(safety, own)
        edits += extraction.edits()
        needs_typing |= extraction.needs_typing
    if needs_typing:
        edits.insert(0, typing_import(source, min(edit.start for edit in edits)))
    return source.encode(splice(source.data, edits)) if edits else source.raw
