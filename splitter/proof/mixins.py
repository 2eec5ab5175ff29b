"""Compares a class whose methods left for new base classes: each name must still find the same function."""

import ast
import copy
import re
from collections import defaultdict
from collections.abc import Iterator

from splitter.proof import generated
from splitter.proof.change import ChangeMap, Pair
from splitter.proof.modules import Item
from splitter.proof.statements import FUNCTIONS, chain_of, defined_by, is_docstring, last_name, within
from splitter.proof.trees import align

_PRIVATE = re.compile(r"__\w*[^_]_?")
_HOOKS = {"__init_subclass__", "__class_getitem__", "__slots__"}


def compare_class(change: ChangeMap, old: Item, new: Item, unclaimed: dict[Item, None]) -> bool:
    """Compare a class with its new form and its mixins taken together. `False` if it has no mixins."""
    bases = {base: mixin for base in new.node.bases if (mixin := _mixin(change, new, base, unclaimed))}
    mixins = list(dict.fromkeys(bases.values()))
    if not mixins:
        return False
    for mixin in mixins:
        del unclaimed[mixin]
    whole = copy.copy(new.node)
    whole.bases = [base for base in new.node.bases if base not in bases]
    moved = {
        mixin: [_undecorated(change, old, mixin, member, unclaimed) for member in _members(mixin.node)]
        for mixin in mixins
    }
    whole.body = _gathered(old.node, new.node, [member for members in moved.values() for member in members])
    alignment = align(old.nodes, [whole])
    if alignment is None:
        _report_differences(change, old, new, moved)
        return True
    change.pairs.append(Pair(old, new, alignment.leaves, tuple(mixins)))
    for mixin, line, name, problem in _hazards(change, new, bases, whole):
        change.report("resolves", name, mixin.path, line, f"`{new.symbol}.{name}` {problem}")
    return True


def _mixin(change: ChangeMap, item: Item, base: ast.expr, unclaimed: dict[Item, None]) -> Item | None:
    found = _definition(change, item, base.value if isinstance(base, ast.Subscript) else base)
    return found if found and found in unclaimed and isinstance(found.node, ast.ClassDef) else None


def _definition(change: ChangeMap, item: Item, name: ast.expr) -> Item | None:
    chain = chain_of(name)
    origins = list(change.after.follow(item.module, chain, item.index).origins) if chain else []
    return origins[0].item if len(origins) == 1 else None


def _undecorated(change: ChangeMap, old: Item, mixin: Item, member: ast.stmt, unclaimed: dict[Item, None]) -> ast.stmt:
    """Return a method without the new, innermost decorator that gives it the name which it had in `old`."""
    if not isinstance(member, FUNCTIONS) or not member.decorator_list:
        return member
    decorator = member.decorator_list[-1]
    keeper = _definition(change, mixin, decorator) if isinstance(decorator, ast.Name) else None
    if not keeper or not generated.is_name_keeper(keeper, old.node.name, change.before.name_of(old.path)):
        return member
    if any(keeper.node.name in _names(each) for each in mixin.node.body):  # There the name may mean something else.
        return member
    if keeper in unclaimed:
        del unclaimed[keeper]
        change.generated.append(keeper)
    member = copy.copy(member)
    member.decorator_list = member.decorator_list[:-1]
    return member


def _members(mixin: ast.ClassDef) -> list[ast.stmt]:
    """Return what is left of a mixin without its docstring, its empty `__slots__` and what only type checkers read."""
    return [node for node in mixin.body[is_docstring(mixin.body[0]) :] if not _is_scaffolding(node)]


def _is_scaffolding(node: ast.stmt) -> bool:
    match node:
        case ast.If(test=ast.UnaryOp(op=ast.Not(), operand=test), body=[ast.Assign() as slots], orelse=[]):
            return last_name(test) == "TYPE_CHECKING" and _is_scaffolding(slots)
        case ast.If(test=test, orelse=[]):
            return last_name(test) == "TYPE_CHECKING"
        case ast.Assign(targets=[ast.Name(id="__slots__")], value=ast.Tuple(elts=[])) | ast.AnnAssign(value=None):
            return True
    return False


def _gathered(old: ast.ClassDef, new: ast.ClassDef, moved: list[ast.stmt]) -> list[ast.stmt]:
    """Return the new body, with the moved members put back where they were."""
    waiting = defaultdict(list)
    for member in moved:
        waiting[_names(member)].append(member)
    staying = list(reversed(new.body))
    body = []
    for member in old.body:
        if queue := _names(member) and waiting[_names(member)]:
            body.append(queue.pop(0))
        elif staying:
            body.append(staying.pop())
    return [*body, *reversed(staying), *(member for queue in waiting.values() for member in queue)]


def _names(member: ast.stmt) -> tuple[str, ...]:
    match member:
        case ast.Assign(targets=[ast.Attribute(value=ast.Name(id=method))], value=ast.Constant()):
            return (method,)  # `save.alters_data = True` belongs to its method.
    return tuple(name for node in within(member) for name in defined_by(node))


def _report_differences(change: ChangeMap, old: Item, new: Item, mixins: dict[Item, list[ast.stmt]]) -> None:
    """Report differences member by member, since a diff of the whole class would be mostly the move."""
    count = len(change.findings)
    now = defaultdict(list)
    for owner, members in {new: new.node.body, **mixins}.items():
        for member in members:
            now[_names(member)].append(Item(owner.module, owner.index, (member,)))
    for member in old.node.body:
        was = Item(old.module, old.index, (member,))
        if not now[_names(member)]:
            change.report_vanished(was)
        elif align(was.nodes, (partner := now[_names(member)].pop(0)).nodes) is None:
            change.report_edit(was, partner)
    for item in (item for items in now.values() for item in items if not isinstance(item.node, ast.Pass)):
        change.report_appeared(item)
    if len(change.findings) == count:
        change.report_edit(old, new)
    change.edited += [(old, mixin) for mixin in mixins]


def _hazards(
    change: ChangeMap, new: Item, bases: dict[ast.expr, Item], whole: ast.ClassDef
) -> Iterator[tuple[Item, int, str, str]]:
    """Yield whatever makes a method mean something else in a base class."""
    order = [new, *bases.values()]
    members = {owner: owner.node.body if owner is new else _members(owner.node) for owner in order}
    owners = defaultdict(set)
    for owner in order:
        for name in (name for member in members[owner] for name in _names(member)):
            owners[name].add(order.index(owner))
    last = max(map(new.node.bases.index, bases))
    ahead = [base for base in new.node.bases[:last] if base not in bases]
    has_slots = 0 in owners.get("__slots__", ())
    for rank, owner in enumerate(order):
        node = owner.node
        if rank and has_slots and not any("__slots__" in _names(member) for member in node.body):
            yield owner, owner.line, "__slots__", f"has no effect, since `{node.name}` has none"
        if rank and (node.decorator_list or not all(_is_harmless_base(base, whole) for base in node.bases)):
            yield owner, owner.line, "__mro__", f"changes, since `{node.name}` has bases or decorators of its own"
        for member in members[owner]:
            for name in _names(member)[:1] if isinstance(member, FUNCTIONS) or rank else ():
                if problem := _hazard(member, name, rank, owners, node.name.lstrip("_") == whole.name.lstrip("_")):
                    yield owner, member.lineno, name, problem
                elif rank and (base := next((base for base in ahead if _may_define(change, new, base, name)), None)):
                    yield owner, member.lineno, name, f"may now be found in `{ast.unparse(base)}` first"


def _hazard(member: ast.stmt, name: str, rank: int, owners: dict[str, set[int]], same_name: bool) -> str | None:
    if rank and len(owners[name]) > 1:
        return "is defined in more than one class"
    if rank and name in _HOOKS:
        return "would act on the class that it came from"
    if name == "__eq__" and owners.get("__hash__", {rank}) != {rank}:
        return "is parted from `__hash__`"
    nodes = list(ast.walk(member))
    local = {node.arg for node in nodes if isinstance(node, ast.arg)}
    local |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    for node in nodes:
        match node:
            case ast.Attribute(value=ast.Call(func=ast.Name(id="super"), args=arguments), attr=attribute):
                if any(place > (0 if arguments else rank) for place in owners.get(attribute, ())):
                    return f"now reaches a mixin with `super().{attribute}`"
            case ast.Name(id="__class__") if rank:
                return "reads `__class__`, which is now the mixin"
            case ast.Name(id=variable) if variable in local:
                continue
        word = last_name(node) or (name if node is member else "")
        if rank and not same_name and _PRIVATE.fullmatch(word):
            return f"uses `{word}`, which is mangled with the name of its class"
    return None


def _is_harmless_base(base: ast.expr, whole: ast.ClassDef) -> bool:
    name = last_name(base.value if isinstance(base, ast.Subscript) else base)
    return name in ("object", "Generic") or any(ast.dump(base) == ast.dump(old) for old in whole.bases)


def _may_define(change: ChangeMap, item: Item, base: ast.expr, name: str) -> bool:
    """Whether a base that comes before a mixin may have a name: an earlier mixin can be read, others can't."""
    chain = chain_of(base)
    origins = change.after.follow(item.module, chain, item.index).origins if chain else ()
    classes = [origin.item.node for origin in origins if origin.item and isinstance(origin.item.node, ast.ClassDef)]
    return not classes or any(node.bases or any(name in _names(member) for member in node.body) for node in classes)
