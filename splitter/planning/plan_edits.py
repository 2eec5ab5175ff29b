"""Writes a changed plan into the text of the file that it was read from, so that the user's comments survive."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import tomlkit
from tomlkit.items import AoT, Array, Table

from splitter.planning.stored import ONE_LINE_KEYS, StoredPlan, StoredSplit, plan_values, read_plan, write_plan
from splitter.project.toml_places import places

_COMMENT = re.compile(r"""\"(?:\\.|[^"\\\n])*"|'[^'\n]*'|(#.*)""")


def edited_plan(plan: StoredPlan) -> bytes:
    """The new text of `plan.document`. A split or module is told from the old ones by its `keys`."""
    assert plan.document
    old = plan.document.text
    document, values = tomlkit.parse(old), plan_values(plan)
    editor = _Editor(old)
    if isinstance(tables := document["split"], AoT):
        pairs = zip(plan.splits, values["split"], strict=True)
        editor.update(document, {**values, "split": AoT([editor.split(tables, *pair) for pair in pairs], parsed=True)})
        text = document.as_string()
    else:  # written as inline tables, which can't be edited in place
        text = write_plan(plan).decode()
    # The comments of what was removed go to the end, for the user to delete.
    kept = set(_comments(text))
    lost = [comment for comment in _comments(old) if comment not in kept]
    data = "\n".join([text.rstrip("\n"), *lost, ""]).encode("utf-8", "replace")
    read_plan(data, plan.document.path)
    return data


def _comments(text: str) -> list[str]:
    return [found[1].rstrip() for found in _COMMENT.finditer(text) if found[1]]


def _table_at(tables: object, keys: Sequence[str | int]) -> Table:
    if isinstance(tables, AoT) and keys:
        return tables.body[int(keys[-1])]
    table = tomlkit.table()
    table.trivia.indent = "\n"
    return table


class _Editor:
    def __init__(self, old: str) -> None:
        self._above: dict[str, list[str]] = defaultdict(list)
        self._beside: dict[str, str] = {}
        """The comments on the items of lists, which follow an item to another list."""
        found = places(old)
        ends = {place.keys: place.value[1] for place in found}
        openings = {place.keys: place.value[0] for place in found}
        for place in found:
            *array, number = place.keys
            if isinstance(place.item, str) and isinstance(number, int):
                after = ends[*array, number - 1] if number else openings[tuple(array)]
                self._above[place.item] += _comments(old[after : place.start].partition("\n")[2])
                if beside := re.compile(r"[ \t,]*(#.*)").match(old, place.value[1]):
                    self._beside[place.item] = beside[1]

    def split(self, tables: AoT, split: StoredSplit, values: dict[str, Any]) -> Table:
        table = _table_at(tables, split.keys)
        numbers = {each["name"]: [number] for number, each in enumerate(table.get("mixin", ()))}
        olds = {
            "mixin": [_table_at(table.get("mixin"), numbers.get(each.name, ())) for each in split.mixins],
            "module": [_table_at(table.get("module"), each.keys) for each in split.modules],
        }
        for key in olds.keys() & values.keys():
            for old, new in zip(olds[key], values[key], strict=True):
                self.update(old, new)
            values[key] = AoT(olds[key], parsed=True)
        self.update(table, values)
        return table

    def update(self, table: Any, values: Mapping[str, Any]) -> None:
        """Changes only what differs."""
        for key in [key for key in table if key not in values]:
            del table[key]
        for key, value in values.items():
            if isinstance(value, dict):
                if key not in table:
                    table[key] = tomlkit.table()
                self.update(table[key], value)
            elif isinstance(value, tuple):
                if table.get(key) != list(value):
                    table[key] = list(value) if key in ONE_LINE_KEYS else self._list(value)
            elif isinstance(value, AoT) or table.get(key) != value:
                table[key] = value

    def _list(self, items: Sequence[str]) -> Array:
        rows: list[str] = []
        for item in items:
            rows += self._above.get(item, ())
            rows.append(f"{tomlkit.string(item).as_string()},  {self._beside.get(item, '')}".rstrip())
        return tomlkit.array("[\n" + "".join(f"    {row}\n" for row in rows) + "]" if rows else "[]")
