"""Moves methods into mixins that stand just above their class, in the same file."""

import ast
import keyword
import re
from collections.abc import Sequence

from splitter.errors import Refusal, UsageError, suggestion
from splitter.moving.mixins.text import TYPING_IMPORT, Extraction
from splitter.planning.mixins import Mixin
from splitter.planning.mixins.classes import ClassBody
from splitter.planning.mixins.lookup import Lookup
from splitter.planning.mixins.safety import Safety
from splitter.project import Project
from splitter.project.source import Edit, Source, splice


def extract_mixins(project: Project, path: str, mixins: Sequence[Mixin]) -> bytes:
    """The file's new bytes. The mixins may come from an edited plan, so everything is checked afresh."""
    source, lookup = project.source(path), Lookup(project)
    mixins = [mixin for mixin in mixins if mixin.methods]
    _check_names(source, mixins)
    classes = {node.name: node for node in source.tree.body if isinstance(node, ast.ClassDef)}
    edits: list[Edit] = []
    needs_typing = False
    for name in dict.fromkeys(mixin.owner for mixin in mixins):
        if name not in classes:
            raise UsageError(f"the plan's mixins are for `{name}`, no class here.{suggestion(name, classes)}", path)
        safety = Safety(lookup, ClassBody(source, classes[name]))
        own = [mixin for mixin in mixins if mixin.owner == name]
        _check_methods(safety, own)
        extraction = Extraction(safety, own)
        edits += extraction.edits()
        needs_typing |= extraction.needs_typing
    if needs_typing:
        edits.insert(0, _typing_import(source, min(edit.start for edit in edits)))
    return source.encode(splice(source.data, edits)) if edits else source.raw


def _check_names(source: Source, mixins: Sequence[Mixin]) -> None:
    taken = {
        getattr(node, "id", None) or getattr(node, "asname", None) or getattr(node, "name", None)
        for node in ast.walk(source.tree)
    }
    for mixin in mixins:
        name = mixin.name
        if not re.fullmatch(r"_\w+", name) or not name.isidentifier() or keyword.iskeyword(name) or name.endswith("__"):
            message = f"{name!r} can't name a mixin. Use an identifier that starts with `_`, which `import *` skips."
            raise UsageError(message, source.path)
        if name in taken:
            raise UsageError(f"the name `{name}` is already in use. Give the mixin another in the plan.", source.path)
        taken.add(name)


def _check_methods(safety: Safety, mixins: Sequence[Mixin]) -> None:
    owner, path = safety.owner, safety.owner.source.path
    placed: dict[str, str] = {}
    for mixin in mixins:
        for name in mixin.methods:
            if name not in owner.methods:
                message = f"`{owner.name}` has no method `{name}` for `{mixin.name}`.{suggestion(name, owner.methods)}"
                raise UsageError(message, path, owner.node.lineno)
            line = owner.methods[name].line
            if name in placed:
                message = f"`{owner.name}.{name}` is listed for `{placed[name]}` and `{mixin.name}`. Keep one."
                raise UsageError(message, path, line)
            placed[name] = mixin.name
            reason = safety.pinned.get(name) or (not safety.mangles_alike(mixin.name) and safety.mangling.get(name))
            if reason:
                message = f"`{owner.name}.{name}` can't move to `{mixin.name}`: {reason}. Take it out of that mixin."
                raise Refusal(message, path, line)
    if len(placed) == len(owner.methods) and not owner.other_statements:
        message = f"nothing would be left in `{owner.name}`. Take one method out of the mixins."
        raise Refusal(message, path, owner.node.lineno)


def _typing_import(source: Source, first_edit: int) -> Edit:
    """After the imports that open the file."""
    opening = None
    for node in source.tree.body:
        is_docstring = node is source.tree.body[0] and ast.get_docstring(source.tree) is not None
        if not is_docstring and not isinstance(node, ast.Import | ast.ImportFrom):
            break
        opening = node
    if opening is None:
        return Edit(first_edit, first_edit, TYPING_IMPORT + source.newline * 3)
    offset = source.line_starts[opening.end_lineno or opening.lineno]
    return Edit(offset, offset, TYPING_IMPORT + source.newline)
