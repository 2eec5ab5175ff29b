"""Carries out one request of the page."""

import os
from collections.abc import Callable
from typing import Any, TypeVar

from splitter.api.editing import PlanEditor
from splitter.editor import views
from splitter.errors import SplitterError, UsageError

Field = TypeVar("Field")


def answer(editor: PlanEditor, request: dict[str, Any]) -> dict[str, object]:
    """A question gets its `result`. An edit gets the new `state`, and so does an `error`, since it may be news."""
    at = request.get("split")
    at = at if type(at) is int and 0 <= at < len(editor.current.arrangements) else 0
    try:
        result = _perform(editor, at, request)
    except SplitterError as error:
        return {"error": str(error), "state": views.state(editor, at)}
    except Exception as error:
        if os.environ.get("SPLITTER_DEBUG"):
            raise
        cause = str(error) if isinstance(error, OSError) else f"a bug in splitter ({type(error).__name__}: {error})"
        return {"error": f"that did not work: {cause}. The plan is as it was."}
    if result is None or request["action"] == "preview":
        return {"result": result, "state": views.state(editor, min(at, len(editor.current.arrangements) - 1))}
    return {"result": result}


def _perform(editor: PlanEditor, at: int, request: dict[str, Any]) -> object:
    def field(name: str, kind: type[Field]) -> Field:
        if type(value := request.get(name)) is not kind:
            raise UsageError(f"the request lacks `{name}`.")
        return value

    def units() -> list[int]:
        count = len(editor.current.arrangements[at].facts.units)
        if not all(type(index) is int and 0 <= index < count for index in field("units", list)):
            raise UsageError("the request names a definition that the source doesn't have.")
        return field("units", list)

    actions: dict[str, Callable[[], object]] = {
        "show": lambda: None,
        "move": lambda: editor.move(at, units(), field("to", str)),
        "add": lambda: editor.add(at, field("name", str), units()),
        "merge": lambda: editor.merge(at, field("path", str), field("to", str)),
        "rename": lambda: editor.rename(at, field("path", str), field("name", str), field("summary", str)),
        "allow": lambda: editor.allow(at, field("waiver", str), field("on", bool)),
        "tidy": lambda: editor.set_tidy(at, field("on", bool)),
        "undo": editor.undo,
        "redo": editor.redo,
        "save": editor.save,
        "reload": editor.reload,
        "names": lambda: editor.suggested_names(at, units(), field("path", str)),
        "details": lambda: [views.details(editor, at, index) for index in units()],
        "picture": lambda: views.picture(editor.current.arrangements[at]),
        "preview": lambda: views.preview(editor.preview(at)),
        "text": lambda: editor.text().decode(),
    }
    if field("action", str) not in actions:
        raise UsageError("the request names no known action.")
    return actions[request["action"]]()
