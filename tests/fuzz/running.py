"""Runs a generated project in this process, each time with none of its modules loaded."""

import importlib
import io
import os
import runpy
import sys
import warnings
from contextlib import contextmanager, redirect_stdout
from types import ModuleType

from tests.fuzz.probe import probe


@contextmanager
def _freshly(root):
    folder, before, bytecode = str(root), set(sys.modules), sys.dont_write_bytecode
    sys.path.insert(0, folder)
    sys.dont_write_bytecode = True
    try:
        with redirect_stdout(io.StringIO()) as output, warnings.catch_warnings(action="ignore"):
            yield output
    finally:
        sys.dont_write_bytecode = bytecode
        sys.path.remove(folder)
        tops = {name.removesuffix(".py") for name in os.listdir(root)}
        for name in set(sys.modules) - before:
            if name.partition(".")[0] in tops:
                del sys.modules[name]
        for path in [path for path in sys.path_importer_cache if path.startswith(folder)]:
            del sys.path_importer_cache[path]


def _printed(root, action):
    """The lines that an action prints. If it fails, the last one begins with `fails`."""
    with _freshly(root) as output:
        try:
            action()
        except Exception as error:
            print("fails", type(error).__name__, str(error).partition(" (/")[0])
    return output.getvalue().splitlines()


def offered_names(root, modules):
    """Each module's names. Raises what the project's code does."""

    def counts(module, name, value):
        # An importer loses its name for the source once it points at the new homes.
        is_incidental = f"{module}.{name}" in modules or (module != modules[0] and isinstance(value, ModuleType))
        return not name.startswith("__") and not is_incidental

    with _freshly(root):
        loaded = {module: vars(importlib.import_module(module)) for module in modules}
        return {
            module: [name for name in loaded[module] if counts(module, name, loaded[module][name])] for module in loaded
        }


def behaviour(root, names, first, homes):
    """The source is the first of `names`. A client that comes first must work without the others' help."""

    def action():
        importlib.import_module(first)
        probe(names, first if first in names and "client" in first else None, homes)

    return _printed(root, action)


def script_output(root, module):
    """What `python -m` prints."""
    return _printed(root, lambda: runpy.run_module(module, run_name="__main__", alter_sys=True))
