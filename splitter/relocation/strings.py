"""Rewrites dotted names in strings and in settings files: patch targets, plugins, entry points."""

import ast
import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from splitter.errors import Refusal
from splitter.manifests import followed_places
from splitter.manifests.new_files import inside
from splitter.model.statements import last_name, string_value
from splitter.project.modules import absolute_name, is_settings_module, is_within
from splitter.project.source import Edit
from splitter.relocation.naming import Naming, Renaming
from splitter.relocation.readers import LOADERS, is_given_to_a_library, labels_of, labels_say_code, takes_module
from splitter.relocation.references import FileReferences

SETTINGS_SUFFIXES = (".toml", ".cfg", ".ini", ".yaml", ".yml", ".json", ".importlinter", "entry_points.txt")

_ENTRY_POINT_NAME = r"(\s*[\w.-]+\s*=\s*)?"
_OPEN_END = r"([.:]|\.%s|\.\{\w*\}| *\[[\w, ]+\])?"
_BEFORE_VALUE = r"""(?:^|["'=,\[]|: |- |-> |-p |ext://)[ \t]*"""
_AFTER_VALUE = r"""["',\]]| *\[| -|[ \t]*(?:[#=]|\r?$)"""
_RUNS_CODE = r"(?:^[ \t]*(?:>>> |\.\.\. )?[ \t]*|; *)(?:from {0}[\w.]* import |import {0}\b)|(?:^| )-m {0}\b"


class Mention(NamedTuple):
    """A string that names the module, or looks as if it did."""

    path: str
    line: int
    text: str


def fixed_names(files: Iterable[FileReferences], moved: Iterable[FileReferences]) -> set[str]:
    """Finds the names that loggers and tasks are given outright. They look like paths, but don't depend on one."""
    follows_module = any(
        node.id == "__name__" and "ogger" in last_name(file.call_around(node)) for file in moved for node in file.names
    )
    found = set()
    for file in files:
        for node in file.strings:
            call, parent = file.call_around(node), file.parents[node]
            decorates = call and call in getattr(file.parents[call], "decorator_list", ())
            names_task = decorates and isinstance(parent, ast.keyword) and parent.arg == "name"
            if names_task or ("ogger" in last_name(call) and not follows_module):
                found.add(str(node.value))
    return found


class Strings:
    def __init__(self, naming: Naming, renaming: Renaming, fixed: set[str]) -> None:
        self._naming = naming
        self._renaming = renaming
        self._fixed = fixed
        self._old = re.escape(renaming.old)
        self._reference = rf"{self._old}(?:[.:](?:\w+|\*))*"
        self.rewritten: list[Mention] = []
        self.left: list[Mention] = []
        """Those that could name the module, but that nothing seems to read as a name."""

    def in_code(self, file: FileReferences) -> list[Edit]:
        source = file.source
        followed = followed_places(source.path, source.data)
        in_chains = {chain.node for chain in file.chains}
        edits: set[Edit] = set()
        for node in file.strings:
            start, end = source.span(node)
            if node not in in_chains and not any(start <= place < end for place in followed):
                found = list(self._follow(file, node))
                edits.update(found)
                self.rewritten += [_mention(source.path, source.data, edit.start) for edit in found]
        return sorted(edits)

    def _follow(self, file: FileReferences, node: ast.Constant) -> Iterator[Edit]:
        text, route = str(node.value), self._naming.route
        old, new = self._renaming
        if "/" in text and route.moved(text) != text:
            yield from _replace(file, node, text, route.moved(text))
        elif text.startswith("."):
            yield from self._follow_relative(file, node)
        elif old == new or old not in text:
            return
        elif found := re.fullmatch(f"{_ENTRY_POINT_NAME}({self._reference}){_OPEN_END}", text):
            entry_point, reference, open_end = found.groups()
            is_asked_for = takes_module(file, node) or (entry_point and file.source.path.endswith("setup.py"))
            may_be_meant = text not in self._fixed and self._is_meant(reference, is_open=bool(open_end))
            if is_asked_for or (may_be_meant and self._is_read_as_name(file, node, reference)):
                self._check_import_call(file, node)
                yield from _replace(file, node, reference, new + reference[len(old) :])
            elif may_be_meant:
                self.left.append(Mention(file.source.path, node.lineno, reference))
        elif file.source.path.endswith("setup.py") and "=" in text:
            yield from self._replace_all(file, node, rf"(?<==)( *){self._old}(?=[\w.]*:)(?!\w)")
        elif re.search(_RUNS_CODE.format(self._old), text, re.M):
            shape = rf"()(?<![\w./-]){self._old}(?![\w/-])" if "." in old else rf"(from |-m ){self._old}\b"
            yield from self._replace_all(file, node, shape)

    def _is_meant(self, reference: str, is_open: bool = False) -> bool:
        """Whether a name leads to something. One plain word could be anything."""
        if following := re.split("[.:]", reference[len(self._renaming.old) :])[1:]:
            # `shop:cart` is no entry point where `cart` is a module: it is the name of a URL, say.
            is_pair = reference.startswith(f"{self._renaming.old}:")
            is_module = self._naming.project.modules.find(
                f"{self._naming.names.old}.{following[0]}", self._naming.route.old
            )
            return self._naming.defines(following) and not (is_pair and is_module)
        return "." in self._renaming.old or (is_open and self._naming.route.is_folder)

    def _is_read_as_name(self, file: FileReferences, node: ast.Constant, reference: str) -> bool:
        """Whether something is likely to import what a string names, though no use of it shows that."""
        labels = list(labels_of(file, node))
        if any(label in argument for label in labels if label.isupper() for argument in self._loaded_values):
            return True
        verdict = _says_code(reference, labels, is_settings_module(file.source.path))
        if verdict is not None:
            return verdict
        return is_given_to_a_library(file, self._naming.project, node) or bool(self._loaded_values)

    @cached_property
    def _loaded_values(self) -> list[list[str]]:
        """The words of each variable that is handed to a loader, in code that can import the module."""
        project = self._naming.project
        loads = re.compile(rb"(?<!def )\b(?:%b)\(\s*(\w[\w.]*)" % "|".join(LOADERS).encode())
        paths = (path for path in project.mentioning(*LOADERS) if self._naming.is_meant_in(path) is not False)
        return [found.decode().split(".") for path in paths for found in loads.findall(project.read(path) or b"")]

    def _check_import_call(self, file: FileReferences, node: ast.Constant) -> None:
        """Refuses an `__import__` without a `fromlist`: it gives the top package, and the way down has changed."""
        call = file.call_around(node)
        if not call or last_name(call) != "__import__" or isinstance(file.parents[call], ast.Expr):
            return
        has_fromlist = len(call.args) > 3 or any(keyword.arg == "fromlist" for keyword in call.keywords)
        if not has_fromlist and any("." in name for name in self._renaming):
            message = (
                f"`__import__` would no longer lead to `{self._renaming.old}`. Use `importlib.import_module` first."
            )
            raise Refusal(message, file.source.path, node.lineno)

    def _follow_relative(self, file: FileReferences, node: ast.Constant) -> Iterator[Edit]:
        """Edits `import_module(".name", package)`."""
        call, text = file.call_around(node), str(node.value)
        arguments = [*call.args, *(keyword.value for keyword in call.keywords)] if call else []
        if last_name(call) not in ("import_module", "find_spec") or len(arguments) != 2 or arguments[0] is not node:
            return
        module = self._naming.project.modules.name_of(file.source.path)
        own_names = {"__package__": file.package, "__name__": module}
        base = string_value(arguments[1]) or own_names.get(last_name(arguments[1]), "")
        name = text.lstrip(".")
        level = len(text) - len(name)
        if not (meant := absolute_name(base, level, name)):
            return
        base, target = self._renaming.apply(base), self._renaming.apply(meant)
        if absolute_name(base, level, name) != target:
            yield from _replace(file, node, text, target.removeprefix(base) if is_within(target, base) else target)

    def _replace_all(self, file: FileReferences, node: ast.Constant, shape: str) -> Iterator[Edit]:
        # An escaped line break ends in a letter, which would pass for part of the name.
        data = file.source.data.replace(b"\\n", b"  ")
        for found in re.compile(shape.encode()).finditer(data, *file.source.span(node)):
            if data[found.start() - 1 : found.start()] != b"{":
                yield Edit(found.end(1), found.end(), self._renaming.new.encode())

    def in_settings(self, path: str, data: bytes) -> list[Edit]:
        """Edits the names that are a whole value or key, outside comments."""
        old, new = self._renaming
        is_meant = self._naming.is_meant_in(path)
        if (
            old == new
            or is_meant is False
            or ("." not in old and not inside(self._naming.route.old, posixpath.dirname(path)))
        ):
            return []
        followed = followed_places(path, data)
        value = rf"{_BEFORE_VALUE}({self._reference})(?={_AFTER_VALUE})"
        edits = []
        for found in re.finditer(value.encode(), data, re.M):
            start = found.start(1)
            line = data[data.rfind(b"\n", 0, start) + 1 : start]
            section = re.findall(rb"^\[.*", data[:start], re.M)[-1:]
            is_entry_point = b"=" in line and any(re.search(rb"entry.points|plugins", title) for title in section)
            reference = found[1].decode()
            is_title = line.startswith(b"[") and not path.endswith(".json")
            if start in followed or is_title or re.search(rb"(^|\s)[#;]|^name *=", line) or reference in self._fixed:
                continue
            if not is_entry_point and not self._is_meant(reference):
                continue
            key = re.findall(r"([\w-]+)[\"']?\s*[=:]", line.decode(errors="replace"))[-1:]
            if is_meant and (is_entry_point or _says_code(reference, key, is_setting=True)):
                edits.append(Edit(start, start + len(old.encode()), new.encode()))
                self.rewritten.append(_mention(path, data, start))
            else:
                self.left.append(_mention(path, data, start))
        return edits


def _says_code(reference: str, labels: list[str], is_setting: bool) -> bool | None:
    """Whether a string's form or its labels show that it names code, or that it is data. `None` if neither does."""
    if re.search(r"\..*:", reference):
        return True
    if is_setting or re.search(r":|\.[A-Z]\w*[a-z]\w*$", reference):
        return labels_say_code(labels, last_words_only=True) is not False
    return labels_say_code(labels)


def _mention(path: str, data: bytes, offset: int) -> Mention:
    text = re.compile(rb"[\w.:/\x80-\xff-]*").match(data, offset)
    return Mention(path, data.count(b"\n", 0, offset) + 1, text[0].decode(errors="replace") if text else "")


def _replace(file: FileReferences, node: ast.Constant, old: str, new: str) -> Iterator[Edit]:
    source = file.source
    start, end = source.span(node)
    if found := re.compile(rb"(?<![\w.{])%b(?! *=)" % re.escape(old.encode())).search(source.data, start, end):
        yield Edit(*found.span(), new.encode())
    elif not isinstance(file.parents[node], ast.JoinedStr):  # it is written in parts
        yield Edit(start, end, repr(str(node.value).replace(old, new, 1)).encode())
