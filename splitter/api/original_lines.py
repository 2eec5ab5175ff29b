"""Translates lines of a source in which mixins have been made back to those of the user's file."""

import re
from collections import Counter
from dataclasses import replace
from functools import cached_property

from splitter.project.risks import Risk
from splitter.project.source import Source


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

    def line(self, line: int) -> int:
        """Text moves in whole methods, so a line keeps its distance from the nearest unique one that moved with it."""
        if self._is_same or not 0 < line <= len(self._anchors):
            return line
        text = self._staged.line(line)
        count = len(self._anchors)
        nearest = (number for step in range(count) for number in (line - step, line + step) if 0 < number <= count)
        shifted = (anchor + line - number for number in nearest if (anchor := self._anchors[number - 1]))
        guesses = (guess for guess in shifted if 0 < guess <= self.original.line_count)
        if found := next((guess for guess in guesses if self.original.line(guess) == text), None):
            return found
        # The heading of a mixin, or of its class, stands for that of the class.
        below = (self._staged.line(number) for number in range(line, len(self._anchors) + 1))
        headings = filter(None, (re.match(rb"class \w+\b", each) for each in below))
        originals = (re.search(rb"(?m)^%b\b" % heading[0], self.original.data) for heading in headings)
        heading = next(filter(None, originals), None)
        return self.original.line_at(heading.start()) if heading else line

    def text(self, message: str) -> str:
        places = rf"(?<![\w/])({re.escape(self.original.path)}:|line )(\d+)"
        return message if self._is_same else re.sub(places, lambda at: f"{at[1]}{self.line(int(at[2]))}", message)

    def risk(self, risk: Risk) -> Risk:
        line = self.line(risk.line) if risk.path == self.original.path else risk.line
        return replace(risk, line=line, cause=self.text(risk.cause), action=self.text(risk.action))
