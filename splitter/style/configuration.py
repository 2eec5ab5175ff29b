"""Reads which formatter, import sorter and linter a project configures, and their settings. Nothing is run."""

import configparser
import posixpath
import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any, NamedTuple

from splitter.project import Project, once_per_project
from splitter.project.modules import lineage
from splitter.project.source import Source
from splitter.rewrite.rendering import Style

_SECTIONS = {
    "ruff": {".ruff.toml": "", "ruff.toml": "", "pyproject.toml": "tool.ruff"},
    "black": {"pyproject.toml": "tool.black"},
    "isort": {".isort.cfg": "settings|isort", "pyproject.toml": "tool.isort", "setup.cfg": "isort|tool:isort"}
    | {"tox.ini": "isort|tool:isort"},
    "flake8": {"setup.cfg": "flake8", "tox.ini": "flake8", ".flake8": "flake8", "pyproject.toml": "tool.flake8"},
}
"""Where each tool looks for its settings within a folder, in order."""
_HOOKS = {"ruff": "ruff|ruff-check|ruff-format", "black": "black|black-jupyter", "isort": "isort", "flake8": "flake8"}
_HOOK_FILE = ".pre-commit-config.yaml"
_MAY_SET_UP_MYPY = ("mypy.ini", ".mypy.ini", "pyproject.toml", "setup.cfg", "tox.ini", _HOOK_FILE, "Makefile")
_HOOK_OPTION = re.compile(r"""(--(?:max-)?line-length|--profile|(?<![\w-])-l)[=\s"',-]+(\w+)""")
_RUFF_DEFAULT_RULES = ("E4", "E7", "E9", "F", "I001", "PLC0414", "RUF100")
"""Those about imports that some release of ruff has on by default."""
_ISORT_PROFILES = {"black": 88, "django": 79, "pycharm": 79, "google": 1000, "open_stack": 79, "plone": 88}
_ISORT_PROFILES |= {"attrs": 79, "hug": 100, "wemake": 80, "appnexus": 88}
"""The profiles that isort ships, with their line lengths."""
_SINGLE_LINE_PROFILES = ("google", "open_stack", "plone")


class ToolSettings(NamedTuple):
    name: str
    files: tuple[str, ...]
    """The file that configures the tool, then those that it extends."""
    values: Mapping[str, Any]
    """With dashes in the keys, and dots for nested tables. Ruff's `lint.` is left off."""
    arguments: tuple[str, ...] = ()
    """The options on style that its pre-commit hook gives it. They are among the values too."""

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.files[0])

    def number(self, key: str, default: int) -> int:
        value = str(self.values.get(key))
        return int(value) if value.isdecimal() and int(value) else default

    def is_on(self, key: str) -> bool:
        return str(self.values.get(key)).lower() in ("true", "1", "yes")

    def words(self, *keys: str) -> list[str]:
        return [word for key in keys for word in _words(self.values.get(key, ""))]


@dataclass(frozen=True)
class ProjectStyle:
    """What a project's tools ask of one file."""

    path: str
    ruff: ToolSettings | None
    black: ToolSettings | None
    isort: ToolSettings | None
    flake8: ToolSettings | None

    @property
    def tools(self) -> list[ToolSettings]:
        return [tool for tool in (self.ruff, self.black, self.isort, self.flake8) if tool]

    @property
    def formatter(self) -> ToolSettings | None:
        return self.ruff if self.ruff and self.ruff.is_on("formats") else self.black or self.ruff

    @cached_property
    def sorter(self) -> ToolSettings | None:
        is_chosen = self.ruff and _exactness("I001", self.ruff.words("select", "extend-select")) >= 0
        return self.ruff if self.enables("I001") and (is_chosen or not self.isort) else self.isort

    @property
    def has_formatter(self) -> bool:
        return self.formatter is not None

    @property
    def declares_formatter(self) -> bool:
        """Whether the settings are those of a formatter, and not just of ruff."""
        return bool(self.black or (self.ruff and self.ruff.is_on("formats")))

    @property
    def has_sorter(self) -> bool:
        return self.sorter is not None

    @property
    def line_length(self) -> int | None:
        if self.formatter:
            return self.formatter.number("line-length", 88)
        lengths = [self.flake8.number("max-line-length", 79)] if self.flake8 else []
        if self.isort:
            lengths.append(self.isort.number("line-length", _ISORT_PROFILES.get(self._isort_profile, 79)))
        return min(lengths, default=None)

    @property
    def flags_redundant_alias(self) -> bool:
        """Whether `from a import b as b` may count as unused, as it does for flake8."""
        return self.flake8_enables("F401") or not (self.ruff or self.flake8)

    @property
    def isort_uses_plugins(self) -> bool:
        values = self.isort.values if self.isort else {}
        is_known_order = values.get("sort-order", "natural") in ("natural", "native")
        return bool(values.get("formatter")) or not is_known_order or self._isort_profile not in ("", *_ISORT_PROFILES)

    @property
    def _isort_profile(self) -> str:
        return str(self.isort.values.get("profile", "")) if self.isort else ""

    def rendering(self, source: Source) -> Style:
        """How to write imports in a file: as the settings say, and otherwise as the file does."""
        style = Style.of(source)
        if length := self.line_length:
            style = style._replace(width=length, is_width_known=True)
        if self.sorter:
            is_forced = self.sorter.is_on(
                "isort.force-single-line" if self.sorter is self.ruff else "force-single-line"
            )
            style = style._replace(one_name_each=is_forced or self._isort_profile in _SINGLE_LINE_PROFILES)
        return style

    def enables(self, code: str) -> bool:
        """Whether ruff's settings switch a rule on for this file."""
        if not (ruff := self.ruff):
            return False
        selected = ruff.words("select") if "select" in ruff.values else _RUFF_DEFAULT_RULES
        tables = ("per-file-ignores.", "extend-per-file-ignores.")
        ignores = {key.partition(".")[2]: ruff.words(key) for key in ruff.values if key.startswith(tables)}
        return self._selects(ruff, code, selected, ignores)

    def flake8_enables(self, code: str) -> bool:
        if not (flake8 := self.flake8):
            return False
        ignores: dict[str, list[str]] = {}
        codes: list[str] = []
        for word in _words(" ".join(flake8.words("per-file-ignores")).replace(":", " : ")):
            if re.fullmatch(r"[A-Z]+\d*", word):
                codes.append(word)
            elif word != ":":  # Patterns in a row share the codes that follow them.
                codes = ignores[word] = [] if codes else codes
        return self._selects(flake8, code, flake8.words("select") or ["E", "F", "W"], ignores)

    def _selects(self, tool: ToolSettings, code: str, selected: Iterable[str], ignores: dict[str, list[str]]) -> bool:
        """The selector that names a rule most exactly decides."""
        relative = posixpath.relpath(f"/{self.path}", f"/{tool.folder}")
        for pattern, codes in ignores.items():
            glob = pattern.removeprefix("!").removeprefix("./")
            names = (relative, posixpath.basename(relative))
            matches = any(fnmatchcase(name, each) for name in names for each in (glob, glob.replace("**/", "")))
            if matches != pattern.startswith("!") and _exactness(code, codes) >= 0:
                return False
        chosen = _exactness(code, [*selected, *tool.words("extend-select")])
        return chosen > _exactness(code, tool.words("ignore", "extend-ignore"))


def project_style(project: Project, path: str) -> ProjectStyle:
    """The style that holds for a file, which need not exist yet. Each tool takes the settings nearest to it."""
    folder = posixpath.dirname(path)
    return ProjectStyle(path, *(_nearest(project, name, folder) for name in _SECTIONS))


@once_per_project
def mypy_settings(project: Project) -> bytes:
    """The text of the files that configure or run mypy; empty in a project that doesn't use it."""
    texts = (project.read(name) or b"" for name in _MAY_SET_UP_MYPY)
    return b"\n".join(text for text in texts if b"mypy" in text)


def _nearest(project: Project, name: str, folder: str) -> ToolSettings | None:
    known: dict[tuple[str, str], ToolSettings | None] = project.remembered("tool settings", dict)
    if (name, folder) not in known:
        found = _settings_in(project, name, folder)
        known[name, folder] = found or (_nearest(project, name, lineage(folder)[1]) if folder else None)
    return known[name, folder]


def _settings_in(project: Project, name: str, folder: str) -> ToolSettings | None:
    """A tool counts as configured by a section of its own, or by a pre-commit hook."""
    found = None
    for file, section in _SECTIONS[name].items():
        path = posixpath.join(folder, file)
        if not found and (values := _read_section(project, path, section)) is not None:
            found = _with_extended(project, ToolSettings(name, (path,), values))
    hook = _hook(project, _HOOKS[name]) if found or not folder else ""
    if not (found := found or (ToolSettings(name, (_HOOK_FILE,), {}) if hook else None)):
        return None
    if name == "ruff":
        formats = bool(_hook(project, "ruff-format")) or any(key.startswith("format.") for key in found.values)
        return found._replace(values={**found.values, "formats": formats})
    given = {"line-length" if key == "-l" else key[2:]: value for key, value in _HOOK_OPTION.findall(hook)}
    arguments = [f"--{key}={value}" for key, value in given.items()]
    arguments += ["-S"] if name == "black" and re.search(r"--skip-string-normalization|-S\b", hook) else []
    return found._replace(values={**found.values, **given}, arguments=tuple(arguments))


def _hook(project: Project, ids: str) -> str:
    """The text of a pre-commit hook, up to the next one."""
    text = re.sub(r"#.*", "", (project.read(_HOOK_FILE) or b"").decode(errors="replace"))
    found = re.search(rf"""(?s)\bid: *["']?({ids})(?![\w-]).*?(?=\b(id|repo):|\Z)""", text)
    return found[0] if found else ""


def _with_extended(project: Project, settings: ToolSettings) -> ToolSettings:
    """Ruff's settings on top of those that their `extend` names."""
    values = dict(settings.values)
    path = posixpath.normpath(posixpath.join(posixpath.dirname(settings.files[-1]), str(values.pop("extend", ""))))
    is_readable = "extend" in settings.values and path not in settings.files and not path.startswith(("/", ".."))
    base = _read_section(project, path, "tool.ruff" * path.endswith("pyproject.toml")) if is_readable else None
    if base is None:
        return settings
    for key in ("extend-select", "ignore", "extend-ignore") if "select" not in values else ():
        values[key] = [*_words(base.get(key, "")), *_words(values.get(key, ""))]
    return _with_extended(project, ToolSettings(settings.name, (*settings.files, path), base | values))


def _read_section(project: Project, path: str, section: str) -> dict[str, Any] | None:
    """Reads a section; `None` if it isn't there. A file that doesn't parse is for its own tool to complain of."""
    data = project.read(path)
    if data is None:
        return None
    try:
        text = data.decode("utf-8-sig")
        if path.endswith(".toml"):
            table: Any = tomllib.loads(text) if section.rpartition(".")[2] in text else {}
            for key in filter(None, section.split(".")):
                table = table.get(key) if isinstance(table, dict) else None
        else:
            parser = configparser.RawConfigParser(strict=False, inline_comment_prefixes=("#",))
            parser.read_string(text)
            table = next((dict(parser[name]) for name in section.split("|") if name in parser), None)
    except (ValueError, RecursionError, configparser.Error):
        return None
    return _flattened(table) if isinstance(table, dict) else None


def _flattened(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in table.items():
        name = prefix + (key if prefix.endswith("per-file-ignores.") else key.replace("_", "-"))
        inner = _flattened(value, "" if name == "lint" else f"{name}.") if isinstance(value, dict) else {name: value}
        values |= inner or ({f"{name}.": ""} if name == "format" else {})
    return values


def _words(value: object) -> list[str]:
    return re.findall(r"[^\s,]+", " ".join(map(str, value)) if isinstance(value, list) else str(value))


def _exactness(code: str, selectors: Iterable[str]) -> int:
    """The length of the longest selector that covers a rule, or -1. `E` covers `E402`, but not `ERA001`."""
    letters = code.rstrip("0123456789")
    families = (letters, "PL") if letters.startswith("PL") else (letters,)
    lengths = [-1]
    for selector in (each.replace("TCH", "TC") for each in selectors):
        if selector == "ALL":
            lengths.append(0)
        elif code.startswith(selector) and selector.rstrip("0123456789") in families:
            lengths.append(len(selector))
    return max(lengths)
