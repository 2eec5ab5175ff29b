"""After a split: new code belongs in the new modules, and is imported from them."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from splitter.errors import Refusal, UsageError, suggestion
from splitter.facts.importer import Importer
from splitter.facts.outside import read_outside
from splitter.guard.findings import Finding
from splitter.guard.places import Places
from splitter.guard.selection import Selection
from splitter.model.bindings import read_bindings
from splitter.model.statements import last_name, string_value
from splitter.model.units import Kind, Unit, split_units
from splitter.project import Project
from splitter.project.settings import PlacementRule

_DEFINITIONS = (Kind.FUNCTION, Kind.CLASS, Kind.ASSIGNMENT)


class Misplaced(NamedTuple):
    label: str
    line: int
    destination: str


class Detour(NamedTuple):
    """A name that an importer takes from the old module, which only passes it on from `destination`."""

    importer: Importer
    name: str
    line: int
    destination: str


@dataclass(frozen=True)
class OldModule:
    """A module that has been split, with the rules about it in their order."""

    project: Project
    path: str
    rules: tuple[PlacementRule, ...]

    def misplaced(self) -> list[Misplaced]:
        labels = _labels(self.project, self.path)
        found: dict[str, Misplaced] = {}
        for rule in (rule for rule in self.rules if rule.names):
            destination = _module(self.project, rule.destination, rule.line)
            self._require_match(rule, [label for label, _ in (*labels, *_labels(self.project, destination))])
            for label, line in labels:
                if any(_matches(pattern, label) for pattern in rule.names):
                    found.setdefault(label, Misplaced(label, line, destination))
        return list(found.values())

    def detours(self) -> list[Detour]:
        destinations = self._passed_on()
        if not destinations:
            return []
        outside = read_outside(self.project, self.path)
        patched = outside.writes_by_name()  # those are looked up on the old module for a reason
        folder = self.path.removesuffix("__init__.py")
        found = []
        for importer in outside.importers:
            uses = [(alias.name, alias.lineno) for node in importer.from_imports for alias in node.names]
            # `package.name` is the usual way to reach what lies inside a package.
            reads = (node for node in importer.reads if not destinations.get(node.attr, "").startswith(folder))
            uses += [(node.attr, node.lineno) for node in reads]
            for name, line in sorted(set(uses)):
                if (
                    name in destinations
                    and name not in patched
                    and importer.path not in (self.path, destinations[name])
                ):
                    found.append(Detour(importer, name, line, destinations[name]))
        return found

    def _passed_on(self) -> dict[str, str]:
        """The names that the old module does no more than import from a new module, with that module."""
        is_home = Places(self.project).ranker([[rule.destination for rule in self.rules if rule.imports]])
        bindings = read_bindings(self.project, self.path, split_units(self.project.source(self.path)))
        destinations = {}
        for name, (origin, *others) in bindings.imported.items():
            module, _, original = origin.target.rpartition(".")
            if others or origin.guard or original != name or not isinstance(origin.node, ast.ImportFrom):
                continue
            destination = self.project.modules.find(module, self.path)
            if destination and destination != self.path and is_home(destination):
                destinations[name] = destination
        return destinations

    def _require_match(self, rule: PlacementRule, labels: list[str]) -> None:
        """Checks that a rule matches something. A pattern for entries needs only its table to exist."""
        wanted = [pattern.partition("[")[0] for pattern in rule.names]
        if not any(_matches(pattern, label) for pattern in wanted for label in labels):
            message = (
                f"`{wanted[0]}` matches nothing in `{rule.old}` or `{rule.destination}`.{suggestion(wanted[0], labels)}"
            )
            raise UsageError(message, self.project.settings.path, rule.line)


def old_modules(project: Project) -> list[OldModule]:
    by_path: dict[str, list[PlacementRule]] = {}
    places = Places(project)
    for rule in project.settings.placement_rules:
        places.require([rule.old, rule.destination], rule.line)
        old = _module(project, rule.old, rule.line)
        if rule.names and old == _module(project, rule.destination, rule.line):
            raise UsageError("`from` and `to` are the same module.", project.settings.path, rule.line)
        by_path.setdefault(old, []).append(rule)
    return [OldModule(project, path, tuple(rules)) for path, rules in by_path.items()]


def placement_findings(project: Project, selection: Selection) -> Iterator[Finding]:
    for old in old_modules(project):
        try:
            misplaced, detours = old.misplaced(), old.detours()
        except Refusal as error:
            yield Finding("unreadable", error.path or old.path, error.line or 1, error.message)
            continue
        for label, line, destination in misplaced if old.path in selection else ():
            yield Finding("placement", old.path, line, f"`{label}` belongs in {destination}.", subject=label)
        for importer, name, line, destination in detours:
            # A change to the old module can make a detour of an import that stood still.
            concerned = importer.path in selection or old.path in (selection.changed or ())
            if concerned and not project.settings.excludes(importer.path):
                message = f"`{name}` lives in {destination}. Import it from there, not from {old.path}."
                yield Finding("old-import", importer.path, line, message, subject=name)


def _module(project: Project, place: str, line: int) -> str:
    for stem in Places(project).stems(place):
        for path in (f"{stem}/__init__.py", f"{stem}.py"):
            if project.read(path) is not None:
                return path
    raise UsageError(f"this rule needs one Python module, and `{place}` is none.", project.settings.path, line)


def _matches(pattern: str, label: str) -> bool:
    """Whether a rule's pattern matches a label.

    Only `*` and `?` are special. They don't make a definition of an entry, or reach names such as `__all__`.
    """
    label = re.sub(r"#\d+$", "", label)
    if ("[" in pattern) != ("[" in label) or (label.startswith("__") and not pattern.startswith("__")):
        return False
    return bool(re.fullmatch(re.escape(pattern).replace(r"\*", ".*").replace(r"\?", "."), label))


def _labels(project: Project, path: str) -> list[tuple[str, int]]:
    """What a module defines, and the entries of its tables other than those that unpack another."""
    source = project.source(path)
    found = []
    for unit in split_units(source):
        if unit.kind is Kind.ENTRY and not source.line(unit.line).lstrip().startswith(b"*"):
            found.append((unit.label, unit.line))
        elif unit.kind in _DEFINITIONS:
            found += [(name, unit.line) for name in unit.scan.binds]
            found += [] if unit.entries else _short_table(unit)
    return found


def _short_table(unit: Unit) -> list[tuple[str, int]]:
    """The entries of a literal that is too short to have been cut into units."""
    value = getattr(unit.node, "value", None)
    found = []
    for item in value.keys if isinstance(value, ast.Dict) else getattr(value, "elts", ()):
        if item is not None and not isinstance(item, ast.Starred):
            key = next(filter(None, map(string_value, ast.walk(item))), None) or last_name(item)
            found.append((f"{unit.label}[{key}]", item.lineno))
    return found
