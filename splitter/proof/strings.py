"""Compares strings that name modules or their members, and so may change with a move."""

import posixpath
import re

from splitter.proof.change import ChangeMap
from splitter.proof.modules import ParsedModule
from splitter.proof.resolving import Origins, Side
from splitter.proof.statements import UNGUARDED, Imported

_DOTTED = re.compile(r"(\.*)(\w+(?:[.:]\w+)*)")
_WORD = re.compile(r"([\w./-]+)")


def same_dotted_name(change: ChangeMap, old: ParsedModule, was: str, new: ParsedModule, now: str) -> bool:
    """Whether two strings such as `"blog.models.Post"` and `"blog.posts:Post"` lead to one thing."""
    before, after = change.everything_open
    origins = _named(before, old, was)
    is_known = any(origin.kind != "outside" for origin in origins) or was.rpartition(".")[2] == now.rpartition(".")[2]
    return bool(origins) and is_known and change.same(origins, _named(after, new, now))


def _named(side: Side, module: ParsedModule, text: str) -> Origins:
    if not (found := _DOTTED.fullmatch(text)):
        return frozenset()
    parts = tuple(re.split("[.:]", found[2]))
    via = Imported(parts[0], len(found[1]), parts[0], None, False, UNGUARDED, 0)
    return side.follow(module, parts, via=[via]).origins


def follows_renames(change: ChangeMap, was: str, now: str) -> bool:
    """Whether two texts differ only where one names a module or file that moved, and the other its new name."""
    old_words, new_words = _WORD.split(was), _WORD.split(now)
    return len(old_words) == len(new_words) and all(
        old == new or any(_replaces(old, new, *names) for names in change.new_names)
        for old, new in zip(old_words, new_words, strict=True)
    )


def _replaces(old: str, new: str, old_name: str, new_name: str) -> bool:
    if old.startswith(".") and "/" not in old:  # relative to a package that is named elsewhere
        return f".{old_name}".endswith("." + old.lstrip(".")) and f".{new_name}".endswith("." + new.lstrip("."))
    if old_name not in old:
        return False
    return re.sub(rf"(?<!\w){re.escape(old_name)}(?!\w)", lambda _: new_name, old) == new


def renamed_forms(before: Side, after: Side, renames: dict[str, str]) -> list[tuple[str, str]]:
    """List the old and new ways to write each renamed file, its module and the folders that moved with it."""
    found = set()
    for old, new in renames.items():
        if old.endswith(".py"):
            found |= _with_parents(before.name_of(old), after.name_of(new), ".")
        found |= _with_parents(old, new, "/")
        shared = len(posixpath.commonprefix([old.split("/")[:-1], new.split("/")[:-1]]))
        found |= {("/".join(old.split("/")[cut:]), "/".join(new.split("/")[cut:])) for cut in range(shared + 1)}
    return sorted(found)


def _with_parents(old: str, new: str, separator: str) -> set[tuple[str, str]]:
    found = {(old, new)}
    while separator in old and separator in new and old.rpartition(separator)[2] == new.rpartition(separator)[2]:
        old, new = old.rpartition(separator)[0], new.rpartition(separator)[0]
        found.add((old, new))
    return found
