"""Runs a generated project in this process, each time with none of its modules loaded."""

import ast
import importlib
import io
import os
import re
import runpy
import sys
import warnings
from contextlib import chdir, contextmanager, redirect_stdout
from functools import lru_cache
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import TypeVar
from unittest import mock

import pytest  # noqa: F401  Generated tests import it, and it must not be loaded as part of a project.

OUTSIDE = Path(__file__).with_name("outside")


@lru_cache(maxsize=64)
def _compiled(data, path):
    return compile(data, path, "exec", dont_inherit=True)


def _get_code(loader, name):
    """Compiles each text once. No bytecode is kept on disk, where a quick edit could leave it stale."""
    return _compiled(loader.get_data(loader.path), loader.path)


@contextmanager
def _freshly(root):
    folders, before, path = [str(root), str(OUTSIDE)], set(sys.modules), sys.path
    sys.path = [*folders, *path]
    try:
        with (
            redirect_stdout(io.StringIO()) as output,
            warnings.catch_warnings(action="ignore"),
            mock.patch.object(SourceFileLoader, "get_code", _get_code),
            chdir(root),
        ):
            yield output
    finally:
        sys.path = path
        for name in ("FUZZ_LEVEL", "FUZZ_MODE"):
            os.environ.pop(name, None)
        tops = {"vendor", *(name.removesuffix(".py") for name in os.listdir(root))}
        for name in sys.modules.keys() - before:
            if name.partition(".")[0] in tops:
                del sys.modules[name]
        for cached in [cached for cached in sys.path_importer_cache if cached.startswith(folders[0])]:
            del sys.path_importer_cache[cached]


def _printed(root, action):
    """The lines that an action prints. If it fails, the last one begins with `fails`."""
    with _freshly(root) as output:
        try:
            action()
        except Exception as error:
            print("fails", type(error).__name__, str(error).partition(" (/")[0])
    return output.getvalue().splitlines()


def exported_names(root, modules, tidy):
    """The names that each module must go on exporting. Raises what the project's code does."""

    def counts(module, name, value):
        # An importer loses its name for the source once it points at the new modules.
        is_incidental = f"{module}.{name}" in modules or (module != modules[0] and isinstance(value, ModuleType))
        return not name.startswith("__") and not is_incidental

    with _freshly(root):
        loaded = {module: importlib.import_module(module) for module in modules}
        return {
            name: [
                each
                for each, value in vars(module).items()
                if counts(name, each, value) and (not tidy or each in _kept_when_tidy(module, name == modules[0]))
            ]
            for name, module in loaded.items()
        }


@lru_cache(maxsize=4)
def _kept_when_tidy(module, is_source):
    """A module's public definitions and its `__all__`; in an importer, also what it imports by name."""
    names = set()
    for statement in ast.parse(Path(module.__file__).read_bytes()).body:
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            names.add(statement.name)
        elif isinstance(statement, ast.Assign | ast.AnnAssign):
            nodes = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
            names.update(node.id for node in nodes if isinstance(node.ctx, ast.Store))
        elif isinstance(statement, ast.ImportFrom) and not is_source:
            names.update(alias.asname or alias.name for alias in statement.names)
    names -= {name for name in names if is_source and isinstance(vars(module).get(name), TypeVar)}
    return {name for name in names if name[0] != "_"} | set(vars(module).get("__all__", ()))


def behaviour(root, probe, first, owner):
    """A client that comes first must work without the others' help. `owner` is `first`, or what it was part of."""

    def action():
        importlib.import_module(first)
        probe.run(owner if owner in probe.names and "client" in owner else None)

    return _printed(root, action)


def script_output(root, module):
    """What `python -m` prints, without the addresses of objects."""
    lines = _printed(root, lambda: runpy.run_module(module, run_name="__main__", alter_sys=True))
    return [re.sub(r" at 0x\w+", "", line) for line in lines]
