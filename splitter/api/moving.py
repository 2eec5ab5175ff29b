"""`splitter.move`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from splitter.analyze import analyze
from splitter.api.building import open_source, options_of, proved_change, searches_around
from splitter.api.opening import open_for_writing
from splitter.api.outcome import Outcome, Progress
from splitter.api.proving import check_rules
from splitter.api.write_and_commit import WriteOptions, land
from splitter.errors import Refusal, UsageError
from splitter.facts.module import ModuleFacts
from splitter.facts.submodules import modules_loaded
from splitter.model.bindings import Presence
from splitter.phrases import quoted
from splitter.planning.closure import units_to_move
from splitter.planning.placement import Options, Placement
from splitter.project import Project, StrPath
from splitter.project.changes import ChangeSet
from splitter.project.reach import import_edges
from splitter.project.syntax import deep_recursion
from splitter.writing import check_destination


@deep_recursion()
def move(
    source: StrPath,
    names: Sequence[str] = (),
    *,
    to: StrPath,
    keep_module_names: bool | None = None,
    keep_importers: bool | None = None,
    late_imports: bool = False,
    tidy: bool | None = None,
    allow: Sequence[str] = (),
    shim: bool = False,
    roots: Sequence[StrPath] = (),
    force: bool = False,
    dry_run: bool = False,
    commit: bool = False,
    keep_blame: bool = False,
    test: str | None = None,
    message: str | None = None,
    run: bool | None = None,
    python: StrPath | None = None,
    progress: Progress = lambda message: None,
) -> Outcome:
    """Moves the named definitions, with what they need. Without names, moves a whole module, package or header."""
    writing = WriteOptions(dry_run, commit, keep_blame, test, message, run, python)
    project = open_for_writing(source, roots)
    # A move keeps the order of a literal's entries, whatever the settings say of plans.
    project.settings = project.settings.overruled(
        allow, keep_module_names=keep_module_names, keep_importers=keep_importers, tidy=tidy, regroup=False
    )
    old, new = project.relative(source), project.relative(to)
    progress(f"Moving from {old}")
    if names:
        if shim:
            raise UsageError("--shim is for moving a whole module. Moved names always stay available at the old path.")
        options = options_of(project.settings, late_imports=late_imports)
        open_source(project, old, force)
        # The destination must repeat some of the source's imports, and finding which follows all that they load.
        with project.answering_ahead([*searches_around(project, old), (modules_loaded, old), (import_edges,)]):
            change = build_move(project, old, [names] if isinstance(names, str) else names, new, options)
    elif keep_module_names or keep_importers or late_imports:
        raise UsageError("--keep-module-names, --keep-importers and --late-imports need names to move. See --shim.")
    else:
        from splitter.api.relocating import build_relocation

        change = build_relocation(project, old, new, shim=shim)
        check_rules(project, change.files)
    return land(project, [change], writing, progress=progress)


def build_move(
    project: Project, source: str, names: Sequence[str], destination: str, options: Options | None = None
) -> ChangeSet:
    """The proved change. A name may be an entry of a big literal, written `table[key]`."""
    options = options or Options(late_imports=False)
    if project.modules.is_package(destination):
        destination += "/__init__.py"
    if not destination.endswith(".py"):
        raise UsageError(f"the destination must be a Python file, such as {destination}.py.")
    if destination == source:
        raise UsageError(f"{source} is both the source and the destination.")
    facts = analyze(project, source)
    with _naming(facts, names):
        units = units_to_move(facts, names, destination, options.late_imports)
    destination_of = dict.fromkeys(sorted(units), destination)
    came_along = frozenset(units).difference(index for name in names for index in facts.bindings.defined.get(name, ()))
    placement = Placement(facts, destination_of, (destination,), {destination: ""}, options, came_along=came_along)
    with _naming(facts, names):
        check_destination(project, destination)
        is_given = placement.options.late_imports
        change = proved_change(project, project, placement, "move --late-imports" if is_given else "move")
    others = _others(facts, names, units)
    notes = [f"These came along, and are imported back: {', '.join(others)}."] if others else []
    return replace(change, notes=(*notes, *change.notes))


@contextmanager
def _naming(facts: ModuleFacts, names: Sequence[str]) -> Iterator[None]:
    """A refusal that is about something else, such as a helper or a path, still says which move it stops."""
    try:
        yield
    except Refusal as error:
        if error.line and any(name in error.message for name in quoted(names)):
            raise
        line = facts.units[facts.bindings.defined.get(names[0], [0])[0]].line
        raise Refusal(f"`{names[0]}` can't move: {error}", facts.path, line) from None


def _others(facts: ModuleFacts, names: Sequence[str], units: set[int]) -> list[str]:
    defined = dict.fromkeys(name for index in sorted(units) for name in facts.names_of(facts.units[index]))
    return [name for name in defined if name not in names and facts.bindings.presence[name] is not Presence.DELETED]
