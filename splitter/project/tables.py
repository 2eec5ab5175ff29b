"""TOML that people edit: typed access to its tables, with errors that name the line."""

import codecs
import re
import tomllib
import unicodedata
from bisect import bisect_left
from collections.abc import Collection
from functools import cached_property
from typing import Any

from splitter.errors import UsageError, suggestion

Keys = tuple[str | int, ...]


class Document:
    def __init__(self, data: bytes, path: str) -> None:
        self.path = path
        wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        try:
            self.text = re.sub(r"\r\n?", "\n", data.decode("utf-16" if wide else "utf-8-sig"))
            self.values = tomllib.loads(self.text)
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise UsageError("this line is not valid UTF-8. Save the file as UTF-8.", path, line) from None
        except tomllib.TOMLDecodeError as error:
            raise self._syntax_error(str(error)) from None
        except RecursionError:
            raise UsageError("this is nested too deeply to be read.", path, 1) from None

    def line_of(self, keys: Keys) -> int:
        while keys and keys not in self._lines:
            keys = keys[:-1]
        return self._lines.get(keys, 1)

    def _syntax_error(self, message: str) -> UsageError:
        lines = self.text.rstrip("\n").split("\n")
        found = re.search(r"\(at line (\d+)", message)
        line = min(int(found[1]), len(lines)) if found else len(lines)
        advice = ""
        if lines[line - 1].startswith("<<<<<<<"):
            advice = " Resolve the merge conflict."
        elif "\\" in lines[line - 1]:
            advice = " Write paths with `/`, or in single quotes."
        elif pasted := re.search("[\xa0\u2018\u2019\u201c\u201d]", lines[line - 1]):
            advice = f" This line has a {unicodedata.name(pasted[0]).lower()}. Type a plain one."
        return UsageError(f"this is not valid TOML: {message.partition(' (at ')[0]}.{advice}", self.path, line)

    @cached_property
    def _lines(self) -> dict[Keys, int]:
        """The line on which each key first stands."""
        from splitter.project.toml_places import places

        breaks = [found.start() for found in re.finditer("\n", self.text)]
        lines: dict[Keys, int] = {}
        for place in sorted(places(self.text), key=lambda place: place.start):
            for length in range(1, len(place.keys) + 1):
                lines.setdefault(place.keys[:length], bisect_left(breaks, place.start) + 1)
        return lines


class Table:
    """One table of a document. A key outside `known` is an error; `None` allows any."""

    def __init__(self, document: Document, keys: Keys, known: Collection[str] | None) -> None:
        self._document = document
        self.keys = keys
        values: Any = document.values
        for key in keys:
            values = values[key]
        if not isinstance(values, dict):
            name = next(key for key in reversed(keys) if isinstance(key, str))
            raise self.error(f"`{name}` needs a table here, not {_shown(values)}.")
        self.values: dict[str, Any] = values
        for key in values:
            if known is not None and key not in known:
                raise self.error(f"unknown key `{key}`.{self._advice(key, known)}", key)

    def _advice(self, key: str, known: Collection[str]) -> str:
        return suggestion(key.lower(), known) or f" The keys here are {', '.join(f'`{name}`' for name in known)}."

    @property
    def line(self) -> int:
        return self._document.line_of(self.keys)

    def error(self, message: str, *keys: str | int) -> UsageError:
        return UsageError(message, self._document.path, self._document.line_of((*self.keys, *keys)))

    def wrong_type(self, key: str, expected: str) -> UsageError:
        if key not in self.values:
            return self.error(f"`{key}` is missing: it must be {expected}.")
        return self.error(f"`{key}` must be {expected}, not {_shown(self.values[key])}.", key)

    def flag(self, key: str, default: bool) -> bool:
        if not isinstance(value := self.values.get(key, default), bool):
            raise self.wrong_type(key, "true or false")
        return value

    def number(self, key: str, default: int | None = None) -> int:
        if type(value := self.values.get(key, default)) is not int or value < 1:
            raise self.wrong_type(key, "a whole number above 0")
        return value

    def text(self, key: str, default: str | None = None) -> str:
        """Reads a string. Without a default, the key must be there and not be empty."""
        if not isinstance(value := self.values.get(key, default), str) or (default is None and not value.strip()):
            raise self.wrong_type(key, "a string")
        return value

    def texts(self, key: str, allow_blank: bool = False) -> tuple[str, ...]:
        if not is_texts(value := self.values.get(key, []), allow_blank):
            raise self.wrong_type(key, 'a list of strings, such as ["a", "b"]')
        return tuple(value)

    def some_texts(self, key: str) -> tuple[str, ...]:
        """One string, or a list of at least one."""
        value = self.values.get(key)
        if not is_texts(listed := [value] if isinstance(value, str) else value) or not listed:
            raise self.wrong_type(key, "a string or a list of strings")
        return tuple(listed)

    def table(self, key: str, known: Collection[str] | None) -> "Table":
        return Table(self._document, (*self.keys, key), known)

    def tables(self, key: str, known: Collection[str]) -> list["Table"]:
        if not isinstance(value := self.values.get(key, []), list):
            raise self.wrong_type(key, f"a list of tables, each headed `[[{'.'.join(map(str, (*self.keys, key)))}]]`")
        return [Table(self._document, (*self.keys, key, index), known) for index in range(len(value))]

    def require_version(self, supported: int, default: int | None = None) -> None:
        if (version := self.number("version", default)) != supported:
            message = f"this is version {version} of the format, and this splitter reads version {supported}."
            raise self.error(f"{message} Upgrade splitter.", "version")


def is_texts(value: object, allow_blank: bool = False) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) and (allow_blank or item.strip()) for item in value)


def _shown(value: object) -> str:
    if isinstance(value, dict):
        return "a table"
    if isinstance(value, bool):
        return str(value).lower()
    text = f'the string "{value}"' if isinstance(value, str) else str(value)
    return text if len(text) < 60 else f"{text[:57]}..."
