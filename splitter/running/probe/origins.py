"""Tells whose each loaded module is: the change's, the project's, a third party's or the standard library's."""

from __future__ import annotations

import os
import sys

from .looking import FUNCTION, MODULE, globals_of, is_a, module_name_of, name_of, namespace_of, qualified_name_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

CHANGED, PROJECT, THIRD_PARTY, STANDARD = "changed", "project", "third party", "standard"
_STANDARD_LIBRARY = os.path.join(os.path.dirname(os.__file__), "")


class Origins:
    def __init__(self, root: str, changed_files: dict[str, str]) -> None:
        self._root = os.path.join(root, "")
        self._changed = set(changed_files.values())
        self._changed_names = set(changed_files)
        self.namespaces: dict[str, dict[str, Any]] = {}
        """The globals of each loaded module, by its name."""
        self._by_namespace: dict[int, str] = {}
        self.update()

    def update(self) -> None:
        """Takes in the modules that have been loaded since."""
        for name, module in list(sys.modules.items()):
            if name not in self.namespaces and name != "__main__" and is_a(module, MODULE):
                namespace = self.namespaces[name] = globals_of(module)
                self._by_namespace[id(namespace)] = self._origin_of(name, namespace)

    def of_namespace(self, namespace: object) -> str | None:
        """Gives the origin of a loaded module's globals; `None` for anything else."""
        return self._by_namespace.get(id(namespace))

    def of_function(self, function: Any) -> str | None:
        """Gives a function's origin. A changed module counts even after it was taken out of `sys.modules`."""
        origin, file = self.of_namespace(function.__globals__), function.__globals__.get("__file__")
        return origin or (CHANGED if type(file) is str and file in self._changed else None)

    def of_module(self, name: str) -> str:
        if name in self._changed_names and name not in self.namespaces:  # Moved code may keep its old `__module__`.
            return CHANGED
        return self._by_namespace.get(id(self.namespaces.get(name)), THIRD_PARTY if name else STANDARD)

    def of_class(self, cls: type) -> str:
        return self.of_module(module_name_of(cls))

    def is_importable(self, cls: type) -> bool:
        """Whether the class is found under its own name, unlike one that a library's function has made."""
        namespace: Any = self.namespaces.get(module_name_of(cls), {})
        found = None
        for part in qualified_name_of(cls).split("."):
            found = namespace.get(part)
            namespace = namespace_of(found) if is_a(found, type) else {}
        return found is cls

    def changed_definition(self, value: Any) -> str | None:
        """The name of a function or class that a changed module defines; `None` for anything else."""
        if type(value) is FUNCTION:
            return value.__name__ if self.of_function(value) == CHANGED else None
        return name_of(value) if is_a(value, type) and self.of_class(value) == CHANGED else None

    def _origin_of(self, name: str, namespace: dict[str, Any]) -> str:
        file = namespace.get("__file__")
        if type(file) is not str:
            return STANDARD if name in sys.builtin_module_names or "__path__" not in namespace else THIRD_PARTY
        if file in self._changed:
            return CHANGED
        if "site-packages" in file or "dist-packages" in file:
            return THIRD_PARTY
        if file.startswith(_STANDARD_LIBRARY) or name.partition(".")[0] in getattr(sys, "stdlib_module_names", ()):
            return STANDARD
        return PROJECT if file.startswith(self._root) else THIRD_PARTY
