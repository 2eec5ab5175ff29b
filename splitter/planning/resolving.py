"""Finds the units that a plan names, in a file that may have changed since it was planned."""

import re
from collections import defaultdict
from collections.abc import Mapping

from splitter.errors import Refusal, suggestion
from splitter.facts.module import ModuleFacts
from splitter.facts.testing import tests_about
from splitter.model.graphs import reach
from splitter.model.units import nested_prefix
from splitter.planning.blocks import build_blocks, staying_units
from splitter.planning.listing import digest, matching_units, numbered, short_key, unit_keys
from splitter.planning.placement import lies_inside
from splitter.planning.stored import StoredModule, StoredPlan, StoredSplit
from splitter.project import Project
from splitter.project.tables import Keys


def _is_pattern(name: str) -> bool:
    return any(character in name for character in "*?[")


class Resolver:
    def __init__(
        self, project: Project, facts: ModuleFacts, plan: StoredPlan, split: StoredSplit, stuck: Mapping[int, str]
    ) -> None:
        """`stuck`: units that can no longer leave, now that part of the plan has landed."""
        self.project, self.facts, self.plan, self.split = project, facts, plan, split
        self.has_changed = digest(facts) != split.digest
        self.by_key = {key: index for index, keys in unit_keys(facts).items() for key in keys}
        self.by_entry = {
            (facts.units[literal].label, short_key(key.removeprefix(facts.units[literal].label))): index
            for key, index in self.by_key.items()
            if (literal := facts.units[index].literal) is not None
        }
        self.fixed = staying_units(facts)
        self.is_resumed = self.has_changed and any(project.read(module.path) is not None for module in split.modules)
        """Whether part of the plan has landed already."""
        if self.is_resumed:
            inside = all(lies_inside(facts.path, module.path) for module in split.modules)
            graph = build_blocks(facts, inside, [unit.index for unit in facts.units if unit.entries], stuck)
            self.fixed |= {unit.index: block.stays for block in graph.blocks if block.stays for unit in block.units}
        self.paths: dict[int, str | None] = {}
        """`None` for a unit that is known to stay."""
        self.notes: list[str] = []
        self.parted: dict[int, str] = {}
        """Units that an earlier step tied to one that the plan puts elsewhere, with the reason."""
        self.partners: dict[int, dict[int, str]] = defaultdict(dict)
        """For a unit, those that must be in its module, with the reason."""
        for first, second, why in facts.links.ties:
            self.partners[first].setdefault(second, why)
            self.partners[second].setdefault(first, why)

    def resolve(self) -> dict[int, str]:
        for module in self.split.modules:
            self._place_module(module)
        for number, key in enumerate(self.split.stay):
            for index in self.facts.bindings.defined.get(key) or ([self.by_key[key]] if key in self.by_key else []):
                self._place(index, None, key, (*self.split.keys, "stay", number))
        self._follow_ties()
        self._place_by_patterns()
        if self.has_changed:
            self._bring_new_code_along()
        self._place_the_unlisted()
        self._follow_ties()
        return {index: path for index, path in sorted(self.paths.items()) if path}

    def _place_module(self, module: StoredModule) -> None:
        facts = self.facts
        existing = self.project.read(module.path)
        for number, name in enumerate(module.names):
            keys = (*module.keys, "names", number)
            if _is_pattern(name):
                if not (existing or matching_units(facts, name)):
                    raise self.plan.error(f"nothing in {facts.path} matches `{name}`.", keys)
            elif name in facts.bindings.defined:
                for index in facts.bindings.defined[name]:
                    self._place(index, module.path, name, keys)
            elif not (existing and name.isidentifier() and re.search(rb"(?<!\w)%b(?!\w)" % name.encode(), existing)):
                raise self.plan.error(self._unknown_name(name), keys)
        listed = [
            (self._statement(key), key, (*module.keys, "statements", n)) for n, key in enumerate(module.statements)
        ]
        for label, own in module.entries.items():
            where = (*module.keys, "entries", label)
            listed += [(self._entry(label, key), f"{label}[{key}]", (*where, n)) for n, key in enumerate(own)]
        for found, key, keys in listed:
            if found is not None:
                self._place(found, module.path, key, keys)
            elif not self.has_changed:
                raise self.plan.error(f"{facts.path} has no `{key}`.{suggestion(key, self.by_key)}", keys)
            elif existing is None:
                self.notes.append(f"`{key}` is no longer in {facts.path} as it was planned.")

    def _place_by_patterns(self) -> None:
        """Gives each pattern what is not yet placed and can move. Those of `stay` come first, then the plan's order."""
        # A statement's key may hold any character.
        staying = [key for key in self.split.stay if key not in self.by_key]
        for path, names in [(None, staying), *((module.path, module.names) for module in self.split.modules)]:
            for pattern in filter(_is_pattern, names):
                for index in matching_units(self.facts, pattern):
                    if not self._is_held(index):
                        self.paths.setdefault(index, path)
                self._follow_ties()

    def _is_held(self, index: int) -> bool:
        """Tells whether a unit stays, or is tied to one that does."""
        tied = reach(self.partners, [index])
        return any(other in self.fixed or self.paths.get(other, "") is None for other in tied)

    def _statement(self, key: str) -> int | None:
        """Finds a statement. Equal ones are numbered, and those that an earlier step took no longer count."""
        stem, number = numbered(key)
        made = (module for module in self.split.modules if self.is_resumed and self.project.read(module.path))
        gone = [own for module in made for each, own in map(numbered, module.statements) if each == stem]
        if number in gone:
            return None
        number -= sum(own < number for own in gone)
        return self.by_key.get(f"{stem}.{number}" if number > 1 else stem)

    def _entry(self, label: str, key: str) -> int | None:
        """Finds an entry. For one that is too long for a module it is the first inside, which the others follow."""
        inside = (
            index
            for (own, each), index in self.by_entry.items()
            if own == label and each.startswith(nested_prefix(key))
        )
        return self.by_entry[label, key] if (label, key) in self.by_entry else next(inside, None)

    def _unknown_name(self, name: str) -> str:
        facts, hint = self.facts, suggestion(name, self.facts.bindings.defined)
        if name in facts.bindings.imported:
            return f"{facts.path} only imports `{name}`, so there is nothing to move. Take it out of the plan."
        if self.has_changed and self.split.digest:
            return (
                f"{facts.path} has changed since it was planned, and no longer defines `{name}`.{hint} "
                "Mend the plan, or run `splitter plan` again."
            )
        return f"{facts.path} doesn't define `{name}`.{hint}"

    def _place(self, index: int, path: str | None, key: str, keys: Keys) -> None:
        unit = self.facts.units[index]
        if path and index in self.fixed and self.is_resumed:
            why = self.fixed[index] or "is imported"
            self.notes.append(f"`{key}` stays after all: since the earlier step, it {why}.")
            self.parted |= dict.fromkeys(tests_about(self.facts, unit), f"may rely on {self.facts.place(index)}")
            return
        if path and index in self.fixed:
            why = self.fixed[index] or "is part of the module's own frame"
            raise Refusal(
                f"`{key}` can't move to {path}: it {why}. Take it out of the plan.", self.facts.path, unit.line
            )
        if self.paths.setdefault(index, path) != path:
            other = self.paths[index] or "`stay`"
            same = "is listed for both"
            if key != unit.label:
                same = f"is bound by the statement that binds `{unit.label}`, so it can't be in both"
            raise self.plan.error(f"`{key}` {same} {other} and {path or '`stay`'}. Keep it in one of them.", keys)

    def _follow_ties(self) -> None:
        facts, paths = self.facts, self.paths
        pending = [index for index in sorted(paths) if paths[index]]
        for index in pending:
            for other, why in self.partners[index].items():
                if other not in paths and other not in self.fixed:
                    paths[other] = paths[index]
                    pending.append(other)
                elif paths.get(other) != paths[index] and self.is_resumed:
                    self.parted[index] = f"must be in one module with {facts.place(other)}, because {why}"
                elif paths.get(other) != paths[index]:
                    raise Refusal(
                        f"{facts.place(index)} and {facts.place(other)} must be in one module, because {why}. The plan "
                        f"has them in {paths[index]} and {paths.get(other) or facts.path}; put them together.",
                        facts.path,
                        facts.units[index].line,
                    )

    def _bring_new_code_along(self) -> None:
        """Sends code that was added since to the first module that needs it."""
        links, order = self.facts.links, [module.path for module in self.split.modules]
        for path in order:
            pending = [index for index, own in self.paths.items() if own == path]
            for index in pending:
                for other in (*links.needs.get(index, ()), *links.calls.get(index, ())):
                    if other not in self.paths and other not in self.fixed and self.facts.units[other].literal is None:
                        self.paths[other] = path
                        pending.append(other)
                        self.notes.append(f"{self.facts.place(other)} is new, and goes to {path}, which needs it.")

    def _place_the_unlisted(self) -> None:
        """Puts a statement with the definition that it completes, and an entry with the one above it."""
        paths = self.paths
        for unit in self.facts.units:
            owner = self.facts.links.completes.get(unit.index)
            if owner is not None and unit.index not in self.fixed and not self.facts.names_of(unit):
                paths.setdefault(unit.index, paths.get(owner))
            above = next((paths[entry] for entry in unit.entries if entry in paths), paths.get(unit.index))
            for entry in unit.entries:
                stays = entry in self.fixed or self._is_earlier_run(entry)
                above = paths.setdefault(entry, paths.get(unit.index) if stays else above)

    def _is_earlier_run(self, entry: int) -> bool:
        """Tells whether it unpacks a run that an earlier step took out, as `*_name` or `**_name`."""
        return bool(re.match(rb"[ \t]*\*[ \t*]*_", self.facts.source.line(self.facts.units[entry].line)))
