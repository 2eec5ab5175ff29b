"""Settings of linters, type checkers, coverage and build tools that list paths or modules."""

import re

from splitter.manifests.document import Setting, SettingsFile
from splitter.manifests.new_files import FNMATCH, GITIGNORE, GLOB, Dialect, NewFiles, joined

_PATH_LISTS = {
    r"(ruff|flake8)\.(.+\.)?(extend-)?(exclude|include|per-file-ignores)": FNMATCH,
    r"coverage\.\w+\.(omit|include)": FNMATCH,
    r"isort\.(extend-)?skip-glob|pycodestyle\.exclude": FNMATCH,
    r"hatch\.build\.(.+\.)?(include|exclude|artifacts)|splitter\.exclude": GITIGNORE,
    r"hatch\.build\.(.+\.)?(packages|only-include)": GLOB,
    r"(poetry|flit\.sdist|maturin)\.(include|exclude)|pdm\.build\.(source-)?(includes|excludes)": GLOB,
    r"(based)?pyright\.(include|exclude|ignore|strict)|ty\.src\.(include|exclude)": GLOB,
    r"mypy\.files|pytest\.(ini-options\.)?testpaths|isort\.(extend-)?skip": GLOB,
}
_MODULE_LISTS = r"coverage\.run\.source(-pkgs)?|mypy\.(modules|packages|overrides\.module)"
_MODULE_LISTS += r"|(ruff\.(lint\.)?)?isort\.known-first-party"
_KEYED_BY_PATH = r"ruff\.(lint\.)?(extend-)?per-file-(ignores|target-version)"


def follow_tools(document: SettingsFile, files: NewFiles) -> None:
    for setting in reversed(document.settings):
        key = setting.dotted_key
        dialect = next((dialect for keys, dialect in _PATH_LISTS.items() if re.fullmatch(keys, key)), None)
        if re.fullmatch(_KEYED_BY_PATH, ".".join(setting.key[:-1])):
            _follow_key(document, setting, files)
        elif key in ("poetry.packages.include", "poetry.include.path") and setting.table and setting.entries:
            _follow_table(document, setting, files)
        elif dialect and key.endswith("per-file-ignores"):
            document.understood += setting.texts
            # Each pattern has its own codes, so one can't stand in for another.
            each = [files.follow_patterns([text], document.folder, dialect)[0] for text in setting.texts]
            document.replace_entries(setting, each)
        elif dialect:
            follow_list(document, setting, files, document.folder, dialect)
        elif re.fullmatch(_MODULE_LISTS, key):
            wildcards = key in ("mypy.overrides.module", "mypy.modules")
            document.replace_entries(setting, files.follow_modules(setting.texts, wildcards))


def is_followed(setting: Setting) -> bool:
    return any(re.fullmatch(keys, setting.dotted_key) for keys in (*_PATH_LISTS, _MODULE_LISTS))


def follow_list(document: SettingsFile, setting: Setting, files: NewFiles, base: str, dialect: Dialect) -> None:
    document.understood += setting.texts
    document.replace_entries(setting, files.follow_patterns(setting.texts, base, dialect))


def _follow_key(document: SettingsFile, setting: Setting, files: NewFiles) -> None:
    taken = {other.key[-1] for other in document.settings if other.key[:-1] == setting.key[:-1]} - {setting.key[-1]}
    patterns = files.follow_patterns([setting.name.text], document.folder, FNMATCH)[0]
    if taken.isdisjoint(patterns):
        document.understood.append(setting.name.text)
        is_bare = document.data[setting.name.place[1] : setting.name.place[1] + 1] not in b"\"'"
        if is_bare and patterns != [setting.name.text]:
            patterns = [f'"{pattern}"' for pattern in patterns]
        document.replace_entry(setting.name, patterns)


def _follow_table(document: SettingsFile, setting: Setting, files: NewFiles) -> None:
    """Updates an entry such as Poetry's `{ include = "big.py", from = "src" }`."""
    assert setting.table
    beside = (other for other in document.settings if other.table == setting.table and other.key[-1] == "from")
    base = joined(document.folder, next((text for other in beside for text in other.texts), ""))
    listed = [text for other in document.settings if other.key == setting.key for text in other.texts]
    patterns = files.follow_patterns(listed, base, GLOB)[listed.index(setting.texts[0])]
    document.understood += setting.texts
    document.replace_entry(setting.entries[0]._replace(whole=setting.table), patterns)
