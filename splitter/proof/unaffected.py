"""Tells by their words alone which statements a change can't have affected, so that they need not be analysed."""

import ast
import posixpath
import re
from collections.abc import Iterable

from splitter.proof.change import ChangeMap, Pair
from splitter.proof.modules import Item, ParsedModule
from splitter.proof.statements import Imported, target_names

_ONLY_WORDS = bytes(byte if re.match(rb"\w", bytes([byte])) else ord(" ") for byte in range(256))
_MEMBER = re.compile(rb"""[."'][\s\\]*(\w+)""")
_MEMBER_MAYBE_ASSIGNED = re.compile(rb"""[."'][\s\\]*(\w++)(?![(.])""")
_MAY_NAME_ANYTHING = re.compile(rb"import|global|multiple")


class ChangedNames:
    """The names that some module binds in another way than it did, and their aliases."""

    def __init__(self, change: ChangeMap) -> None:
        self._change = change
        self._imports = {new: [entry for item in new.items for entry in item.imports] for new in change.new}
        self._aliases = {pair for entries in self._imports.values() for entry in entries for pair in _meanings(entry)}
        self._rebound: dict[ParsedModule, set[bytes]] = {}
        self._in_scope: dict[ParsedModule, set[bytes]] = {}
        self._members: set[bytes] = set()
        """Those that other modules can reach as attributes, in strings or by importing them."""
        self._assigned: set[bytes] = set()
        self._is_open_ended = False
        """A star import changed, or a name that has several encodings."""
        names = {_stem(path) for path in change.before.paths ^ change.after.paths}
        self._is_constant = dict.fromkeys(_as_words({"*", *names}), False)
        """What `_means_the_same` has found. A module that came or went never does."""
        for new, entries in self._imports.items():
            self._rebound[new] = _as_words(e.name for e in entries if (e.module or "").partition(".")[0] in names)
        self._versions = [(old, change.successor(old)) for old in change.old]
        self._has_forwarder = any(change.before.forwarding(old.path)[0] for old in change.old)
        for module, other in (*self._versions, *((new, change.predecessor(new)) for new in change.new)):
            changed = _changed_items(module, other)
            own = {entry.name for item in changed for entry in item.imports}
            own.update(name for item in changed for name in _bound_by(item))
            self._rebound.setdefault(module, set()).update(_as_words(own))
            names |= own - {"*"} if other and _star_imports(module) == _star_imports(other) else own
        self._add(names)

    def add_assigned(self, names: set[str]) -> None:
        """Count variables as changed wherever they are read."""
        self._assigned |= _as_words(names)
        self._is_constant |= dict.fromkeys(_as_words(self._with_aliases(names)), False)
        self._add(names)

    def may_affect(self, pair: Pair) -> bool:
        """Whether a statement moved, was edited or mentions a name that may mean something else."""
        old, new = pair.old, pair.new
        if pair.leaves is not None or pair.evaluated_by or old.path != new.path or self._is_open_ended:
            return True
        if old.module.futures != new.module.futures:
            return True
        words = {b"*", *old.text.translate(_ONLY_WORDS).split()}
        changed, members = words & self._changed_in(old.module, new.module), words & self._members
        if members and "*" not in new.module.bindings and not _MAY_NAME_ANYTHING.search(old.text):
            members &= set(_MEMBER.findall(old.text))
        if not (changed := changed | members):
            return False
        if self._has_forwarder or b"global" in words or b"multiple" in words:
            return True
        is_same = all(self._means_the_same(word) and _is_bound_above(pair, word.decode()) for word in changed)
        return not is_same or not changed.isdisjoint(_MEMBER_MAYBE_ASSIGNED.findall(old.text))

    def _means_the_same(self, word: bytes) -> bool:
        """Whether a name, though it may be bound in another way, gives what it gave in every module that has it."""
        if word not in self._is_constant:
            self._is_constant[word] = not word.startswith(b"__") and all(
                self._is_same_in(old, new, word.decode()) for old, new in self._versions
            )
        return self._is_constant[word]

    def _is_same_in(self, old: ParsedModule, new: ParsedModule | None, name: str) -> bool:
        if not new:
            return old.bindings.keys().isdisjoint((name, "*"))
        bindings = old.bindings.get(name, ()), new.bindings.get(name, ())
        if not any(bindings) and "*" not in old.bindings and "*" not in new.bindings:
            return True
        if any(each[1:] or not each[0].certain for each in bindings if each):
            return False
        if any(entry.binds_root or entry.guard for each in bindings if each for entry in each[0].imports):
            return False
        was, now = self._change.before.lookup(old, name), self._change.after.lookup(new, name)
        return self._change.same(was, now) and not any(each.kind == "module" or each.guard for each in was | now)

    def _with_aliases(self, names: Iterable[str]) -> set[str]:
        found = set(names)
        while fresh := {alias for alias, meant in self._aliases if meant in found} - found:
            found |= fresh
        return found

    def _add(self, names: Iterable[str]) -> None:
        found = self._with_aliases(names)
        self._is_open_ended |= "*" in found or not all(name.isascii() for name in found)
        self._members |= _as_words(found)
        self._in_scope.clear()

    def _changed_in(self, old: ParsedModule, new: ParsedModule) -> set[bytes]:
        """Return a module's own names that may mean something else."""
        if new not in self._in_scope:
            meanings = (pair for entry in self._imports[new] for pair in _meanings(entry))
            imported = _as_words(alias for alias, meant in meanings if meant.encode() in self._members)
            self._in_scope[new] = self._rebound[old] | self._rebound[new] | imported | self._assigned
        return self._in_scope[new]


def _is_bound_above(pair: Pair, name: str) -> bool:
    """Whether in both versions a statement sees what the name means in the end."""
    bindings = ((item, each) for item in (pair.old, pair.new) for each in item.module.bindings.get(name, ()))
    return all(binding.item.index < item.index for item, binding in bindings)


def _star_imports(module: ParsedModule) -> list[tuple[int, str | None]]:
    return [(entry.level, entry.module) for binding in module.bindings.get("*", ()) for entry in binding.imports]


def _meanings(entry: Imported) -> list[tuple[str, str]]:
    """Pair the name that an import binds with each name that it depends on."""
    parts = (entry.module or "").split(".")
    # That the module `os` is bound anew somewhere says nothing of `from os import path`.
    path = parts if entry.level else parts[1:]
    return [(entry.name, meant) for meant in (entry.attribute, *path) if meant and not entry.binds_root]


def _as_words(names: Iterable[str]) -> set[bytes]:
    """Encode names, with the `__name` that a class writes for `_Class__name`."""
    forms = (
        (name, name[name.find("__", 1) :] if name.startswith("_") and "__" in name[1:-2] else name) for name in names
    )
    return {form.encode() for both in forms for form in both}


def _changed_items(module: ParsedModule, other: ParsedModule | None) -> list[Item]:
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
