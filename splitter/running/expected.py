"""Tells which differences come with any sound move, and so are no fault."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cached_property

from splitter.running.comparing import Difference
from splitter.running.probe.graph import MISSING
from splitter.running.scope import Scope
from splitter.running.wording import path_of

# Attributes in which libraries note where, or how early, something was defined.
_BOOKKEEPING = re.compile(
    r"""(?x)
    _?creation_(counter|order|index)  # Django and REST framework; SQLAlchemy; marshmallow
    | _sa_module_registry             # SQLAlchemy's classes by module
    | \w*line_?(no|number)
    | _\w*(cache|CACHE|memo)\w*
    """
)


class Expectations:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def covers(self, difference: Difference) -> bool:
        steps = difference.way.whole()
        attributes = [step for step in steps[1:] if step.kind not in ("dict", "unordered", "list", "set")]
        names = [step.key.lstrip("@") for step in attributes]
        if steps[0].kind == "registry":
            names = steps[0].key.split(".")
        if difference.kind != "copied" and any(map(_BOOKKEEPING.fullmatch, names)):
            return True
        path = path_of(difference.way)
        if any(_is_ignored(path, pattern) for pattern in self._scope.after.settings.run_ignore):
            return True
        if difference.kind == "order":
            return self._scope.is_regrouped
        if difference.kind == "value" and difference.way.kind == "module" and difference.new == MISSING:
            return self._is_left_to_the_proof(steps[0].key, difference.way.key)
        inner = [step.key for step in attributes if step.kind != "module" and step.key[:1] not in "@<"]
        inner = [key for key in inner if key not in ("__class__", "__defaults__", "__kwdefaults__")]
        if difference.kind in ("gone", "came"):
            text = difference.old or difference.new
            if any(key.startswith("__") for key in inner) and self.without_modules(text) != text:
                return True
            return bool(self._scope.renamed) and self._mentions_renamed(text)
        if difference.kind == "module name":
            return self._mentions_renamed(difference.old)
        if difference.kind == "value" and self.without_modules(difference.old) == self.without_modules(difference.new):
            return any(key.startswith("_") for key in inner) or self._mentions_renamed(difference.old)
        return False

    def without_modules(self, text: str) -> str:
        """The text with the names and files of the changed modules blotted out, and any line numbers after them."""
        return self._modules.sub("<module>", text)

    @cached_property
    def _modules(self) -> re.Pattern[str]:
        files = {**self._scope.old_files, **self._scope.new_files}
        return re.compile(rf"(?:{_any_of([*files, *files.values()])})(?::\d+)?")

    def _mentions_renamed(self, text: str) -> bool:
        """Whether the text names a module that moved whole, or its file. Its new name is what the user asked for."""
        names = {name for pair in self._scope.renamed.items() for name in pair}
        files = [path for path, name in {**self._scope.old_files, **self._scope.new_files}.items() if name in names]
        return bool(names) and re.search(_any_of([*names, *files]), text) is not None

    def _is_left_to_the_proof(self, module: str, name: str) -> bool:
        """Whether reading shows that the module drops this name. The proof knows whether it may."""
        scope = self._scope
        old = [scope.bindings(path, is_new=False) for path, each in scope.old_files.items() if each == module]
        new = [scope.bindings(path, is_new=True) for path, each in scope.new_files.items() if each == module]
        if any(name in bound.defined and name not in bound.imported for bound in old):
            return not any(name in bound.defined for bound in new)
        return any(name in bound.imported or "*" in bound.imported for bound in old)


def _is_ignored(path: str, pattern: str) -> bool:
    """Whether a `run-ignore` pattern covers a path, or something that it leads through. Only `*` is special."""
    literal = re.sub(r"[\[?]", r"[\g<0>]", pattern)
    return any(fnmatchcase(path, literal + rest) for rest in ("", ".*", "[[]*", " *"))


def _any_of(words: Iterable[str]) -> str:
    return rf"(?<![\w.])(?:{'|'.join(map(re.escape, sorted(words, key=len, reverse=True)))})(?!\w)"
