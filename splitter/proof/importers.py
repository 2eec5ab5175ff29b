"""Checks that an importer which was pointed past the old module still runs all that it may have relied on."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from functools import cached_property
from typing import NamedTuple

from splitter.project.reach import directly_loaded, loaded_by
from splitter.project.risks import RiskKind
from splitter.proof.change import ChangeMap
from splitter.proof.effects import EffectReader, Effects
from splitter.proof.findings import Finding
from splitter.proof.modules import Item, ParsedModule
from splitter.proof.resolving import Side
from splitter.proof.statements import ATTEMPT, Imported


class _Statement(NamedTuple):
    old: Item
    new: Item
    effects: Effects


def check_importers(change: ChangeMap, reader: EffectReader) -> None:
    for source in (module for module in change.old if module.path in change.flows):
        checker = _Importers(change, reader, source)
        for importer in change.old:
            if successor := change.successor(importer):
                checker.check(importer, successor)


class _Importers:
    def __init__(self, change: ChangeMap, reader: EffectReader, source: ParsedModule) -> None:
        self.change, self.reader, self.source = change, reader, source
        self.group = {change.successors.get(source.path, ""), *change.flows[source.path]} - {""}
        """The old path, and the modules that its code went to."""

    @cached_property
    def statements(self) -> dict[str, list[_Statement]]:
        """The statements that do more than bind a name, by the file that now runs them."""
        change, source = self.change, self.source
        # A test runner imports each test file by itself.
        moved = [(pair.old, pair.runs_with) for pair in change.pairs_by_module.get(source, ())]
        if change.before.is_test_file(source.path):
            moved = [(old, new) for old, new in moved if not change.after.is_test_file(new.path)]
        found = defaultdict(list)
        for old, new in moved:
            if (effects := self.reader.of(old)).acts or effects.registers or effects.writes:
                found[new.path].append(_Statement(old, new, effects))
        return found

    @cached_property
    def loaded_within_group(self) -> dict[str, set[str]]:
        """What each module of the group loads within it. That mostly settles the matter, and reads few files."""
        project = self.change.after.project
        others = set(project.python_paths) - self.group
        return {member: loaded_by(project, member, others) for member in self.group}

    def check(self, importer: ParsedModule, successor: ParsedModule) -> None:
        change = self.change
        before, after = change.before, change.after
        entries = _imports_of(before, importer.items, {self.source.path})
        if importer is self.source or (entries and self.source.path in directly_loaded(before.project, importer.path)):
            self.check_loaded(importer, successor, successor.items, [successor.path])
            if importer is self.source:
                self.check_dropped_imports(successor)
            elif any(ATTEMPT in entry.guard for entry in entries):
                self.check_probe(successor)
            return
        for pair in change.pairs_by_module.get(importer, ()):
            if pair.leaves is not None and any(self.inner_targets(before, pair.old) & {self.source.path}):
                starts = [successor.path, *sorted(self.inner_targets(after, pair.new))]
                self.check_loaded(importer, successor, [pair.new], starts)

    def inner_targets(self, side: Side, item: Item) -> set[str]:
        return {path for entry, _ in item.usage.imports if entry.runs for path in _targets(side, item.path, entry)}

    def check_loaded(
        self, importer: ParsedModule, successor: ParsedModule, items: list[Item], starts: list[str]
    ) -> None:
        project = self.change.after.project
        near = {path for start in starts for path in (start, *directly_loaded(project, start))}
        near = near.union(*(self.loaded_within_group[member] for member in self.group & near))
        if self.group <= near or not any(self.skipped(near)):
            return
        loaded = near.union(*(loaded_by(project, start) for start in starts))
        entries = _imports_of(self.change.after, items, self.group)
        line = entries[0].line if entries else items[0].line if items else 1
        for statement, is_certain in self.skipped(loaded):
            if not self.report(importer, successor.path, line, statement, is_certain):
                break

    def skipped(self, loaded: Set[str]) -> Iterator[tuple[_Statement, bool]]:
        """Yield the statements that matter and don't run, each with whether it changes a variable that is in reach."""
        for path in sorted(self.statements.keys() - loaded):
            for statement in self.statements[path]:
                changes = any(self.holder(*variable) in loaded for variable in statement.effects.writes)
                if changes or _reaches_out(statement):
                    yield statement, changes

    def holder(self, path: str, name: str) -> str:
        """Return the file that now has an old variable."""
        return self.destinations.get(name.partition(".")[0], "") if path == self.source.path else path

    @cached_property
    def destinations(self) -> dict[str, str]:
        pairs = self.change.pairs_by_module.get(self.source, ())
        return {name: pair.new.path for pair in reversed(pairs) for name in pair.old.defines}

    def report(self, importer: ParsedModule, path: str, line: int, statement: _Statement, is_certain: bool) -> bool:
        """Report a statement that an importer no longer runs. Return whether the user has waived that."""
        old, new, effects = statement
        calls = [name for call in sorted(effects.acts | effects.registers) for name in call]
        changed = min((name for _, name in effects.writes), default="")
        what = f"uses `{calls[0]}` and may set something up" if calls and not is_certain else f"changes `{changed}`"
        message = f"importing this no longer runs `{old.symbol}` ({new.path}:{new.line}), which {what}"
        finding = Finding("order", old.symbol, path, line, message)
        if is_certain:
            self.change.findings.append(finding)
            return False
        names = [*calls, *old.module.items[old.index].defines, importer.path, self.change.before.name_of(importer.path)]
        names += [changed] if changed else []
        return self.change.suspect(finding, RiskKind.IMPORTER, names)

    def check_dropped_imports(self, successor: ParsedModule) -> None:
        """Report a module of the project that the old path imported for its effects, and no longer loads."""
        before, after = self.change.before, self.change.after
        kept = {path for member in self.group for path in (member, *directly_loaded(after.project, member))}
        dropped = directly_loaded(before.project, self.source.path) - kept - self.change.renamed.keys()
        for path in sorted(dropped and dropped - loaded_by(after.project, successor.path)):
            module = before.module(path)
            statements = (_Statement(item, item, self.reader.of(item)) for item in (module.code if module else ()))
            for statement in filter(_reaches_out, statements):
                if not self.report(self.source, successor.path, 1, statement, is_certain=False):
                    break

    def check_probe(self, successor: ParsedModule) -> None:
        """Report `try: from old import name` that no longer fails when a package of the old module is missing."""
        change = self.change
        nearby = self.group.union(*(directly_loaded(change.after.project, member) for member in self.group))
        loaded = nearby & loaded_by(change.after.project, successor.path)
        modules = filter(None, map(change.after.module, loaded))
        kept = {name for module in modules for name in _required_packages(change.after, module)}
        entries = _imports_of(change.after, successor.items, self.group)
        if entries and (missing := sorted(_required_packages(change.before, self.source) - kept)):
            message = f"this import no longer fails without `{missing[0]}`, so its `except` may no longer run"
            finding = Finding("order", missing[0], successor.path, entries[0].line, message)
            change.suspect(finding, RiskKind.IMPORTER, [successor.path, change.after.name_of(successor.path), *missing])


def _reaches_out(statement: _Statement) -> bool:
    """Whether a statement may change something beyond its own module."""
    effects = statement.effects
    return bool(effects.acts or effects.registers) or any(path != statement.old.path for path, _ in effects.writes)


def _imports_of(side: Side, items: Iterable[Item], paths: Set[str]) -> list[Imported]:
    """Return the top-level imports that load one of these files."""
    entries = ((item, entry) for item in items for entry in item.imports if entry.runs)
    return [entry for item, entry in entries if not paths.isdisjoint(_targets(side, item.path, entry))]


def _targets(side: Side, importer: str, entry: Imported) -> set[str]:
    """Return the project's files that an import names: its module, and its member if that is a module too."""
    if entry.module is None:
        return set()
    names = (entry.module, ".".join(filter(None, (entry.module, entry.attribute))))
    return {side.find(importer, entry.level, name).path for name in names} - {""}


def _required_packages(side: Side, module: ParsedModule) -> set[str]:
    """Return the third parties' packages without which a module can't be imported."""
    entries = (entry for item in module.items for entry in item.imports if not entry.guard)
    return {package for entry in entries if (package := side.third_party(module.path, entry))}
