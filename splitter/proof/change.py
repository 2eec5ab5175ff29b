"""Holds the two versions under comparison, and what is known of how one maps to the other."""

import difflib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from splitter.phrases import quoted, some_of
from splitter.project.risks import RiskKind
from splitter.proof.findings import Finding, Kind
from splitter.proof.modules import Item, ParsedModule
from splitter.proof.resolving import Origin, Origins, Side
from splitter.proof.statements import UNGUARDED

_TRUSTED = {
    RiskKind.ORDER: "that nothing depends on when {} runs",
    RiskKind.IMPORTER: "that no importer relies on {} having run",
    RiskKind.ANNOTATIONS: "that nothing evaluates the annotations of {}",
    RiskKind.MODULE_NAME: "that nothing depends on the `__module__` of {}",
    RiskKind.NAMESPACE: "that {} finds the names that it needs, though it doesn't write them out",
}


@dataclass(frozen=True, eq=False)
class Pair:
    """A statement or entry of the old code, and the same one in the new."""

    old: Item
    new: Item
    leaves: list[tuple[Any, Any]] | None = None
    """The names and strings that correspond; `None` if the text is the same."""
    mixins: tuple[Item, ...] = ()
    """New classes that hold some of this class's methods."""
    evaluated_by: Item | None = None
    """For an entry, the statement that evaluates it: its run, or what calls its run."""
    rank: tuple[int, ...] = ()
    """For an entry, where its literal stands, and its place in that and in any that it is nested in."""
    regrouped: bool = False
    repeats: tuple[tuple[Any, Any], ...] = ()
    """The target of a patch, with that of a repetition which the move added."""

    @property
    def runs_with(self) -> Item:
        """The new statement during which it runs."""
        return self.evaluated_by or self.new

    @property
    def deferred(self) -> bool:
        by = self.evaluated_by
        return by is not None and (by.module, by.index) != (self.new.module, self.new.index)


@dataclass
class ChangeMap:
    before: Side
    after: Side
    old: list[ParsedModule]
    new: list[ParsedModule]
    successors: dict[str, str]
    """For each old module that lives on, its file now."""
    renamed: dict[str, str]
    """The successors that have another dotted name."""
    new_names: list[tuple[str, str]]
    """Each way to write a renamed module, file or folder, with its new form."""
    pairs: list[Pair] = field(default_factory=list)
    edited: list[tuple[Item, Item]] = field(default_factory=list)
    vanished: list[Item] = field(default_factory=list)
    generated: list[Item] = field(default_factory=list)
    """New statements that a move may write, runs and mixins among them."""
    retired: list[Item] = field(default_factory=list)
    """Generated statements of an earlier move that this one replaced."""
    twins: dict[tuple[str, int], Item] = field(default_factory=dict)
    """The old statement for each new one, by path and index."""
    merged: dict[Item, Item] = field(default_factory=dict)
    """An old constant that is gone, with the same constant of another old module, which now serves for both."""
    aliases: dict[tuple[str, str], str] = field(default_factory=dict)
    """The old name of each variable that got another in its destination, by new path and name."""
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    trusted: dict[RiskKind, dict[str, None]] = field(default_factory=dict)
    """The names whose suspicions the user has waived."""

    @property
    def is_tidy(self) -> bool:
        return self.before.project.settings.tidy

    def suspect(self, finding: Finding, risk: RiskKind, names: Sequence[str]) -> bool:
        """Report a finding that may be harmless, unless it is waived under one of these names. Say if it is."""
        is_waived = self.before.project.settings.allow.covers(risk, *names)
        if is_waived:
            self.trust(risk, names[0])
        else:
            self.findings.append(replace(finding, waiver=f"{risk}:{names[0]}"))
        return is_waived

    def trust(self, risk: RiskKind, name: str) -> None:
        self.trusted.setdefault(risk, {})[name] = None

    def trust_notes(self) -> Iterator[str]:
        for risk, names in self.trusted.items():
            yield f"Taken on trust, as `{risk}` is allowed: {_TRUSTED[risk].format(some_of(quoted(names), 5))}."

    def report(self, kind: Kind, symbol: str, path: str, line: int, message: str, diff: str = "") -> None:
        self.findings.append(Finding(kind, symbol, path, line, message, diff))

    def report_edit(self, old: Item, new: Item) -> None:
        self.edited.append((old, new))
        moved = f"moved from {old.path}:{old.line} and " if self.has_moved(old, new) else ""
        self.report("edited", old.symbol, new.path, new.line, f"`{old.symbol}` {moved}was edited", edits(old, new))

    def report_vanished(self, old: Item) -> None:
        self.vanished.append(old)
        self.report("vanished", old.symbol, old.path, old.line, f"`{old.symbol}` is gone")

    def report_appeared(self, new: Item) -> None:
        self.report("appeared", new.symbol, new.path, new.line, f"`{new.symbol}` is new")

    def has_moved(self, old: Item, new: Item) -> bool:
        return self.successors.get(old.path) != new.path

    def keeps_order(self, module: ParsedModule) -> bool:
        """Whether the statements of an old module, none of which left it, stand in the same order."""
        places = [pair.new.index for pair in self.pairs_by_module.get(module, ())]
        return places == sorted(places)

    def successor(self, module: ParsedModule) -> ParsedModule | None:
        return self.after.module(self.successors.get(module.path, ""))

    @cached_property
    def flows(self) -> dict[str, set[str]]:
        """For each module that code left, the other modules that it went to."""
        found: dict[str, set[str]] = {}
        for old, new in (*((pair.old, new) for pair in self.pairs for new in (pair.new, *pair.mixins)), *self.edited):
            if self.has_moved(old, new):
                found.setdefault(old.path, set()).add(new.path)
        return found

    @cached_property
    def pairs_by_module(self) -> dict[ParsedModule, list[Pair]]:
        """The pairs of each old module, in the order in which they used to run: a literal's entries before it."""
        found = defaultdict(list)
        for pair in sorted(
            self.pairs, key=lambda pair: (pair.old.index, pair.old.end_line, pair.old.node.end_col_offset)
        ):
            found[pair.old.module].append(pair)
        return dict(found)

    def sources_of(self, module: ParsedModule) -> list[ParsedModule]:
        """Return the old modules that a new one was made of."""
        return self._sources[module.path]

    def predecessor(self, module: ParsedModule) -> ParsedModule | None:
        return self.before.module(self._predecessors.get(module.path, ""))

    @cached_property
    def _predecessors(self) -> dict[str, str]:
        return {new: old for old, new in self.successors.items()}

    @cached_property
    def old_names(self) -> set[str]:
        """The dotted names of the old modules and of the packages above them."""
        names = (self.before.name_of(module.path) for module in self.old)
        return {name.rsplit(".", cut)[0] for name in names for cut in range(name.count(".") + 1)}

    @cached_property
    def moved_to_main(self) -> set[Item]:
        """The script blocks that went to `__main__.py` when their module became a package."""
        return {
            pair.old
            for pair in self.pairs
            if pair.old.is_script_block and pair.new.path == f"{pair.old.path.removesuffix('.py')}/__main__.py"
        }

    @cached_property
    def _sources(self) -> dict[str | None, list[ParsedModule]]:
        found = defaultdict(list)
        for old in self.old:
            for path in (self.successors.get(old.path), *self.flows.get(old.path, ())):
                found[path].append(old)
        return found

    @cached_property
    def everything_open(self) -> tuple[Side, Side]:
        return self.before.opening(None), self.after.opening(None)

    def reads_the_same(self, one: Item, other: Item) -> bool:
        """Whether the names in two old statements with one text mean the same in both."""
        first, second = (
            {use.chain: self.before.meaning(item, use).origins for use in item.usage.references}
            for item in (one, other)
        )
        return first == second

    def same(self, old: Origins, new: Origins) -> bool:
        """Whether names in the two versions are bound to the same things."""
        was, now = {self._old_key(origin) for origin in old}, {self._new_key(origin) for origin in new}
        if was == now or (was := _plainest(was)) == (now := _plainest(now)):
            return True
        # Nothing is known of an outside star import but that it may supply the name.
        sure_was, sure_now = ({key for key in keys if key[0] != "starred"} for keys in (was, now))
        if sure_was and sure_was == sure_now:
            return True
        supplied_was, supplied_now = (
            {key[1] for key in keys if key[0] in ("starred", "outside")} for keys in (was, now)
        )
        if sure_now:
            return all(key[0] == "outside" and ("starred", key[1]) in {k[:2] for k in was} for key in sure_now)
        return not sure_was and supplied_was <= supplied_now

    def _old_key(self, origin: Origin) -> tuple[object, ...]:
        if origin.item:
            item = self.merged.get(origin.item, origin.item)
            return origin.kind, origin.name, item.path, item.module.first_lines[item.text], origin.guard
        path = origin.path if origin.kind == "file" else self.successors.get(origin.path, origin.path)
        return origin.kind, origin.name, path, origin.guard

    def _new_key(self, origin: Origin) -> tuple[object, ...]:
        if not origin.item:
            return origin.kind, origin.name, origin.path, origin.guard
        twin = self.twins.get((origin.path, origin.item.index))
        if twin is None and self.after.is_open(origin.path):
            return origin.kind, origin.name, origin.item
        twin = twin or origin.item
        name, dot, attributes = origin.name.partition(".")
        name = self.aliases.get((origin.path, name), name) + dot + attributes
        return origin.kind, name, twin.path, twin.module.first_lines[twin.text], origin.guard


def _plainest(keys: set[tuple[object, ...]]) -> set[tuple[object, ...]]:
    """Drop each guarded import of something that is imported plainly too."""
    return {key for key in keys if not key[-1] or (*key[:-1], UNGUARDED) not in keys}


def describe(origins: Origins) -> str:
    """Say in words what a name is bound to."""
    return " or ".join(sorted(dict.fromkeys(map(_describe, origins)))) or "nothing"


def _describe(origin: Origin) -> str:
    guard = f" (under {', '.join(sorted(label.strip() for label in origin.guard))})" if origin.guard else ""
    if origin.item:
        return f"the `{origin.name}` of {origin.path}:{origin.item.line}{guard}"
    words = {
        "module": f"the module {origin.path}",
        "member": f"the `{origin.name}` of {origin.path}",
        "own": f"the `{origin.name}` of {origin.path}",
        "builtin": f"the builtin `{origin.name}`",
        "text": f'"{origin.name}"',
        "file": f"the path of {origin.path}",
        "none": "None",
    }
    return words.get(origin.kind, f"`{origin.name}`") + guard


def edits(old: Item, new: Item) -> str:
    """Return the lines that differ, as the hunks of a unified diff with each file's own line numbers."""
    was, now = _lines(old), _lines(new)
    start = _shared(was, now)
    end = _shared(reversed(was[start:]), reversed(now[start:]))
    was, now = was[start : len(was) - end], now[start : len(now) - end]
    lines = []
    for tag, old_from, old_to, new_from, new_to in difflib.SequenceMatcher(None, was, now).get_opcodes():
        if tag != "equal":
            old_place, new_place = old.line + start + old_from, new.line + start + new_from
            lines.append(f"@@ -{old_place},{old_to - old_from} +{new_place},{new_to - new_from} @@")
            lines += [f"-{line}" for line in was[old_from:old_to]] + [f"+{line}" for line in now[new_from:new_to]]
    return "\n".join(lines)


def _lines(item: Item) -> list[str]:
    source = item.module.source
    text = source.data[source.line_starts[item.line - 1] : source.line_starts[item.end_line]].decode()
    return re.split(r"\r\n|\r|\n", text.rstrip("\r\n"))


def _shared(one: Iterable[str], other: Iterable[str]) -> int:
    count = 0
    for left, right in zip(one, other, strict=False):
        if left != right:
            break
        count += 1
    return count
