"""Knows the names that Python, test runners or callers from outside may ask a module for."""

import ast
import posixpath
import re

from splitter.deadcode.modules import ScannedModule
from splitter.model.library import TEST_HOOKS, is_test_file
from splitter.model.statements import last_name
from splitter.model.units import Kind, Unit
from splitter.templates.boilerplate import REEXPORTED

_FOUND_BY_TEST_RUNNERS = re.compile(r"(?i:test).*|pytest_.*|load_tests|collect_ignore.*|setup|teardown")
_READ_BY_TOOLS = re.compile(
    r"(^|/)(conf|settings|urls|[aw]sgi|apps|gunicorn\.conf|noxfile|fabfile|dodo"
    r"|(migrations|versions|settings)/\w+)\.py$"
)
_OWN_NAMESPACE = (  # One pattern with these as alternatives would be many times slower.
    rb"modules\s*(\[|\.get\()\s*__name__",
    rb"__import__\(\s*__name__",
    rb"import_module\(\s*__name__",
    rb"import __main__",
)


def holds_tests(module: ScannedModule) -> bool:
    return is_test_file(module.path) or posixpath.basename(module.path) == "conftest.py"


def is_found_by_name(module: ScannedModule, name: str) -> bool:
    if (name.startswith("__") and name.endswith("__")) or name in ("_", REEXPORTED):
        return True
    if not holds_tests(module):
        return False
    return (
        bool(_FOUND_BY_TEST_RUNNERS.fullmatch(name))
        or name in TEST_HOOKS
        or any(map(_may_be_test, module.binders[name]))
    )


def is_public(module: ScannedModule, name: str, is_imported: bool, is_starred: bool) -> bool:
    """Whether code outside the repository has a right to the name."""
    if name.startswith("_") or _is_only_tests(module):
        return False
    # Whatever loads a module that nothing imports may look for names that it has agreed on.
    if not is_imported and not module.path.endswith("__init__.py"):
        return True
    return "__all__" not in module.binders and (is_starred or not _is_private(module))


def is_exported(module: ScannedModule, name: str) -> bool:
    """Whether a public package exports a name without listing it in `__all__`."""
    if name.startswith("_") or not module.path.endswith("__init__.py") or _is_private(module):
        return False
    is_marked = any(imported.alias == imported.member for imported in module.imports.get(name, ()) if imported.member)
    return is_marked or "__all__" not in module.binders


def _is_private(module: ScannedModule) -> bool:
    return any(part.startswith("_") and not part.endswith("__") for part in module.name.split("."))


def _is_only_tests(module: ScannedModule) -> bool:
    """Whether a module is one of tests, unlike a library's `test.py` or `testing.py`, which has tools for them."""
    is_named_so = re.fullmatch(r"test_.*|.*_test\.py|tests\.py", posixpath.basename(module.path))
    return bool(is_named_so) and any(name.lower().startswith("test") for name in module.binders)


def is_read_by_tools(module: ScannedModule) -> bool:
    return bool(_READ_BY_TOOLS.search(module.path))


def looks_itself_up(module: ScannedModule) -> str | None:
    lines = [call.lineno for unit in module.units for call, _ in unit.scan.namespace_calls]
    data = module.source.data
    lookups = filter(None, (re.search(pattern, data) for pattern in _OWN_NAMESPACE))
    lines += sorted(module.source.line_at(found.start()) for found in lookups)
    if b"__annotations__" in data:
        lines += [one.line for unit in module.units for one in unit.scan.references if one.name == "__annotations__"]
    return f"{module.path}:{lines[0]}" if lines else None


def _may_be_test(unit: Unit) -> bool:
    if unit.kind is Kind.CLASS and any(key.startswith("test") for key in unit.scan.bodies):
        return True
    decorators: list[ast.expr] = getattr(unit.node, "decorator_list", [])
    bases: list[ast.expr] = getattr(unit.node, "bases", [])
    return any("fixture" in last_name(node) or "Test" in last_name(node) for node in (*decorators, *bases))
