"""Code that goes by the file, or the line, that a function is written on."""

import re

from splitter.facts.links import Tie
from splitter.facts.module import ModuleFacts
from splitter.model.library import is_test_file
from splitter.model.units import Unit

_OWN_FILE_NAME = re.compile(rb"(?<![\w.])(\w+)\.__code__\.co_filename|co_filename\s*[=!]=\s*__file__")
_COMPARES_FILE_NAME = re.compile(rb"co_filename\s*[=!]=")


def find_frame_hazards(facts: ModuleFacts) -> None:
    _find_expected_lines(facts)
    if b"co_filename" not in facts.source.data:
        return
    _pin_for_own_file_name(facts)
    for unit in facts.units:
        text = facts.source.data[unit.start : unit.end]
        if b"_getframe()" in text and _COMPARES_FILE_NAME.search(text):
            _tie_callers(facts, unit)


def _pin_for_own_file_name(facts: ModuleFacts) -> None:
    """A module that tells its own frames by their file's name needs all its functions in that file."""
    for found in _OWN_FILE_NAME.finditer(facts.source.data):
        if not found[1] or found[1].decode() in facts.bindings.defined:
            why = f"must be in this file for line {facts.source.line_at(found.start())}, which goes by file name"
            for unit in facts.units:
                if len(unit.scan.bodies) > 1:
                    facts.links.pins.setdefault(unit.index, why)


def _tie_callers(facts: ModuleFacts, walker: Unit) -> None:
    """A function that skips the frames of its own file needs its callers in that file."""
    why = f"`{walker.label}` skips the frames of its own file"
    reached = [walker.index]
    for index in reached:
        callers = [other for other, called in facts.links.calls.items() if index in called and other not in reached]
        facts.links.ties += [Tie(caller, index, why) for caller in callers]
        reached += callers


def _find_expected_lines(facts: ModuleFacts) -> None:
    """A test that spells out `module.py:97`, or a traceback's line, expects that line to stay where it is."""
    name = facts.path.rpartition("/")[2]
    if name == "__init__.py":  # Too many files have that name.
        return
    place = re.compile(rb"(?<![\w-])" + re.escape(name.encode()) + rb"(?::|\\?[\"'], line )([1-9]\d{0,8})\b")
    for test in (each.source for each in facts.outside.importers if is_test_file(each.path)):
        for found in place.finditer(test.data):
            line = test.line_at(found.start())
            is_comment = b"#" in test.data[test.line_starts[line - 1] : found.start()]
            if not is_comment and test.path != facts.path and int(found[1]) <= facts.source.line_count:
                facts.traits.expected_lines.setdefault(int(found[1]), f"{test.path}:{line}")
