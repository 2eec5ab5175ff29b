"""Decides which paths can hold moved code, and where a plan's modules go by default."""

import keyword
import posixpath
import re
import unicodedata
from typing import NamedTuple

from splitter.errors import Refusal, SplitterError
from splitter.facts.listings import Listing, listings_near
from splitter.facts.module import ModuleFacts
from splitter.facts.namespace import words_in_strings
from splitter.facts.places import listings_of, lists_whole_package
from splitter.facts.testing import conftests_of
from splitter.model.imported_names import imported_names
from splitter.model.library import BUILTINS, is_standard, is_test_file
from splitter.model.references import Import
from splitter.model.statements import certain_bindings, nested_statements
from splitter.model.units import Unit
from splitter.planning.placement import lies_inside, main_block, package_folder
from splitter.project import Project
from splitter.project.modules import (
    as_module_word,
    can_be_imported,
    dotted,
    leaf_of,
    lineage,
    top_of,
)
from splitter.project.reach import directly_loaded, import_of_missing
from splitter.project.risks import RiskKind

_DEVICES = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.I)


class FolderChoice(NamedTuple):
    folder: str | None
    """Where new modules go; `None` for siblings that bear the source's name."""
    note: str = ""
    """Why the source doesn't become a package, as a sentence."""
    fallback: str | None = None
    """A folder that is worth trying only if the first falls far short of the limit."""


def choose_folder(project: Project, facts: ModuleFacts, named_by: str | None = None) -> FolderChoice:
    """Decides where a plan's modules go: into the source's own package, if nothing speaks against that.

    `named_by`: a place that names the source by its path.
    """
    inside = package_folder(facts.path)
    is_package = facts.path.endswith("__init__.py")
    why = None if is_package else _why_not_a_package(project, facts) or (named_by and f"{named_by} names the file")
    finder = _finder_of(project, facts, posixpath.join(inside, "module.py"))
    listing = None if is_package or facts.allow.covers(RiskKind.NAMESPACE, facts.module) else facts.outside.listing
    if not (why or finder or listing):
        return FolderChoice(inside)
    if not why and finder:
        why = f"{finder.place} would pick up modules in {inside}/"
    sibling = _finder_of(project, facts, f"{inside}_module.py")
    is_crowded = sibling or is_package or needs_own_folder_on_path(facts)
    elsewhere = _unlisted_folder(project, facts) if is_crowded else None
    where = f"in {elsewhere}/" if elsewhere else "beside it"
    stays = "keeps only part of its code" if is_package else "stays a file"
    note = f"{facts.path} {stays}, with new modules {where}, because {why or f'{listing} lists its names'}."
    # A listing of its names would show submodules, which is the lesser evil if siblings fall far short.
    return FolderChoice(elsewhere, note, None if why else inside)


def needs_own_folder_on_path(facts: ModuleFacts) -> bool:
    """Whether a test module must import its moved tests, from a folder that may be a root or a namespace package."""
    return facts.traits.collects_moved_tests and "." not in facts.module and "/" in facts.path


def _unlisted_folder(project: Project, facts: ModuleFacts) -> str | None:
    """Finds the nearest private package in which no listing picks modules up, without leaving the top package."""
    parent, stem = posixpath.split(package_folder(facts.path))
    root = project.modules.root_of(facts.path)
    name = f"_{as_module_word(stem).strip('_')}"
    for folder in (each for each in lineage(parent) if len(each) > len(root) or each == parent):
        candidate = posixpath.join(folder, name)
        if not (project.root / candidate).exists() and not new_module_problem(project, facts, f"{candidate}/module.py"):
            return candidate
        name = f"_{posixpath.basename(folder).strip('_')}{name}"
    return None


def _finder_of(project: Project, facts: ModuleFacts, path: str) -> Listing | None:
    """Finds a listing that would take a new module, or the new package around it, for a plugin or the like."""
    if facts.allow.covers(RiskKind.LOCATION, facts.module, facts.path):
        return None
    folders = (each for each in lineage(posixpath.dirname(path)) if each and not project.modules.holds_python(each))
    new = [path, *(f"{folder}/__init__.py" for folder in folders if folder != package_folder(facts.path))]
    listings = (each for each in listings_near(project, path) if not each.only_imports and any(map(each.finds, new)))
    return next((each for each in listings if not lists_whole_package(project, facts.path, each)), None)


def name_of_destination(project: Project, source: str, path: str) -> str:
    modules = project.modules
    root = modules.root_of(source)
    folder = posixpath.dirname(path)
    near = lies_inside(source, path) or folder == posixpath.dirname(source)
    return dotted(path, root) if near else modules.name_of(path)


def foreign_root(project: Project, facts: ModuleFacts, path: str) -> str | None:
    """Gives a destination's import root, unless something shows that it is on the path whenever the source runs."""
    modules, root = project.modules, project.modules.root_of(path)
    if name_of_destination(project, facts.path, path) != modules.name_of(path) or root == modules.root_of(facts.path):
        return None
    # pytest puts the folder of a conftest.py on the path.
    known = [
        *directly_loaded(project, facts.path),
        *(conftests_of(facts.path) if facts.is_test_file(facts.path) else ()),
    ]
    return None if any(project.read(each) is not None and modules.root_of(each) == root for each in known) else root


def module_word_problem(word: str) -> str | None:
    """Says why a word can't be the name of a module or package."""
    if not word.isidentifier() or unicodedata.normalize("NFKC", word) != word:
        return f"`{word}` is not a valid module name"
    if keyword.iskeyword(word):
        return f"`{word}` is a keyword"
    return f"Windows can't store a file named `{word}`" if _DEVICES.fullmatch(word) else None


def new_module_problem(project: Project, facts: ModuleFacts, path: str) -> str | None:
    """Says why creating or importing this module would go wrong."""
    name = name_of_destination(project, facts.path, path)
    if not path.endswith(".py") or not name:
        return "a module's file name ends in `.py`"
    words = path.removesuffix(".py").split("/")[-1:] + name.split(".")
    words += [folder for folder in path.split("/")[:-1] if "." in folder and folder in name]
    if problem := next(filter(None, map(module_word_problem, sorted(words, key=len, reverse=True))), None):
        return problem
    if name == facts.module:
        return "that is the source itself"
    if lies_inside(facts.path, path) and (why := why_it_must_stay_a_file(project, facts)):
        return f"{facts.path} can't become a package, because {why}"
    root = foreign_root(project, facts, path)
    if root is not None and not project.modules.is_plain_root(root):
        return f"{facts.path} can't import from {root}/ unless you make that a package, or give it as --root"
    if project.read(path) is not None:
        return None
    if rule := project.git.ignoring_rule(path):
        return f"git ignores it, by `{rule.pattern}` in {rule.path}:{rule.line}"
    if finder := _finder_of(project, facts, path):
        return f"{finder.place} loads every such module that it finds (--allow location waives this)"
    stem = path.removesuffix(".py").removesuffix("/__init__")
    if not path.endswith("/__init__.py") and project.modules.holds_python(stem):
        return f"the folder {stem}/ has the same name"
    parts = name.split(".")
    for depth in range(len(parts), 0, -1):
        here = "/".join(stem.split("/")[: len(stem.split("/")) - len(parts) + depth])
        if project.modules.holds_python(here) or ".".join(parts[:depth]) == facts.module:
            break
        if project.read(f"{here}.py") is not None:
            return f"it would hide {here}.py"
        if depth == 1 and is_standard(parts[0]):
            return f"it would hide the standard library's `{parts[0]}`"
        if depth == 1 and any(top_of(origin.target) == parts[0] for origin in facts.bindings.origins()):
            return f"it would hide the `{parts[0]}` that the source imports"
        if problem := _attribute_problem(project, facts, posixpath.dirname(here), parts[depth - 1]):
            return problem
        # Other files hardly ask for a module inside the source, or for one that bears its name.
        is_foreign = not lies_inside(facts.path, path) and leaf_of(facts.module) not in parts[depth - 1]
        if is_foreign and (place := import_of_missing(project, ".".join(parts[:depth]))):
            return f"{place} imports a `{'.'.join(parts[:depth])}` already, and would get this one"
    return None


def _attribute_problem(project: Project, facts: ModuleFacts, folder: str, word: str) -> str | None:
    """Says which name of its package a submodule would replace, since importing it sets that attribute."""
    if folder == package_folder(facts.path):
        read = word in BUILTINS and word in facts.names_read
        fallbacks = (facts.units[index].node for index in facts.bindings.defined.get("__getattr__", ()))
        taken = read or word in facts.bindings.presence or any(word in words_in_strings(each) for each in fallbacks)
        return f"importing it would replace `{word}` in {facts.path}" if taken else None
    place = _binding_in_package(project, facts, folder, word)
    return place and f"importing it would replace `{word}`, which {place} binds"


def hiding_place(project: Project, facts: ModuleFacts, path: str) -> str | None:
    """Finds where a module's package binds its name to something else, as `from .send import send` does."""
    folder, word = posixpath.split(package_folder(path))
    return _binding_in_package(project, facts, folder, word) if folder else None


def _binding_in_package(project: Project, facts: ModuleFacts, folder: str, word: str) -> str | None:
    """Finds where a folder's `__init__.py` binds a word, other than to its submodule of that name."""
    init = posixpath.join(folder, "__init__.py")
    if word.encode() not in (project.read(init) or b"") and b"*" not in (project.read(init) or b""):
        return None
    try:
        statements = list(nested_statements(project.source(init).tree.body))
    except SplitterError:
        return None
    stars_source = any(
        importer.path == init and "*" in importer.taken and word in facts.bindings.presence
        for importer in facts.outside.importers
    )
    package = project.modules.package_of(init)
    submodule = f"{package}.{word}" if project.modules.find(f"{package}.{word}", init) else None
    for node in statements:
        imported = imported_names(node, package) if isinstance(node, Import) else None
        names = {each.name for each in imported if each.meaning != submodule} if imported else certain_bindings([node])
        if word in names or (stars_source and "*" in names):
            return f"{init}:{node.lineno}"
    return None


def check_new_module(project: Project, facts: ModuleFacts, path: str, unit: Unit) -> None:
    if problem := new_module_problem(project, facts, path):
        raise Refusal(f"`{unit.label}` can't go to {path}: {problem}. Choose another name.", facts.path, unit.line)


def why_it_must_stay_a_file(project: Project, facts: ModuleFacts) -> str | None:
    traits = facts.traits
    if facts.path.endswith("__init__.py"):
        return None
    if facts.is_renamed:
        return "it assigns its own `__name__`, by which Python finds a package's modules"
    if traits.is_script and not main_block(facts):
        return "it runs as a script"
    if facts.is_test_file(facts.path) and (traits.tests or is_test_file(facts.path)):
        return "test runners find it by its file name"
    if project.git.ignoring_rule(f"{package_folder(facts.path)}/__init__.py"):
        return f"git ignores {package_folder(facts.path)}/__init__.py"
    exported = (index for name in traits.built_all for index in facts.bindings.defined.get(name, ()))
    if traits.built_all and all(index in facts.links.pins for index in exported):
        return "decorators build its `__all__`, so what `import *` binds from a package couldn't be checked"
    if line := traits.resource_line:
        return f"line {line} finds files beside it by `__name__`"
    if traits.bound_to_folder:
        return f"{min(traits.bound_to_folder.values())} may look for files beside it"
    if (place := facts.outside.finder_of_files) and not facts.allow.covers(RiskKind.LOCATION, facts.module, facts.path):
        return f"{place} looks for files beside it (--allow location waives this)"
    if traits.namespace_line and not facts.allow.covers(RiskKind.NAMESPACE, facts.module):
        return f"line {traits.namespace_line} lists its own names, and submodules would be among them"
    if facts.allow.covers(RiskKind.LOCATION, facts.module, facts.path) and not facts.outside.loader:
        listings = [each for each in listings_of(project, facts) if not each.path]
    else:
        listings = listings_of(project, facts)
    if finder := next((each for each in listings if not each.finds_packages), None):
        return f"{finder.place} finds it by its place"
    if not can_be_imported(facts.path):
        return "no import can spell its name"
    if facts.outside.loader or (facts.outside.is_loaded_by_path and not traits.is_script):
        return f"{facts.outside.loader or 'a neighbour'} loads it by its path"
    return None


def _why_not_a_package(project: Project, facts: ModuleFacts) -> str | None:
    """Says why the source had better stay a file of its own."""
    folder = package_folder(facts.path)
    if facts.path.endswith("__init__.py"):
        return None
    if why := why_it_must_stay_a_file(project, facts):
        return why
    if facts.traits.is_script or facts.source.data.startswith(b"#!"):
        return "it runs as a script" if facts.traits.is_script else "it starts with `#!`"
    if expected := facts.traits.expected_lines:
        return f"{expected[min(expected)]} names the file"
    if (project.root / folder).exists():
        return f"{folder} exists already"
    for reference in (reference for unit in facts.units for reference in unit.scan.references):
        if reference.name in ("__file__", "__spec__", "__path__", "__package__"):
            return f"line {reference.line} reads `{reference.name}`"
    for importer in facts.outside.importers:
        if reads := [node for node in importer.reads if node.attr in ("__file__", "__spec__", "__package__")]:
            return f"{importer.path}:{reads[0].lineno} reads its `{reads[0].attr}`"
    return None
