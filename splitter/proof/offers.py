"""Rule 3: each module offers the names that it did, `import *` binds no more, and each test is collected once."""

import ast
import posixpath
import re
from collections import Counter

from splitter.phrases import quoted, some_of
from splitter.proof import generated
from splitter.proof.change import Change, describe
from splitter.proof.modules import Item, Module
from splitter.proof.resolving import Origins, Side
from splitter.proof.statements import FUNCTIONS, chain_of, defined_by, last_name
from splitter.templates import boilerplate

_TEST_FILE = re.compile(r"test.*\.py|.*_test\.py")


def check_offers(change: Change) -> None:
    for module in change.old:
        if successor := change.successor(module):
            lost = _check_names(change, module, successor)
            if module.path in change.flows:
                _check_star(change, module, successor, lost)
        elif names := sorted(change.before.bound_names(module) - {"__doc__"}):
            message = f"this module is gone, and with it the old path of {_listed(names)}"
            change.report("lost", change.before.name_of(module.path), module.path, 1, message)
    _check_new_submodules(change)
    _check_tests(change)


def _check_names(change: Change, old: Module, new: Module) -> set[str]:
    """Report the names that are lost or mean something else, and return those that are lost."""
    accounted = {name for item in change.vanished if item.module is old for name in item.defines}
    helpers = {name for item in change.retired if item.module is old for name in item.defines}
    helpers |= _only_for_generated_code(old, change.before.name_of(old.path))
    still_bound = change.after.bound_names(new)
    lost = set()
    for name in sorted(change.before.bound_names(old) - helpers - set(old.futures)):
        if name[0] == "*":
            if name not in still_bound:
                change.report("lost", name, new.path, 1, f"the names from `from {name[1:]} import *` are lost")
            continue
        for before, after in ((change.before, change.after), change.everything_open):
            was, now = before.lookup(old, name), after.attribute(new.path, name)
            if not was or change.same(was, now):
                break
        else:
            line = new.bindings[name][-1].item.line if name in new.bindings else 1
            if name in still_bound and now:
                message = f"`{name}` in this module was {describe(was)}, and is now {describe(now)}"
                change.report("resolves", name, new.path, line, message)
                continue
            lost.add(name)
            if name not in accounted and not _may_go(change, old, was):
                change.report("lost", name, new.path, line, f"`{name}` can no longer be imported from this module")
    return lost


def _only_for_generated_code(module: Module, module_name: str) -> set[str]:
    """Working names such as `_sys`. Any other code that reads one is checked as it is for every name."""
    return {
        name
        for name in ("_os", "_sys", boilerplate.OWN_NAME)
        if all(generated.is_generated(binding.item, module_name) for binding in module.bindings.get(name, ()))
        and name in module.bindings
    }


def _may_go(change: Change, module: Module, origins: Origins) -> bool:
    """A test need not be offered twice, nor a module whose uses were all pointed elsewhere."""
    if is_test_file(module.path) and all(origin.item and _may_be_test(origin.item) for origin in origins):
        return True
    origins = frozenset(origin for origin in origins if origin.kind != "starred")
    names = [f"{change.before.name_of(old.path)}." for old in change.old]
    reached = [change.before.name_of(origin.path) if origin.kind == "module" else origin.name for origin in origins]
    is_module = all(origin.kind in ("module", "outside") for origin in origins)
    return is_module and all(any(name.startswith(f"{start}.") for name in names) for start in reached)


def _check_star(change: Change, old: Module, new: Module, lost: set[str]) -> None:
    was, now = set(change.before.star_names(old.path)), set(change.after.star_names(new.path))
    # Whether `import *` binds a submodule depends on who imported it earlier, so only new ones count.
    old_submodules = _submodules(change.before, old.path)
    if "__all__" not in new.bindings:
        now |= {name for name in _submodules(change.after, new.path) if name[0] != "_"}
    line = new.bindings["__all__"][-1].item.line if "__all__" in new.bindings else 1
    # A variable that only functions bind may or may not have been there to import.
    now -= change.after.forwarding(new.path)[1].keys() - old.bindings.keys() - was
    appeared = {finding.symbol for finding in change.findings if finding.kind == "appeared"}
    if gained := sorted(now - was - old_submodules - appeared):
        change.report(
            "gained", gained[0], new.path, line, f"`import *` from this module now also binds {_listed(gained)}"
        )
    if missing := sorted(was - now - old_submodules - lost):
        change.report(
            "lost", missing[0], new.path, line, f"`import *` from this module no longer binds {_listed(missing)}"
        )


def _submodules(side: Side, path: str) -> set[str]:
    folder, _, file = path.rpartition("/")
    if file != "__init__.py":
        return set()
    inside = (other[len(folder) + 1 :] for other in side.paths if other.startswith(f"{folder}/"))
    return {other.partition("/")[0].removesuffix(".py") for other in inside} - {"__init__"}


def _check_new_submodules(change: Change) -> None:
    """Importing a submodule sets that attribute of its package, over whatever was there."""
    after = change.everything_open[1]
    old_names = {change.before.name_of(module.path) for module in change.old}
    for module in change.new:
        folder, name = posixpath.split(module.path.removesuffix(".py").removesuffix("/__init__"))
        path = posixpath.join(folder, "__init__.py")
        if after.name_of(module.path) in old_names or name.encode() not in (after.project.read(path) or b""):
            continue
        package = after.module(path) if folder else None
        origins = after.lookup(package, name) if package else frozenset()
        is_replaced = any(origin.kind != "starred" and origin.path != module.path for origin in origins)
        if is_replaced:
            message = f"importing this module replaces `{name}` in {path}, which is {describe(origins)}"
            change.report("resolves", name, module.path, 1, message)


def _check_tests(change: Change) -> None:
    if not any(is_test_file(path) for path in change.flows):
        return
    was, now = _collected(change.before, change.old), _collected(change.after, change.new)
    for pair in change.pairs:
        if is_test_file(pair.old.path) and _is_test(change.everything_open[0], pair.old):
            counts = was[pair.old.path, pair.old.index], now[pair.new.path, pair.new.index]
            if counts[0] != counts[1]:
                message = f"the test `{pair.old.symbol}` is now collected {counts[1]} times, not {counts[0]}"
                change.report(
                    "gained" if counts[1] > counts[0] else "lost",
                    pair.old.symbol,
                    pair.new.path,
                    pair.new.line,
                    message,
                )


def _collected(side: Side, modules: list[Module]) -> Counter[tuple[str, int]]:
    """In how many test files each definition can be seen."""
    counts: Counter[tuple[str, int]] = Counter()
    for module in modules:
        if is_test_file(module.path):
            seen = (origin for name in side.bound_names(module) for origin in side.lookup(module, name))
            counts.update({(origin.path, origin.item.index) for origin in seen if origin.item})
    return counts


def is_test_file(path: str) -> bool:
    return bool(_TEST_FILE.fullmatch(posixpath.basename(path)))


def _may_be_test(item: Item) -> bool:
    """A class can inherit its tests, whatever it is called."""
    return isinstance(item.node, ast.ClassDef) or any(name.lower().startswith("test") for name in item.defines)


def _is_test(side: Side, item: Item) -> bool:
    node = item.node
    if not isinstance(node, ast.ClassDef):
        return isinstance(node, FUNCTIONS) and node.name.startswith("test") and b"fixture" not in item.text[:200]
    family = [item]
    for member in family:
        chains = filter(None, map(chain_of, member.node.bases))
        origins = (origin for chain in chains for origin in side.follow(member.module, chain, member.index).origins)
        classes = (each.item for each in origins if each.item and isinstance(each.item.node, ast.ClassDef))
        family += [base for base in dict.fromkeys(classes) if base not in family]
    is_case = any(last_name(base).endswith("TestCase") for member in family for base in member.node.bases)
    names = (name for member in family for inner in member.node.body for name in defined_by(inner))
    return (is_case or node.name.startswith("Test")) and any(name.startswith("test") for name in names)


def _listed(names: list[str]) -> str:
    return some_of(quoted(names), 8)
