"""Checks what libraries and the project's own hooks read from a definition: its annotations and its `__module__`."""

import ast
import re
from collections.abc import Iterator

from splitter.project.risks import RiskKind
from splitter.proof import generated, inert
from splitter.proof.change import ChangeMap, Pair
from splitter.proof.effects import EffectReader
from splitter.proof.findings import Finding
from splitter.proof.modules import Item
from splitter.proof.references import expression_in
from splitter.proof.statements import DEFINITIONS, FUNCTIONS, last_name, parameters_of, string_of

_HINTS_TAKEN = re.compile(rb"get_type_hints\(\s*(\w+)\s*[,)]")
_MODULE_READ = re.compile(rb"\b(\w+)\.__module__\b(?! = )")


def check_introspection(change: ChangeMap, reader: EffectReader) -> None:
    pinned = {pin[0][-1] for item in change.generated if (pin := generated.pinned_module(item))}
    readers = [module.source.data for module in change.old if b".__module__" in module.source.data]
    for module, pairs in change.pairs_by_module.items():
        if module.path not in change.flows or module.path in change.renamed:
            continue
        hinted = {name.decode() for name in _HINTS_TAKEN.findall(module.source.data)}
        read = {name.decode() for each in readers for name in _MODULE_READ.findall(each)}
        for pair in (pair for pair in pairs if isinstance(pair.old.node, DEFINITIONS)):
            if reason := _why_annotations_matter(reader, pair.old, hinted):
                _check_annotations(change, pair, reason)
            if change.has_moved(pair.old, pair.new) and pair.old.node.name not in pinned:
                _check_module_name(change, reader, pair, read)


def _why_annotations_matter(reader: EffectReader, item: Item, hinted: set[str]) -> str:
    node = item.node
    if node.name in hinted:
        return "`get_type_hints` evaluates it"
    if isinstance(node, ast.ClassDef):
        bases = {last_name(base.value if isinstance(base, ast.Subscript) else base) for base in node.bases}
        has_reader = node.decorator_list or bases - {"object", "ABC", "Generic", "Protocol"}
        return "a base class or decorator may evaluate it" if has_reader else ""
    for written, name in _outside_decorators(reader, item):
        if not inert.is_familiar(name) or name.startswith("fastapi."):
            return f"`{ast.unparse(written)}` may evaluate it"
    return ""


def _check_annotations(change: ChangeMap, pair: Pair, reason: str) -> None:
    """Report a name in an annotation that could be evaluated at run time, and no longer can."""
    old, new = pair.old, pair.new
    had = set(_annotated_names(old.node))
    for name in dict.fromkeys(_annotated_names(new.node)):
        is_only_typed = change.after.lookup(new.module, name, typing=True) and not change.after.lookup(new.module, name)
        if is_only_typed and name in had and change.before.lookup(old.module, name):
            message = f"`{name}` in an annotation of `{old.symbol}` is no longer bound at run time, and {reason}"
            finding = Finding("resolves", name, new.path, new.line, message)
            change.suspect(finding, RiskKind.ANNOTATIONS, [old.node.name, name])


def _annotated_names(node: ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef) -> Iterator[str]:
    """Yield the names in a function's signature or a class's fields, quoted or not."""
    pending: list[ast.AST | None]
    if isinstance(node, FUNCTIONS):
        pending = [node.returns, *(parameter.annotation for parameter in parameters_of(node.args))]
    else:
        pending = [member.annotation for member in node.body if isinstance(member, ast.AnnAssign)]
    for part in pending:
        if isinstance(part, ast.Name):
            yield part.id
        elif (text := string_of(part)) is not None:
            pending.append(expression_in(text))
        elif isinstance(part, ast.Subscript) and last_name(part.value) in ("Literal", "Annotated", "ClassVar"):
            is_annotated = last_name(part.value) == "Annotated" and isinstance(part.slice, ast.Tuple)
            pending += getattr(part.slice, "elts", [])[:1] if is_annotated else []
        elif part and not isinstance(part, ast.Call):
            pending += ast.iter_child_nodes(part)


def _check_module_name(change: ChangeMap, reader: EffectReader, pair: Pair, read: set[str]) -> None:
    """Report a definition that gets another `__module__` though something goes by it."""
    old, new = pair.old, pair.new
    is_read = old.node.name in read
    if not (is_read or old.node.decorator_list or isinstance(old.node, ast.ClassDef)):
        return
    was = change.before.follow(old.module, ("__name__",), old.index).origins
    if was == change.after.follow(new.module, ("__name__",), new.index).origins:
        return
    tasks = [
        written
        for written, name in _outside_decorators(reader, old)
        if name.rpartition(".")[2] in inert.TASK_DECORATORS and name.startswith(inert.TASK_QUEUES)
    ]
    if tasks and not _names_its_task(old):
        reason = f"`{ast.unparse(tasks[0])}` names the task after it"
    elif hook := reader.reader_of_module_name(old):
        reason = f"`{hook}` reads it"
    else:
        if is_read:
            change.notes.append(f"Code reads `{old.node.name}.__module__`, which changes ({new.path}:{new.line}).")
        return
    message = f"the `__module__` of `{old.symbol}` is now {change.after.name_of(new.path)}, and {reason}"
    change.suspect(Finding("resolves", old.symbol, new.path, new.line, message), RiskKind.MODULE_NAME, [old.node.name])


def _names_its_task(item: Item) -> bool:
    keywords = (keyword for decorator in item.node.decorator_list for keyword in getattr(decorator, "keywords", ()))
    return any(keyword.arg in ("name", "actor_name") for keyword in keywords)


def _outside_decorators(reader: EffectReader, item: Item) -> Iterator[tuple[ast.expr, str]]:
    """Yield each decorator from outside the project as it is written, with its dotted name."""
    for decorator in item.node.decorator_list:
        callee = decorator.func if isinstance(decorator, ast.Call) else decorator
        if name := reader.objects.evaluate(item, callee):
            yield callee, name
