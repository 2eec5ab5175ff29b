"""Translates lines of a source in which mixins have been made back to those of the user's file."""

import re
from collections import Counter
from dataclasses import replace
from functools import cached_property

from splitter.project.risks import Risk
from splitter.project.source import Source

_CLASS = re.compile(rb"class (?<![^\r\n]class )\w+\b")


class OriginalLines:
    def __init__(self, original: Source, staged: Source) -> None:
        self.original, self._staged = original, staged
        self._is_same = original.raw == staged.raw

    @cached_property
    def _anchors(self) -> list[int | None]:
        """For each staged line that is unique in both texts, its original number."""
        old, new = self.original.data.splitlines(), self._staged.data.splitlines()
        counts = Counter(old) + Counter(new)
        numbers = {text: number for number, text in enumerate(old, 1) if counts[text] == 2}
        return [numbers.get(text) for text in new]

    @cached_property
    def _shifts(self) -> set[int]:
        """The distances by which text has moved."""
        return {anchor - number for number, anchor in enumerate(self._anchors, 1) if anchor}

    @cached_property
    def _class_lines(self) -> dict[bytes, int]:
        """The original line of each `class Name`."""
        headings = list(_CLASS.finditer(self.original.data))
        return {heading[0]: self.original.line_at(heading.start()) for heading in reversed(headings)}

    def line(self, line: int) -> int:
        """Text moves in whole methods, so a line keeps its distance from the nearest unique one that moved with it."""
        if self._is_same or not 0 < line <= len(self._anchors):
            return line
        text, count = self._staged.line(line), len(self._anchors)
        places = (line + shift for shift in self._shifts if 0 < line + shift <= self.original.line_count)
        fitting = {place for place in places if self.original.line(place) == text}
        nearest = (number for step in range(count) for number in (line - step, line + step) if 0 < number <= count)
        shifted = (anchor + line - number for number in nearest if (anchor := self._anchors[number - 1]))
        if fitting:
            return next(guess for guess in shifted if guess in fitting)
        # The heading of a mixin, or of its class, stands for that of the class.
        headings = _CLASS.finditer(self._staged.data, self._staged.line_starts[line - 1])
        return next(filter(None, (self._class_lines.get(heading[0]) for heading in headings)), line)

    def text(self, message: str) -> str:
        if self._is_same:
            return message
        places = rf"(?<![\w/])({re.escape(self.original.path)}:|line )(\d+)"
        return re.sub(places, lambda at: f"{at[1]}{self.line(int(at[2]))}", message)

    def risk(self, risk: Risk) -> Risk:
        line = self.line(risk.line) if risk.path == self.original.path else risk.line
        return replace(risk, line=line, cause=self.text(risk.cause), action=self.text(risk.action))
