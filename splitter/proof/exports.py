"""Checks that each module still exports the names that it must, and that `import *` binds no more than it did."""

import ast
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator

from splitter.phrases import quoted, some_of
from splitter.project.risks import RiskKind
from splitter.proof import generated
from splitter.proof.affected_importers import imports_everything
from splitter.proof.change import ChangeMap, describe
from splitter.proof.collection import may_be_test
from splitter.proof.findings import Finding
from splitter.proof.modules import Item, NameBinding, ParsedModule
from splitter.proof.resolving import Origins, Side
from splitter.proof.statements import DEFINITIONS, Chain, certainly_bound, chain_of, last_name, string_of
from splitter.templates import boilerplate

_MAY_NAME_CODE = (".py", ".toml", ".cfg", ".ini", ".yaml", ".yml")


def check_exports(change: ChangeMap) -> None:
    relisted = {item.module for item in change.generated if "__all__" in item.defines}
    for module in change.old:
        if successor := change.successor(module):
            lost = _check_names(change, module, successor)
            if module.path in change.flows or successor in relisted:
                _check_star(change, module, successor, lost)
                _check_dropped(change, module, successor, lost)
        elif change.is_tidy and change.before.is_test_file(module.path):
            change.notes.append(f"The test module {module.path} is gone.")
        elif names := sorted(change.before.bound_names(module) - {"__doc__"}):
            message = f"this module is gone, and with it the old path of {_listed(names)}"
            change.report("lost", change.before.name_of(module.path), module.path, 1, message)
    _check_new_submodules(change)


def _check_names(change: ChangeMap, old: ParsedModule, new: ParsedModule) -> set[str]:
    """Report the names that are lost or mean something else, and return those that are lost."""
    accounted = {name for item in change.vanished if item.module is old for name in item.defines}
    helpers = {name for item in change.retired if item.module is old for name in item.defines}
    helpers |= _only_for_generated_code(old, change.before.name_of(old.path))
    still_bound = change.after.bound_names(new)
    lost = set()
    for name in sorted(change.before.bound_names(old) - helpers - set(old.futures)):
        if name[0] == "*":
            if name not in still_bound and not _may_drop(change, old, name):
                change.report("lost", name, new.path, 1, f"the names from `from {name[1:]} import *` are lost")
            continue
        for before, after in ((change.before, change.after), change.everything_open):
            was, now = before.lookup(old, name), after.attribute(new.path, name)
            was = frozenset(origin for origin in was if origin.item not in change.moved_to_main)
            if not was or change.same(was, now):
                break
        else:
            line = new.bindings[name][-1].item.line if name in new.bindings else 1
            if name in still_bound and now:
                message = f"`{name}` in this module was {describe(was)}, and is now {describe(now)}"
                change.report("resolves", name, new.path, line, message)
                continue
            lost.add(name)
            if name not in accounted and not _may_go(change, old, was) and not _may_drop(change, old, name):
                change.report("lost", name, new.path, line, f"`{name}` can no longer be imported from this module")
    return lost


def _may_drop(change: ChangeMap, module: ParsedModule, name: str) -> bool:
    """Whether `--tidy` lets a name go. Code that still takes it from the module is reported where it does so."""
    if not change.is_tidy or ("__all__" in module.bindings and name in _listed_in_all(module)):
        return False
    if module.path not in change.flows:
        return name not in module.bindings  # An importer had it through `import *`.
    is_public = not name.startswith("_") or (name.startswith("__") and name.endswith("__"))
    is_defined = any(binding.defined and not _is_incidental(binding.item) for binding in module.bindings.get(name, ()))
    return change.before.is_test_file(module.path) or not (is_public and is_defined)


def _listed_in_all(module: ParsedModule) -> set[str | None]:
    lists = (item for item in module.code if b"__all__" in item.text and not isinstance(item.node, DEFINITIONS))
    return {string_of(node) for item in lists for node in ast.walk(item.node)}


def _is_incidental(item: Item) -> bool:
    """Whether a statement binds a type variable, or names that a loop, a `with` or a script leaves behind."""
    match item.node:
        case ast.Assign(value=ast.Call(func=maker)):
            return last_name(maker) in ("TypeVar", "ParamSpec", "TypeVarTuple")
    return isinstance(item.node, ast.For | ast.With) or item.is_script_block


def _check_dropped(change: ChangeMap, old: ParsedModule, new: ParsedModule, dropped: set[str]) -> None:
    """Report a name that `--tidy` dropped though a string leads to it, which name resolution doesn't follow."""
    if not change.is_tidy or not dropped:
        return
    project, dotted = change.after.project, change.before.name_of(old.path)
    if not change.before.is_test_file(old.path):
        change.notes.append(f"{new.path} no longer exports {_listed(sorted(dropped))}.")
    module = re.escape(dotted.encode())
    for path in project.mentioning(f'"{dotted}', f"'{dotted}", f"{dotted}:", suffixes=_MAY_NAME_CODE):
        text = project.read(path) or b""
        loaded = re.findall(rb"""(\w+) = (?:[\w.]*import_module\(|sys\.modules\[)["']%b["']""" % module, text)
        ways = [rb"(?<![\w.])%b:" % module, *(rb"(?<![\w.])%b\." % variable for variable in loaded)]
        for found in re.finditer(rb"(?:%b)(\w+)" % b"|".join(ways), text):
            if (name := found[1].decode()) in dropped:
                message = f"this still takes `{name}` from {new.path}, which no longer exports it"
                change.report("lost", name, path, text.count(b"\n", 0, found.start()) + 1, message)


def _only_for_generated_code(module: ParsedModule, module_name: str) -> set[str]:
    """Find working names such as `_sys`. Any other code that reads one is checked as it is for every name."""
    return {
        name
        for name in ("_os", "_sys", boilerplate.OWN_NAME)
        if all(generated.is_generated(binding.item, module_name) for binding in module.bindings.get(name, ()))
        and name in module.bindings
    }


def _may_go(change: ChangeMap, module: ParsedModule, origins: Origins) -> bool:
    """Whether a lost name is a test, which must be collected once, or a module whose uses were all retargeted."""
    if change.before.is_test_file(module.path) and all(
        origin.item and may_be_test(change.before, origin.item) for origin in origins
    ):
        return True
    origins = frozenset(origin for origin in origins if origin.kind != "starred")
    reached = [change.before.name_of(origin.path) if origin.kind == "module" else origin.name for origin in origins]
    is_module = all(origin.kind in ("module", "outside") for origin in origins)
    return is_module and change.old_names.issuperset(reached)


def _check_star(change: ChangeMap, old: ParsedModule, new: ParsedModule, lost: set[str]) -> None:
    was, now = set(change.before.star_names(old.path)), set(change.after.star_names(new.path))
    # Whether `import *` binds a submodule depends on who imported it earlier, so only new ones count.
    old_submodules = _submodules(change.before, old.path)
    lists = new.bindings.get("__all__")
    hidden = generated.hidden_submodules(lists[-1].item) if lists else []
    is_built_at_run_time = not lists and any(_exporting_decorators(change.everything_open[1], new))
    if hidden is not None and not is_built_at_run_time:
        now |= {name for name in _submodules(change.after, new.path) if name[0] != "_" and name not in hidden}
    line = lists[-1].item.line if lists else 1
    # A variable that only functions bind may or may not have been there to import.
    now -= change.after.forwarding(new.path)[1].keys() - old.bindings.keys() - was
    appeared = {finding.symbol for finding in change.findings if finding.kind == "appeared"}
    was -= {name for item in change.moved_to_main for name in item.defines} - now
    if change.is_tidy:
        was -= {name for name, found in old.bindings.items() if not any(_is_sure(each, name) for each in found)} - now
        if any(name[0] == "*" for name in was):  # No literal `__all__` can list these names.
            now -= _submodules(change.after, new.path)
    gained = sorted(now - was - old_submodules - appeared)
    if gained and (not change.is_tidy or _has_star_importer(change, old)):
        change.report(
            "gained", gained[0], new.path, line, f"`import *` from this module now also binds {_listed(gained)}"
        )
    if missing := sorted(name for name in was - now - old_submodules - lost if not _may_drop(change, old, name)):
        message = f"`import *` from this module no longer binds {_listed(missing)}"
        finding = Finding("lost", missing[0], new.path, line, message)
        marks = _exporting_decorators(change.everything_open[0], old)
        if decorator := next((name for name, marked in marks if marked == now), None):
            change.suspect(finding, RiskKind.NAMESPACE, [decorator])
        else:
            change.findings.append(finding)


def _is_sure(binding: NameBinding, name: str) -> bool:
    """Whether a statement binds a name whichever way it runs, and not by `:=`."""
    return binding.certain and name in certainly_bound(binding.item.node)


def _exporting_decorators(side: Side, module: ParsedModule) -> Iterator[tuple[str, set[str]]]:
    """Yield each decorator that seems to build the module's `__all__` at run time, with the names that it marks."""
    marked: dict[Chain, set[str]] = defaultdict(set)
    for item in module.code if "__all__" not in module.bindings else ():
        for chain in filter(None, map(chain_of, getattr(item.node, "decorator_list", ()))):
            marked[chain].update(item.defines)
    for chain, names in marked.items():
        if any(origin.item and b"__all__" in origin.item.text for origin in side.follow(module, chain).origins):
            yield chain[-1], names


def _has_star_importer(change: ChangeMap, module: ParsedModule) -> bool:
    project = change.after.project
    imports = (
        (path, entry)
        for path in project.python_paths
        if imports_everything(project.read(path) or b"", module.path) and (importer := change.after.module(path))
        for binding in importer.bindings.get("*", ())
        for entry in binding.imports
    )
    targets = (change.after.find(path, entry.level, entry.module or "").path for path, entry in imports)
    return change.successors[module.path] in targets


def _submodules(side: Side, path: str) -> set[str]:
    folder, _, file = path.rpartition("/")
    if file != "__init__.py":
        return set()
    inside = (other[len(folder) + 1 :] for other in side.paths if other.startswith(f"{folder}/"))
    return {other.partition("/")[0].removesuffix(".py") for other in inside} - {"__init__"}


def _check_new_submodules(change: ChangeMap) -> None:
    """Report a new submodule that replaces an attribute of its package when it is imported."""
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


def _listed(names: list[str]) -> str:
    return some_of(quoted(names), 8)
