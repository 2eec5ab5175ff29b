"""Puts differences into words, each with the place in the code that it starts from."""

import os
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from splitter.phrases import quoted, some_of
from splitter.running.comparing import Difference, Step
from splitter.running.probe.graph import MISSING
from splitter.running.scope import Scope

_LONGEST_VALUE = 80


@dataclass(frozen=True)
class Observation:
    """Something that running has shown."""

    symbol: str
    path: str
    line: int
    message: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.message}"


def path_of(way: Step) -> str:
    """The way to an object as one would write it: `shop.tasks.app._tasks`, or `shop.big.url -> HOST` for a global."""
    parts = []
    for step in way.whole():
        if step.previous is None:
            parts.append(step.key)
        elif step.key in ("<items>", "<value>", "<order>") or step.key.startswith("<base ") and step is not way:
            continue
        elif step.kind in ("dict", "unordered", "list", "set"):
            parts.append(f"[{step.key}]")
        elif step.kind == "function" and step.key[:1] in "@<":
            parts.append(f" -> {step.key.strip('@<>')}")
        else:
            parts.append(f".{step.key}")
    return "".join(parts)


def observations(differences: Sequence[Difference], scope: Scope, imported: str) -> Iterator[Observation]:
    """One for each object that differs. `imported` is the file that was imported first."""
    shows_values = _is_watched()
    groups: dict[tuple[str, str], list[Difference]] = defaultdict(list)
    told = set()
    lost = {difference.old for difference in differences if difference.kind == "gone"}
    for difference in differences:
        path = path_of(difference.way)
        if (
            difference.way.kind == "registry"
            and " under " in difference.old
            and difference.old.split(" under ")[1] in lost
        ):
            continue
        # A module's variable differs in the same way for each function that reads it.
        is_variable = difference.kind == "value" and (difference.way.kind == "module" or difference.way.key[:1] == "@")
        gist = (difference.way.key.lstrip("@"), difference.old, difference.new)
        if not (is_variable and gist in told):
            groups[path, "contents" if difference.kind in ("gone", "came") else difference.kind].append(difference)
            told.add(gist)
    for (path, kind), group in groups.items():
        words = _contents(group, shows_values) if kind == "contents" else _change(group[0], shows_values)
        subject = path if " " in group[0].way.whole()[0].key else f"`{path}`"
        yield Observation(path, *_place(group[0].way, scope, imported), f"{subject} {words}")


def annotation_warnings(differences: Sequence[Difference], scope: Scope, imported: str) -> Iterator[Observation]:
    """One for each file with plain definitions whose annotations no longer resolve."""
    by_file: dict[str, list[tuple[int, Difference]]] = defaultdict(list)
    for difference in differences:
        path, line = _place(difference.way, scope, imported)
        by_file[path].append((line, difference))
    for path, found in by_file.items():
        owners = [path_of(difference.way) for _, difference in found]
        names = some_of(sorted({name for _, each in found for name in each.new.split(", ")}), 5)
        message = (
            f"the annotations of {some_of(quoted(owners), 1)} no longer resolve at run time, for want of {names}. "
            "That matters only if something evaluates them, as `typing.get_type_hints` does"
        )
        yield Observation(owners[0], path, found[0][0], message)


def _is_watched() -> bool:
    """Whether a person reads the output, rather than a log."""
    return all(stream and stream.isatty() for stream in (sys.stdout, sys.stderr)) and not os.environ.get("CI")


def _change(difference: Difference, shows_values: bool) -> str:
    old, new = _short(difference.old), _short(difference.new)
    if difference.kind == "order":
        return "differs in its order"
    if difference.kind == "copied":
        return "differs: it was one object, shared with other code, and is now a second one"
    if difference.kind == "annotation":
        return f"has annotations that no longer resolve at run time, for want of {difference.new}"
    if difference.kind == "module name":
        return f"differs: a library holds it, and now knows it as `{new}`, while a string still says `{old}`"
    if new == MISSING:
        return "differs: it is no longer defined"
    if old == MISSING:
        return "differs: it was not defined before"
    return f"differs: it was {old}, and is now {new}" if shows_values or difference.is_public else "differs"


def _contents(group: Sequence[Difference], shows_values: bool) -> str:
    clauses = []
    for kind, verb in (("gone", "lost"), ("came", "gained")):
        if chosen := [difference for difference in group if difference.kind == kind]:
            if shows_values or all(difference.is_public for difference in chosen):
                clauses.append(f"{verb} {some_of([_short(each.old or each.new) for each in chosen], 5)}")
            else:
                clauses.append(f"{verb} {len(chosen):,} {'item' if len(chosen) == 1 else 'items'}")
    return f"differs: it {' and '.join(clauses)}"


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_VALUE else f"{text[: _LONGEST_VALUE - 3]}..."


def _place(way: Step, scope: Scope, imported: str) -> tuple[str, int]:
    """Where the name that the way starts from is now bound. A definition is preferred to an import of it."""
    root, *rest = way.whole()
    if root.kind != "root":
        return imported, 1
    own = [path for path, name in scope.new_files.items() if name == root.key]
    gaining = [path for old, paths in scope.destinations.items() if scope.old_files[old] == root.key for path in paths]
    files = [(path, scope.bindings(path, is_new=True)) for path in (*own, *gaining)]
    name = rest[0].key
    defined = ((path, bound.defined[name]) for path, bound in files if name in bound.defined)
    imports = ((path, bound.imported[name]) for path, bound in files if name in bound.imported)
    return next(defined, None) or next(imports, (imported, 1))
