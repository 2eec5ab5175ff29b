"""Records the state of the process once the imports are done."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import atexit
import os
import sys

from .graph import Graph, Text, describe
from .looking import attributes_of, is_a, name_of
from .origins import CHANGED, PROJECT, STANDARD, THIRD_PARTY, Origins
from .registries import registered_definitions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# A module of the standard library, with the globals in which it keeps what programs tell it.
_STANDARD_SETTINGS = {
    "sys": ("excepthook", "dont_write_bytecode"),
    "threading": ("excepthook",),
    "logging": ("_levelToName", "_loggerClass", "_logRecordFactory", "_warnings_showwarning"),
    "mimetypes": ("types_map",),
    "sqlite3": ("adapters", "converters"),
    "_csv": ("_dialects",),
}
_STANDARD_GETTERS = {"sys": ("getrecursionlimit",), "_socket": ("getdefaulttimeout",), "decimal": ("getcontext",)}


def record(request: dict[str, Any]) -> dict[str, Any]:
    origins = Origins(request["root"], request["changed"])
    graph = Graph(origins)
    loaded = dict(origins.namespaces)
    changed = [name for name in request["changed"] if name in loaded and origins.of_module(name) != STANDARD]
    modules = {name: graph.add_module(name) for name in changed if origins.of_module(name) == CHANGED}
    neighbours = [name for name in request["neighbours"] if name in loaded and name not in request["changed"]]
    modules.update({name: graph.add_module(name) for name in neighbours if origins.of_module(name) != STANDARD})
    process = {
        "os.environ": graph.add("unordered", [(repr(name), value) for name, value in os.environ.items()]),
        "os.getcwd()": graph.add("object", [("<value>", os.getcwd())]),
        "sys.path": graph.add("set", [("", entry) for entry in set(map(str, sys.path))]),
    }
    graph.read_all()

    # An importer may now do without some libraries. What these do to the process as they load is no difference.
    for name in request["libraries"]:
        try:
            __import__(name)
        except BaseException:
            continue
    origins.update()
    process.update(_standard_settings(graph, origins))
    graph.read_all()
    return {
        "nodes": graph.nodes,
        "is_complete": graph.is_complete,
        "modules": modules,
        "process": process,
        "registered": registered_definitions(origins),
        "files": {name: str(loaded[name].get("__file__")) for name in request["changed"] if name in loaded},
        "libraries": [name for name in loaded if origins.of_module(name) not in (CHANGED, PROJECT)],
    }


def _standard_settings(graph: Graph, origins: Origins) -> dict[str, int]:
    loaded = origins.namespaces
    found = {}
    for module, names in _STANDARD_SETTINGS.items():
        for name in names:
            if name in loaded.get(module, ()):
                found[f"{module}.{name}"] = graph.add("object", [("<value>", loaded[module][name])], depth=1)
    for module, names in _STANDARD_GETTERS.items():
        for name in names:
            if name in loaded.get(module, ()):
                found[f"{module.lstrip('_')}.{name}()"] = graph.add("object", [("<value>", loaded[module][name]())])
    handlers = [(str(number), _signal.getsignal(number)) for number in range(1, _signal.NSIG)]
    found["signal handlers"] = graph.add("unordered", handlers)
    found["the number of atexit handlers"] = graph.add("object", [("<value>", atexit._ncallbacks())])
    filters = loaded.get("warnings", loaded["_warnings"])["filters"]
    found["warnings.filters"] = graph.add("set", [("", Text(_filter_text(entry))) for entry in filters])
    if "Logger" in loaded.get("logging", ()):
        found["loggers"] = graph.add("unordered", _configured_loggers(loaded["logging"], origins))
    return found


def _filter_text(entry: tuple[Any, ...]) -> str:
    return " ".join(describe(getattr(part, "pattern", part)) for part in entry)


def _configured_loggers(logging: dict[str, Any], origins: Origins) -> list[tuple[str, Any]]:
    """The settings of each logger that has any. Merely asking for a logger changes nothing."""
    manager = logging["Logger"].manager
    found: list[tuple[str, Any]] = [("<logging.disable>", manager.disable)]
    for name, logger in [("root", logging["root"]), *list(manager.loggerDict.items())]:
        if is_a(logger, logging["Logger"]):
            stored = attributes_of(logger)
            handlers = [handler for handler in stored["handlers"] if name_of(type(handler)) != "NullHandler"]
            # A library's logger is disabled if it was loaded before the configuration, which is the library's affair.
            disabled = stored["disabled"] and origins.of_module(name) != THIRD_PARTY
            if stored["level"] or handlers or stored["filters"] or disabled or not stored["propagate"]:
                settings = {key: stored[key] for key in ("level", "filters", "propagate")}
                found.append((repr(name), {**settings, "handlers": handlers, "disabled": disabled}))
    return found
