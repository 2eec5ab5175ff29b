"""Analyses one module: its units, what each needs, and what keeps it in place. None of the code is run."""

from splitter.facts.annotations import with_annotations
from splitter.facts.beside import with_files_beside
from splitter.facts.callers import Callees, with_caller_hazards
from splitter.facts.findings import pin
from splitter.facts.forward_names import find_classes_made_from_annotations, find_forward_names
from splitter.facts.frames import find_expected_lines, find_frame_flags, find_frame_hazards
from splitter.facts.generated import generated_kind
from splitter.facts.handovers import Handovers
from splitter.facts.identity import find_identity_hazards, find_name_followers, find_resource_line
from splitter.facts.linking import find_name_links
from splitter.facts.module import ModuleFacts
from splitter.facts.namespace import (
    find_namespace_hazards,
    find_namespace_uses,
    guess_needed_names,
    with_dynamic_names,
    with_references,
)
from splitter.facts.outside import Outside, read_outside
from splitter.facts.patches import find_patch_hazards
from splitter.facts.places import with_place
from splitter.facts.qualified_names import find_names_in_examples, with_module_names
from splitter.facts.sequencing import with_effects
from splitter.facts.testing import find_names_for_tests, find_test_hazards, with_collection, with_tests
from splitter.model.bindings import read_bindings
from splitter.model.definitions import CodeIndex
from splitter.model.deletions import closing_deletions
from splitter.model.units import split_units
from splitter.project import Project
from splitter.project.pytest_settings import pytest_settings


def analyze(project: Project, path: str) -> ModuleFacts:
    """Reads the module, the files that mention it, and the code that it calls at import time."""
    return project.remembered(("facts", path), lambda: analyze_with(project, path, None))


def analyze_with(project: Project, path: str, outside: Outside | None) -> ModuleFacts:
    """Does the same, but goes by some of the module's users only, if those are given."""
    facts = _read(project, path, outside)
    index = CodeIndex(project, path, facts.units, facts.bindings)

    # Names that the code uses without showing them: fixtures, those in doctests, what `eval` or pydantic may look up.
    facts = with_tests(project, facts, index)
    facts = with_references(facts, find_names_for_tests(facts, index))
    facts = with_references(facts, find_names_in_examples(project, facts))
    facts = with_references(facts, find_frame_flags(facts))
    facts = with_references(facts, guess_needed_names(facts, find_namespace_uses(facts)))
    facts = with_references(facts, find_forward_names(facts, index), at_once=True)

    # What each unit needs, through names and through side effects.
    facts = facts.adding(find_name_links(facts))
    facts = with_effects(project, facts, index)

    # What goes by the file's place, or by the module that code stands in.
    facts = with_place(project, facts)
    facts = facts.adding(
        follows_module_name=find_name_followers(facts),
        resource_line=find_resource_line(facts),
        expected_lines=find_expected_lines(facts),
    )
    facts = facts.adding(
        [*find_identity_hazards(facts), *find_frame_hazards(project, facts), *find_test_hazards(facts)]
    )

    # What inspects the definitions that it is handed.
    handovers = Handovers(facts, index)
    callees = Callees(facts, handovers)
    facts = with_files_beside(facts, callees)
    facts = with_annotations(project, facts, handovers)
    facts = facts.adding(made_from_annotations=find_classes_made_from_annotations(facts, handovers))
    facts = with_module_names(project, facts, callees)
    facts, writing_here = with_caller_hazards(facts, callees)

    # What reads or assigns the module's names by other ways, from inside and from outside.
    uses = find_namespace_uses(facts)
    facts = with_dynamic_names(facts, uses, writing_here)
    listing = next((use.line for use in uses if use.lists_names), None)
    facts = facts.adding(
        [*find_namespace_hazards(facts, uses), *find_patch_hazards(project, facts)],
        namespace_line=listing,
        namespace_users=frozenset(use.unit.index for use in uses),
    )

    return with_collection(project, facts)


def _read(project: Project, path: str, outside: Outside | None) -> ModuleFacts:
    """Cuts the module into units, and finds what binds each name and who uses it from outside."""
    source, module = project.source(path), project.modules.name_of(path)
    units = split_units(source, project.settings.limits_for(path)[0])
    bindings = read_bindings(project, path, units, closing_deletions(units))
    outside, pytest = outside or read_outside(project, path), pytest_settings(project, path)
    facts = ModuleFacts(source, module, units, bindings, outside, project.settings.allow, pytest)
    generated = {unit.index: kind for unit in units if (kind := generated_kind(source, module, unit))}
    return facts.adding((pin(index, "") for index in generated), generated=generated)
