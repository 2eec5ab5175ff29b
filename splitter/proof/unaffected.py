"""Tells by their words alone which statements a change can't have affected, so that they need not be analysed."""

import ast
import posixpath
import re
from collections.abc import Iterable

from splitter.proof.change import Change, Pair
from splitter.proof.modules import Item, Module
from splitter.proof.statements import target_names

_WORD = re.compile(rb"\w+")


class ChangedNames:
    """The names that some module binds in another way than it did, and their aliases."""

    def __init__(self, change: Change) -> None:
        self._own: dict[Module, set[bytes]] = {}
        """Names such as the `a` of `import a.b`, which mean the same wherever they are still bound."""
        self._words: set[bytes] = set()
        self._is_open_ended = False
        """A star import changed, or a name that has several spellings."""
        imports = (entry for module in change.new for item in module.items for entry in item.imports)
        self._aliases = {
            (entry.name, meant)
            for entry in imports
            for meant in (entry.attribute, *(entry.module or "").split("."))
            if meant and not entry.binds_root
        }
        names = {_stem(path) for path in change.before.paths ^ change.after.paths}
        versions = [(old, change.successor(old)) for old in change.old]
        for module, other in (*versions, *((new, change.predecessor(new)) for new in change.new)):
            changed = _changed_items(module, other)
            entries = [entry for item in changed for entry in item.imports]
            self._own[module] = {entry.name.encode() for entry in entries}
            names.update(name for item in changed for name in _bound_by(item))
            roots = {entry.name for item in other.items for entry in item.imports if entry.binds_root} if other else ()
            names.update(entry.name for entry in entries if not (entry.binds_root and entry.name in roots))
        self.add(names)

    def add(self, names: Iterable[str]) -> None:
        found = set(names)
        while fresh := {alias for alias, meant in self._aliases if meant in found} - found:
            found |= fresh
        # A class writes `_Class__name` as `__name`.
        found |= {name[name.find("__", 1) :] for name in found if name.startswith("_") and "__" in name[1:-2]}
        self._is_open_ended |= "*" in found or not all(name.isascii() for name in found)
        self._words.update(name.encode() for name in found)

    def may_affect(self, pair: Pair) -> bool:
        """Whether a statement moved, was edited or mentions a changed name."""
        old, new = pair.old, pair.new
        if pair.leaves is not None or pair.evaluated_by or old.path != new.path or self._is_open_ended:
            return True
        if old.module.futures != new.module.futures:
            return True
        words = set(_WORD.findall(old.text))
        return not all(map(words.isdisjoint, (self._words, self._own[old.module], self._own[new.module])))


def _changed_items(module: Module, other: Module | None) -> list[Item]:
    """Return the statements that another version lacks, or all if those that both have are in another order."""
    if other is None or other.path != module.path:
        return module.items
    own, theirs = ([item.text for item in version.items] for version in (module, other))
    shared = set(own).intersection(theirs)
    if [text for text in own if text in shared] != [text for text in theirs if text in shared]:
        return module.items
    return [item for item in module.items if item.text not in shared]


def _bound_by(item: Item) -> Iterable[str]:
    return target_names(item.node.targets) if isinstance(item.node, ast.Delete) else item.defines


def _stem(path: str) -> str:
    return posixpath.basename(path.removesuffix(".py").removesuffix("/__init__"))
