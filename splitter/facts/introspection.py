"""Signs that code looks at where a definition was made, or at what its annotations mean."""

import re

from splitter.facts.imported import file_of
from splitter.facts.module import ModuleFacts
from splitter.model.library import HINT_RESOLVERS, INERT_PACKAGES, is_standard
from splitter.model.references import AT_IMPORT, Body, Use, When
from splitter.model.units import Kind, Unit
from splitter.project import Project
from splitter.project.reach import directly_loaded

_SIGNS_IN_SOURCE = {
    "filters warnings by module": rb"warnings\(.*module=__name__",
    "tells its own frames by `__name__`": rb"f_globals.*__name__.*(?:[=!]=|startswith\()\s*__name__",
}
_IN_EVERY_SIGN = (b"module", b"<class", b"__all__(", b"f_globals")
"""Each sign holds one of these, which are quicker to look for."""
_DOCTEST_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini", "Makefile", "noxfile.py")


def module_name_dependence(project: Project, facts: ModuleFacts) -> str | None:
    sources = [facts.source, *(importer.source for importer in facts.outside.importers)]
    if facts.is_renamed:
        return f"{facts.path} pins its `__name__`"
    if b">>> " in facts.source.data:
        for source in sources:
            if re.search(rb"DocTestSuite|testmod|DocTestFinder|run_doctest", source.data):
                return f"{source.path} runs doctests, which are found by `__module__`"
        for path in project.paths():
            is_settings = path.rpartition("/")[2] in _DOCTEST_SETTINGS or path.startswith(".github/workflows/")
            if is_settings and b"--doctest-modules" in (project.read(path) or b""):
                return f"{path} runs doctests, which are found by `__module__`"
    name = re.escape(facts.module.encode())
    signs = {
        "compares `__module__`": rb"__module__(?:[\"', \w]*\))?\s*[=!]=\s*(?:[\w.]*__name__|[\"']" + name + rb"[\"'])",
        "asks which module defines it": rb"getmodule\(\w+\)\s*(is|==|!=)",
        "checks `__all__`, which is done by `__module__`": rb"__all__\(\s*\w+,",
        "spells out a class's repr": rb"<class \\?'" + name + rb"\.",
        "filters warnings by module": rb"module=r?[\"']" + name + rb"\b",
    }
    for source in sources:
        if not any(word in source.data for word in _IN_EVERY_SIGN):
            continue
        own = dict(_SIGNS_IN_SOURCE) if source is facts.source else {}
        if b"__module__" in source.data:
            own["builds names from `__module__`"] = rb"[\"']" + name + rb"\.[A-Z]\w*[\"']"
        for what, pattern in (*signs.items(), *own.items()):
            if found := re.search(pattern, source.data):
                return f"{source.path}:{source.line_at(found.start())} {what}"
    return None


def find_resolved_annotations(project: Project, facts: ModuleFacts) -> None:
    sources = [facts.source, *(importer.source for importer in facts.outside.importers)]
    resolvers = [source for source in sources if any(word in source.data for word in HINT_RESOLVERS)]
    named = {name for each in facts.outside.importers if each.source in resolvers for name in each.taken}
    for unit in facts.units:
        own = unit.scan.bodies[AT_IMPORT].references
        if not any(reference.when is When.ANNOTATION for reference in own):
            continue
        inspected = any(
            ref.use in (Use.DECORATE, Use.INHERIT) and _reads_hints(project, facts, unit, ref.name) for ref in own
        )
        if inspected or facts.source in resolvers or named.intersection(unit.scan.binds):
            facts.traits.resolves_annotations.add(unit.index)
        if inspected:
            for target in facts.links.annotates[unit.index]:
                if target < unit.index:
                    facts.links.needs[unit.index].setdefault(target, facts.units[target].label)
    if facts.source in resolvers:
        _find_early_resolvers(facts)


def _find_early_resolvers(facts: ModuleFacts) -> None:
    """What the annotations of a class name must be there by the time that anything resolves them."""
    resolving = {(unit.index, key) for unit in facts.units for key, body in unit.scan.bodies.items() if _resolves(body)}
    classes = [index for index in sorted(facts.traits.resolves_annotations) if facts.units[index].kind is Kind.CLASS]
    for unit in facts.code:
        run = {(unit.index, AT_IMPORT), *facts.links.runs.get(unit.index, ())}
        if run.isdisjoint(resolving):
            continue
        names = {reference.name for index, key in run for reference in facts.units[index].scan.bodies[key].references}
        for index in classes:
            if index < unit.index and not names.isdisjoint(facts.units[index].scan.binds):
                facts.traits.resolving_at_import.add(unit.index)
                for target in sorted(each for each in facts.links.annotates[index] if each < unit.index):
                    facts.links.needs[unit.index].setdefault(target, facts.units[target].label)


def _resolves(body: Body) -> bool:
    words = body.attributes.union(reference.name for reference in body.references)
    return any(resolver.decode() in words for resolver in HINT_RESOLVERS)


def _reads_hints(project: Project, facts: ModuleFacts, unit: Unit, name: str) -> bool:
    """Whether a decorator or base class may evaluate annotations, as validators and `singledispatch` do."""
    if origins := facts.bindings.imported.get(name):
        if path := file_of(project, facts.path, origins[-1]):
            relayed = directly_loaded(project, path) if path.endswith("__init__.py") else ()
            texts = (project.read(each) or b"" for each in (path, *relayed))
            return any(
                word in text and origins[-1].alias.name.encode() in text for text in texts for word in HINT_RESOLVERS
            )
        top = origins[-1].target.partition(".")[0]
        return not (is_standard(top) or top in INERT_PACKAGES)
    if "register" in unit.scan.bodies[AT_IMPORT].attributes:
        return True
    return any(index in facts.traits.resolves_annotations for index in facts.bindings.defined.get(name, ()))
