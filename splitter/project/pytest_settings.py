"""Reads the settings that decide which files, classes and functions pytest collects."""

import configparser
import posixpath
import tomllib
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from splitter.project import Project
from splitter.project.modules import lineage

_DEFAULT_FILES = ("test_*.py", "*_test.py")
_UNITTEST_FILES = "test*.py"
_SECTIONS = {
    "pytest.toml": "pytest",
    ".pytest.toml": "pytest",
    "pytest.ini": "pytest",
    ".pytest.ini": "pytest",
    "pyproject.toml": "tool.pytest",
    "tox.ini": "pytest",
    "setup.cfg": "tool:pytest",
}
"""In the order in which pytest looks for them."""


class PytestSettings(NamedTuple):
    path: str | None = None
    """The file that holds them."""
    python_files: tuple[str, ...] = _DEFAULT_FILES
    python_classes: tuple[str, ...] = ("Test",)
    python_functions: tuple[str, ...] = ("test",)

    def runners_of(self, path: str) -> set[str]:
        """Which of pytest and unittest would look for tests in a file of this name."""
        name = posixpath.basename(path)
        matches = (fnmatchcase(f"/{path}", f"*/{p}") if "/" in p else fnmatchcase(name, p) for p in self.python_files)
        verdicts = {"pytest": any(matches), "unittest": fnmatchcase(name, _UNITTEST_FILES)}
        return {runner for runner, collects in verdicts.items() if collects}

    def is_test_file(self, path: str) -> bool:
        return bool(self.runners_of(path)) or path.endswith("_test.py")

    def is_test_class(self, name: str) -> bool:
        return _matches(name, self.python_classes)

    def is_test_function(self, name: str) -> bool:
        return _matches(name, ("test", *self.python_functions))


def _matches(name: str, prefixes_or_globs: tuple[str, ...]) -> bool:
    return any(name.startswith(each) or fnmatchcase(name, each) for each in prefixes_or_globs)


def pytest_settings(project: Project, path: str) -> PytestSettings:
    """Finds the settings that apply to a file: those of the nearest folder that has any."""
    for folder in lineage(posixpath.dirname(path)):
        for name, section in _SECTIONS.items():
            file = posixpath.join(folder, name)
            data = project.read(file) or b""
            if b"pytest" in data and (options := _read_section(name, data, section)):
                return _settings(file, options)
    return PytestSettings()


def _read_section(name: str, data: bytes, section: str) -> Mapping[str, Any]:
    """Gives no options for a file that doesn't parse, with which pytest would not start at all."""
    text = data.decode("utf-8-sig", "replace")
    try:
        if not name.endswith(".toml"):
            parser = configparser.ConfigParser(interpolation=None, strict=False)
            parser.read_string(text)
            return dict(parser[section])
        table = tomllib.loads(text)
        for key in section.split("."):
            table = table[key]
        return dict(table.get("ini_options", table))
    except (configparser.Error, ValueError, KeyError, TypeError, AttributeError):
        return {}


def _settings(file: str, options: Mapping[str, Any]) -> PytestSettings:
    def words(key: str) -> tuple[str, ...]:
        value = options.get(key, "")
        return tuple(map(str, value)) if isinstance(value, list) else tuple(str(value).split())

    default = PytestSettings()
    return PytestSettings(
        file,
        words("python_files") or default.python_files,
        words("python_classes") or default.python_classes,
        words("python_functions") or default.python_functions,
    )
