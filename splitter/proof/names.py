"""Checks that every name that the code uses means what it meant."""

import ast
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from splitter.project.reach import directly_loaded, loaded_by
from splitter.project.risks import RiskKind
from splitter.proof.change import ChangeMap, Pair, describe
from splitter.proof.modules import Item, ParsedModule
from splitter.proof.references import Reference, expression_in
from splitter.proof.resolving import END, Origin, Origins, Side
from splitter.proof.statements import DEFINITIONS, TYPING, Chain, Imported, chain_of, last_name, string_of
from splitter.proof.strings import follows_renames, same_dotted_name
from splitter.proof.trees import align
from splitter.proof.unaffected import ChangedNames
from splitter.proof.variables import Variables

_SAME_FOLDER = {"abspath", "realpath", "normpath", "Path", "PurePath", "resolve", "absolute", "str", "fspath"}
_FOLDER_OF = {"dirname", "parent", "parents", "with_name"}


def check_names(change: ChangeMap) -> None:
    checker = _Names(change)
    changed = ChangedNames(change)
    waiting, assigned = change.pairs, set[str]()
    while True:
        affected = dict.fromkeys(filter(changed.may_affect, waiting))
        for pair in affected:
            checker.check(pair)
        # The readers of a variable matter too once checked code assigns it.
        if not (fresh := {name for _, name in checker.variables.writes} - assigned):
            break
        assigned |= fresh
        changed.add_assigned(fresh)
        waiting = [pair for pair in waiting if pair not in affected]
    checker.variables.check()


def agree(change: ChangeMap, old: tuple[ParsedModule, Chain], new: tuple[ParsedModule, Chain]) -> bool:
    """Whether two dotted names mean the same once their modules have run."""
    for before, after in ((change.before, change.after), change.everything_open):
        if change.same(before.follow(*old).origins, after.follow(*new).origins):
            return True
    return False


class _Names:
    def __init__(self, change: ChangeMap) -> None:
        self.change = change
        self.variables = Variables(change)
        self.checked: set[tuple[object, ...]] = set()
        self.dotted_imports: dict[ParsedModule, set[str]] = {}

    def check(self, pair: Pair) -> None:
        old, new = pair.old, pair.new
        self.check_setting(old, new)
        if pair.leaves is not None:
            self.check_edited(pair, pair.leaves)
            return
        checked, modules = self.checked, (old.module, new.module)
        positions = (old.index, new.index)
        for reference in old.usage.references:
            key = (modules, reference[:4], reference.time == "import" and positions)
            if key not in checked or reference.chain[0] == "__file__":
                checked.add(key)
                self.compare(pair, reference, new, reference)
        for entry, _ in old.usage.imports:
            was = self.change.before.imported(old.module, entry)
            if was and not self.same_import(old, entry, new, entry):
                now = self.change.after.imported(new.module, entry)
                self.report(new, entry.name, new.line_of(entry.line), was, now)

    def check_setting(self, old: Item, new: Item) -> None:
        """Check what a statement owes to its module besides names: `from __future__`, and being run as a script."""
        problem = None
        is_first = (old.module, new.module) not in self.checked
        if old.module.lazy_annotations != new.module.lazy_annotations and old.usage.annotated and is_first:
            self.checked.add((old.module, new.module))
            effect = "no longer evaluated" if new.module.lazy_annotations else "now evaluated"
            problem = f"the annotations of `{old.symbol}` are {effect}: the modules differ in `from __future__`"
        elif old.is_script_block and self.change.has_moved(old, new) and old not in self.change.moved_to_main:
            problem = f"the script's entry point left {old.path}, where running that file reached it"
        if problem:
            self.change.report("resolves", old.symbol, new.path, new.line, problem)

    def check_edited(self, pair: Pair, leaves: list[tuple[Any, Any]]) -> None:
        old_uses, new_uses = _by_node([pair.old]), _by_node([pair.new, *pair.mixins])
        is_edited = not self.same_inner_imports(pair)
        for one, other in leaves:
            was, now = old_uses.get(one, []), new_uses.get(other, [])
            is_same = (chain_of(one), string_of(one)) == (chain_of(other), string_of(other))
            if was and len(was) == len(now) and (is_same or _same_but_for_names(one, other)):
                for (_, reference), (item, counterpart) in zip(was, now, strict=True):
                    is_edited |= not self.compare(pair, reference, item, counterpart)
            elif not is_same:
                is_edited |= not self.allows(pair, one, other, [reference for _, reference in was])
            elif (was or now) and chain_of(one):
                name = ".".join(chain_of(one) or ())
                message = f"`{name}` in `{pair.old.symbol}` is {'now local' if was else 'no longer local'}"
                self.change.report("resolves", name, (now[0][0] if now else pair.new).path, other.lineno, message)
        for original, target in pair.repeats:
            is_edited |= not self.adds_copy(new_uses[original], new_uses[target])
        if is_edited:
            self.change.report_edit(pair.old, pair.new)

    def adds_copy(self, original: list[tuple[Item, Reference]], repeat: list[tuple[Item, Reference]]) -> bool:
        """Record a repeated patch. Return whether it lands on a copy of the same thing that the change made."""
        if len(original) != 1 or len(repeat) != 1:
            return False
        change = self.change
        first, second = change.after.meaning(*original[0]), change.after.meaning(*repeat[0])
        if not (cell := second.cells[-1]) or not (module := change.after.module(cell[0])):
            return False
        self.variables.repeats[original[0][1].node].add(cell)
        existing = change.predecessor(module)
        return first.origins == second.origins and not (existing and cell[1] in existing.bindings)

    def allows(self, pair: Pair, one: Any, other: Any, uses: list[Reference]) -> bool:
        """Whether a name became a string by pinning, or a string changed by following what it names."""
        was, now = string_of(one), string_of(other)
        if now is None:
            return False
        if was is None:
            before = self.change.before
            if chain_of(one) == ("__name__",) and pair.old.path in self.change.renamed:
                # Resources are looked up in a module's package, which this module has left.
                uses = [*uses, *(use._replace(chain=("__package__",)) for use in uses)]
            return any(before.meaning(pair.old, use).origins == {Origin("text", now)} for use in uses)
        return (
            follows_renames(self.change, was, now)
            or same_dotted_name(self.change, pair.old.module, was, pair.new.module, now)
            or self.same_quoted(pair, was, now)
        )

    def same_quoted(self, pair: Pair, was: str, now: str) -> bool:
        """Whether two quoted types outside an annotation, as in `cast("big.Cart", x)`, mean the same."""
        trees = expression_in(was), expression_in(now)
        alignment = align([trees[0]], [trees[1]]) if all(trees) else None
        chains = [(chain_of(one), chain_of(other)) for one, other in alignment.leaves] if alignment else []
        changed = [(one, other) for one, other in chains if one != other]
        return bool(changed) and all(
            one
            and other
            and one[-1] == other[-1]
            and self.change.before.follow(pair.old.module, one).origins
            and agree(self.change, (pair.old.module, one), (pair.new.module, other))
            for one, other in changed
        )

    def compare(self, pair: Pair, old: Reference, item: Item, new: Reference) -> bool:
        """Report a name that means something else. If it is also written differently, return `False` instead."""
        change = self.change
        position = END if pair.deferred else None
        was, now = change.before.meaning(pair.old, old), change.after.meaning(item, new, position)
        line = item.line_of(new.node.lineno)
        self.variables.record(old, was, item, line, new, now)
        if not was.origins and len(old.chain) > 1 and old.chain == new.chain:
            shorter = old._replace(chain=old.chain[:-1], action="read")
            return self.compare(pair, shorter, item, new._replace(chain=shorter.chain, action="read"))
        if not was.origins:
            return old.chain[-1] == new.chain[-1]
        if not change.same(was.origins, now.origins) and not self.excused(pair, old):
            before, after = change.everything_open
            was, now = before.meaning(pair.old, old), after.meaning(item, new, position)
            if was.origins and not change.same(was.origins, now.origins):
                if old.chain == new.chain:
                    self.report(item, ".".join(new.chain), line, was.origins, now.origins)
                return old.chain == new.chain
        if (
            len(new.chain) > 1
            and new.function != "<patch>"
            and (missing := self.newly_missing(pair.old, old, item, new))
        ):
            message = f"`{'.'.join(new.chain)}` needs `import {missing}`, which this module lacks"
            change.report("resolves", missing, item.path, line, message)
        return True

    def excused(self, pair: Pair, reference: Reference) -> bool:
        """Whether a module's name or path may differ here."""
        root = reference.chain[0]
        before, old = self.change.before, pair.old
        if root in ("__name__", "globals") and before.is_test_file(old.path) and isinstance(old.node, DEFINITIONS):
            self.change.notes.append(f"In the tests that went to {pair.new.path}, `{root}` now means that module.")
            return True
        if root == "globals" and before.project.settings.allow.covers(RiskKind.NAMESPACE, old.symbol):
            self.change.trust(RiskKind.NAMESPACE, old.symbol)
            return True
        if root not in ("__name__", "__package__", "__file__"):
            return False
        if self.change.after.lookup(pair.new.module, root, pair.new.index if reference.time == "import" else END):
            return False
        if root == "__name__" and pair.old in self.change.moved_to_main:
            return True
        if self.change.renamed.get(pair.old.path) == pair.new.path:
            return True
        same_folder = posixpath.dirname(pair.old.path) == posixpath.dirname(pair.new.path)
        return root == "__file__" and same_folder and _uses_only_folder(pair.old, reference.node)

    def newly_missing(self, old_item: Item, old: Reference, item: Item, new: Reference) -> str | None:
        """Return a submodule that a dotted name passes through, and that only an import makes an attribute."""
        had = self.imported_dotted(old_item.module) | _dotted(old.via)
        has = self.imported_dotted(item.module) | _dotted(new.via)
        if old.chain == new.chain:
            names = (".".join(new.chain[:end]) for end in range(2, len(new.chain) + 1))
            dropped = [name for name in names if name in had and name not in has] if had else []
            if not dropped or self.loaded_through(item.module, dropped[-1]):
                return None
            if all(origin.kind != "module" for origin in self.change.after.follow(item.module, new.chain[:1]).origins):
                return dropped[0]
        missing = _not_loaded(self.change.after, item, new)
        return missing if missing and not _not_loaded(self.change.before, old_item, old) else None

    def loaded_through(self, module: ParsedModule, name: str) -> bool:
        """Whether the first part of a dotted name comes from a module that imports all of it."""
        after = self.change.after
        entries = [entry for binding in module.bindings.get(name.partition(".")[0], ()) for entry in binding.imports]
        givers = [after.find(module.path, entry.level, entry.module or "") for entry in entries if entry.attribute]
        modules = [after.module(giver.path) for giver in givers]
        return name == "os.path" or any(giver and name in self.imported_dotted(giver) for giver in modules)

    def imported_dotted(self, module: ParsedModule) -> set[str]:
        if module not in self.dotted_imports:
            self.dotted_imports[module] = _dotted(entry for item in module.items for entry in item.imports)
        return self.dotted_imports[module]

    def same_inner_imports(self, pair: Pair) -> bool:
        """Whether the unused imports inside a statement are as they were. Others are checked by their uses."""
        items = [pair.new, *pair.mixins]
        all_old, all_new = _InnerImports([pair.old]), _InnerImports(items)
        is_kept = all(
            any(self.same_import(old, was, *new) for new in all_new.like(was)) or self.is_now_local(pair, old, was)
            for old, was in _unread_imports([pair.old])
            if TYPING not in was.guard
        )
        return is_kept and all(
            self.is_touched(self.change.after, new, now)
            or any(self.same_import(*old, new, now) for old in all_old.like(now))
            for new, now in _unread_imports(items)
        )

    def is_now_local(self, pair: Pair, old: Item, entry: Imported) -> bool:
        """Whether what an import gave has moved into the very module, so that nothing is left to import."""
        was = self.change.before.imported(old.module, entry)
        now = self.change.after.lookup(pair.new.module, entry.attribute or "")
        is_here = all(origin.item and origin.path == pair.new.path for origin in now)
        return bool(now) and is_here and self.change.same(was, now)

    def is_touched(self, side: Side, item: Item, entry: Imported) -> bool:
        return entry.module is not None and side.is_open(side.find(item.path, entry.level, entry.module).path)

    def same_import(self, old: Item, was: Imported, new: Item, now: Imported) -> bool:
        change = self.change
        was, now = was._replace(binds_root=False), now._replace(binds_root=False)
        return any(
            change.same(before.imported(old.module, was), after.imported(new.module, now))
            for before, after in ((change.before, change.after), change.everything_open)
        )

    def report(self, item: Item, name: str, line: int, was: Origins, now: Origins) -> None:
        message = f"`{name}` in `{item.symbol}` meant {describe(was)}, and now means {describe(now)}"
        self.change.report("resolves", name, item.path, line, message)


def _not_loaded(side: Side, item: Item, reference: Reference) -> str | None:
    """Return the first of the project's own modules in a dotted name that nothing has imported by then."""
    for end in range(2, len(reference.chain) + 1):
        chain = reference.chain[:end]
        for origin in side.follow(item.module, chain, END, True, reference.via).origins:
            if origin.kind == "module" and reference.time != "typing":
                inner = [side.find(item.path, entry.level, entry.module or "").path for entry, _ in item.usage.imports]
                starts = (item.path, *filter(None, inner))
                if not any(
                    origin.path in load(side.project, start)
                    for load in (directly_loaded, loaded_by)
                    for start in starts
                ):
                    return ".".join(chain)
    return None


def _by_node(items: list[Item]) -> dict[Any, list[tuple[Item, Reference]]]:
    found = defaultdict(list)
    for item in items:
        for reference in item.usage.references:
            found[reference.node].append((item, reference))
            # A string may replace the start of `__name__.split`.
            if reference.chain[0] in ("__name__", "__package__") and isinstance(reference.node, ast.Attribute):
                *_, root = (node for node in ast.walk(reference.node) if isinstance(node, ast.expr))
                found[root].append((item, reference._replace(chain=reference.chain[:1], action="read", node=root)))
    return found


class _InnerImports:
    """Indexes the imports inside some statements, of which one `if TYPE_CHECKING` block may hold thousands."""

    def __init__(self, items: list[Item]) -> None:
        self.every = [(item, entry) for item in items for entry, _ in item.usage.imports]
        self.by_name: dict[str, list[tuple[Item, Imported]]] = defaultdict(list)
        for item, entry in self.every:
            self.by_name[entry.name].append((item, entry))

    def like(self, entry: Imported) -> Iterator[tuple[Item, Imported]]:
        """Yield them all, but first those that bind the same name, since one of these is nearly always the match."""
        yield from self.by_name[entry.name]
        yield from self.every


def _unread_imports(items: list[Item]) -> list[tuple[Item, Imported]]:
    uses = ((item, entry) for item in items for reference in item.usage.references for entry in reference.via)
    read = {(item, entry.name, entry.line) for item, entry in uses}
    imports = ((item, entry) for item in items for entry, _ in item.usage.imports)
    return [(item, entry) for item, entry in imports if (item, entry.name, entry.line) not in read]


def _dotted(imports: Iterable[Imported]) -> set[str]:
    """Return the submodules that absolute imports load."""
    names = [entry.module.split(".") for entry in imports if entry.module and not entry.level]
    return {".".join(parts[:end]) for parts in names for end in range(2, len(parts) + 1)}


def _same_but_for_names(one: Any, other: Any) -> bool:
    """Whether comparing the uses in two leaves compares all that they say."""
    texts = string_of(one), string_of(other)
    if texts[0] is None or texts[1] is None:
        return texts[0] is texts[1]
    return len({re.sub(r"\w+\.", "", text or "") for text in texts}) == 1


def _uses_only_folder(item: Item, node: ast.AST) -> bool:
    """Whether only the folder is taken, as in `dirname(abspath(__file__))` or `Path(__file__).parent`."""
    parents = {
        child: parent for root in item.nodes for parent in ast.walk(root) for child in ast.iter_child_nodes(parent)
    }
    while isinstance(parent := parents.get(node), ast.Call | ast.Attribute):
        name = last_name(parent.func if isinstance(parent, ast.Call) else parent)
        match parents.get(parent):
            case ast.Subscript(slice=ast.Constant(value=0)) if name == "split":
                return True
        if name not in _SAME_FOLDER:
            return name in _FOLDER_OF
        node = parent
    return False
