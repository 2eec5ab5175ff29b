"""Looks up what is known about the standard library and about frameworks, which is data in the TOML files here.

A name is dotted and absolute, and `()` stands for what a call returned: `flask.Flask().route`.
"""

import re
import tomllib
from enum import StrEnum
from functools import cache
from pathlib import Path


class Behaviour(StrEnum):
    """What it does to call something, decorate with it or derive from it."""

    UNKNOWN = "unknown"
    """It may read and change anything outside the project, and whatever it is given."""
    REGISTERS = "registers"
    """It reads the outside world, and files something in its own object, or by name in a registry."""
    READS = "reads"
    """It reads the outside world, such as the environment, and changes nothing."""
    PURE = "pure"


class Column(StrEnum):
    """The table's other columns."""

    CHANGES_WHEN_READ = "changes-when-read"
    """Reading it changes it, as with an iterator."""
    ACTS_WHEN_IMPORTED = "acts-when-imported"
    VARIABLES = "variables"
    """Data of the standard library that a program may change."""
    READS_MODULE = "reads-module"
    """It goes by the `__module__` of the definition that it is given."""
    NEEDS_PACKAGE = "needs-package"
    """It reads `__module__` only to find the package that the definition is in."""
    RESOLVES_ANNOTATIONS = "resolves-annotations"
    RESOLVES_AT_ONCE = "resolves-at-once"
    """It does so as a class is made, in the module that `__module__` names, and fails if a name is missing."""
    IGNORES_ANNOTATIONS = "ignores-annotations"


@cache
def behaviour_of(name: str) -> Behaviour:
    """Looks up what using a name does. The most careful column that lists it counts."""
    return next((behaviour for behaviour in Behaviour if _matches(behaviour, name)), Behaviour.UNKNOWN)


def is_listed(column: Column | Behaviour, name: str) -> bool:
    return _matches(column, name)


def is_known(name: str) -> bool:
    """Whether the table has rows on the package that a name is from."""
    return _package(name) in _table()


def rows(column: Column | Behaviour) -> dict[str, list[str]]:
    """Returns a column's entries as they are written, by package."""
    return {package: columns[column].split() for package, columns in _table().items() if column in columns}


def _package(name: str) -> str:
    return name.partition(".")[0]


def _matches(column: str, name: str) -> bool:
    package, _, rest = name.partition(".")
    pattern = _pattern(package, column)
    return bool(pattern and pattern.fullmatch(rest))


@cache
def _pattern(package: str, column: str) -> re.Pattern[str] | None:
    entries = _table().get(package, {}).get(column, "").split()
    return re.compile("|".join(map(_as_regex, entries))) if entries else None


def _as_regex(entry: str) -> str:
    meanings = {"**.": r"(?:[^.]+\.)*", "**": ".*", "*": r"\w*", "{": "(?:", ",": "|", "}": ")", "[A-Z]": "[A-Z]"}
    return re.sub(r"\*\*\.|\*\*|\[A-Z\]|\W", lambda found: meanings.get(found[0]) or re.escape(found[0]), entry)


@cache
def _table() -> dict[str, dict[str, str]]:
    files = (Path(__file__).with_name(name) for name in ("standard.toml", "third_party.toml"))
    return {package: row for file in files for package, row in tomllib.loads(file.read_text("utf-8")).items()}
