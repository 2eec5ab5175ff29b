"""The front door of analysis: a module's units, what each binds, reads and writes, and when."""

from weakref import WeakKeyDictionary

from splitter.facts.generated import generated_kind
from splitter.facts.hazards import find_hazards
from splitter.facts.linking import find_name_links
from splitter.facts.module import ModuleFacts
from splitter.facts.outside import read_outside
from splitter.facts.sequencing import link_effects
from splitter.facts.testing import read_tests, tie_tests
from splitter.model.bindings import read_bindings
from splitter.model.deletions import closing_deletions
from splitter.model.units import split_units
from splitter.project import Project

_known: WeakKeyDictionary[Project, dict[str, ModuleFacts]] = WeakKeyDictionary()


def analyze(project: Project, path: str) -> ModuleFacts:
    """Reads the module, the files that mention it, and the code that it calls at import time. Runs none of it."""
    known = _known.setdefault(project, {})
    if path not in known:
        source = project.source(path)
        units = split_units(source)
        bindings = read_bindings(project, path, units, closing_deletions(units))
        outside = read_outside(project, path)
        facts = ModuleFacts(source, project.modules.name_of(path), units, bindings, outside, project.settings.allow)
        kinds = ((unit.index, generated_kind(source, facts.module, unit)) for unit in units)
        facts.traits.generated = {index: kind for index, kind in kinds if kind}
        read_tests(project, facts)
        facts = facts.adding(find_name_links(facts))
        link_effects(project, facts)
        find_hazards(project, facts)
        tie_tests(facts)
        known[path] = facts
    return known[path]
