"""Reads the section comments that a module's authors divided it with."""

import re
from typing import NamedTuple

from splitter.facts.module import ModuleFacts
from splitter.model.outline import LICENCE, PRAGMA
from splitter.model.units import Kind, Unit
from splitter.planning.layout.words import word_set, words

_RULE = re.compile(r"([-=#*~_+])\1{3}")
_DECORATION = "-=#*~_+|<>{}.: \t\f"
_NOT_A_TITLE = re.compile(r"[=(\[;`]|://|^(todo|fixme|xxx|note|nb|hack|fmt|noqa|type|isort|pragma|see)\b", re.I)
_CLOSING = re.compile(r"end(region|\b)", re.I)
_LONGEST_TITLE = 7
_PADDING = word_set("""
    class classes code exported functions internal misc miscellaneous private public related stuff things useful various
""")
_CLAUSE_BORDER = re.compile(r", | (?:and|at|for|in|of|to|that|with|used) ", re.I)


class Section(NamedTuple):
    first_unit: int
    """Tells two sections with one title apart."""
    title: str
    """Empty under a bare rule."""


def read_sections(facts: ModuleFacts) -> dict[int, Section]:
    """Finds the section of each unit that stands under a section comment."""
    sections: dict[int, Section] = {}
    current = None
    for unit in facts.units:
        if unit.kind is not Kind.ENTRY:
            if (title := _title_above(facts, unit)) is not None:
                current = Section(unit.index, title)
            if current:
                sections[unit.index] = current
    return sections


def _title_above(facts: ModuleFacts, unit: Unit) -> str | None:
    """Finds the heading above a unit: a comment that is short and stands apart from the code, or that has a rule."""
    source = facts.source
    apart = source.data[unit.lead : unit.start]
    touching = source.data[unit.start : source.line_starts[unit.line - 1]]
    if not (apart or touching) or LICENCE.search(apart):
        return None
    paragraphs = re.split(r"\n\s*\n", apart.decode(errors="replace").strip())
    candidates = [(touching.decode(errors="replace"), False), *((text, True) for text in reversed(paragraphs))]
    for text, stands_apart in candidates:
        raw = [line.strip() for line in text.splitlines() if not PRAGMA.match(line.strip().encode())]
        lines = [line for each in raw if (line := " ".join(each.strip(_DECORATION).split()))]
        title = re.sub(r"(?i)^((region|section|begin|start of)\b:? *)?(\d+[.)] +)?", "", lines[0]) if lines else ""
        is_title = bool(words(title)) and len(title.split()) <= _LONGEST_TITLE and not _NOT_A_TITLE.search(title)
        is_boxed = len(raw) == 3 and raw[0] == raw[2] == "#"
        if any(map(_RULE.search, raw)) or (is_title and len(lines) == 1 and (stands_apart or is_boxed)):
            return title if is_title and not _CLOSING.match(title) else ""
    return None


def title_words(title: str) -> tuple[str, ...]:
    """Finds the words of a heading that could name a module: `Level related stuff` gives `level`."""
    clauses = ([word for word in words(clause) if word not in _PADDING] for clause in _CLAUSE_BORDER.split(title))
    return tuple(next(filter(None, clauses), ()))
