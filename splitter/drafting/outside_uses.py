"""Finds the names that the repository takes from a module other than by importing or reading them plainly."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from splitter.drafting.context import MoveContext
from splitter.facts.importer import Importer
from splitter.facts.listings import listings_near
from splitter.facts.module import ModuleFacts
from splitter.facts.outside import Outside, read_outside
from splitter.libraries.places import LOOKED_UP
from splitter.manifests.mentions import is_document, pickles_naming, text_files
from splitter.model.resolver import Resolver
from splitter.model.statements import string_value
from splitter.project import Project
from splitter.project.modules import leaf_of

_TEMPLATE_TAG = re.compile(rb"\{[{%][^{}]*[%}]\}")


def why_all_are_taken(context: MoveContext) -> str | None:
    """Names a place that may take any of the module's names, as a clause."""
    facts = context.facts
    calls = (call for unit in context.units[context.source] for call, _ in unit.scan.namespace_calls)
    if line := facts.traits.namespace_line or next((call.lineno for call in calls), None):
        return f"{facts.path}:{line} looks the module's names up at run time"
    if place := facts.outside.listing:
        return f"{place} lists the module's names"
    for importer in (each for each in facts.outside.importers if not _is_test(facts, each.path)):
        if line := importer.computed_read or importer.computed_write:
            return f"{importer.path}:{line} computes a name in the module"
        if importer.lost:
            return f"{importer.path}:{importer.lost} hands the module to other code"
    return None


def _is_test(facts: ModuleFacts, path: str) -> bool:
    return facts.is_test_file(path) or path.rpartition("/")[2] == "conftest.py"


def names_in_text(project: Project, facts: ModuleFacts) -> frozenset[str]:
    """Finds the names that strings, doctests, settings and documents may refer to in the module."""
    return project.remembered((names_in_text, facts.path), lambda: _names_in_text(project, facts))


def _names_in_text(project: Project, facts: ModuleFacts) -> frozenset[str]:
    leaf = re.escape(leaf_of(facts.module).encode())
    mention = re.compile(rb"\b%b(?:[.:]+(\w+)| +import +(\([^)]*|.*))" % leaf)
    texts = []
    for path, data in text_files(project, leaf_of(facts.module).encode()):
        is_read = path.endswith((".py", ".pyi")) and path not in facts.outside.unreadable
        lines = b"\n".join(line for line in data.splitlines() if b">>>" in line) if is_read and b">>>" in data else b""
        texts += [part for found in mention.findall(lines if is_read else data) for part in found]
        is_code = not is_read and (path.endswith(".ipynb") or not is_document(path))
        if is_code and (facts.module.encode() in data or re.search(rb"import +%b\b" % leaf, data)):
            # Code that isn't parsed, as in a notebook, Cython or C, may hold the module under any name.
            texts += re.findall(rb"""[."'](\w+)""", data)
    for importer in facts.outside.importers:
        strings = filter(None, map(string_value, (*importer.strings, *importer.patch_strings)))
        texts += [text.removeprefix(facts.module).encode() for text in strings]
        if importer.computed_read or importer.computed_write or importer.lost or _asks_for_names(importer):
            # A test gets such names from its own tables.
            texts += re.findall(rb"[\"'](\w+)[\"']", importer.source.data)
    for listing in (each for each in listings_near(project, facts.path) if each.path and each.finds(facts.path)):
        texts += re.findall(rb"[.\"'](\w+)", project.read(listing.path) or b"")
    scanned = _found_by_scanning(facts) if _may_be_scanned(project, facts) else ()
    words = re.findall(r"\w+", b" ".join(texts).decode(errors="replace"))
    return frozenset([*words, *scanned, *_in_templates(project, facts), *_in_pickles(project, facts)])


def _asks_for_names(importer: Importer) -> bool:
    data = importer.source.data
    return b"hasattr(" in data and any(f"hasattr({name}".encode() in data for name in importer.aliases)


def _is_handed_on(facts: ModuleFacts) -> bool:
    return any(each.passes_on and not _is_test(facts, each.path) for each in facts.outside.importers)


def _may_be_scanned(project: Project, facts: ModuleFacts) -> bool:
    """Whether a library may get the module and look through it, as it does a module of settings or a plugin."""
    if _is_handed_on(facts) or facts.path.endswith("conftest.py"):
        return True
    name = facts.module.encode()
    whole = re.compile(rb"""(?m)(?:["'=]|[=:] +|-p +|--settings +)%b(?:["']|[ \t\r]*$| +-)""" % re.escape(name))
    return any(whole.search(data) for path, data in text_files(project, name) if not is_document(path))


def _found_by_scanning(facts: ModuleFacts) -> list[str]:
    """Lists the names that such a library goes by: settings in capitals, hooks, and whatever a decorator has marked."""
    marked = (unit.label for unit in facts.code if getattr(unit.node, "decorator_list", None))
    return [*marked, *filter(is_looked_up, facts.bindings.presence)]


def is_looked_up(name: str) -> bool:
    """Whether a library may look a name up in a module that it is given."""
    is_setting = name.isupper() and name[0] != "_" and name != "TYPE_CHECKING"
    return is_setting or any(fnmatchcase(name, pattern) for patterns in LOOKED_UP.values() for pattern in patterns)


def _in_templates(project: Project, facts: ModuleFacts) -> Iterator[str]:
    """Yields the definitions that a template may read, if the module is handed on, and so may be in their context."""
    for _, data in text_files(project, b"{", python_too=False) if _is_handed_on(facts) else ():
        for tag in _TEMPLATE_TAG.findall(data):
            yield from facts.bindings.defined.keys() & re.findall(r"\.(\w+)", tag.decode(errors="replace"))


def _in_pickles(project: Project, facts: ModuleFacts) -> Iterator[str]:
    """Yields the definitions that a stored pickle may name."""
    for _, data in pickles_naming(project, facts.module):
        yield from (name for name in facts.bindings.defined if name.encode() in data)


def taken_by_star(project: Project, facts: ModuleFacts) -> frozenset[str]:
    """Finds the public names that some file may use after `import *`, directly or through further modules."""
    key = taken_by_star, facts.path
    used = project.remembered(key, lambda: _used_after_star(project, facts, facts.outside, {facts.path}))
    return frozenset(name for name in used & facts.bindings.presence.keys() if name[0] != "_")


def _used_after_star(project: Project, facts: ModuleFacts, outside: Outside, seen: set[str]) -> set[str]:
    used: set[str] = set()
    for importer in (each for each in outside.importers if "*" in each.taken and each.path not in seen):
        seen.add(importer.path)
        own = Resolver.of(project).namespace(importer.path).imports
        ours = facts.bindings.imported
        alike = {name for name in own.keys() & ours.keys() if own[name][-1].target == ours[name][-1].target}
        further = read_outside(project, importer.path)
        names = set(re.findall(r"(?<![\w.])\w+", importer.source.data.decode()))
        names.update(further.writes_by_name(), *(each.taken for each in further.importers))
        used |= (names | _used_after_star(project, facts, further, seen)) - alike
    return used
