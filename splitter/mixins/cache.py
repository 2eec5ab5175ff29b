"""Keeps what a search of a large project found out about a class, so that `apply` needn't repeat that of `plan`."""

from collections.abc import Callable, Iterable
from contextlib import suppress

from splitter.mixins.classes import ClassBody
from splitter.mixins.readers import Sighting
from splitter.project import Project
from splitter.project.saved_results import SavedResults

_BYTES_WORTH_SAVING = 2_000_000


def cached_sightings(project: Project, owner: ClassBody, search: Callable[[], Iterable[Sighting]]) -> list[Sighting]:
    """Returns an earlier search's result if all that it could have read is the same, and else searches."""
    if not project.has_more_code_than(_BYTES_WORTH_SAVING):
        return list(search())
    saved, key = SavedResults("mixins", project), f"{owner.source.path}:{owner.node.lineno}"
    with suppress(TypeError, ValueError):
        rows = saved.load(key)
        return [Sighting(name, why, place and (place[0], place[1]), by_name) for name, why, place, by_name in rows]
    found = list(search())
    saved.save(key, found)
    return found
