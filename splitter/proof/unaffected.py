"""Tells by their words alone which statements a change can't have affected, so that they need not be analysed."""

import ast
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from itertools import chain

from splitter.project.scanning import scan_imports
from splitter.proof.change import ChangeMap, Pair
from splitter.proof.modules import Item, NameBinding, ParsedModule
from splitter.proof.references import SETTERS
from splitter.proof.resolving import Origin, Side
from splitter.proof.statements import TYPING, Imported, target_names

_ONLY_WORDS = bytes(byte if re.match(rb"\w", bytes([byte])) else ord(" ") for byte in range(256))
_MEMBER = re.compile(rb"""[."'][\s\\]*(\w+)""")
_MEMBER_MAYBE_ASSIGNED = re.compile(rb"""[."'][\s\\]*(\w++)(?![(.])""")
_GAP = rb"(?:[\s\\()]|\#.*+)*+"
_MAY_REBIND = re.compile(rb"global(?<!\wglobal)[\s\\]++[^\s,;#]++[ \t\f]*+(?:[,;#\\\n]|\Z)|multiple[\s\\)]*+[(#]")
_PATCHERS = {name.encode() for name in SETTERS - {"multiple"}}
_PATCHES_BY_STRING = re.compile(rb"""(?:%b)(?=[\s\\)]*+[(#])%b\w?["']""" % (b"|".join(sorted(_PATCHERS)), _GAP))
_MAY_NAME_ANYTHING = {b"import", b"global", b"globals", b"multiple"}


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
        self._variables: set[bytes] = set()
        """Those, and their aliases."""
        self._is_same_in, self._imports_the_same = cache(self._find_is_same_in), cache(self._find_imports_the_same)
        self._imported_names, self._last_bound = cache(self._find_imported_names), cache(_last_bindings)
        self._may_name_a_module = cache(self._find_may_name_a_module)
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
        self._variables |= _as_words(self._with_aliases(names))
        self._add(names)

    def may_affect(self, pair: Pair) -> bool:
        """Whether a statement moved, was edited or mentions a name that may mean something else."""
        old, new = pair.old, pair.new
        if pair.leaves is not None or pair.evaluated_by or old.path != new.path or self._is_open_ended:
            return True
        if old.module.futures != new.module.futures:
            return True
        words = set(old.text.translate(_ONLY_WORDS).split())
        words.add(b"*")
        changed, members = words & self._changed_in(old.module, new.module), words & self._members
        if members and "*" not in new.module.bindings and words.isdisjoint(_MAY_NAME_ANYTHING):
            members &= set(_MEMBER.findall(old.text))
        if not (every := changed | members):
            return False
        if self._has_forwarder or not self._variables.isdisjoint(every) or _may_rebind(old.text, words):
            return True
        if not all(self._is_same_in(old.module, new.module, name) for name in map(bytes.decode, changed)):
            return True
        if not (self._is_bound_above(old, every) and self._is_bound_above(new, every)):
            return True
        if not members or not self._may_look_into_a_module(pair, words):
            return False
        is_same = all(map(self._means_the_same, members))
        return not is_same or not every.isdisjoint(_MEMBER_MAYBE_ASSIGNED.findall(old.text))

    def _is_bound_above(self, item: Item, words: set[bytes]) -> bool:
        """Whether a statement sees what the names mean in the end."""
        last = self._last_bound(item.module)
        return all(last[word] < item.index for word in last.keys() & words)

    def _may_look_into_a_module(self, pair: Pair, words: set[bytes]) -> bool:
        """Whether a statement may get at the changed names of other modules: by a dot, a string or an import."""
        old, new = pair.old, pair.new
        if "*" in old.module.bindings or "*" in new.module.bindings:
            return True
        if not words.isdisjoint(_PATCHERS) and _PATCHES_BY_STRING.search(old.text):
            return True
        imported = self._imported_names(old.module, new.module)
        names = (name for word in words & imported.keys() for name in imported[word])
        if any(self._may_name_a_module(old.module, new.module, name) for name in names):
            return True
        inner = scan_imports(old.text, contexts=False) if b"import" in words else ()
        return not all(self._imports_the_same(old.path, *each[1:4]) for each in inner)

    def _find_imported_names(self, old: ParsedModule, new: ParsedModule) -> dict[bytes, set[str]]:
        """Return the names that imports bind in either version, by the words that stand for them."""
        found = defaultdict(set)
        for side, module in (self._change.before, old), (self._change.after, new):
            for name in (name for name in module.bindings if _is_imported(side, module, name)):
                for word in _as_words([name]):
                    found[word].add(name)
        return found

    def _find_may_name_a_module(self, old: ParsedModule, new: ParsedModule, name: str) -> bool:
        """Whether either version may bind a name to one of the project's modules or namespace packages."""
        sides = (self._change.before, old), (self._change.after, new)
        was, now = (_closed_source(side, module, name) for side, module in sides)
        if was and was == now:
            return False
        origins = (_possible_origins(side, module, name) for side, module in sides if _is_imported(side, module, name))
        return any(map(self._may_be_module, chain.from_iterable(origins)))

    def _may_be_module(self, origin: Origin) -> bool:
        return origin.kind == "module" or (origin.kind == "outside" and origin.name.partition(".")[0] in self._tops)

    @cached_property
    def _tops(self) -> set[str]:
        """What the dotted names of the project's modules may begin with. That of a relative one is empty."""
        sides = self._change.before, self._change.after
        folders = {(side, path.rpartition("/")[0]) for side in sides for path in side.paths}
        names = (side.name_of(f"{folder}/_.py").partition(".")[0] for side, folder in folders if folder)
        return {"", *names, *(folder.partition("/")[0] for _, folder in folders)}

    def _find_imports_the_same(self, path: str, level: int, module: str, names: tuple[str, ...]) -> bool:
        """Whether an import inside a statement gives what it gave, and no module of the project."""
        before, after = self._change.before, self._change.after
        was, now = before.find(path, level, module), after.find(path, level, module)
        if was.kind != "module" or now.kind != "module" or not names or "*" in names:
            return was == now and not self._may_be_module(was)
        if any(before.submodule(was.path, name) or after.submodule(now.path, name) for name in names):
            return False
        if not before.is_open(was.path) and not after.is_open(now.path):
            return was == now
        old, new = before.module(was.path), after.module(now.path)
        return all(old and name in old.bindings and self._is_same_in(old, new, name) for name in names)

    def _means_the_same(self, word: bytes) -> bool:
        """Whether a name, though it may be bound in another way, gives what it gave in every module that has it."""
        if word not in self._is_constant:
            self._is_constant[word] = all(self._is_same_in(old, new, word.decode()) for old, new in self._versions)
        return self._is_constant[word]

    def _find_is_same_in(self, old: ParsedModule, new: ParsedModule | None, name: str) -> bool:
        if name.startswith(("__", "*")):
            return False
        if not new:
            return old.bindings.keys().isdisjoint((name, "*"))
        bindings = old.bindings.get(name, ()), new.bindings.get(name, ())
        if not any(bindings) and "*" not in old.bindings and "*" not in new.bindings:
            return True
        if not all(len(each) == 1 and _is_plain(each[0]) for each in bindings if each):
            return False
        before, after = self._change.before, self._change.after
        for typing in (False, True):
            was, now = before.lookup(old, name, typing=typing), after.lookup(new, name, typing=typing)
            if not self._change.same(was, now) or any(self._may_be_module(each) or each.guard for each in was | now):
                return False
        return True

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


def _may_rebind(text: bytes, words: set[bytes]) -> bool:
    return (b"global" in words or b"multiple" in words) and bool(_MAY_REBIND.search(text))


def _is_imported(side: Side, module: ParsedModule, name: str) -> bool:
    return any(binding.imports or binding.item in side.renamings for binding in module.bindings.get(name, ()))


def _closed_source(side: Side, module: ParsedModule, name: str) -> str | None:
    """Return the file that a name is only ever taken from, if that is not read and the name is no module in it."""
    match module.bindings.get(name):
        case [NameBinding(imports=[entry], defined=False)] if entry.attribute and entry.module is not None:
            path = side.find(module.path, entry.level, entry.module).path
            return None if not path or side.is_open(path) or side.submodule(path, entry.attribute) else path
    return None


def _is_plain(binding: NameBinding) -> bool:
    """Whether a statement binds a name for certain, or only imports it for type checkers."""
    guards = {entry.guard for entry in binding.imports}
    is_sure = (binding.certain and not any(guards)) or (guards == {frozenset([TYPING])} and not binding.defined)
    return is_sure and not any(entry.binds_root for entry in binding.imports)


def _possible_origins(side: Side, module: ParsedModule, name: str) -> Iterator[Origin]:
    """Yield what a name may mean at any point of a module, at run time or to a type checker."""
    for binding in module.bindings[name]:
        for typing in (False, True):
            yield from side.lookup(module, name, binding.item.index + 1, typing)


def _last_bindings(module: ParsedModule) -> dict[bytes, int]:
    """Return the last statement that binds each name."""
    return {name.encode(): bindings[-1].item.index for name, bindings in module.bindings.items()}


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
