"""What `splitter where` prints."""

from collections.abc import Sequence
from dataclasses import asdict

from splitter.carry.whereabouts import Place
from splitter.report.markup import printable


def where_json(places: Sequence[Place]) -> dict[str, object]:
    return {"places": [asdict(place) for place in places]}


def where_text(places: Sequence[Place]) -> str:
    return "\n".join(printable(f"{place.path}:{place.line}: {place.name}{_history(place)}") for place in places)


def _history(place: Place) -> str:
    edited = "; that line has changed, and this is the nearest" if place.changed else ""
    return f" (was {place.was}{edited})" if place.was else ""
