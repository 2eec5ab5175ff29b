"""A settings file as lists of names with their places, whatever its format, and edits that keep its layout."""

import posixpath
import re
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

Span = tuple[int, int]
Form = Literal["list", "words", "string", "other"]
"""How a value is written. `words` is a list without brackets."""


class ListedName(NamedTuple):
    """A name at `place`. To list another name beside it, all of `whole` is repeated: its quotes, or its values too."""

    text: str
    place: Span
    whole: Span
    separator: bytes = b", "
    """What parts two entries on one line. With a newline, they can't share one."""


class Setting(NamedTuple):
    key: tuple[str, ...]
    """Begins with the tool's name, and is the same in every format."""
    name: ListedName
    entries: tuple[ListedName, ...]
    value: Span
    form: Form
    table: Span | None = None
    """The braces or the call that the setting stands in."""

    @property
    def texts(self) -> list[str]:
        return [entry.text for entry in self.entries]

    @property
    def dotted_key(self) -> str:
        return ".".join(self.key).replace("_", "-")

    def is_at(self, *key: str) -> bool:
        return [part.replace("_", "-") for part in self.key] == list(key)


class SettingsFile:
    """An edit keeps the places before it valid, so callers go from the last entry to the first."""

    def __init__(self, path: str, data: bytes, scan: Callable[[bytes], list[Setting]]) -> None:
        self.path = path
        self.folder = posixpath.dirname(path)
        self.data = data
        self.newline = b"\r\n" if b"\r\n" in data else b"\n"
        self.understood: list[str] = []
        """The entries that a rule has dealt with, so that the user need not look at them."""
        self._scan = scan
        self._scanned: tuple[bytes, list[Setting]] | None = None

    @property
    def settings(self) -> list[Setting]:
        if self._scanned is None or self._scanned[0] != self.data:
            self._scanned = self.data, sorted(self._scan(self.data), key=lambda setting: setting.value)
        return self._scanned[1]

    def find(self, *key: str) -> Setting | None:
        return next((setting for setting in self.settings if setting.is_at(*key)), None)

    def where(self, offset: int) -> str:
        return f"{self.path}:{line_number(self.data, offset)}"

    def replace(self, span: Span, text: bytes) -> None:
        self.data = self.data[: span[0]] + text + self.data[span[1] :]

    def replace_entry(self, entry: ListedName, texts: Sequence[str]) -> None:
        """List `texts` in place of the entry."""
        before, after = self.data[entry.whole[0] : entry.place[0]], self.data[entry.place[1] : entry.whole[1]]
        copies = [before + _escaped(text, before) + after for text in texts]
        if not copies:
            self._remove(entry)
        elif list(texts) != [entry.text]:
            self.insert_after(entry, copies[1:])
            if texts[0] != entry.text:
                self.replace(entry.whole, copies[0])

    def replace_entries(self, setting: Setting, texts: Sequence[Sequence[str]]) -> None:
        """Lists other texts in place of each of a setting's entries. A lone string becomes a list if it must."""
        if setting.form == "string" and len(texts[0]) != 1:
            self.replace(setting.value, self.listed(texts[0]))
            return
        for entry, replacements in reversed(list(zip(setting.entries, texts, strict=True))):
            self.replace_entry(entry, replacements)

    def append(self, setting: Setting, text: str) -> None:
        """Add a name to a list, keeping a sorted list sorted."""
        names = setting.texts
        if not names:
            text_bytes = b" " + text.encode() if setting.form == "words" else self.listed([text])[1:-1]
            opening = setting.value[0] + (setting.form != "words")
            self.replace((opening, opening), text_bytes)
            return
        earlier = [entry for entry in setting.entries if entry.text < text or names != sorted(names)]
        entry = (earlier or setting.entries)[-1]
        if entry.place == entry.whole and setting.form != "words":  # a variable stands for the name
            self.insert_after(entry, [self.listed([text])[1:-1]])
        elif setting.form == "string":
            self.replace(setting.value, self.listed([*names, text]))
        else:
            self.replace_entry(entry, [entry.text, text])

    def add_beside(self, setting: Setting, name: str, texts: Sequence[str]) -> None:
        """Add a list to the table that holds `setting`."""
        (start, _), (name_start, name_end) = setting.name.whole, setting.name.place
        sign = re.compile(rb"[\"']?[ \t]*[=:][ \t]*").match(self.data, name_end)
        lead = self.data[start:name_start] + name.encode() + (sign[0] if sign else b" = ")
        words = setting.form == "words"
        value = lead.rstrip() + b" " + ", ".join(texts).encode() if words else lead + self.listed(texts)
        self.insert_after(setting.name, [value])

    def listed(self, texts: Sequence[str]) -> bytes:
        quote = b"'" if self.data.count(b"'") > self.data.count(b'"') else b'"'
        return b"[" + b", ".join(quote + _escaped(text, quote) + quote for text in texts) + b"]"

    def insert_after(self, entry: ListedName, wholes: Sequence[bytes]) -> None:
        if not wholes:
            return
        start, end = entry.whole
        line_start = self.data.rfind(b"\n", 0, start) + 1
        rest = self._rest_of_line(entry)
        if not rest:
            separator = entry.separator.replace(b"\n", self.newline)
            self.replace((end, end), b"".join(separator + whole for whole in wholes))
            return
        comma = b"," if b"," in entry.separator else b""
        indent = self.newline + self.data[line_start:start]
        self.replace((rest.end(), rest.end()), comma.join(indent + whole for whole in wholes) + rest[1])
        if not rest[1]:
            self.replace((end, end), comma)

    def _rest_of_line(self, entry: ListedName) -> re.Match[bytes] | None:
        """The comma and the comment after an entry that has its line to itself."""
        start, end = entry.whole
        if self.data[self.data.rfind(b"\n", 0, start) + 1 : start].strip():
            return None
        return re.compile(rb"[ \t]*(,?)[ \t]*(#[^\r\n]*)?(?=\r?\n|\Z)").match(self.data, end)

    def _remove(self, entry: ListedName) -> None:
        start, end = entry.whole
        rest = self._rest_of_line(entry)
        if rest and rest[2]:
            self.replace((start, rest.start(2)), b"")
        elif rest:
            self.replace((self.data.rfind(b"\n", 0, start) + 1, rest.end() + len(self.newline)), b"")
        elif following := re.compile(rb"[ \t]*,[ \t]*|[ \t]+(?=[^\s\])}#])").match(self.data, end):
            self.replace((start, following.end()), b"")
        else:
            kept = self.data[:start].rstrip(b" \t")
            # `("a", "b")` must stay a tuple.
            self.replace((len(kept if self.data[end : end + 1] == b")" else kept.removesuffix(b",")), end), b"")


def _escaped(text: str, opening: bytes) -> bytes:
    data = text.encode(errors="surrogateescape")
    quote = opening[-1:]
    return data.replace(b"\\", b"\\\\").replace(quote, b"\\" + quote) if quote in (b'"', b"'") else data


def decoded(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def line_number(data: bytes, offset: int) -> int:
    return data.count(b"\n", 0, offset) + 1
