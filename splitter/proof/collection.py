"""Checks that each test is collected as often as before, and finds the same fixtures."""

import ast
import posixpath
import re
from collections import Counter
from collections.abc import Iterator

from splitter.project.modules import lineage
from splitter.proof.calls import CallGraph
from splitter.proof.change import ChangeMap, Pair, describe
from splitter.proof.findings import Kind
from splitter.proof.modules import Item, ParsedModule
from splitter.proof.resolving import NOTHING, Origins, Side
from splitter.proof.statements import FUNCTIONS, defined_by, last_name, string_of

_CONFTEST = "conftest.py"


def check_tests(change: ChangeMap) -> None:
    if not any(change.before.is_test_file(path) for path in change.flows):
        return
    was, now = _collected(change.before, change.old), _collected(change.after, change.new)
    before = change.everything_open[0]
    automatic = {module: _automatic_fixtures(before, module) for module in change.old if module.path in change.flows}
    for pair in (pair for pair in change.pairs if change.before.is_test_file(pair.old.path)):
        if _is_test(before, pair.old):
            _check_count(change, pair, was[pair.old.path, pair.old.index], now[pair.new.path, pair.new.index])
            _check_fixtures(change, pair, automatic.get(pair.old.module, []))
        elif posixpath.basename(pair.new.path) == _CONFTEST and _is_fixture(pair.old):
            _check_shared_fixture(change, pair)


def may_be_test(side: Side, item: Item) -> bool:
    """Whether a runner may collect it. A class can inherit its tests, whatever it is called."""
    settings = side.pytest_settings(item.path)
    named = (settings.is_test_function(name) or settings.is_test_class(name) for name in item.defines)
    return isinstance(item.node, ast.ClassDef) or any(named)


def _check_count(change: ChangeMap, pair: Pair, was: int, now: int) -> None:
    if was != now:
        kind: Kind = "gained" if now > was else "lost"
        message = f"the test `{pair.old.symbol}` is now collected {now} times, not {was}"
        change.report(kind, pair.old.symbol, pair.new.path, pair.new.line, message)


def _automatic_fixtures(side: Side, module: ParsedModule) -> list[str]:
    """Name the fixtures with `autouse` that a test module defines or imports."""
    origins = ((name, origin) for name in sorted(side.bound_names(module)) for origin in side.lookup(module, name))
    return [name for name, origin in origins if origin.item and _is_automatic(origin.item)]


def _check_fixtures(change: ChangeMap, test: Pair, automatic: list[str]) -> None:
    """Report a fixture of the old module that a test asks for, itself or through others, and no longer finds."""
    before, after = change.everything_open
    module = test.old.module
    names = list(dict.fromkeys([*_requested(test.old), *automatic]))
    for name in names:
        was = before.lookup(module, name)
        fixtures = [origin.item for origin in was if origin.item and _is_fixture(origin.item)]
        names += [other for fixture in fixtures for other in _requested(fixture) if other not in names]
        if fixtures and not change.same(was, now := _find_fixture(after, test.new.path, name)):
            message = f"the fixture `{name}` of `{test.old.symbol}` was {describe(was)}, and is now {describe(now)}"
            change.report("resolves", name, test.new.path, test.new.line, message)


def _check_shared_fixture(change: ChangeMap, fixture: Pair) -> None:
    """Report a test module that now gets a fixture from `conftest.py` where it got another, or none."""
    before, after = change.everything_open
    name = fixture.old.node.name
    folder = fixture.new.path.removesuffix(_CONFTEST)
    own = {change.successors.get(fixture.old.path), *change.flows[fixture.old.path]}
    mention = re.compile(rb"\b%b\b" % re.escape(name.encode()))
    for path in sorted(
        path for path in after.paths - own if path.startswith(folder) and change.before.is_test_file(path)
    ):
        if not _is_automatic(fixture.old) and not mention.search(after.project.read(path) or b""):
            continue
        was, now = _find_fixture(before, path, name), _find_fixture(after, path, name)
        if (was or _is_automatic(fixture.old)) and not change.same(was, now):
            message = f"the tests in {path} now get the fixture `{name}` too"
            change.report("resolves", name, fixture.new.path, fixture.new.line, message)


def _find_fixture(side: Side, path: str, name: str) -> Origins:
    """Look a name up as pytest does: in the test's module, then in each `conftest.py` above it."""
    places = (path, *(posixpath.join(folder, _CONFTEST) for folder in lineage(posixpath.dirname(path))))
    found = (side.lookup(module, name) for module in map(side.module, places) if module)
    return next(filter(None, found), NOTHING)


def _fixture_keywords(item: Item) -> dict[str | None, ast.expr] | None:
    """Return the options of a function's `@fixture`; `None` if it has no such decorator."""
    for decorator in item.node.decorator_list if isinstance(item.node, FUNCTIONS) else ():
        if last_name(decorator.func if isinstance(decorator, ast.Call) else decorator) == "fixture":
            return {keyword.arg: keyword.value for keyword in getattr(decorator, "keywords", ())}
    return None


def _is_fixture(item: Item) -> bool:
    """Whether it is a fixture that goes by its function's name."""
    keywords = _fixture_keywords(item)
    return keywords is not None and "name" not in keywords


def _is_automatic(item: Item) -> bool:
    value = (_fixture_keywords(item) or {}).get("autouse")
    return _is_fixture(item) and isinstance(value, ast.Constant) and bool(value.value)


def _requested(item: Item) -> Iterator[str]:
    """Yield the names by which a test, a class of tests or a fixture asks for fixtures."""
    is_class = isinstance(item.node, ast.ClassDef)
    members = [node for node in item.node.body if is_class and isinstance(node, FUNCTIONS) and node.name[:4] == "test"]
    marks = [mark for node in (item.node, *members) for mark in node.decorator_list if isinstance(mark, ast.Call)]
    strings = {
        word: [text for mark in marks if last_name(mark.func) == word for text in map(string_of, mark.args) if text]
        for word in ("usefixtures", "parametrize")
    }
    yield from strings["usefixtures"]
    if len(strings["parametrize"]) < sum(last_name(mark.func) == "parametrize" for mark in marks):
        return  # Some parameters get their values from the mark, and their names can't be read.
    given = re.findall(r"\w+", " ".join(strings["parametrize"]))
    for function in members if is_class else [item.node]:
        required = function.args.args[: len(function.args.args) - len(function.args.defaults)]
        yield from (parameter.arg for parameter in required if parameter.arg not in given)


def _collected(side: Side, modules: list[ParsedModule]) -> Counter[tuple[str, int]]:
    """Count the test files in which each definition can be seen."""
    counts: Counter[tuple[str, int]] = Counter()
    for module in modules:
        if side.is_test_file(module.path):
            seen = (origin for name in side.bound_names(module) for origin in side.lookup(module, name))
            counts.update({(origin.path, origin.item.index) for origin in seen if origin.item})
    return counts


def _is_test(side: Side, item: Item) -> bool:
    node, settings = item.node, side.pytest_settings(item.path)
    if not isinstance(node, ast.ClassDef):
        return isinstance(node, FUNCTIONS) and settings.is_test_function(node.name) and _fixture_keywords(item) is None
    family = CallGraph(side).ancestry(item)
    is_case = any(last_name(base).endswith("TestCase") for member in family for base in member.node.bases)
    names = (name for member in family for inner in member.node.body for name in defined_by(inner))
    return (is_case or settings.is_test_class(node.name)) and any(map(settings.is_test_function, names))
