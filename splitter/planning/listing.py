"""Names the units of a file for a plan, in ways that outlast most changes to it."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from fnmatch import fnmatchcase

from splitter.facts.module import ModuleFacts
from splitter.model.units import Unit
from splitter.planning.blocks import staying_units
from splitter.planning.stored import StoredSplit

_TEXT_HASH = "#[0-9a-f]{4}"
_KEY_IN_BRACKETS = re.compile(rf"(?s)\[(.*)\]({_TEXT_HASH}(?:\.\d+)?)?")
_MOST_ENTRIES_LISTED = 2000
"""Of a longer literal only the first entry of each run is listed, since an unlisted entry follows the one above."""


def digest(facts: ModuleFacts) -> str:
    text = facts.source.data.replace(b"\r\n", b"\n").replace(b"\r", b"\n").removesuffix(b"\n")
    return hashlib.sha256(text).hexdigest()[:16]


def unit_keys(facts: ModuleFacts) -> dict[int, tuple[str, ...]]:
    """Makes the keys of each entry and nameless statement, the shortest first. They don't depend on its position."""
    plain = {u.index: re.sub(r"#\d+$", "", u.label) for u in facts.units if not facts.names_of(u)}
    totals, seen = Counter(plain.values()), Counter[str]()
    keys: dict[int, tuple[str, ...]] = {}
    for index, label in plain.items():
        unit = facts.units[index]
        text = b"".join(facts.source.data[unit.start : unit.end].split())
        exact = f"{label}#{hashlib.sha256(text).hexdigest()[:4]}"
        seen[exact] += 1
        if seen[exact] > 1:
            exact += f".{seen[exact]}"
        keys[index] = (label, exact) if totals[label] == 1 and label not in facts.bindings.defined else (exact,)
    return keys


def numbered(key: str) -> tuple[str, int]:
    """Splits a key into the part that equal statements share, and its number among them."""
    found = re.fullmatch(rf"(?s)(.*{_TEXT_HASH})\.(\d+)", key)
    return (found[1], int(found[2])) if found else (key, 1)


def matching_units(facts: ModuleFacts, pattern: str) -> list[int]:
    """Finds the units that bind a name like `parse_*`, and the entries with a label like `table[fft.*]`."""
    named = [index for name, own in facts.bindings.defined.items() if fnmatchcase(name, pattern) for index in own]
    as_entry = pattern.replace("[", "[[]", 1)
    entries = (unit for unit in facts.units if unit.literal and "[" in pattern)
    return named + [unit.index for unit in entries if fnmatchcase(unit.label, as_entry)]


def list_units(facts: ModuleFacts, split: StoredSplit, paths: Mapping[int, str]) -> StoredSplit:
    """Fills in what each of the split's modules holds."""
    keys, fixed = unit_keys(facts), staying_units(facts)
    names: dict[str | None, dict[str, None]] = defaultdict(dict)
    statements: dict[str | None, list[str]] = defaultdict(list)
    entries: dict[str | None, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    divided = {unit.index for unit in facts.units if _is_split(unit, paths)}
    for unit in facts.units:
        # Of what can't move, a plan lists only the names that a reader might expect to.
        if unit.index in fixed and not (fixed[unit.index] and facts.names_of(unit)):
            continue
        path = paths.get(unit.index)
        if unit.index not in keys:
            names[path] |= dict.fromkeys(facts.names_of(unit))
        elif unit.literal is not None:
            literal = facts.units[unit.literal]
            starts_run = unit.index == literal.entries[0] or paths.get(unit.index - 1) != path
            if literal.index in divided and (starts_run or len(literal.entries) <= _MOST_ENTRIES_LISTED):
                entries[path][literal.label].append(keys[unit.index][0].removeprefix(literal.label))
        elif path != paths.get(facts.links.completes.get(unit.index, -1)):
            statements[path].append(keys[unit.index][0])
    modules = tuple(
        replace(
            module,
            names=tuple(names[module.path]),
            statements=tuple(statements[module.path]),
            entries={label: tuple(map(short_key, own)) for label, own in entries[module.path].items()},
        )
        for module in split.modules
    )
    kept_entries = [label + key for label, own in entries[None].items() for key in own]
    return replace(split, digest=digest(facts), modules=modules, stay=(*names[None], *statements[None], *kept_entries))


def _is_split(literal: Unit, paths: Mapping[int, str]) -> bool:
    return any(paths.get(entry) != paths.get(literal.index) for entry in literal.entries)


def short_key(key: str) -> str:
    """Shortens `[abs]#1f2e` to `abs#1f2e`."""
    return "".join(found.groups("")) if (found := _KEY_IN_BRACKETS.fullmatch(key)) else key
