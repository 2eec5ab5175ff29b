"""Code that reaches the module's names other than by spelling them: `globals()`, `exec` and star imports."""

import ast
import re

from splitter.facts.module import ModuleFacts
from splitter.model.bindings import Presence
from splitter.model.library import BUILTINS, MODULE_ATTRIBUTES
from splitter.model.references import AT_IMPORT, Use, When
from splitter.model.statements import can_replace, last_name, string_value
from splitter.model.units import Kind, Unit


def pin_namespace_calls(facts: ModuleFacts, unit: Unit) -> bool:
    """Returns whether the unit may bind names that the text doesn't show."""
    injects = False
    for call, _ in unit.scan.namespace_calls:
        if _is_harmless(facts, unit, call):
            continue
        function, parent = last_name(call), unit.parents.get(call)
        if function in ("eval", "exec"):
            injects |= function == "exec"
            facts.traits.warnings.append(
                f"{facts.path}:{call.lineno}: `{function}` runs text that splitter can't read. It stays in the old "
                "module, which still has every name."
            )
        looks_up = isinstance(parent, ast.Compare) or getattr(parent, "attr", "") == "get" or function == "eval"
        looks_up |= isinstance(parent, ast.Subscript) and isinstance(parent.ctx, ast.Load)
        assigns = isinstance(parent, ast.Subscript) or getattr(parent, "attr", "") in ("update", "setdefault")
        lists_names = not (looks_up or assigns or function == "exec" or isinstance(parent, ast.Call | ast.BinOp))
        iterates = getattr(parent, "attr", "") in ("items", "keys", "values", "copy")
        injects |= not (looks_up or iterates or isinstance(parent, ast.For | ast.comprehension) or function == "dir")
        facts.links.pins.setdefault(unit.index, f"uses `{function}()` at line {call.lineno}")
        note_namespace_use(facts, unit, call.lineno, lists_names or last_name(parent) in ("list", "set", "sorted"))
    return injects


def note_namespace_use(facts: ModuleFacts, unit: Unit, line: int, lists_names: bool) -> None:
    if lists_names:
        facts.traits.namespace_line = facts.traits.namespace_line or line
    keys = {key for call, key in unit.scan.namespace_calls if call.lineno == line}
    keys |= {key for key, body in unit.scan.bodies.items() for ref in body.references if ref.line == line}
    bodies = {(unit.index, key) for key in keys}
    runners = [index for index, run in facts.links.runs.items() if run & bodies]
    for index in [unit.index, *runners] if AT_IMPORT in keys else runners:
        facts.links.pins.setdefault(index, f"may run code that reaches the module's namespace at line {line}")
        wait_for_all(facts, facts.units[index])


def wait_for_all(facts: ModuleFacts, unit: Unit) -> None:
    needs = facts.links.needs[unit.index]
    for earlier in facts.units[: unit.index]:
        if earlier.scan.binds and earlier.index not in facts.bindings.import_units:
            needs.setdefault(earlier.index, earlier.label)
    for name, binders in facts.bindings.defined.items():
        if binders[0] < unit.index < binders[-1]:  # Only a name's last value could be imported back.
            for index in binders:
                facts.links.pins.setdefault(index, f"binds `{name}`, which line {unit.line} may look up midway")


def pin_for_star_imports(facts: ModuleFacts) -> list[Unit]:
    """Returns the blocks of code that hold one, and so may bind any name."""
    bindings, pins = facts.bindings, facts.links.pins
    holders = [facts.units[star.unit] for star in bindings.blind_stars if star.unit not in bindings.import_units]
    for unit in holders:
        pins.setdefault(unit.index, "holds a star import")
    for star in bindings.opaque_stars:
        line = star.node.lineno
        for unit in facts.units[star.unit + 1 :]:
            facts.links.follows[unit.index].add(star.unit)
        for unit in facts.units[: star.unit]:
            if any(not name.startswith("_") for name in facts.names_of(unit)):
                pins.setdefault(unit.index, f"may be replaced by the star import at line {line}")
    return holders


def pin_unknown_names(facts: ModuleFacts, injectors: list[Unit]) -> None:
    """`injectors` may bind names that no statement shows, or rebind those that one does."""
    if not injectors:
        return
    bindings, pins = facts.bindings, facts.links.pins
    known = {*bindings.binders, *bindings.rebinders, *BUILTINS, *MODULE_ATTRIBUTES}
    for unit in (unit for unit in facts.units if unit.index not in bindings.import_units):
        unknown = [ref for ref in unit.scan.references if ref.name not in known and ref.when is not When.ANNOTATION]
        expects_absence = b"NameError" in facts.source.data[unit.start : unit.end]
        for reference in unknown:
            if (
                reference.when is When.CALL
                and not expects_absence
                and can_replace(facts.source, reference.node, reference.name)
            ):
                _look_up_on_source(facts, unit, reference.name, injectors[-1])
            else:
                pins.setdefault(
                    unit.index, f"reads `{reference.name}`, which line {injectors[0].line} may bind dynamically"
                )
    assigned = {text.decode() for unit in injectors for text in _assigned_names(facts, unit)} & bindings.binders.keys()
    handles = {name for unit in injectors if unit.kind is Kind.ASSIGNMENT for name in unit.scan.binds}
    for unit in facts.units:
        changed = (ref for ref in unit.scan.references if ref.name in handles and ref.use is Use.MUTATE)
        assigned.update(reference.attributes[0] for reference in changed)
    pin_readers(facts, assigned, f"which may be rebound through the module's namespace (line {injectors[0].line})")


def _look_up_on_source(facts: ModuleFacts, unit: Unit, name: str, binder: Unit) -> None:
    """Has a name that no statement shows treated as a variable of the source."""
    bindings = facts.bindings
    bindings.defined[name] = bindings.rebinders[name] = [binder.index]
    bindings.presence[name] = Presence.MAYBE
    if unit is not binder:
        facts.links.calls[unit.index][binder.index] += 1
    for index, run in facts.links.runs.items():
        if index > binder.index and any(key[0] == unit.index for key in run):
            facts.links.needs[index].setdefault(binder.index, name)


def _assigned_names(facts: ModuleFacts, unit: Unit) -> list[bytes]:
    """What a unit seems to assign in a namespace: `["name"] = `, `"name",`, `].name = ` or `(name=`."""
    pattern = rb"""["'](\w+)["']\s*(?:\]\s*\S?=[^=]|[,:])|(?:\]\.|[(,]\s*)(\w+)\s*\S?=[^=]"""
    return [b"".join(groups) for groups in re.findall(pattern, facts.source.data[unit.start : unit.end])]


def pin_readers(facts: ModuleFacts, names: set[str], why: str) -> None:
    for unit in facts.units if names else ():
        for reference in unit.scan.references:
            if reference.name in names and reference.when is When.CALL:
                facts.links.pins.setdefault(unit.index, f"reads `{reference.name}`, {why}")


def pin_variables_in_namespace(facts: ModuleFacts) -> None:
    """A variable that has moved is served by the forwarder, and so is not in `globals()`."""
    pins, bindings = facts.links.pins, facts.bindings
    for name, rebinders in bindings.rebinders.items():
        if name not in bindings.binders and not name.startswith("_") and "__all__" not in bindings.binders:
            pins.setdefault(rebinders[0], f"alone binds `{name}`, so `import *` finds that only after it has run")
    looking = [unit for unit in facts.units if unit.index in pins and unit.index not in facts.traits.generated]
    for unit, call in [(each, found) for each in looking for found, _ in each.scan.namespace_calls]:
        text = facts.source.data[unit.start : unit.end].decode()
        for name, rebinders in bindings.rebinders.items():
            # Text that `eval` gets from elsewhere is beyond reading, and is warned of.
            if last_name(call) not in ("eval", "exec") or name in text:
                pins.setdefault(rebinders[0], f"rebinds `{name}`, which line {call.lineno} may look up by its name")


def _is_harmless(facts: ModuleFacts, unit: Unit, call: ast.Call) -> bool:
    """Not the builtin at all; or it runs a fixed text that names nothing from the module's other units."""
    if last_name(call) in facts.bindings.binders:
        return True
    code = call.args[0] if call.args else None
    if isinstance(code, ast.Call) and last_name(code) == "compile" and code.args:
        code = code.args[0]
    if (text := string_value(code)) is None:
        return False
    words = set(re.findall(r"\w+", text))
    defines = set(re.findall(r"(?:def|class|import|as) +(\w+)|(\w+) *=[^=]", text))
    own = set(unit.scan.binds)
    return words & facts.bindings.binders.keys() <= own and all("".join(pair) in own for pair in defines)
