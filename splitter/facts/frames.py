"""Finds code that goes by the file or the line that it is written on, or by the frames above it."""

import ast
import re
from collections.abc import Iterator

from splitter.facts.findings import Precaution, pin, tie
from splitter.facts.module import ModuleFacts
from splitter.facts.places import line_of, location_risk
from splitter.model.bindings import Presence
from splitter.model.graphs import inverted, reach
from splitter.model.statements import last_name, nested_statements
from splitter.model.units import Unit
from splitter.project import Project
from splitter.project.modules import leaf_of
from splitter.project.risks import Risk, RiskKind

_OWN_FILE_NAME = re.compile(rb"(?<![\w.])(\w+)\.__code__\.co_filename|co_filename\s*[=!]=\s*__file__")
_ASKS_WHERE = re.compile(rb"\.co_(?:filename|firstlineno)\b|\bget(?:sourcelines|sourcefile|file)\(")
_READS_OWN_TEXT = re.compile(rb"\b(?:open|copy\w*)\(__file__[,)]|\(__file__\)\.(?:read_\w+|open)\(")
_HIDE_FRAMES = ("__tracebackhide__", "__unittest")
_COMPARES_FILE_NAME = re.compile(rb"co_filename\s*[=!]=")


def find_frame_flags(facts: ModuleFacts) -> dict[int, set[str]]:
    """Gives each unit with a function the module's flags by which test runners hide its frames."""
    flags = {name for name in _HIDE_FRAMES if facts.bindings.presence.get(name) is Presence.CERTAIN}
    return {unit.index: flags for unit in facts.code if flags and len(unit.scan.bodies) > 1}


def find_frame_hazards(project: Project, facts: ModuleFacts) -> Iterator[Precaution]:
    yield from _warn_of_log_filters(project, facts)
    if b"warn" in facts.source.data:
        yield from _pin_warnings_to_importers(facts)
    yield from _warn_of_outside_readers(facts)
    if "__file__" in facts.names_read and (found := _READS_OWN_TEXT.search(facts.source.data)):
        cause = "this takes the text of its own file, which will no longer hold all of its code"
        line = facts.source.line_at(found.start())
        yield Precaution(Risk(RiskKind.LOCATION, (facts.module, facts.path), facts.path, line, cause))
    if b"co_filename" not in facts.source.data:
        return
    yield from _pin_for_own_file_name(facts)
    for unit in facts.units:
        text = facts.source.data[unit.start : unit.end]
        if b"_getframe()" in text and _COMPARES_FILE_NAME.search(text):
            yield _tie_callers(facts, unit)


def _warn_of_outside_readers(facts: ModuleFacts) -> Iterator[Precaution]:
    """Points out code that reads the module's text, or lists its definitions and asks where each is written."""
    for importer in facts.outside.importers:
        data, names = importer.source.data, "|".join(map(re.escape, {facts.module, *importer.module_names})).encode()
        found = re.search(rb"getsource(?:lines)?\((?:%b)\)" % names, data) if b"getsource" in data else None
        if found := found or (_ASKS_WHERE.search(data) if importer.listing else None):
            cause = f"this goes by the text of {facts.path}, or by the file or line of its definitions"
            line = importer.source.line_at(found.start())
            yield Precaution(Risk(RiskKind.LOCATION, (facts.module, facts.path), importer.path, line, cause))


def _warn_of_log_filters(project: Project, facts: ModuleFacts) -> Iterator[Precaution]:
    """Points out code that picks log records by `module`, which is the stem of the file that logs."""
    stem = leaf_of(facts.module)
    compared = re.compile(rb"""\.module *(?:[=!]=|(?:not )?in) [^\n]*["']%b["']""" % re.escape(stem.encode()))
    for path in project.mentioning(stem) if b"log" in facts.source.data else ():
        data = project.read(path) or b""
        if b"logging" in data and (found := compared.search(data)):
            cause = f"this may pick log records by the name of {facts.path}; moved code logs under its new file's"
            yield Precaution(location_risk(facts, path, line_of(data, found.start()), cause))


def _pin_warnings_to_importers(facts: ModuleFacts) -> Iterator[Precaution]:
    """Keeps a warning that blames whoever imports the module. From a new module, it would blame the old one."""
    for unit in facts.code:
        statements = nested_statements([node for node in unit.nodes if isinstance(node, ast.stmt)])
        calls = (node.value for node in statements if isinstance(node, ast.Expr))
        if call := next(filter(_warns_a_caller, calls), None):
            cause = "this warning is shown for the code that imports the module"
            risk = Risk(RiskKind.LOCATION, ("stacklevel",), facts.path, call.lineno, cause, "it stays")
            yield Precaution(risk, (pin(unit.index, "warns the code that imports this module"),))


def _warns_a_caller(call: ast.expr) -> bool:
    if not isinstance(call, ast.Call) or last_name(call.func) != "warn":
        return False
    levels = [*call.args[2:3], *(keyword.value for keyword in call.keywords if keyword.arg == "stacklevel")]
    return any(ast.unparse(level) != "1" for level in levels)


def _pin_for_own_file_name(facts: ModuleFacts) -> Iterator[Precaution]:
    """Keeps every function in a module that tells its own frames by their file's name."""
    for found in _OWN_FILE_NAME.finditer(facts.source.data):
        if not found[1] or found[1].decode() in facts.bindings.defined:
            line = facts.source.line_at(found.start())
            why = f"must be in this file for line {line}, which goes by file name"
            pins = tuple(pin(unit.index, why) for unit in facts.units if len(unit.scan.bodies) > 1)
            cause = "this tells the module's own code by its file name"
            yield Precaution(Risk(RiskKind.LOCATION, ("co_filename",), facts.path, line, cause, "functions stay"), pins)
            return


def _tie_callers(facts: ModuleFacts, walker: Unit) -> Precaution:
    """Keeps a function that skips the frames of its own file together with its callers."""
    cause = f"`{walker.label}` skips the frames of its own file"
    callers = sorted(reach(inverted(facts.links.calls), [walker.index]) - {walker.index})
    risk = Risk(RiskKind.LOCATION, (walker.label,), facts.path, walker.line, cause, "its callers share its module")
    return Precaution(risk, tuple(tie(caller, walker.index, cause) for caller in callers))


def find_expected_lines(facts: ModuleFacts) -> dict[int, str]:
    """Finds the lines that a test names, as `module.py:97` or in a traceback, each with the place in that test."""
    name = facts.path.rpartition("/")[2]
    if name == "__init__.py" or facts.allow.covers(RiskKind.LOCATION, facts.module):  # Many files have that name.
        return {}
    expected: dict[int, str] = {}
    place = re.compile(rb"(?<![\w-])" + re.escape(name.encode()) + rb"(?::|\\?[\"'], line )([1-9]\d{0,8})\b")
    for test in (each.source for each in facts.outside.importers if facts.is_test_file(each.path)):
        for found in place.finditer(test.data) if name.encode() in test.data else ():
            line = test.line_at(found.start())
            is_comment = b"#" in test.data[test.line_starts[line - 1] : found.start()]
            if not is_comment and test.path != facts.path and int(found[1]) <= facts.source.line_count:
                expected.setdefault(int(found[1]), f"{test.path}:{line}")
    return expected
