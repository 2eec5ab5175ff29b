"""Finds what goes by the file's place: commands that run it, loaders that list it, readers of its text."""

import ast
import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace

from splitter.facts.findings import Finding, Precaution, pin
from splitter.facts.listings import Listing, listings_near
from splitter.facts.module import ModuleFacts
from splitter.facts.namespace import wait_for_all
from splitter.facts.running import changed_by_functions
from splitter.libraries.places import SEARCH_SUBFOLDERS
from splitter.model.library import MUTATING_METHODS, is_test_file
from splitter.model.statements import is_main_guard, last_name
from splitter.model.units import Kind, Unit
from splitter.project import Project, once_per_project
from splitter.project.modules import can_be_imported, dotted, lineage, top_of
from splitter.project.reach import directly_loaded, on_cycle_with
from splitter.project.risks import Risk, RiskKind

_HOLD_COMMANDS = (".sh", ".bash", ".bat", ".cmd", ".ps1", ".mk", ".service", ".conf", ".tf", ".md", ".rst", ".txt")
_SETTINGS = (".toml", ".cfg", ".ini", ".yml", ".yaml", ".json", ".env")
_PACKAGING = ("setup.py", "setup.cfg", "pyproject.toml")
_STARTS_A_PROGRAM = re.compile(r"_?(main|run|cli|exit|serve|start)(_\w+)?")
_PLAIN_VALUES = (ast.Constant, ast.Tuple, ast.List, ast.JoinedStr)
_NOT_METADATA = {"__all__", "__doc__", "__file__", "__package__", "__path__", "__lazy_modules__"}


def other_files_holding(project: Project, word: str) -> Iterator[tuple[str, bytes]]:
    """Yields the scripts, settings and documents that hold a word."""

    def read_all() -> dict[str, bytes]:
        return {path: project.read_text(path) for path in project.paths() if _may_name_code(posixpath.basename(path))}

    needle = word.encode()
    return ((path, data) for path, data in project.remembered("other files", read_all).items() if needle in data)


def _may_name_code(name: str) -> bool:
    is_known = name.endswith((*_HOLD_COMMANDS, *_SETTINGS)) or name.startswith("Dockerfile")
    return (is_known or "." not in name) and not name.startswith("splitter-")


def is_settings(path: str) -> bool:
    return path.endswith(_SETTINGS)


def line_of(data: bytes, offset: int) -> int:
    return data.count(b"\n", 0, offset) + 1


def _names_run_as(project: Project, facts: ModuleFacts) -> set[str]:
    """Finds the dotted names under which the project runs the module with `python -m`."""
    if not any(unit.kind is Kind.STATEMENT for unit in facts.code) or facts.path.endswith("__init__.py"):
        return set()
    names = {dotted(facts.path, root) for root in lineage(project.modules.root_of(facts.path))}
    pattern = re.compile(
        rb"""(?:-m["',\s]*|run_module\(["'])(%b)(?![\w.])""" % "|".join(map(re.escape, names)).encode()
    )
    word = facts.module.rpartition(".")[2]
    python = (importer.source.data for importer in facts.outside.importers if importer.strings)
    texts = (*python, *(data for _, data in other_files_holding(project, word)))
    return {name.decode() for text in texts if b"-m" in text or b"run_module" in text for name in pattern.findall(text)}


def _is_run_by_path(project: Project, facts: ModuleFacts) -> bool:
    """Whether a command, or a Python file that starts another interpreter, runs a module that does something."""
    return any(unit.kind is Kind.STATEMENT for unit in facts.code) and is_run_as_script(project, facts.path)


@once_per_project
def is_run_as_script(project: Project, file: str) -> bool:
    """Whether something in the project starts an interpreter on a file."""
    name = posixpath.basename(file)
    if name == "__init__.py":
        return False
    command = re.compile(
        rb"""(?:python[\d.]*|sys\.executable|uv run)\b[^\n]*?[\s"']([\w./]*%b)\b""" % re.escape(name.encode())
    )
    users = (path for path in project.mentioning(name.removesuffix(".py")) if path != file)
    python = (text for path in users if path.endswith(".py") and name.encode() in (text := project.read(path) or b""))
    texts = (*python, *(data for _, data in other_files_holding(project, name)))
    paths = (path.decode().removeprefix("./") for text in texts for path in command.findall(text))
    return any(f"/{file}".endswith(f"/{path}") or path.endswith(f"/{file}") for path in paths)


def _closing_call(facts: ModuleFacts, is_run: bool) -> Unit | None:
    """Finds the last statement of a script that has no `__main__` block. `is_run`: a command runs the module."""
    last = facts.units[-1] if facts.units else None
    if not last or facts.path.endswith("__init__.py") or last.index in facts.traits.generated:
        return None
    call = last.node.value if isinstance(last.node, ast.Expr) else getattr(last.node, "exc", None)
    if not isinstance(call, ast.Call) or last_name(call) in MUTATING_METHODS:
        return None
    looks_like_one = not facts.depth or _STARTS_A_PROGRAM.fullmatch(last_name(call))
    is_script = is_run or facts.source.data.startswith(b"#!") or (looks_like_one and not facts.outside.importers)
    return last if is_script else None


def _has_entry_point(facts: ModuleFacts) -> bool:
    return facts.path.endswith("__main__.py") or any(is_main_guard(unit.node) for unit in facts.units)


def listings_of(project: Project, facts: ModuleFacts) -> list[Listing]:
    """Finds the listings that find the module, leaving out those that take in all of its top-level package."""
    near = listings_near(project, facts.path)
    return [each for each in near if each.finds(facts.path) and not lists_whole_package(project, facts.path, each)]


def lists_whole_package(project: Project, path: str, listing: Listing) -> bool:
    """Whether a listing reaches wherever a module could go, as a check of every file does."""
    root = project.modules.root_of(path)
    name = project.modules.name_of(path)
    top = posixpath.join(root, top_of(name)) if "." in name else root
    new = (posixpath.join(top, each) for each in ("_any/__init__.py", "any.py"))
    return listing.holds_all_of(top) or (posixpath.dirname(path) == top and all(map(listing.finds, new)))


def location_risk(facts: ModuleFacts, path: str, line: int, cause: str, action: str = "") -> Risk:
    return Risk(RiskKind.LOCATION, (facts.module, facts.path), path, line, cause, action)


def with_place(project: Project, facts: ModuleFacts) -> ModuleFacts:
    """Adds whether the module is a script or is loaded by its path, and the precautions for what finds it."""
    run_as = _names_run_as(project, facts)
    is_run = bool(run_as) or (not _has_entry_point(facts) and _is_run_by_path(project, facts))
    start = _closing_call(facts, is_run)
    is_script = is_run or bool(start) or _has_entry_point(facts)
    loaders = (each.place for each in listings_of(project, facts) if each.loads_by_path)
    # Inside a package, a file with a tool's name, such as conf.py, is an ordinary module.
    loader = facts.outside.loader or next((each for each in loaders if not facts.depth or ":" in each), None)
    # What is neither imported nor a script nor a test is run by its path, though nothing here shows by what.
    is_only_run = not (can_be_imported(facts.path) or facts.depth or is_script or facts.is_test_file(facts.path))
    lacks_root = bool(loader or is_only_run or run_as - {facts.module})
    outside = facts.outside._replace(loader=loader, is_loaded_by_path=facts.outside.is_loaded_by_path or lacks_root)
    facts = replace(facts, outside=outside).adding(is_script=is_script, metadata=_find_metadata(facts))
    return facts.adding(_find_place_hazards(project, facts, start))


def _find_place_hazards(project: Project, facts: ModuleFacts, start: Unit | None) -> Iterator[Finding]:
    if start:
        yield pin(start.index, "starts the script")
        yield from wait_for_all(facts, start)
    if facts.module == "setup" and b"setup(" in facts.source.data:
        cause = "a source distribution holds setup.py, but no new module beside it unless MANIFEST.in lists that"
        pins = tuple(pin(unit.index, "is needed to build from a source distribution") for unit in facts.code)
        yield Precaution(location_risk(facts, facts.path, 1, cause, "nothing leaves it"), pins)
    if (loader := facts.outside.loader) in SEARCH_SUBFOLDERS:
        acting = (index for index, effects in facts.traits.effects.items() if effects.acts)
        pins = tuple(pin(index, f"may make an object that {loader} would then find twice") for index in acting)
        cause = f"{loader} runs the new modules too, and collects what they make"
        yield Precaution(location_risk(facts, facts.path, 1, cause, "only plain definitions leave"), pins)
    yield from _warn_of_second_run(project, facts)
    yield from _pin_what_is_read_as_text(project, facts)
    for listing in listings_near(project, facts.path):
        if not listing.path or not listing.finds(facts.path):
            continue
        cause = f"`{listing.finder}` finds {facts.path} by its place"
        if lists_whole_package(project, facts.path, listing):
            is_part = top_of(project.modules.name_of(listing.path)) == top_of(facts.module)
            if is_part and not listing.only_imports and not is_test_file(listing.path):
                cause += ", and will find the new modules too"
                yield Precaution(location_risk(facts, listing.path, listing.line, cause))
        elif not listing.finds_packages and not facts.path.endswith("__init__.py"):
            action = "it stays a file, and new modules go where they are not picked up"
            yield Precaution(location_risk(facts, listing.path, listing.line, cause, action))


def _warn_of_second_run(project: Project, facts: ModuleFacts) -> Iterator[Precaution]:
    if not facts.traits.is_script:
        return
    loaded = directly_loaded(project, facts.path)
    if facts.traits.cyclic_imports:
        loaded |= on_cycle_with(project, [facts.path])
    importer = next((each for each in facts.outside.importers if each.path in loaded - {facts.path}), None)
    if not importer:
        return
    changed = (facts.bindings.defined.get(chain[0], ()) for chain in changed_by_functions(facts.units, facts.bindings))
    if facts.traits.has_side_effects.union(*facts.traits.changes.values(), *changed):
        cause = f"this imports the script {facts.path}, which runs it a second time; code that moves will run only once"
        risk = Risk(RiskKind.RELOAD, (facts.module,), importer.path, importer.line, cause)
        # Any move may have the script register itself under its name, so that no import runs it again.
        yield Precaution(risk, about=frozenset(facts.traits.effects))


def _plain_constants(facts: ModuleFacts) -> dict[str, list[int]]:
    def is_plain(index: int) -> bool:
        return isinstance(getattr(facts.units[index].node, "value", None), _PLAIN_VALUES)

    defined = facts.bindings.defined.items()
    return {
        name: binders
        for name, binders in defined
        if name not in _NOT_METADATA and (all(map(is_plain, binders)) or re.fullmatch(r"__\w*version\w*__", name))
    }


def _find_metadata(facts: ModuleFacts) -> set[int]:
    """Finds units such as `__version__ = ...`, which people look for in the module itself."""
    return {i for name, binders in _plain_constants(facts).items() if re.fullmatch(r"__\w+__", name) for i in binders}


def _pin_what_is_read_as_text(project: Project, facts: ModuleFacts) -> Iterator[Precaution]:
    """Keeps constants such as the version in the file, where a build tool or a script searches its text for them."""
    constants = {name: units for name, units in _plain_constants(facts).items() if re.search("(?i)version|__$", name)}
    if not constants:
        return
    folder, file = posixpath.split(facts.path)
    ends = [file.encode(), *([posixpath.basename(folder).encode()] if file == "__init__.py" else [])]
    python = [(path, project.read(path) or b"") for path in project.mentioning(file, suffixes=(".py",))]
    naming = (each for each in (*python, *other_files_holding(project, file)) if all(end in each[1] for end in ends))
    skipped = {facts.path, *(each.path for each in facts.outside.importers if each.taken)}
    readers = {
        path: data for path, data in naming if path not in skipped and not path.endswith((".md", ".rst", ".txt"))
    }
    packaging = {path: project.read(path) or b"" for path in project.paths() if path.rpartition("/")[2] in _PACKAGING}
    for name, binders in constants.items():
        is_dunder = name.startswith("__")
        for path, data in (readers | packaging if is_dunder else readers).items():
            is_by_default = path in packaging and (is_dunder or name == "VERSION")
            if found := re.search(rb"(?<![\w.])%b\b" % name.encode() + (b"|dynamic" if is_by_default else b""), data):
                cause = f"this may read `{name}` from the text of {facts.path}"
                risk = Risk(RiskKind.LOCATION, (name,), path, line_of(data, found.start()), cause, "it stays there")
                yield Precaution(risk, (pin(binders[0], f"may be read from this file by {path}:{risk.line}"),))
                break
