"""Has the patches of a moved name reach the modules that now read it, so that no forwarder is needed."""

import ast
from collections.abc import Collection, Iterator

from splitter.drafting.context import MoveContext
from splitter.facts.importer import Importer, Write
from splitter.model.statements import dotted_parts, string_value
from splitter.project.source import Edit, splice
from splitter.rewrite.import_edits import margin_of

Patch = tuple[Importer, Write]


def can_retarget(context: MoveContext, name: str, patches: list[Patch], reader: str) -> bool:
    """Whether the patches can name the one module that reads the name, as nobody looks for it on the old one."""
    for importer in context.facts.outside.importers:
        imports_it = name in importer.taken and not any(patcher is importer for patcher, _ in patches)
        looks_it_up = name in importer.late_names | importer.indirect_reads or any(
            node.attr == name for node in importer.reads
        )
        if imports_it or looks_it_up:
            return False
        if any(str(node.value).startswith(f"{context.facts.module}.{name}.") for node in importer.patch_strings):
            return False
    return _may_edit(context, patches) and all(
        is_plain_string(importer, write.node)
        or (reader in context.inside and _is_module_name(write) and _is_undone(context, importer, write))
        for importer, write in patches
    )


def can_repeat(context: MoveContext, patches: list[Patch]) -> bool:
    """Whether each patch is a statement that can be written once more for each module that reads the name."""
    return _may_edit(context, patches) and all(_repeatable_call(importer, write) for importer, write in patches)


def retargeting_edits(context: MoveContext, patch: Patch, reader: str) -> Iterator[Edit]:
    """Turns `big` into `big.reader`. A patch that names its target in a string is edited with the other strings."""
    importer, write = patch
    if write.node and _is_module_name(write):
        end = importer.source.span(write.node)[1]
        yield Edit(end, end, _below_source(context, reader))


def repeating_edits(context: MoveContext, patch: Patch, readers: Collection[str]) -> Iterator[Edit]:
    importer, write = patch
    source, call = importer.source, _repeatable_call(importer, write)
    assert call and write.node
    (start, end), margin = source.span(call), margin_of(source, call) or b""
    below = source.line_starts[call.end_lineno or call.lineno]
    unended = b"" if source.data[:below].endswith((b"\n", b"\r")) else source.newline
    arguments = call.value.args if isinstance(call.value, ast.Call) else []
    copies = []
    for reader in sorted(readers):
        if _is_module_name(write) and reader in context.inside:
            target = source.span(write.node)[1]
            edit = Edit(target, target, _below_source(context, reader))
        else:
            last = arguments[1] if _is_module_name(write) else write.node
            quote = source.text(last)[-1:]
            text = quote + f"{context.names[reader]}.{write.name}".encode() + quote
            edit = Edit(source.span(write.node)[0], source.span(last)[1], text)
        copies.append(margin + splice(source.data, [edit], start, end) + source.newline)
    yield Edit(below, below, unended + b"".join(copies))


def is_plain_string(importer: Importer, node: ast.expr | None) -> bool:
    """Whether a string's text is its value between quotes, so that it can be edited in place."""
    value = string_value(node)
    return node is not None and value is not None and importer.source.text(node)[1:-1] == value.encode()


def _may_edit(context: MoveContext, patches: list[Patch]) -> bool:
    options = context.placement.options
    if options.keep_importers or any(importer.stand_in for importer in context.facts.outside.importers):
        return False
    paths = {importer.path for importer, _ in patches}
    return paths.isdisjoint((*context.names, *options.left_alone)) and not any(
        map(context.project.settings.excludes, paths)
    )


def _is_undone(context: MoveContext, importer: Importer, write: Write) -> bool:
    """Whether a test, or a tool such as `patch.object`, makes the write. Any other lasts, for anyone to look up."""
    if context.facts.is_test_file(importer.path):
        return True
    calls = (node for node in ast.walk(importer.source.tree) if isinstance(node, ast.Call))
    return any(isinstance(call.func, ast.Attribute) and write.node in call.args[:1] for call in calls)


def _is_module_name(write: Write) -> bool:
    return write.node is not None and bool(dotted_parts(write.node))


def _below_source(context: MoveContext, path: str) -> bytes:
    return context.names[path].removeprefix(context.facts.module).encode()


def _repeatable_call(importer: Importer, write: Write) -> ast.Expr | None:
    """Finds the statement `monkeypatch.setattr(...)` of a patch, if it has its lines to itself and a plain value."""
    source = importer.source
    if b".setattr(" not in source.data or not (_is_module_name(write) or is_plain_string(importer, write.node)):
        return None
    for node in ast.walk(source.tree):
        match node:
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(), "setattr"), [first, *rest], keywords)) if (
                first is write.node
            ):
                values = (*rest, *(keyword.value for keyword in keywords))
                is_plain = all(isinstance(each, ast.Constant | ast.Lambda) or dotted_parts(each) for each in values)
                after = source.line(node.end_lineno or node.lineno)[node.end_col_offset :].strip()
                has_own_lines = margin_of(source, node) is not None and after[:1] in (b"", b"#")
                return node if is_plain and has_own_lines and len(rest) == 1 + _is_module_name(write) else None
    return None
