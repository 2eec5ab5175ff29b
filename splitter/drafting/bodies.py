"""Makes the few edits that are allowed inside a unit's own text."""

import ast
import posixpath
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from splitter.drafting.aliases import assigned_name
from splitter.drafting.context import MoveContext
from splitter.drafting.import_text import late_imports
from splitter.drafting.late import PlacedImports, importing_function
from splitter.drafting.module_names import follows_module_name, is_named_as_source, old_name
from splitter.drafting.passed_on import passed_on
from splitter.drafting.requests import ImportPosition, ImportRequest
from splitter.facts.beside import FINDS_ENV_FILE, lost_env_file
from splitter.model.library import MODULE_ATTRIBUTES
from splitter.model.references import AT_IMPORT, Function, Import, Reference, When
from splitter.model.statements import bound_name, is_type_checking, last_name
from splitter.model.units import Kind, Unit
from splitter.planning.conflicts import Conflict
from splitter.project.modules import leaf_of
from splitter.project.source import Edit
from splitter.rewrite.function_imports import above, at_start_of
from splitter.rewrite.import_edits import ImportEditor, module_edit, noqa_edit
from splitter.templates import boilerplate

_KEEP_THE_FOLDER = {"Path", "PurePath", "abspath", "realpath", "normpath", "str", "resolve", "absolute"}


class BodyEdits(NamedTuple):
    edits: Mapping[int, list[Edit]]
    """By unit."""
    old_file: Mapping[str, str]
    """For each module that needs the old `__file__`, the statement that binds it."""


def edit_bodies(context: MoveContext, placed: PlacedImports) -> BodyEdits:
    editor = _BodyEditor(context, placed)
    for path, units in context.units.items():
        editor.trim_blocks_for_checkers(path)
        for unit in units:
            editor.pin_module_attributes(path, unit)
            editor.rebase_imports(path, unit)
        editor.mark_idle_imports(path)
        editor.rename(path)
        editor.import_in_functions(path)
    return BodyEdits(dict(editor.edits), editor.old_file)


def check_file_reads(context: MoveContext) -> Conflict | None:
    """Checks that code still finds the files that it looks for from the place of its own."""
    return _check_other_folders(context) or _check_own_file(context)


def _check_other_folders(context: MoveContext) -> Conflict | None:
    facts, folder = context.facts, posixpath.dirname(context.source)
    for path in (path for path in context.destinations if posixpath.dirname(path) != folder):
        env_file = lost_env_file(context.project, context.source, path)
        for unit in context.units[path]:
            if place := facts.traits.bound_to_folder.get(unit.index):
                why = f"may look for files beside its own, at {place} (--allow location waives this)"
            elif env_file and FINDS_ENV_FILE.search(facts.source.data, unit.start, unit.end):
                why = f"finds {env_file} from the folder of its own file"
            else:
                continue
            return Conflict.about(facts, unit, f"`{unit.label}` {why}. Choose a destination in {folder or '.'}/.", why)
    return None


def _check_own_file(context: MoveContext) -> Conflict | None:
    """Checks that no code needs the source's own file, if that becomes a package."""
    facts = context.facts
    if context.source_path == context.source or "__file__" not in facts.names_read - facts.bindings.binders.keys():
        return None
    for unit in (unit for unit in facts.units if unit.index not in facts.traits.generated):
        for reference in unit.scan.references:
            is_read = reference.name == "__file__" and reference.when is not When.ANNOTATION
            if is_read and not _uses_only_the_folder(unit, reference):
                message = f"`{unit.label}` reads `__file__`, and that file would become {context.source_path}. "
                return Conflict(f"{message}Choose a destination beside the source instead.", facts.path, reference.line)
    return None


class _BodyEditor:
    def __init__(self, context: MoveContext, placed: PlacedImports) -> None:
        self.context, self.placed, self.source = context, placed, context.facts.source
        self.keep_their_name = {context.source, context.main_path}
        """Modules whose code may go on reading `__name__`."""
        self.keep_their_name.update(path for path in context.destinations if is_named_as_source(context, path))
        self.edits: dict[int, list[Edit]] = defaultdict(list)
        self.old_file: dict[str, str] = {}
        self._file_name = ""
        self._trimmed: set[Import] = set()

    def _replace(self, unit: Unit, reference: Reference, text: str) -> None:
        assert isinstance(reference.node, ast.Name)
        self.edits[unit.index].append(Edit(*self.source.span(reference.node), text.encode()))

    def pin_module_attributes(self, path: str, unit: Unit) -> None:
        context = self.context
        if context.final_path(path) == context.source or unit.index in context.facts.traits.generated:
            return
        unbound = {name for name in MODULE_ATTRIBUTES if name not in context.facts.bindings.binders}
        for reference in unit.scan.references:
            name = reference.name
            if name not in unbound or reference.when is When.ANNOTATION:
                continue
            if name == "__name__" and path not in self.keep_their_name and not follows_module_name(context, unit):
                self._replace(unit, reference, self._literal(unit, reference, old_name(context)))
            elif name == "__package__" and context.package(path) != context.old_package:
                self._replace(unit, reference, self._literal(unit, reference, context.old_package))
            elif name == "__file__":
                self._pin_file(path, unit, reference)

    def _literal(self, unit: Unit, reference: Reference, value: str) -> str:
        """Quotes a value. Before Python 3.12 an f-string can't hold its own kind of quote."""
        parents, node, outer = unit.parents, reference.node, b""
        while node in parents:
            node = parents[node]
            outer = self.source.text(node) if isinstance(node, ast.JoinedStr) else outer
        quote = self.context.style.quote if not outer else "'" if outer.endswith(b'"') else '"'
        return f"{quote}{value}{quote}"

    def _pin_file(self, path: str, unit: Unit, reference: Reference) -> None:
        context, final = self.context, self.context.final_path(path)
        if posixpath.dirname(final) == posixpath.dirname(context.source) and _uses_only_the_folder(unit, reference):
            return
        self._file_name = self._file_name or context.invent(f"_{leaf_of(context.facts.module).strip('_').upper()}_FILE")
        route = posixpath.relpath(f"/{context.source}", f"/{final}").split("/")
        self.old_file[path] = boilerplate.old_file(self._file_name, route)
        self._replace(unit, reference, self._file_name)

    def trim_blocks_for_checkers(self, path: str) -> None:
        """Takes out of a moved `TYPE_CHECKING` block the imports that only other modules use. Those have copies."""
        context, facts, units = self.context, self.context.facts, self.context.units[path]
        blocks = [unit for unit in units if path != context.source and is_type_checking(unit.node)]
        used = {reference.name for unit in units for reference in unit.scan.references} if blocks else set()
        idle = facts.names_read - used - facts.bindings.defined.keys() if blocks else set()
        for unit in blocks:
            editor = ImportEditor(self.source, style=context.style)
            for node in (node for node in getattr(unit.node, "body", ()) if isinstance(node, Import)):
                if aliases := [alias for alias in node.names if bound_name(alias) in idle]:
                    if isinstance(node, ast.ImportFrom):
                        editor.set_module(node, context.rebased_module(path, node))
                    editor.remove(node, aliases)
                    self._trimmed.add(node)
            self.edits[unit.index] += editor.edits()

    def rebase_imports(self, path: str, unit: Unit) -> None:
        if self.context.package(path) != self.context.old_package:
            for node in (node for body in unit.scan.bodies.values() for node in body.imports):
                if isinstance(node, ast.ImportFrom) and node.level and node not in self._trimmed:
                    self.edits[unit.index].append(
                        module_edit(self.source, node, self.context.rebased_module(path, node))
                    )

    def rename(self, path: str) -> None:
        """Rewrites the names that are read on another module, or that have an alias in this one."""
        requests = (request for request in self.placed.requests.by_module[path] if request.whole_module)
        texts = {use: f"{request.name}.{use[1].name}" for request in requests for use in request.uses}
        aliases = self.context.renamings.get(path, {})
        for unit in self.context.units[path] if aliases else ():
            texts = {(unit, each): aliases[each.name] for each in unit.scan.references if each.name in aliases} | texts
            if (target := assigned_name(unit)) and target.id in aliases:
                self.edits[unit.index].append(Edit(*self.source.span(target), aliases[target.id].encode()))
        for (unit, reference), text in texts.items():
            self._replace(unit, reference, text)

    def mark_idle_imports(self, path: str) -> None:
        """Keeps a linter from deleting what a block of code imports only for other modules."""
        facts, units = self.context.facts, self.context.units[path]
        blocks = [
            unit for unit in units if unit.kind is Kind.STATEMENT and unit.index not in facts.bindings.import_units
        ]
        used = {reference.name for unit in units for reference in unit.scan.references} if blocks else set()
        used |= passed_on(self.context, path)
        for unit in blocks:
            for node in (node for node in unit.scan.bodies[AT_IMPORT].imports if node not in self._trimmed):
                idle = {bound_name(alias) for alias in node.names} - used
                if any(self._is_used_or_listed(name) for name in idle):
                    self.edits[unit.index] += noqa_edit(self.source, node, "F401")

    def _is_used_or_listed(self, name: str) -> bool:
        facts = self.context.facts
        moved = self.context.path_defining(name) != self.context.source
        return name in facts.names_read or (moved and "__all__" in facts.bindings.binders)

    def import_in_functions(self, path: str) -> None:
        comment = "  # noqa: F811" if path == self.context.source else ""  # There the name is imported at the top too.
        needed: dict[Function, dict[ImportRequest, list[Reference]]] = defaultdict(lambda: defaultdict(list))
        owners: dict[Function, Unit] = {}
        for request in self.placed.requests.by_module[path]:
            if self.placed.positions[request] is not ImportPosition.FUNCTION:
                continue
            sites = self.placed.use_sites[request]
            for (index, _), statements in sites.items():
                text = late_imports(self.context, path, {request: [each for _, each in request.calls]}, comment)
                self.edits[index] += [
                    above(self.source, self.context.style, statement, text) for statement in statements
                ]
            for unit, reference in request.calls:
                function = importing_function(self.context, reference)
                if function and reference.function and (unit.index, reference.function.name) not in sites:
                    needed[function][request].append(reference)
                    owners[function] = unit
        for function, own in needed.items():
            text = late_imports(self.context, path, own, comment)
            self.edits[owners[function].index].append(at_start_of(self.source, self.context.style, function, text))


def _uses_only_the_folder(unit: Unit, reference: Reference) -> bool:
    parents = unit.parents
    node = parents.get(reference.node)
    while isinstance(node, ast.Call | ast.Attribute):
        if last_name(node) in ("dirname", "parent", "parents", "with_name"):
            return True
        if last_name(node) not in _KEEP_THE_FOLDER:
            break
        node = parents.get(node)
    return False
