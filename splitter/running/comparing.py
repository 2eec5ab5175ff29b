"""Compares two recordings by walking their graphs of objects side by side. See `probe/graph.py` for the nodes."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal, NamedTuple

from splitter.running.probe.graph import MISSING, UNKNOWN
from splitter.running.processes import Recording

Value = str | int
Kind = Literal["value", "gone", "came", "order", "copied", "annotation", "module name"]

_CONTAINERS = ("dict", "unordered", "list", "set")
_FINGERPRINT_DEPTH = 3
# Python names the place of each warning, and gives one while it compiles only if there is no bytecode yet.
_COMPILER_WARNING = re.compile(r"^.*:\d+: (SyntaxWarning|DeprecationWarning: invalid \w+ ).*\n(  .*\n)?", re.M)
_WARNING_PLACE = re.compile(r"^.*:\d+: (\w*Warning: .*\n)(  .*\n)?", re.M)


class Node(NamedTuple):
    kind: str
    label: str
    keys: list[str]
    values: list[Value]
    definition: str


class Step(NamedTuple):
    """One step of the way from a module's name to an object."""

    previous: "Step | None"
    kind: str
    """That of the node which the step starts from; `root` for the first."""
    key: str

    def whole(self) -> list["Step"]:
        steps = [self]
        while steps[-1].previous:
            steps.append(steps[-1].previous)
        return steps[::-1]


@dataclass(frozen=True)
class Difference:
    kind: Kind
    spot: Hashable
    """Identifies it among the differences between one old recording and any other."""
    way: Step
    old: str = ""
    new: str = ""
    is_public: bool = False
    """`old` and `new` are keys or names, which may be shown anywhere. Values may be secrets."""
    is_harmless: bool = False


class Snapshot:
    def __init__(self, recording: Recording) -> None:
        answer = recording.load()
        self.nodes = list(map(Node._make, answer["nodes"]))
        self.modules: dict[str, int] = answer["modules"]
        self.process: dict[str, int] = answer["process"]
        self.registered: dict[str, str] = answer["registered"]
        self.is_complete: bool = answer["is_complete"]
        self.changed = set(answer["files"])
        self._fingerprints: dict[tuple[int, int], int] = {}
        for stream, size in zip(("stdout", "stderr"), answer["printed"], strict=True):
            text = _WARNING_PLACE.sub(r"\1", _COMPILER_WARNING.sub("", recording.printed(stream, size)))
            lines: list[Value] = list(map(repr, text.splitlines()))
            self.process[f"what is printed to {stream}"] = len(self.nodes)
            self.nodes.append(Node("list", "", [""] * len(lines), lines, ""))

    def fingerprint(self, value: Value, depth: int = _FINGERPRINT_DEPTH) -> Hashable:
        """Equal for objects that are alike down to some depth. It only serves to pair the elements of containers."""
        if isinstance(value, str):
            return value
        node = self.nodes[value]
        if not depth:
            return node.label
        depth = 1 if node.kind.startswith("class") or node.definition else depth
        if (value, depth) not in self._fingerprints:
            parts = zip(node.keys, (self.fingerprint(each, depth - 1) for each in node.values), strict=True)
            self._fingerprints[value, depth] = hash((node.label, frozenset(parts)))
        return self._fingerprints[value, depth]

    def name_of(self, value: Value) -> Hashable:
        """What an object is called: its type, with any attribute that ends in `name`."""
        if isinstance(value, str):
            return None
        node = self.nodes[value]
        entries = zip(node.keys, node.values, strict=True)
        return node.label, *(each for key, each in entries if key.endswith("name") and isinstance(each, str))

    def text(self, value: Value) -> str:
        if isinstance(value, str):
            return value
        node = self.nodes[value]
        if node.kind == "function" or node.kind.startswith("class"):
            return f"<{node.kind.split()[0]} {node.label}>"
        return f"<a {node.label or node.kind}>"

    def held_by_libraries(self) -> set[Value]:
        """The objects that a third party's object holds, itself or in a container."""
        held = {value for node in self.nodes if node.kind == "library object" for value in node.values}
        containers = (self.nodes[each] for each in held if isinstance(each, int))
        return held.union(*(node.values for node in containers if node.kind in _CONTAINERS))


def compare(old: Snapshot, new: Snapshot, successors: Mapping[str, Sequence[str]]) -> list[Difference]:
    """Lists the differences. `successors` names the modules in which to look for what an old one no longer has."""
    return list(_Walk(old, new).run(successors))


class _Walk:
    def __init__(self, old: Snapshot, new: Snapshot) -> None:
        self.old, self.new = old, new
        self._pending: deque[tuple[int, int, Step]] = deque()
        self._seen: set[tuple[int, int]] = set()
        self._shared: dict[int, int] = {}
        self._held: set[Value] | None = None
        self._strings: set[Value] | None = None

    def run(self, successors: Mapping[str, Sequence[str]]) -> Iterator[Difference]:
        for name, index in self.old.modules.items():
            yield from self._compare_module(name, index, successors.get(name, ()))
        for name, index in self.old.process.items():
            if name in self.new.process:
                self._pending.append((index, self.new.process[name], Step(None, "process", name)))
        while self._pending:
            yield from self._compare_nodes(*self._pending.popleft())
        for entry, place in self.old.registered.items():
            if entry not in self.new.registered:
                key, _, definition = entry.rpartition(": ")
                text = f"<{definition}> under {key[key.index('[') + 1 : -1]}" if "[" in key else f"<{definition}>"
                yield Difference("gone", entry, Step(None, "registry", place), text, is_public=True)

    def _compare_module(self, name: str, index: int, successors: Sequence[str]) -> Iterator[Difference]:
        holders = [self.new.nodes[self.new.modules[each]] for each in (*successors, name) if each in self.new.modules]
        own = self.new.nodes[self.new.modules[name]] if name in self.new.modules else None
        found = {key: value for node in holders for key, value in zip(node.keys, node.values, strict=True)}
        node, root = self.old.nodes[index], Step(None, "root", name)
        for key, value in zip(node.keys, node.values, strict=True):
            way = Step(root, "module", key)
            if key in found:
                yield from self._compare_values(value, found[key], (index, key), way, is_global=True)
            elif own and own.kind == "module" and not str(value).startswith("<module "):
                yield Difference("value", (index, key), way, self.old.text(value), MISSING)

    def _compare_values(
        self, old: Value, new: Value, spot: Hashable, way: Step, is_global: bool = False
    ) -> Iterator[Difference]:
        if isinstance(old, str) or isinstance(new, str):
            if old != new and UNKNOWN not in (old, new):
                yield Difference("value", spot, way, self.old.text(old), self.new.text(new))
            return
        first, second = self.old.nodes[old], self.new.nodes[new]
        if "unread" in (first.kind, second.kind):
            return
        if first.label != second.label or first.kind.split()[-1] != second.kind.split()[-1]:
            yield Difference("value", spot, way, self.old.text(old), self.new.text(new), is_public=True)
            return
        if is_global and self._shared.setdefault(old, new) != new and _has_identity(first):
            yield Difference("copied", spot, way)
        elif (old, new) not in self._seen:
            self._seen.add((old, new))
            self._pending.append((old, new, way))

    def _compare_nodes(self, old: int, new: int, way: Step) -> Iterator[Difference]:
        node = self.old.nodes[old]
        if node.kind in _CONTAINERS:
            yield from self._compare_containers(old, new, way)
            return
        other = self.new.nodes[new]
        first, second = dict(zip(node.keys, node.values, strict=True)), dict(zip(other.keys, other.values, strict=True))
        if node.definition:
            unresolved = [set(str(entries.pop("<unresolved>", "")).split()) for entries in (first, second)]
            yield from self._compare_definitions(old, new, unresolved[1] - unresolved[0], way)
        if first.keys() != second.keys():
            second = self._matched(first, second, other)
        for key, value in first.items():
            step = Step(way, node.kind, key)
            if key in second:
                yield from self._compare_values(value, second[key], (old, key), step, is_global=key[:1] == "@")
            elif key[:1] != "@":
                yield Difference("value", (old, key), step, self.old.text(value), MISSING)
        for key, value in second.items():
            if key not in first and (value == MISSING if key[:1] == "@" else not key.startswith("<base ")):
                step = Step(way, node.kind, key)
                yield Difference("value", (old, key), step, MISSING if key[0] != "@" else "", self.new.text(value))

    def _matched(self, first: dict[str, Value], second: dict[str, Value], node: Node) -> dict[str, Value]:
        """The new entries under the old keys: `big.f` may have become `f`, and a method may now be inherited."""
        matched = dict(second)
        by_last_name = {re.split(r"[@.]", key)[-1]: key for key in second if key[:1] == "@" and key not in first}
        bases = [value for key, value in second.items() if key.startswith("<base ") and key not in first]
        mixins = [self.new.nodes[value] for value in reversed(bases) if isinstance(value, int)]
        inherited = {key: value for base in mixins for key, value in zip(base.keys, base.values, strict=True)}
        for key in first.keys() - second.keys():
            if key[:1] == "@" and (renamed := by_last_name.pop(re.split(r"[@.]", key)[-1], None)):
                matched[key] = matched.pop(renamed)
            elif key in inherited:
                matched[key] = inherited[key]
        return matched

    def _compare_definitions(self, old: int, new: int, unresolved: set[str], way: Step) -> Iterator[Difference]:
        first, second = self.old.nodes[old], self.new.nodes[new]
        if not unresolved and first.definition == second.definition:
            return
        if self._held is None:
            self._held = self.new.held_by_libraries()
        if unresolved:
            matters = second.kind == "class with fields" or (second.kind == "function" and new in self._held)
            names = ", ".join(f"`{name}`" for name in sorted(unresolved))
            yield Difference("annotation", (old, "annotation"), way, new=names, is_public=True, is_harmless=not matters)
        if first.definition != second.definition and second.kind == "function" and new in self._held:
            if self._strings is None:
                self._strings = {value for node in self.new.nodes for value in node.values}
            if repr(first.definition) in self._strings:
                yield Difference("module name", (old, "name"), way, first.definition, second.definition, True)

    def _compare_containers(self, old: int, new: int, way: Step) -> Iterator[Difference]:
        first, second = self.old.nodes[old], self.new.nodes[new]
        if first.keys == second.keys and first.values == second.values and all(type(v) is str for v in first.values):
            return
        pairs = self._pair(first, second)
        lookalikes = Counter(map(self.old.fingerprint, first.values) if first.kind == "set" else ())
        for at, value in enumerate(first.values):
            key = first.keys[at]
            if at in pairs and lookalikes and lookalikes[self.old.fingerprint(value)] > 1:
                continue  # In a set, there is no telling which has become which.
            if at in pairs:
                step = Step(way, first.kind, key or str(at))
                yield from self._compare_values(value, second.values[pairs[at]], (old, at), step)
            else:
                yield _membership("gone", (old, at), way, key, value, self.old)
        for at in sorted(set(range(len(second.values))) - set(pairs.values())):
            difference = _membership("came", (old, "came"), way, second.keys[at], second.values[at], self.new)
            yield replace(difference, old="", new=difference.old)
        if first.kind in ("dict", "list") and any(pairs[a] > pairs[b] for a, b in pairwise(sorted(pairs))):
            yield Difference("order", (old, "order"), Step(way, first.kind, "<order>"))

    def _pair(self, first: Node, second: Node) -> dict[int, int]:
        """Which new entry each old one has become: one with the same key, and as like it as can be found."""
        if len(set(first.keys)) == len(first.keys) and len(set(second.keys)) == len(second.keys):
            places = {key: at for at, key in enumerate(second.keys)}
            return {at: places[key] for at, key in enumerate(first.keys) if key in places}
        pairs: dict[int, int] = {}
        for likeness in (Snapshot.fingerprint, Snapshot.name_of, Snapshot.text):
            taken = set(pairs.values())
            free: dict[Hashable, deque[int]] = defaultdict(deque)
            for at, value in enumerate(second.values):
                if at not in taken:
                    free[second.keys[at], likeness(self.new, value)].append(at)
            for at, value in enumerate(first.values):
                mark = None if at in pairs else likeness(self.old, value)
                if mark is not None and (candidates := free[first.keys[at], mark]):
                    pairs[at] = candidates.popleft()
        return pairs


def _membership(kind: Kind, spot: Hashable, way: Step, key: str, value: Value, snapshot: Snapshot) -> Difference:
    return Difference(kind, spot, way, key or snapshot.text(value), is_public=bool(key) or isinstance(value, int))


def _has_identity(node: Node) -> bool:
    """Whether two such objects behave differently from one that is shared."""
    return node.label in ("dict", "list", "set", "defaultdict", "deque", "object", "lock", "RLock") or (
        node.kind != "function" and ("__class__" in node.keys or bool(node.definition))
    )
