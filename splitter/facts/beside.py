"""Finds code that looks for files beside the one that a definition or a caller is in, without naming `__file__`."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from splitter.facts.callers import Callees, walks_the_stack
from splitter.facts.findings import Precaution, pin
from splitter.facts.module import ModuleFacts
from splitter.facts.places import location_risk
from splitter.model.text_search import word_before
from splitter.model.units import Unit
from splitter.project import Project
from splitter.project.modules import lineage
from splitter.project.risks import RiskKind

FINDS_ENV_FILE = re.compile(rb"\b(?:load_dotenv|find_dotenv|dotenv_values|read_env)\((?:\)|\w+=)|from decouple import")
"""python-dotenv, django-environ and python-decouple start looking for `.env` beside the file that calls them."""

_ASKS_FOR_FILE = re.compile(
    rb"\bget(?:source|abs)?file\((?:(?P<subject>\w+)\))?|\.co_filename\b|stack\(\w*\)\[\d\]|\bgetframeinfo\("
    rb"|(?:f_globals|__globals__|__module__|getmodule\()[^\n]*__file__"
)
_ASKS_ABOUT_A_NAME = re.compile(rb"get(?:source|abs)?file\((?:\w+\.)*(\w+)\)|\.__code__\.co_filename")
_TAKES_FILE_NAME = re.compile(rb"\.stem\b|basename\(|getmodulename\(")
_LEADS_TO_OTHER_FILES = re.compile(rb"dirname\(|\.parents?\b|with_(?:name|suffix)\(|path\.split\(")


def with_files_beside(facts: ModuleFacts, callees: Callees) -> ModuleFacts:
    """Adds the units that only work in the source's folder."""
    lookup_in = cache(lambda code: _lookup_in(code.source.text(code.node), code.source.data))
    asked_for = _asked_for_by_importers(facts)

    def places(unit: Unit) -> Iterator[tuple[str, int]]:
        if (offset := _lookup_in(facts.source.data[unit.start : unit.end], facts.source.data)) is not None:
            yield facts.path, facts.source.line_at(unit.start + offset)
        yield from asked_for.get(unit.label, ())
        for code in (*(code for code, _ in callees.of(unit)), *callees.methods_of(unit, (b"__file__", b"file("))):
            if (offset := lookup_in(code)) is not None and not walks_the_stack(code):
                yield code.source.path, code.source.line_at(code.source.span(code.node)[0] + offset)

    found = {unit.index: place for unit in facts.code if (place := next(places(unit), None))}
    cause, action = f"this may look for files beside {facts.path}", "the code concerned stays in that folder"
    is_allowed = facts.allow.covers(RiskKind.LOCATION, facts.module, facts.path)
    facts = facts.adding(_pin_named_after_file(facts, callees))
    return facts.adding(
        (Precaution(location_risk(facts, *place, cause, action)) for place in dict.fromkeys(found.values())),
        bound_to_folder={} if is_allowed else {index: f"{path}:{line}" for index, (path, line) in found.items()},
    )


def _asked_for_by_importers(facts: ModuleFacts) -> dict[str, list[tuple[str, int]]]:
    """Gives each definition the places where an importer asks for its file, and may go on to others."""
    found = defaultdict(list)
    for importer in (each for each in facts.outside.importers if b"file" in each.source.data):
        data = importer.source.data
        for asking in _ASKS_ABOUT_A_NAME.finditer(data):
            name = asking[1].decode() if asking[1] else word_before(data, asking.start())
            if name in importer.taken and _LEADS_TO_OTHER_FILES.search(data):
                found[name].append((importer.path, importer.source.line_at(asking.start())))
    return found


def _pin_named_after_file(facts: ModuleFacts, callees: Callees) -> Iterator[Precaution]:
    """Keeps the definitions that the project's decorators or bases name after the file that they stand in."""
    for unit in facts.code:
        for code in (code for each in callees.handovers.at_definition(unit) for code in each.code):
            text = code.source.text(code.node)
            if _TAKES_FILE_NAME.search(text) and (found := _ASKS_FOR_FILE.search(text)) and not walks_the_stack(code):
                line = code.source.line_at(code.source.span(code.node)[0] + found.start())
                risk = location_risk(facts, code.source.path, line, "this goes by a definition's file", "those stay")
                yield Precaution(risk, (pin(unit.index, f"is named after this file by {code.source.path}:{line}"),))


def _lookup_in(text: bytes, file: bytes) -> int | None:
    """Finds where some code asks which file something is in, other than an imported name, and goes on from there."""
    if b"read_env()" in text:
        return text.index(b"read_env()")
    if b"file" not in text and b"stack(" not in text or not _LEADS_TO_OTHER_FILES.search(text):
        return None
    for found in _ASKS_FOR_FILE.finditer(text):
        if not (found["subject"] and re.search(rb"\bimport\b.*\b%b\b" % found["subject"], file)):
            return found.start()
    return None


def lost_env_file(project: Project, old: str, new: str, looks_upwards: bool = True) -> str | None:
    """Finds the `.env` that a search from the old file's folder finds, and one from the new file's doesn't."""

    def nearest(path: str) -> str | None:
        folders = lineage(posixpath.dirname(path))[: None if looks_upwards else 1]
        files = (posixpath.join(folder, ".env") for folder in folders)
        return next((file for file in files if project.read(file) is not None), None)

    return nearest(old) if nearest(old) != nearest(new) else None
