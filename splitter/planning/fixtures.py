"""Moves the fixtures that several new test modules share to `conftest.py`, where no other test would notice."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping

from splitter.facts.module import ModuleFacts
from splitter.model.references import When
from splitter.planning.proposing import Layout
from splitter.planning.stored import StoredModule
from splitter.project import Project

CONFTEST = "conftest.py"


def with_conftest(project: Project, facts: ModuleFacts, layout: Layout) -> Layout | None:
    """Gives the layout with its shared fixtures in `conftest.py`; `None` if none can go there."""
    tests = {layout.destination_of.get(index, facts.path) for index in facts.traits.tests}
    # pytest loads `conftest.py` before any test module, so nothing may have to run first.
    prepares = facts.links.preludes or any(e.sets_up for e in facts.traits.effects.values())
    if not facts.traits.fixtures or len(tests) < 2 or prepares or facts.traits.collects_moved_tests:
        return None
    folder = posixpath.commonpath([posixpath.dirname(path) for path in tests])
    path = posixpath.join(folder, CONFTEST)
    if not folder or not (moving := _Fixtures(project, facts, layout.destination_of, folder).shared()):
        return None
    paths = layout.destination_of | dict.fromkeys(moving, path)
    modules = [module for module in layout.modules if module.path in paths.values()]
    conftest = StoredModule(path, reason="fixtures that several test modules use")
    return layout._replace(destination_of=paths, modules=(conftest, *modules))


class _Fixtures:
    def __init__(self, project: Project, facts: ModuleFacts, paths: Mapping[int, str], folder: str) -> None:
        self.project, self.facts, self.paths, self.folder = project, facts, paths, folder
        links = facts.links
        self.uses = {u.index: {*links.needs.get(u.index, ()), *links.calls.get(u.index, ())} for u in facts.units}
        self.users: dict[int, set[int]] = defaultdict(set)
        for user, used in self.uses.items():
            for index in used:
                self.users[index].add(user)

    def shared(self) -> set[int]:
        """Finds the fixtures that can go, with the helpers that nothing else uses."""
        moving = {index for name, index in self.facts.traits.fixtures.items() if self._can_go(name, index)}
        while stuck := {index for index in moving if not all(map(self._is_importable, self.uses[index] - moving))}:
            moving -= stuck
        while more := {each for index in moving for each in self.uses[index] - moving if self._follows(each, moving)}:
            moving |= more
        return moving

    def _can_go(self, name: str, index: int) -> bool:
        facts, unit = self.facts, self.facts.units[index]
        modules = {self.paths.get(user) for user in self.users[index] if user in facts.traits.tests}
        if index not in self.paths or len(modules) < 2 or unit.label in facts.traits.test_hooks or self._is_tied(index):
            return False
        references = ((user, each) for user in facts.units for each in user.scan.references if each.name == unit.label)
        is_named_in_code = any(each.node is not user.node or each.when is not When.CALL for user, each in references)
        return not is_named_in_code and not self._is_known_elsewhere(name, unit.label)

    def _is_known_elsewhere(self, name: str, label: str) -> bool:
        """Whether another file could ask for the fixture, define one of its name, or import it."""
        word = re.compile(rb"\b(%b|%b)\b" % (re.escape(name.encode()), re.escape(label.encode())))
        others = (path for path in self.project.mentioning(name, label) if path != self.facts.path)
        near = (path for path in others if path.startswith(f"{self.folder}/") or path.endswith(CONFTEST))
        is_imported = any(label in importer.taken for importer in self.facts.outside.importers)
        return is_imported or any(word.search(self.project.read(path) or b"") for path in near)

    def _is_tied(self, index: int) -> bool:
        return any(index in (tie.first, tie.second) for tie in self.facts.links.ties)

    def _is_importable(self, index: int) -> bool:
        return not self.facts.is_test_file(self.paths.get(index, self.facts.path))

    def _follows(self, index: int, moving: set[int]) -> bool:
        """Whether a helper is used only by what goes, and can import what it uses itself."""
        is_plain = not self._is_tied(index) and not self.facts.units[index].entries
        is_free = is_plain and index not in self.facts.traits.fixtures.values() and self.users[index] <= moving
        return is_free and all(map(self._is_importable, self.uses[index] - moving))
