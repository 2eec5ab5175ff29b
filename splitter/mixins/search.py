"""Tells from text alone which code may look into a class, so that most files that use it need not be parsed."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cache, cached_property

from splitter.project import Project

_INSPECTING_WORDS = (
    *(b"__dict__", b"vars(", b"__base", b"_bases", b"mro", b"__qualname__", b"__subclasses__"),
    *(b"delattr", b"getsource", b"autospec", b"classify_class_attrs"),
)
_CALLS_TYPE = re.compile(rb"type\((?<![\w.]type\()")
_FUNCTION = re.compile(rb"\n[ \t]*(?:async )?def (\w+)")
_DEFINITION = re.compile(rb"(?:def|class) (\w+)")
_ALIAS = re.compile(rb"\w+ = (?:\w+\.)*")
_TAKE_ANY_CLASS = {b"isinstance", b"issubclass", b"cast", b"TypeVar"}
_LOOK_BACK = 2000
_MOST_NAMESAKES = 3
"""Where more files have such a method of one name, a call hardly means any one of them."""


class ClassSearch:
    def __init__(self, project: Project) -> None:
        self._project = project

    def files(self, names: Collection[str]) -> Iterator[str]:
        """The files that may derive from one of the classes, give it another name, or look into it."""
        deriving = set(self.deriving(names))
        for path in self._project.mentioning(*names, suffixes=(".py",)):
            if path in deriving or self._any_function_looks_into(self._project.read(path) or b"", names):
                yield path

    def _any_function_looks_into(self, data: bytes, names: Collection[str]) -> bool:
        if not self.may_look_into(data, names):
            return False
        in_container = re.compile(rb"\n\w+ = [\[({][^=()]*\b%b\s*[,\])}]" % _any_of(names))
        is_kept = _inspects(data) and in_container.search(data)
        return bool(is_kept) or any(self.may_look_into(text, names) for text in _FUNCTION.split(data)[::2])

    def aliases(self, names: Collection[str]) -> Iterator[tuple[str, str]]:
        """The files that may give one of the classes another name at their top level, each with that name."""
        words = _any_of(names)
        alias = re.compile(rb"(?m)^(\w+) = (?:\w+\.)*%b *(?:#|\r?$)|%b as (\w+)" % (words, words))
        for path in self.deriving(names):
            yield from (
                (path, (each[1] or each[2]).decode()) for each in alias.finditer(self._project.read(path) or b"")
            )

    def files_with_inspecting_method(self, name: str) -> list[str]:
        paths = self._inspecting_methods.get(name.encode(), [])
        return paths if len(paths) <= _MOST_NAMESAKES else []

    @cached_property
    def _inspecting_methods(self) -> dict[bytes, list[str]]:
        found: dict[bytes, list[str]] = defaultdict(list)
        for path in self._project.python_paths:
            data = self._project.read(path) or b""
            parts = _FUNCTION.split(data) if _inspects(data) else []
            pairs = zip(parts[1::2], parts[2::2], strict=True)
            for name in {name for name, text in pairs if text.startswith(b"(self,") and _inspects(text)}:
                found[name].append(path)
        return found

    def deriving(self, names: Collection[str]) -> Iterator[str]:
        """The files that may derive from one of the classes, under its name or another."""
        words = _any_of(names)
        heading = re.compile(rb"class [^\n:(]++\([^:]*%b" % words)
        # A pattern that begins with fixed text is searched for many times more quickly.
        endings = [re.compile(rb"%b( as | *[\r\n#])" % re.escape(name.encode())) for name in names]
        for path in self._project.mentioning(*names, suffixes=(".py",)):
            data = self._project.read(path) or b""
            if heading.search(data) or any(
                _gives_another_name(found) for each in endings for found in each.finditer(data)
            ):
                yield path

    def may_look_into(self, text: bytes, names: Collection[str]) -> bool:
        """Whether some code may look into what the names stand for, or hands it to code that may."""
        if not _mentions(text, names):
            return False
        return self._calls_instance_reader(text) or _inspects(text) or self._hands_on(text, names)

    def _hands_on(self, text: bytes, names: Collection[str]) -> bool:
        """Whether some code deletes an attribute of one of the names, or passes it or a method to a likely reader."""
        deletion, argument = _patterns(frozenset(names))
        for found in argument.finditer(text):
            callee = _callee(text, found.start())
            if callee in self._name_readers if found[1] else callee and callee not in _TAKE_ANY_CLASS:
                return True
        return bool(deletion.search(text))

    def may_inspect_instances(self, text: bytes) -> bool:
        """Whether some code may go from an instance to its class, itself or through a function that it calls."""
        return _asks_type(text) or self._calls_instance_reader(text)

    def _calls_instance_reader(self, text: bytes) -> bool:
        return bool(self._reversed_calls and self._reversed_calls.search(text[::-1]))

    @cached_property
    def _reversed_calls(self) -> re.Pattern[bytes] | None:
        """Read backwards, all calls begin with a bracket, so one quick search serves for any number of names."""
        names = sorted(re.escape(name[::-1]) for name in self._instance_readers())
        return re.compile(rb"\((?:%b)" % b"|".join(names)) if names else None

    @cached_property
    def _name_readers(self) -> set[bytes]:
        """The functions and classes of the files that read a qualified name."""
        paths = self._project.mentioning("__qualname__", suffixes=(".py",))
        return {name for path in paths for name in _DEFINITION.findall(self._project.read(path) or b"")}

    def _instance_readers(self) -> set[bytes]:
        """The plain functions that ask for a type and look into something."""
        found = set()
        for path in self._project.python_paths:
            data = self._project.read(path) or b""
            parts = _FUNCTION.split(b"\n" + data) if _asks_type(data) and _inspects(data) else []
            for name, text in zip(parts[1::2], parts[2::2], strict=True):
                if not re.match(rb"\(\s*(self|cls)\b", text) and _asks_type(text) and _inspects(text):
                    found.add(name)
        return found


def _mentions(text: bytes, names: Collection[str]) -> bool:
    return any(map(text.__contains__, map(str.encode, names)))


@cache
def _patterns(names: frozenset[str]) -> tuple[re.Pattern[bytes], re.Pattern[bytes]]:
    words = _any_of(names)
    return re.compile(rb"del [\w.]*%b\." % words), re.compile(rb"%b(\.\w+)?\s*[,)]" % words)


def _gives_another_name(found: re.Match[bytes]) -> bool:
    line = found.string.rfind(b"\n", 0, found.start()) + 1
    return found[1] == b" as " or bool(_ALIAS.fullmatch(found.string, line, found.start()))


def _asks_type(text: bytes) -> bool:
    return b"__class__" in text or bool(_CALLS_TYPE.search(text))


def _inspects(text: bytes) -> bool:
    return any(map(text.__contains__, _INSPECTING_WORDS))


def _any_of(names: Collection[str]) -> bytes:
    # In bytes, `\b` would miss a name that ends outside ASCII.
    return rb"(?:%b)(?!\w)" % b"|".join(re.escape(name.encode()) for name in sorted(names))


def _callee(text: bytes, offset: int) -> bytes:
    """The word before the bracket that is open at `offset`; empty if that bracket is no call's."""
    depth = 0
    for at in range(offset - 1, max(offset - _LOOK_BACK, -1), -1):
        depth += (text[at] in b")]}") - (text[at] in b"([{")
        if depth < 0:
            word = re.search(rb"[\w\x80-\xff]*\Z", text[max(at - 80, 0) : at])
            return word[0] if word and text[at] == ord("(") else b""
    return b""
