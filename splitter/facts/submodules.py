"""Finds the submodules that code reaches as attributes of a package, and that only some other import loads."""

import re
import sysconfig
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

from splitter.facts.module import ModuleFacts
from splitter.model.bindings import Origin
from splitter.model.library import is_standard
from splitter.model.references import Reference
from splitter.project import Project, once_per_project
from splitter.project.modules import leaf_of, parent_of, top_of
from splitter.project.reach import loaded_by


@once_per_project
def modules_loaded(project: Project, path: str, started: str = "") -> frozenset[str]:
    """Gives the modules that importing one may run, if the module `started` has begun to."""
    return frozenset(loaded_by(project, path, {started}))


def imports_of_submodules(
    project: Project,
    facts: ModuleFacts,
    references: Iterable[Reference],
    imports: list[tuple[str, Origin]],
    locate: Callable[[Origin], str | None],
) -> list[tuple[str, Origin]]:
    """Chooses, for each submodule that the references reach without importing it, one of `imports` that loads it."""
    imported = facts.bindings.imported
    chains = {(each.name, each.attributes) for each in references if each.attributes and each.name in imported}
    reached = set()
    for name, attributes in chains:
        own = [f"{origin.target}." for origin in imported[name]]
        modules = (".".join([imported[name][-1].meaning, *attributes[:end]]) for end in range(1, len(attributes) + 1))
        reached |= {module for module in modules if not any(each.startswith(f"{module}.") for each in own)}
    found = []
    targets = [origin.target for _, origin in imports]
    for module in sorted(reached):
        is_named = module in targets and may_be_submodule(project, facts.path, module)
        loaders = [imports[targets.index(module)]] if is_named else []
        if not loaders and _needs_an_import(project, facts.path, module):
            files = ((each, locate(each[1])) for each in imports)
            loaders = [each for each, path in files if path and _loads(project, facts.path, path, module)]
        found += loaders[:1]
    return found


def may_be_submodule(project: Project, importer: str, name: str) -> bool:
    """Whether a dotted name may be a module within a package. Of a third party's, only the case tells."""
    if project.modules.find(top_of(name), importer):
        return "." in name and project.modules.find(name, importer) is not None
    return "." in name and (_standard_file(name) is not None if is_standard(name) else leaf_of(name).islower())


def is_imported_in(text: bytes, module: str) -> bool:
    """Whether a file's text seems to import a module."""
    whole, package, leaf = (re.escape(each.encode()) for each in (module, parent_of(module), leaf_of(module)))
    plain = rb"(?:import|from)\s+(?:[\w.]+\s*,\s*)*%b\b" % whole
    return bool(re.search(rb"%b|from\s+%b\s+import\s+(?:\([^)]*|.*)\b%b\b" % (plain, package, leaf), text))


def is_used_without_import(text: bytes, module: str) -> bool:
    """Whether a file seems to reach a submodule as an attribute, under any alias of its package."""
    if f".{leaf_of(module)}".encode() not in text or not is_imported_in(text, top_of(module)):
        return False
    is_used = re.search(rb"\w\.%b\b" % re.escape(leaf_of(module).encode()), text)
    return bool(is_used) and not is_imported_in(text, module)


def _needs_an_import(project: Project, importer: str, module: str) -> bool:
    """Whether a name is certainly a submodule, and its package doesn't load it."""
    if package := project.modules.find(parent_of(module), importer):
        file = project.modules.find(module, importer)
        return file is not None and file not in modules_loaded(project, package, importer)
    parent = _standard_file(parent_of(module)) if is_standard(module) and _standard_file(module) else None
    mention = rb"(?m)^\s*(?:import|from) .*\b%b\b" % leaf_of(module).encode()
    return parent is not None and not re.search(mention, parent.read_bytes())


def _loads(project: Project, source: str, path: str, module: str) -> bool:
    loaded = modules_loaded(project, path, source)
    if file := project.modules.find(module, source):
        return file in loaded
    return any(is_imported_in(project.read(each) or b"", module) for each in loaded)


@cache
def _standard_file(module: str) -> Path | None:
    stem = Path(sysconfig.get_path("stdlib"), *module.split("."))
    return next((path for path in (stem / "__init__.py", stem.with_suffix(".py")) if path.is_file()), None)
