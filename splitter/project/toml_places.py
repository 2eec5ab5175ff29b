"""Finds where each key and value of a TOML text stands. tomlkit keeps the text of each, but not its offset."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import tomlkit
from tomlkit.container import Container
from tomlkit.items import AoT, Array, InlineTable, Item, Table

Keys = tuple[str | int, ...]
Span = tuple[int, int]

_GAP = re.compile(r"(?:[\s,.=]|#.*)*")


@dataclass(frozen=True)
class Place:
    keys: Keys
    item: Item
    start: int
    """Where its header, its dotted key or, in an array, its value begins."""
    name: Span
    """The last part of its key; empty for a table with a header, and in an array."""
    value: Span


def places(text: str) -> list[Place]:
    """Every table and value of a valid document, each after what it holds."""
    return list(_Reader(text).pairs(tomlkit.parse(text), ()))


class _Reader:
    def __init__(self, text: str) -> None:
        self._text = text
        self._at = 0
        self._headers = Counter[str]()

    def pairs(self, container: Container, keys: Keys, start: int | None = None) -> Iterator[Place]:
        for key, item in container.body:
            if key is None:
                continue
            inner = (*keys, key.key)
            if isinstance(item, AoT):
                for number, table in enumerate(item.body):
                    yield from self._table(table, (*inner, number))
            elif isinstance(item, Table) and not key.is_dotted():
                yield from self._table(item, inner)
            else:
                name = self._take(key.as_string().strip())
                first = name[0] if start is None else start
                if isinstance(item, Table):
                    yield from self.pairs(item.value, inner, first)
                else:
                    yield from self._value(item, inner, first, name)

    def _table(self, table: Table, keys: Keys) -> Iterator[Place]:
        """Headers are searched for, since tomlkit gathers the tables of an array that others interrupt."""
        if table.is_super_table():
            yield from self.pairs(table.value, keys)
            return
        name = (table.display_name or table.name or "").strip()
        headers = list(re.finditer(rf"(?m)^[ \t]*(\[\[?[ \t]*{re.escape(name)}[ \t]*\]\]?)", self._text))
        start, self._at = headers[self._headers[name]].span(1) if headers else (self._at, self._at)
        self._headers[name] += 1
        yield from self.pairs(table.value, keys)
        yield Place(keys, table, start, (start, start), (start, self._at))

    def _value(self, item: Item, keys: Keys, start: int, name: Span) -> Iterator[Place]:
        span = self._take(item.as_string())
        self._at = span[0] + 1
        if isinstance(item, InlineTable):
            yield from self.pairs(item.value, keys)
        elif isinstance(item, Array):
            for number in range(len(item)):
                at = self._take("")[0]
                yield from self._value(item.item(number), (*keys, number), at, (at, at))
        self._at = span[1]
        yield Place(keys, item, start, name, span)

    def _take(self, text: str) -> Span:
        gap = _GAP.match(self._text, self._at)
        assert gap
        self._at = gap.end() + len(text)
        return gap.end(), self._at
