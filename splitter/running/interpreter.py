"""Finds the interpreter that the project's code is meant to run in."""

import os
import shutil
from pathlib import Path

from splitter.errors import UsageError
from splitter.project import Project, StrPath


def interpreter_for(project: Project, run: bool | None, given: StrPath | None) -> str | None:
    """The interpreter to run the code in; `None` unless the option, or else the setting, asks for a run."""
    if project.settings.run if run is None else run:
        return _find_interpreter(project, given)
    if given is not None and run is None:
        raise UsageError("--python names the interpreter for --run. Add --run, which imports the project's code.")
    return None


def _find_interpreter(project: Project, given: StrPath | None) -> str:
    """The one given, else that of the active environment, of the project's `.venv`, or on PATH."""
    if given is not None:
        found = _in_environment(Path(given)) or shutil.which(os.fspath(given))
        if not found:
            raise UsageError(f"`{given}` is not a Python interpreter or a virtual environment. Check --python.")
        return os.path.abspath(found)
    # Conda's base environment is active in every shell, whatever the project.
    conda = os.environ.get("CONDA_PREFIX") if os.environ.get("CONDA_DEFAULT_ENV") != "base" else None
    active = [Path(folder) for folder in (os.environ.get("VIRTUAL_ENV"), conda) if folder]
    folders = [*active, project.root / project.settings.folder / ".venv", project.root / ".venv"]
    for found in (*map(_in_environment, folders), shutil.which("python"), shutil.which("python3")):
        if found:
            return os.path.abspath(found)
    raise UsageError("--run found no `python` on PATH. Activate the project's environment, or give --python.")


def _in_environment(folder: Path) -> str | None:
    candidates = (folder / name for name in ("bin/python", "Scripts/python.exe", "python.exe"))
    return next((str(path) for path in candidates if path.is_file()), None)
