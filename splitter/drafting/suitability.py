"""Finds what makes an existing module a poor home for code that others import."""

import ast
import re
from collections.abc import Iterator

from splitter.drafting.existing import ExistingModule
from splitter.facts.loading import first_work
from splitter.facts.places import is_run_as_script
from splitter.facts.testing import may_skip_module
from splitter.manifests.mentions import working_mentions
from splitter.model.statements import is_main_guard, is_type_checking, last_name, nested_statements
from splitter.model.units import Kind
from splitter.project.generated import generated_marker
from splitter.project.modules import top_of
from splitter.project.reach import closure, directly_loaded, loaded_by, named_anywhere
from splitter.project.risks import Risk, RiskKind
from splitter.project.scanning import scan_imports

REFUSED = "the move is refused"
_LEAVES_OUT = re.compile(rb"ignore|deselect")


def unsuitable(module: ExistingModule, text: bytes) -> Iterator[Risk]:
    """Yields the doubts about a destination, given its new text. Those with an action stop the move unless waived."""
    guard = next((unit.line for unit in module.units if is_main_guard(unit.node)), None)
    if guard or module.path.endswith("__main__.py") or is_run_as_script(module.context.project, module.path):
        yield from _second_run(module, guard or 1)
        yield from _imports_in_script(module, guard or 1, text)
    yield from _failing_import(module)
    yield from _other_readers(module)
    yield from _skipped_tests(module)


def _second_run(module: ExistingModule, line: int) -> Iterator[Risk]:
    """Finds whether a script would come to be imported by what it uses, and so run once more under its real name."""
    context, project, name = module.context, module.context.project, module.context.names[module.path]
    starts = named_anywhere(project, module.path)
    importer = next((each for each in context.facts.outside.importers if each.path == module.path), None)
    if importer and not importer.aliases and importer.taken <= module.arriving.keys():
        starts -= {context.source}
    used = closure(starts, lambda file: named_anywhere(project, file) - {module.path})
    users = used & {context.source, *(each.path for each in context.facts.outside.importers)}
    if user := min(users - {module.path}, default=None):
        twice = next((unit for unit in context.units[module.path] if unit.kind is not Kind.FUNCTION), None)
        result = f"make a second `{twice.label}`" if twice else "run its statements again"
        cause = f"this file is run as a script, and {user} would then import it as well, which would {result}"
        if twice or (module.path not in loaded_by(project, user) and first_work(project, [module.path])):
            yield Risk(RiskKind.RELOAD, (name,), module.path, line, cause, REFUSED)


def _imports_in_script(module: ExistingModule, line: int, text: bytes) -> Iterator[Risk]:
    """Finds the first import that a script can't make if it is run by its path, as one with none such can be."""
    name = module.context.names[module.path]
    before, after = (
        [each for each in scan_imports(data) if not each.type_checking] for data in (module.source.data, text)
    )
    if "." not in name or any(each.level for each in before):
        return
    if any(each.level for each in after):
        cause = "this file is run as a script, and would get a relative import, which works only under `python -m`"
        yield Risk(RiskKind.LOCATION, (name, module.path), module.path, line, cause, REFUSED)
    elif top_of(name) in {top_of(each.module) for each in after} - {top_of(each.module) for each in before}:
        cause = f"this file is run as a script, and now needs `{top_of(name)}` to be on the import path"
        yield Risk(RiskKind.LOCATION, (name, module.path), module.path, line, cause)


def _failing_import(module: ExistingModule) -> Iterator[Risk]:
    """Finds where the destination gives up or replaces itself as it loads."""
    context, name = module.context, module.context.names[module.path]
    loading = [node for node in module.source.tree.body if not is_main_guard(node) and not is_type_checking(node)]
    statements = list(nested_statements(loading))
    for node in statements:
        if isinstance(node, ast.Assign) and any(map(_is_own_entry, node.targets)):
            cause = f"this puts another object in the place of {name}, and so would hide the moved code"
            yield Risk(RiskKind.PATCH, (name,), module.path, node.lineno, cause, REFUSED)
    if module.path in loaded_by(context.project, context.source):
        return
    if stop := next(filter(_stops, statements), None):
        cause = f"this may now stop the import of {context.source}"
        yield Risk(RiskKind.IMPORTER, (name,), module.path, stop.lineno, cause)


def _is_own_entry(target: ast.expr) -> bool:
    is_entry = isinstance(target, ast.Subscript) and last_name(target.value) == "modules"
    return is_entry and "__name__" in ast.unparse(target)


def _stops(node: ast.stmt) -> bool:
    return isinstance(node, ast.Raise) or (isinstance(node, ast.Expr) and last_name(node.value) in ("exit", "quit"))


def _other_readers(module: ExistingModule) -> Iterator[Risk]:
    """Finds the generator, the stub or the build that would leave the moved code out."""
    context, project, name = module.context, module.context.project, module.context.names[module.path]
    names = (name, module.path)
    if marker := generated_marker(project, module.path):
        cause = "this says that the file is generated, so its generator would wipe out the moved code"
        yield Risk(RiskKind.LOCATION, names, module.path, marker[0], cause, REFUSED)
    if project.read(f"{module.path}i") is not None and project.read(f"{context.source}i") is None:
        cause = f"type checkers read this in place of {module.path}, so the moved names must be declared here"
        yield Risk(RiskKind.LOCATION, names, f"{module.path}i", 1, cause)
    if build := _build_file(module):
        cause = f"{top_of(context.facts.module)} now needs `{top_of(name)}`, so what is built from this must hold it"
        yield Risk(RiskKind.LOCATION, names, build, 1, cause)


def _build_file(module: ExistingModule) -> str | None:
    """Finds the file that builds the source's package, if that never loaded anything from the destination's."""
    context, project = module.context, module.context.project
    top = top_of(context.names[module.path])
    if top == top_of(context.facts.module) or context.facts.is_test_file(context.source):
        return None
    packages = {top_of(project.modules.name_of(file)) for file in directly_loaded(project, context.source)}
    builds = (("pyproject.toml", b"[build-system]"), ("setup.py", b"setup("))
    found = (file for file, sign in builds if sign in (project.read(file) or b""))
    return None if top in packages else next(found, None)


def _skipped_tests(module: ExistingModule) -> Iterator[Risk]:
    """Finds what keeps a runner from running the destination's tests."""
    context, project = module.context, module.context.project
    tests = [unit for unit in context.units[module.path] if unit.index in context.facts.traits.tests]
    if not tests or not context.facts.is_test_file(module.path):
        return
    names = (tests[0].label, context.names[module.path])
    own = {ast.dump(unit.node) for unit in context.facts.code if may_skip_module(unit)}
    for unit in module.units:
        if may_skip_module(unit) and ast.dump(unit.node) not in own:
            cause = "this may skip the whole module, and the moved tests with it"
            yield Risk(RiskKind.LOCATION, names, module.path, unit.line, cause, REFUSED)
    also_source = {file for file, _ in working_mentions(project, context.source)}
    for file, line in working_mentions(project, module.path):
        if file not in also_source and _LEAVES_OUT.search(project.read(file) or b""):
            cause = f"this names {module.path}; if it leaves that out of a test run, the moved tests are left out too"
            yield Risk(RiskKind.LOCATION, names, file, line, cause)
