"""Finds the code that goes by what a destination holds, and that would therefore meet the moved code there."""

import re
from collections.abc import Iterator, Set

from splitter.drafting.context import MoveContext
from splitter.drafting.existing import ExistingModule
from splitter.drafting.outside_uses import is_looked_up
from splitter.drafting.suitability import REFUSED, unsuitable
from splitter.facts.importer import Importer
from splitter.facts.namespace import namespace_uses_in, words_in_strings
from splitter.facts.places import line_of
from splitter.facts.testing import is_autouse
from splitter.manifests.mentions import is_document, text_files
from splitter.model.library import TEST_HOOKS
from splitter.model.references import When
from splitter.model.units import Kind, Unit
from splitter.phrases import quoted, some_of
from splitter.planning.conflicts import Conflict
from splitter.project.risks import Risk, RiskKind

_OF_SETTINGS = rb"(?i:settings|conf|plugins)"


def onlookers(module: ExistingModule, gained: Set[str], text: bytes) -> list[Risk] | Conflict:
    """Gives the warnings for an existing destination, or a conflict if the moved code would surely behave otherwise.

    `gained`: the names that are new to it, whether they are defined or imported. `text`: its new text.
    """
    context = module.context
    if module.path in context.placement.made_earlier:  # It is part of the source, which was judged as a whole.
        return []
    others = [each for each in module.outside.importers if each.path != context.source]
    found = [
        *(risk for importer in others for risk in _changes_by(module, importer)),
        *_listings(module, others, sorted(gained)),
        *_settings(module, sorted(gained)),
        *_hooks(module, sorted(gained)),
        *_probes(module, others, gained),
        *unsuitable(module, text),
    ]
    standing = [risk for risk in found if not context.facts.allow.covers(risk.kind, *risk.names)]
    if risk := next((each for each in standing if each.action), None):
        unit = context.units[module.path][0]
        message = (
            f"`{unit.label}` can't move to {module.path}: {risk.path}:{risk.line} {risk.cause.removeprefix('this ')}. "
            f"Choose another destination, or give `plan` or `move` the flag `--allow {risk.waiver}`."
        )
        return Conflict.about(context.facts, unit, message)
    return standing


def new_tests(context: MoveContext) -> Iterator[Risk]:
    """Warns of definitions that a runner takes for tests only once they stand in a test module."""
    facts = context.facts
    for path in filter(facts.is_test_file, () if facts.is_test_file(facts.path) else context.destinations):
        for unit in context.units[path]:
            is_test = unit.kind is Kind.FUNCTION and facts.pytest.is_test_function(unit.label)
            if is_test or (unit.kind is Kind.CLASS and facts.pytest.is_test_class(unit.label)):
                cause = f"in {path}, a test runner will take `{unit.label}` for a test"
                is_allowed = facts.allow.covers(RiskKind.LOCATION, unit.label)
                yield Risk(RiskKind.LOCATION, (unit.label,), facts.path, unit.line, cause, allowed=is_allowed)


def _changes_by(module: ExistingModule, importer: Importer) -> Iterator[Risk]:
    """Finds where a file replaces the destination, runs it again, or assigns a name that moved code reads."""
    context, name = module.context, module.context.names[module.path]
    units = context.units[module.path]
    if line := importer.stand_in:
        cause = f"this puts another object in the place of {name}, and so would replace the moved code"
        yield Risk(RiskKind.PATCH, (name,), importer.path, line, cause, REFUSED)
    remade = next((unit for unit in units if unit.kind is not Kind.FUNCTION), None)
    if remade and (line := importer.reload or importer.fresh_import):
        cause = f"this runs {name} again, which would make a second `{remade.label}`"
        yield Risk(RiskKind.RELOAD, (name,), importer.path, line, cause, REFUSED if importer.reload else "")
    read = {each.name for unit in units for each in unit.scan.references if each.when is When.CALL}
    read -= context.renamings.get(module.path, {}).keys()
    # A test of other code is unlikely to run the moved code while its patch lasts.
    users = {each.path for each in context.facts.outside.importers}
    is_sure = importer.path in users or not context.facts.is_test_file(importer.path)
    for write in {each.name: each for each in importer.writes if each.name in read}.values():
        if write.name in module.bindings.presence:
            cause = f"this replaces `{write.name}` in {name}, where the moved code would read it too"
            names = (write.name, name)
            yield Risk(RiskKind.PATCH, names, importer.path, write.line, cause, REFUSED if is_sure else "")


def _listings(module: ExistingModule, importers: list[Importer], gained: list[str]) -> Iterator[Risk]:
    """Finds code that lists the destination's names, or answers for those that it lacks."""
    name = module.context.names[module.path]
    own = (use.line for use in namespace_uses_in(module.source, module.units, module.bindings) if use.lists_names)
    places = [*((each.path, each.listing) for each in importers if each.listing), *((module.path, at) for at in own)]
    for path, line in places[:1] if gained else ():
        cause = f"this lists the names in {name}, and will find {some_of(quoted(gained), 4)} among them"
        yield Risk(RiskKind.NAMESPACE, (name,), path, line, cause)
    for unit in (module.units[index] for index in module.bindings.defined.get("__getattr__", ())):
        if hidden := sorted(words_in_strings(unit.node).intersection(gained)):
            cause = f"this `__getattr__` is no longer asked for {some_of(quoted(hidden), 4)}"
            yield Risk(RiskKind.NAMESPACE, (name,), module.path, unit.line, cause)


def _probes(module: ExistingModule, importers: list[Importer], gained: Set[str]) -> Iterator[Risk]:
    """Finds the files that ask the destination for a name which it lacks, as one does that has a fallback."""
    name = module.context.names[module.path]
    for importer in importers if not module.bindings.blind_stars else ():
        if asked := sorted(importer.taken & gained):
            cause = f"this file asks {name} for {some_of(quoted(asked), 4)}, which it will now find there"
            yield Risk(RiskKind.NAMESPACE, (name,), importer.path, importer.line, cause)


def _settings(module: ExistingModule, gained: list[str]) -> Iterator[Risk]:
    """Finds where the destination is given to a library as its settings or plugin, if it gains a name that counts."""
    name = module.context.names[module.path]
    if not (names := list(filter(is_looked_up, gained))):
        return
    given = re.compile(
        rb"""(?m)^.*?(?:%b|from_object).*?["'= ]%b(?:["']|\r?$)""" % (_OF_SETTINGS, re.escape(name.encode()))
    )
    for path, data in text_files(module.context.project, name.encode()):
        if not is_document(path) and (found := given.search(data)) and b"import " not in found[0]:
            cause = f"this hands {name} to a library, which may now find {some_of(quoted(names), 4)} in it"
            yield Risk(RiskKind.NAMESPACE, (name,), path, line_of(data, found.start()), cause)
            return


def _hooks(module: ExistingModule, gained: list[str]) -> Iterator[Risk]:
    """Finds the hooks and automatic fixtures that would come to apply to other tests."""
    facts, name = module.context.facts, module.context.names[module.path]
    is_shared = module.path.rpartition("/")[2] == "conftest.py"
    if not is_shared and not (facts.is_test_file(module.path) and any(_may_be_a_test(module, u) for u in module.units)):
        return
    for hook in gained:
        unit = facts.units[facts.bindings.binders[hook][-1]] if hook in facts.bindings.binders else None
        is_hook = hook.startswith("pytest_") if is_shared else hook in TEST_HOOKS or hook in facts.traits.test_hooks
        if unit and (is_hook or is_autouse(unit.node)):
            tests = "every test in that folder" if is_shared else "the tests that are there already"
            cause = f"this binds `{hook}`, which would then apply to {tests}"
            yield Risk(RiskKind.LOCATION, (hook, name), facts.path, unit.line, cause, REFUSED)


def _may_be_a_test(module: ExistingModule, unit: Unit) -> bool:
    return unit.kind is Kind.CLASS or module.context.facts.pytest.is_test_function(unit.label)
