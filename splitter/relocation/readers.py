"""Tells whether a string that looks like a dotted name is read as one, from where it stands and where it goes."""

import ast
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from splitter.model.library import is_standard
from splitter.model.statements import last_name, string_value
from splitter.project import Project
from splitter.project.modules import top_of
from splitter.relocation.references import FileReferences

LOADERS = ("import_module", "import_string", "__import__", "resolve_name", "symbol_by_name", "locate", "load_object")
"""Functions that make an object of any dotted name."""

_TAKE_MODULES = re.compile(
    r"import_?(module|string|orskip|_)|_?_import__|find_spec|run_module|patch|resolve_name|include|symbol_by_name"
    r"|(config_)?from_object|autodiscover_tasks|load_extension|load_object|setattr|delattr"
)
_LISTS_OF_MODULES = re.compile(
    r"pytest_plugins|extensions|__lazy_modules__|(celery_)?(imports|include)|.*(_apps|_modules?|_plugins|urlconf)", re.I
)
_CONTAINERS = ast.List | ast.Tuple | ast.Set | ast.BinOp | ast.IfExp | ast.BoolOp | ast.Starred
_DATA_WORDS = {
    "topic", "table", "tablename", "event", "queue", "channel", "metric", "permission", "perm", "label", "routing",
    "exchange", "subject", "signal", "collection", "index", "cache", "prefix", "namespace", "scope", "bucket", "stream",
    "schema", "column", "foreignkey", "foreign", "through", "publish", "emit", "subscribe", "incr", "increment",
    "gauge", "timing", "counter", "span", "flag", "action", "message", "text", "title",
    "reverse", "redirect", "url",
}  # fmt: skip
_CODE_WORDS = {
    "task", "handler", "backend", "class", "cls", "module", "plugin", "callback", "func", "function", "factory",
    "import", "loader", "middleware", "processor", "hook", "target", "entrypoint", "callable", "job", "enqueue", "view",
    "dotted", "receiver", "listener", "consumer", "worker", "patch", "mock", "stub",
}  # fmt: skip


def takes_module(file: FileReferences, node: ast.AST, seen: tuple[ast.AST, ...] = ()) -> bool:
    """Whether a value stands where a module's name is expected, or gets there through the file's variables."""
    parent = file.parents[node]
    if isinstance(parent, ast.JoinedStr | ast.FormattedValue):
        is_first = isinstance(parent, ast.FormattedValue) or parent.values[0] is node
        return is_first and takes_module(file, parent, seen)
    if isinstance(parent, ast.keyword) and _LISTS_OF_MODULES.fullmatch(parent.arg or "") and isinstance(node, ast.List):
        return True
    if call := file.call_around(node):
        return _is_module_argument(call, node)
    if isinstance(parent, ast.Subscript):
        return last_name(parent.value) == "modules"
    if isinstance(parent, ast.Compare):
        return any(last_name(side) in ("modules", "__module__") for side in (parent.left, *parent.comparators))
    if isinstance(parent, _CONTAINERS):
        if any(string_value(flag) == "-m" and value is node for flag, value in pairwise(getattr(parent, "elts", ()))):
            return True
        # In `prefix + "name"` and in `include(("app.urls", "app"))`, only the first part is a module's name.
        is_pair = isinstance(parent, ast.Tuple) and last_name(file.call_around(parent)) == "include"
        is_first = next(ast.iter_child_nodes(parent)) is node
        is_whole = not is_pair and (not isinstance(parent, ast.BinOp) or not isinstance(node, ast.Constant))
        return (is_first or is_whole) and takes_module(file, parent, seen)
    targets = _targets(parent)
    if any(_LISTS_OF_MODULES.fullmatch(last_name(target)) or _names_django_app(file, target) for target in targets):
        return True
    names = [target for target in targets if isinstance(target, ast.Name) and target not in (node, *seen)]
    return any(takes_module(file, use, (*seen, *names)) for name in names for use in file.uses_of(name))


def _is_module_argument(call: ast.Call, node: ast.AST) -> bool:
    called = last_name(call)
    receiver = last_name(call.func.value) if isinstance(call.func, ast.Attribute) else ""
    if call.args[:1] == [node]:
        is_listed = called in ("append", "extend") and _LISTS_OF_MODULES.fullmatch(receiver)
        return receiver in ("modules", "patch") or bool(is_listed or _TAKE_MODULES.fullmatch(called))
    first = call.args[0] if call.args else None
    is_keyed = last_name(first) == "modules" or _LISTS_OF_MODULES.fullmatch(string_value(first) or "")
    return called == "import_module" or (called in ("setitem", "delitem", "setdefault") and bool(is_keyed))


def _targets(node: ast.AST) -> list[ast.expr]:
    """What an assignment or a loop binds."""
    if isinstance(node, ast.Assign):
        return node.targets
    return [node.target] if isinstance(node, ast.AnnAssign | ast.AugAssign | ast.For | ast.comprehension) else []


def _names_django_app(file: FileReferences, target: ast.expr) -> bool:
    owner = file.parents.get(file.parents[target])
    is_config = isinstance(owner, ast.ClassDef) and any(last_name(base).endswith("Config") for base in owner.bases)
    return is_config and last_name(target) == "name"


def is_given_to_a_library(file: FileReferences, project: Project, node: ast.AST) -> bool:
    """Whether a value is in the arguments of a third party's function, or of a method of what one returned."""
    call = next((each for each in file.enclosing(node) if isinstance(each, ast.Call)), None)
    for _ in range(2):
        root = next((each for each in ast.walk(call.func) if isinstance(each, ast.Name)), None) if call else None
        binder = next(iter(file.variables.binders(root.id, root)), None) if root else None
        if isinstance(binder, ast.alias):
            module = top_of(file.imports[binder].module)
            return not is_standard(module) and not project.modules.find(module, file.source.path)
        value = getattr(file.parents[binder], "value", None) if binder else None
        call = value if isinstance(value, ast.Call) else None
    return False


def labels_of(file: FileReferences, node: ast.AST) -> Iterator[str]:
    """The keys, keywords, functions and variables that a value is filed under, nearest first."""
    for parent in file.enclosing(node):
        if isinstance(parent, ast.Dict) and node in parent.values:
            yield string_value(parent.keys[parent.values.index(node)]) or ""
        elif isinstance(parent, ast.keyword):
            yield parent.arg or ""
        elif isinstance(parent, ast.Call | ast.Compare):
            yield last_name(getattr(parent, "left", parent))
        yield from map(last_name, _targets(parent))
        node = parent


def labels_say_code(labels: Iterable[str], last_words_only: bool = False) -> bool | None:
    """Whether the nearest label that tells anything speaks of code, and not of data. Its last word counts most."""
    for label in labels:
        words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", label)
        for word in map(str.lower, words[-1:] if last_words_only else reversed(words)):
            forms = {word, word.removesuffix("s"), word.removesuffix("es")}
            if not forms.isdisjoint(_CODE_WORDS | _DATA_WORDS):
                return not forms.isdisjoint(_CODE_WORDS)
    return None
