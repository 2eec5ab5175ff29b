"""Adding, removing and retargeting single imports, in the layout that a file already has."""

import ast
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from enum import IntEnum
from typing import Any, NamedTuple

from splitter.carry.drafts import Draft, Insertion, Spot
from splitter.carry.outline import DOCSTRING, Block, is_typing_guard
from splitter.carry.snapshot import Binding, Module
from splitter.model.library import is_standard
from splitter.model.references import Function, Import
from splitter.model.statements import first_line, is_string_statement, nested_statements
from splitter.project.source import Edit, Source, splice
from splitter.rewrite import import_edits
from splitter.rewrite.rendering import Style, guarded, sort_key, spell_module

_WIDTH = 88
_NAME_ORDERS: tuple[Callable[[str], Any], ...] = (str, str.lower, sort_key)


class _Section(IntEnum):
    FUTURE, STANDARD, THIRD_PARTY, OWN, RELATIVE = range(5)


class _Rank(NamedTuple):
    """The order of import statements."""

    section: _Section
    is_from: bool
    minus_dots: int
    module: str


def spell(bindings: Sequence[Binding], package: str) -> str:
    """One statement, for bindings from one module."""
    first = bindings[0]
    if not first.member:
        return f"import {_aliased(first.module, first.alias)}"
    names = ", ".join(_aliased(binding.member or "", binding.alias) for binding in bindings)
    return f"from {spell_module(first.module, package, first.relative)} import {names}"


def retarget_statement(
    module: Module, node: Import, targets: Mapping[Binding, Binding | None], package: str
) -> list[Edit]:
    """Edits that give each binding its target, or drop it, for a file in `package`."""
    source = module.source
    rewritten = {old: new for old, new in targets.items() if new and (new.member, new.alias) != (old.member, old.alias)}
    rewritten |= {old: new for old, new in targets.items() if new and not old.member and new != old}
    if rewritten:
        statements = (spell([new], package) for new in targets.values() if new)
        margin = import_edits.margin_of(source, node)
        separator = b"; " if margin is None else b"\n" + margin
        return [Edit(*source.span(node), separator.join(map(str.encode, statements)))]
    if isinstance(node, ast.Import):
        dropped = [old.node for old, new in targets.items() if old.node and not new]
        return import_edits.remove_aliases(source, node, dropped) if dropped else []
    written = "." * node.level + (node.module or "")
    modules = {
        old.node: spell_module(new.module, package, new.relative) if new else None
        for old, new in targets.items()
        if old.node
    }
    moved = {alias: spelled for alias, spelled in modules.items() if spelled != written}
    return import_edits.retarget(source, node, moved) if moved else []


def without(module: Module, bindings: Collection[Binding]) -> bytes:
    """The file without some of its imports, wherever they stand."""
    source, gone = module.source, {binding.node for binding in bindings}
    draft = Draft(module.root)
    for block in module.blocks:
        held = {binding.statement for binding in bindings if binding.statement and block.holds(binding.statement)}
        only_imports = block.kind == "import" or block.is_optional_import
        if held and only_imports and all(each.node in gone for each in module.bindings_in(block)):
            draft.replace(block, None)
        elif held:
            aliases = {node: [alias for alias in node.names if alias in gone] for node in held if node}
            edits = [edit for node in aliases for edit in import_edits.remove_aliases(source, node, aliases[node])]
            draft.replace(block, splice(source.data, edits, block.start, block.end))
    return draft.render()


def retargeted(module: Module, bindings: Collection[Binding], target: str) -> bytes:
    """The file with some of its imports taken from another module."""
    edits = []
    for node in filter(None, {binding.statement for binding in bindings}):
        targets = {
            each: replace(each, module=target) if each in bindings else each for each in module.bindings_of(node)
        }
        edits += retarget_statement(module, node, targets, module.package)
    return splice(module.source.data, edits)


def with_import(module: Module, binding: Binding, after: Block | None = None, apart: bool = False) -> bytes:
    """The file with one more import: among those at its top, or else right after a given block.

    `apart` keeps it out of existing statements, where it could load a module before its turn.
    """
    source = module.source
    top = _leading_blocks(module)
    reachable = [] if apart else module.blocks if after else top
    for other in (each for block in reachable if block.kind == "import" for each in module.bindings_in(block)):
        fits = other.module == binding.module and other.for_typing == binding.for_typing
        if fits and binding.member not in (None, "*") and other.member not in (None, "*") and other.statement:
            return splice(source.data, _with_alias(source, other.statement, binding))
    text = _statement(module, binding)
    draft = Draft(module.root)
    guard = next((block for block in top if block.nodes and is_typing_guard(block.nodes[0])), None)
    if binding.for_typing and guard:
        last = list(nested_statements(guard.statements))[-1]
        return splice(source.data, [import_edits.insert_after(source, last, text.decode())])
    plain = [block for block in top if block.kind == "import" and block is not guard]
    if binding.for_typing:
        guarded_text = Style.of(source).render(guarded("TYPE_CHECKING", text.decode()))
        spot, insertion = _after_header(module, top), Insertion(guarded_text, b"\n", b"\n")
    elif after:
        spot, insertion = Spot(after, "after"), Insertion(text)
    else:
        spot, insertion = _among(module, plain, binding, text)
    draft.insert(spot, _clear_of_code(module, spot, insertion))
    return draft.render()


def with_statement(module: Module, text: bytes) -> bytes:
    """The file with a statement below its imports."""
    draft, spot = Draft(module.root), _after_header(module, _leading_blocks(module))
    draft.insert(spot, _clear_of_code(module, spot, Insertion(text, b"\n", b"\n")))
    return draft.render()


def marked_as_offered(module: Module, bindings: Collection[Binding]) -> bytes:
    """The file with imports that nothing in it uses kept from linters."""
    nodes = filter(None, {binding.statement for binding in bindings})
    edits = [edit for node in nodes for edit in import_edits.noqa_edit(module.source, node, "F401")]
    return splice(module.source.data, edits)


def at_start_of(function: Function, statement: str, source: Source) -> Edit:
    """An edit that puts a statement first in a function, below its docstring."""
    text, body = statement.encode(), function.body
    first = body[1] if is_string_statement(body[0]) and len(body) > 1 else body[0]
    line = first_line(first)
    lead = source.line(line)[: first.col_offset]
    if lead.strip() and line == first.lineno:
        return Edit(source.span(first)[0], source.span(first)[0], text + b"; ")
    while source.line(line - 1).lstrip().startswith(b"#"):
        line -= 1
    return Edit(source.line_starts[line - 1], source.line_starts[line - 1], lead + text + source.newline)


def _statement(module: Module, binding: Binding) -> bytes:
    if not binding.member:
        return f"{spell([binding], module.package)}\n".encode()
    written = spell_module(binding.module, module.package, binding.relative)
    return Style.of(module.source).from_import(written, [_aliased(binding.member, binding.alias)]).encode()


def _aliased(name: str, alias: str | None) -> str:
    return f"{name} as {alias}" if alias else name


def _leading_blocks(module: Module) -> list[Block]:
    """The docstring and imports above the first code that isn't about the module itself."""
    blocks = []
    for block in module.blocks:
        if block.is_code and not block.is_dunder:
            break
        blocks.append(block)
    while blocks and blocks[-1].kind != "import" and blocks[-1].label != DOCSTRING:
        if blocks[-1] is module.blocks[0] and blocks[-1].kind == "comment":
            break
        blocks.pop()
    return blocks


def _after_header(module: Module, top: list[Block]) -> Spot:
    if top:
        return Spot(top[-1], "after")
    return Spot(module.blocks[0], "before") if module.blocks else Spot(module.root, "inside")


def _among(module: Module, blocks: list[Block], binding: Binding, text: bytes) -> tuple[Spot, Insertion]:
    """Where an import sorter would have it."""
    rank = _rank(binding, module.package)
    ranks = {block: _rank(module.bindings_in(block)[0], module.package) for block in blocks}
    above = next((block for block in reversed(blocks) if ranks[block] <= rank), None)
    below = next((block for block in blocks if ranks[block] > rank), None)
    if above and ranks[above].section == rank.section:
        return Spot(above, "after"), Insertion(text)
    if below and ranks[below].section == rank.section:
        return Spot(below, "before"), Insertion(text)
    if above:
        return Spot(above, "after"), Insertion(text, gap_before=b"\n")
    if below:
        return Spot(below, "before"), Insertion(text, gap_after=b"\n")
    top = [block for block in _leading_blocks(module) if block.kind != "import"]
    return _after_header(module, top), Insertion(text, b"\n", b"\n")


def _rank(binding: Binding, package: str) -> _Rank:
    if binding.relative:
        section = _Section.RELATIVE
    elif binding.module == "__future__":
        section = _Section.FUTURE
    elif is_standard(binding.module):
        section = _Section.STANDARD
    else:
        section = _Section.OWN if binding.module.split(".")[0] == package.split(".")[0] else _Section.THIRD_PARTY
    written = spell_module(binding.module, package, binding.relative)
    return _Rank(section, bool(binding.member), len(written.lstrip(".")) - len(written), written.lower())


def _clear_of_code(module: Module, spot: Spot, insertion: Insertion) -> Insertion:
    """Two blank lines part it from a function or class below."""
    following = module.blocks[module.blocks.index(spot.anchor) + (spot.side == "after") :] if module.blocks else []
    is_definition = following and following[0].nodes and isinstance(following[0].nodes[0], Function | ast.ClassDef)
    return insertion._replace(gap_after=b"\n\n") if is_definition else insertion


def _with_alias(source: Source, node: Import, binding: Binding) -> list[Edit]:
    text = _aliased(binding.member or "", binding.alias).encode()
    names = [alias.name for alias in node.names]
    order = next((order for order in _NAME_ORDERS if names == sorted(names, key=order)), None)
    index = sum(order(name) < order(binding.member or "") for name in names) if order else len(names)
    beside = node.names[min(index, len(names) - 1)]
    start, end = source.span(beside)
    lead = source.line(beside.lineno)[: beside.col_offset]
    one_to_a_line = len({alias.lineno for alias in node.names}) == len(names)
    if one_to_a_line and not lead.strip() and beside.end_lineno != node.end_lineno:
        line = lead + text + b"," + source.newline
        if index < len(names):
            return [Edit(start - len(lead), start - len(lead), line)]
        comma = b"" if source.data[end:].lstrip().startswith(b",") else b","
        below = source.line_starts[beside.lineno]
        return [Edit(end, end, comma), Edit(below, below, line)]
    is_plain_line = node.lineno == node.end_lineno and not node.col_offset and b"(" not in source.text(node)
    if is_plain_line and (node.end_col_offset or 0) + len(b", " + text) > _WIDTH:
        spelled = [source.text(alias) for alias in node.names]
        rows = b"".join(b"    " + each + b"," + source.newline for each in [*spelled[:index], text, *spelled[index:]])
        return [Edit(source.span(node.names[0])[0], source.span(node)[1], b"(" + source.newline + rows + b")")]
    return [Edit(start, start, text + b", ") if index < len(names) else Edit(end, end, b", " + text)]
