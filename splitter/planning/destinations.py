"""Which paths can hold moved code, and where a plan's modules go by default."""

import keyword
import posixpath
import re
import unicodedata

from splitter.errors import Refusal, SplitterError
from splitter.facts.module import ModuleFacts
from splitter.model.library import BUILTINS, is_standard, is_test_file
from splitter.model.references import Import
from splitter.model.statements import bound_name, certain_bindings, nested_statements
from splitter.model.units import Unit
from splitter.planning.placement import lies_inside, package_folder
from splitter.project import Project
from splitter.project.modules import dotted, top_of

_DEVICES = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.I)
_SPECIAL_FILES = ("conftest.py", "setup.py", "__main__.py", "noxfile.py", "conf.py", "manage.py")


def name_of_destination(project: Project, source: str, path: str) -> str:
    modules = project.modules
    root = modules.root_of(source)
    folder = posixpath.dirname(path)
    near = lies_inside(source, path) or folder == posixpath.dirname(source)
    return dotted(path, root) if near else modules.name_of(path)


def module_word_problem(word: str) -> str | None:
    """Why a word can't be the name of a module or package."""
    if not word.isidentifier() or unicodedata.normalize("NFKC", word) != word:
        return f"`{word}` is not a valid module name"
    if keyword.iskeyword(word):
        return f"`{word}` is a keyword"
    return f"Windows can't store a file named `{word}`" if _DEVICES.fullmatch(word) else None


def new_module_problem(project: Project, facts: ModuleFacts, path: str) -> str | None:
    """Why creating or importing this module would go wrong."""
    name = name_of_destination(project, facts.path, path)
    if not path.endswith(".py") or not name:
        return "a module's file name ends in `.py`"
    words = path.removesuffix(".py").split("/")[-1:] + name.split(".")
    words += [folder for folder in path.split("/")[:-1] if "." in folder and folder in name]
    if problem := next(filter(None, map(module_word_problem, sorted(words, key=len, reverse=True))), None):
        return problem
    if name == facts.module:
        return "that is the source itself"
    if lies_inside(facts.path, path) and (why := _must_stay_a_file(facts)):
        return f"{facts.path} can't become a package, because {why}"
    if project.read(path) is not None:
        return None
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
    return None


def _attribute_problem(project: Project, facts: ModuleFacts, folder: str, word: str) -> str | None:
    """Importing a submodule sets the attribute of that name on its package."""
    if folder == package_folder(facts.path):
        read = word in BUILTINS and word in facts.names_read
        taken = read or word in facts.bindings.presence
        return f"importing it would replace `{word}` in {facts.path}" if taken else None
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
    for node in statements:
        names = {bound_name(alias) for alias in node.names} if isinstance(node, Import) else certain_bindings([node])
        if word in names or (stars_source and "*" in names):
            return f"importing it would replace `{word}`, which {init}:{node.lineno} binds"
    return None


def check_new_module(project: Project, facts: ModuleFacts, path: str, unit: Unit) -> None:
    if problem := new_module_problem(project, facts, path):
        raise Refusal(f"`{unit.label}` can't go to {path}: {problem}. Choose another name.", facts.path, unit.line)


def _must_stay_a_file(facts: ModuleFacts) -> str | None:
    if facts.path.endswith("__init__.py"):
        return None
    if facts.traits.is_script:
        return "it runs as a script"
    if facts.is_renamed:
        return "it assigns its own `__name__`, by which Python finds a package's modules"
    if facts.outside.is_loaded_by_path:
        return "it is loaded by its path"
    if is_test_file(facts.path) or posixpath.basename(facts.path) in _SPECIAL_FILES:
        return "tools find it by its file name"
    if line := facts.traits.namespace_line:
        return f"line {line} lists its own names, and submodules would be among them"
    line = facts.traits.resource_line
    return f"line {line} finds files beside it by `__name__`" if line else None


def why_not_a_package(project: Project, facts: ModuleFacts) -> str | None:
    """Why the source had better stay a file of its own."""
    folder = package_folder(facts.path)
    if facts.path.endswith("__init__.py"):
        return None
    if why := _must_stay_a_file(facts) or (facts.source.data.startswith(b"#!") and "it starts with `#!`"):
        return why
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
