"""What the words in a rule stand for: a folder, a file, a dotted name or a glob."""

import posixpath
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from splitter.errors import UsageError, suggestion
from splitter.guard.graph import CODE_SUFFIXES
from splitter.project import Project
from splitter.project.globs import matcher, rebased
from splitter.project.modules import lineage

_DOTTED = re.compile(r"[^\W\d]\w*(\.\w+)*")


class Rank(NamedTuple):
    layer: int
    """Counted from the highest, which is 0."""
    place: str


Ranker = Callable[[str], Rank | None]


class Places:
    """A stem is a path without `.py`, so a rule about `big.py` still holds once that has become `big/`."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._folder = project.settings.folder

    @cached_property
    def code(self) -> list[str]:
        return [path for path in self._project.paths() if path.endswith(CODE_SUFFIXES)]

    def stems(self, place: str) -> list[str]:
        """Where a place is; failing that, where it would be."""
        literal = posixpath.normpath(posixpath.join(self._folder, place.lstrip("/"))).removesuffix(".py")
        if literal == ".":
            return [""]
        if literal in self._samples:
            return [literal]
        if named := self._named(place):
            return named
        parent, _, last = place.rpartition(".")
        is_dotted = parent and _DOTTED.fullmatch(place) and not place.endswith(CODE_SUFFIXES)
        return [f"{stem}/{last}" for stem in self.stems(parent)] if is_dotted else [literal]

    def ranker(self, layers: Sequence[Iterable[str]]) -> Ranker:
        """A function from a path to its layer and the place that holds it. The narrowest place wins."""
        by_stem: dict[str, Rank] = {}
        globs = []
        for layer, places in enumerate(layers):
            for place in places:
                if "*" in place:
                    globs.append((self._glob(place), Rank(layer, place)))
                else:
                    by_stem |= dict.fromkeys(self.stems(place), Rank(layer, place))

        @cache
        def rank_of_stem(stem: str) -> Rank | None:
            return by_stem.get(stem) or (rank_of_stem(stem.rpartition("/")[0]) if stem else None)

        def rank_of(path: str) -> Rank | None:
            plain = rank_of_stem(path.removesuffix(".py"))
            if not globs:
                return plain
            found = [rank for matches, rank in globs if matches(path)] + ([plain] if plain else [])
            return max(found, key=lambda rank: len(re.split(r"[./]", rank.place.rstrip("/*"))), default=None)

        return rank_of

    def require(self, places: Iterable[str], line: int) -> None:
        """Checks that each place has code, since a rule would pass over it in silence. Raises `UsageError`."""
        for place in places:
            if "*" in place and any(map(self._glob(place), self.code)):
                continue
            if not any(stem in self._samples for stem in self.stems(place)):
                message = f"this rule names `{place}`, where the project has no Python, C or C++ file."
                raise UsageError(message + self._suggestion(place), self._project.settings.path, line)

    def _suggestion(self, place: str) -> str:
        paths = [stem.removeprefix(f"{self._folder}/") for stem in self._samples]
        names = (path.removeprefix("src/").replace("/", ".") for path in paths)
        return suggestion(place, paths if "/" in place else names)

    def _glob(self, place: str) -> Callable[[str], bool]:
        if "/" in place or place.endswith(CODE_SUFFIXES):
            return matcher((rebased(place, self._folder),))
        head, star, tail = place.partition("*")
        parent, _, start = head.rpartition(".")
        pattern = (start + star + tail).replace(".", "/")
        folders = self.stems(parent) if parent else [self._folder]
        return matcher(tuple(rebased(f"/{pattern}{suffix}", folder) for folder in folders for suffix in ("", ".py")))

    def _named(self, name: str) -> list[str]:
        """The modules and packages with a dotted name."""
        route = name.replace(".", "/")
        usual = (*self._project.settings.roots, self._folder, posixpath.join(self._folder, "src"))
        if found := [stem for root in usual if (stem := posixpath.join(root, route)) in self._samples]:
            return found
        modules = self._project.modules
        return [
            stem
            for stem, sample in self._samples.items()
            if stem.endswith(f"/{route}") and modules.root_of(sample) == stem.removesuffix(f"/{route}")
        ]

    @cached_property
    def _samples(self) -> dict[str, str]:
        """Every stem that holds code, with one of its files."""
        files = {path.removesuffix(".py"): path for path in self.code}
        folders = {path.rpartition("/")[0]: path for path in self.code}
        return {above: path for folder, path in folders.items() for above in lineage(folder)} | folders | files
