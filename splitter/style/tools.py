"""Runs the project's ruff, isort and black on a temporary copy of the changed files.

The copy holds those files, the tools' settings, and an empty stand-in for each module that the files may import, by
which a sorter tells the project's modules from others. Each run serves all files that share their settings.
"""

import json
import os
import posixpath
import re
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from splitter.project import Project
from splitter.project.modules import lineage
from splitter.project.source import Source
from splitter.style.configuration import ProjectStyle, ToolSettings
from splitter.style.files import ChangedFile, with_data

_SORT = {"ruff": ("check", "--no-cache", "--fix-only", "--fixable=I001"), "isort": ("--quiet",)}
_FORMAT = {"ruff": ("format", "--no-cache"), "black": ("--fast",)}
_LINT = ("check", "--no-cache", "--no-fix", "--no-fix-only", "--exit-zero", "--output-format=json")
_ALSO_READ = ("pyproject.toml", ".editorconfig")
_TIMEOUT_SECONDS = 300

_Choice = Callable[[ProjectStyle], ToolSettings | None]


class Diagnostic(NamedTuple):
    code: str
    line: int


class Tools:
    def __init__(self, project: Project) -> None:
        """`project` is as the change leaves it."""
        self._project = project
        self.problems: dict[str, str] = {}
        """For each tool that could not be used, a note that says why."""
        self._sorted: dict[tuple[str, Source], Source | None] = {}

    def sorted(self, files: Sequence[ChangedFile]) -> dict[str, Source]:
        """Each file that a sorter has seen, as it leaves it. It is shown each text once."""
        fresh = [file for file in files if (file.path, file.source) not in self._sorted]
        versions = self._rewritten(fresh, lambda style: style.sorter, _SORT)
        self._sorted |= {(file.path, file.source): versions.get(file.path) for file in fresh}
        return {file.path: new for file in files if (new := self._sorted[file.path, file.source])}

    def formatted(self, files: Sequence[ChangedFile]) -> dict[str, Source]:
        return self._rewritten(files, lambda style: style.formatter, _FORMAT)

    def diagnostics(self, files: Sequence[ChangedFile], heed_noqa: bool = False) -> dict[str, list[Diagnostic]]:
        """What ruff finds in each file that it has seen, by default as if there were no `noqa`."""
        arguments = _LINT if heed_noqa else (*_LINT, "--ignore-noqa")
        found: dict[str, list[Diagnostic]] = {}
        for tool, group in self._groups(files, lambda style: style.ruff):
            with self._copy(group) as root:
                if (output := self._run(tool, arguments, root)) is None:
                    continue
                by_file: dict[Path, list[Diagnostic]] = {root / file.path: [] for file in group}
                for each in json.loads(output or "[]"):
                    line = each["noqa_row"] or each["location"]["row"]
                    by_file.get(Path(each["filename"]), []).append(Diagnostic(each["code"] or "", line))
                found |= {file.path: by_file[root / file.path] for file in group}
        return found

    def _rewritten(
        self, files: Sequence[ChangedFile], choice: _Choice, commands: dict[str, tuple[str, ...]]
    ) -> dict[str, Source]:
        found = {}
        for tool, group in self._groups(files, choice):
            with self._copy(group, stand_ins=commands is _SORT) as root:
                for file in group if self._run(tool, commands[tool.name], root) is not None else ():
                    lines, source = (root / file.path).read_bytes().splitlines(), file.source
                    is_same = lines == source.data.splitlines()
                    found[file.path] = source if is_same else with_data(source, source.newline.join([*lines, b""]))
        return found

    def _groups(
        self, files: Iterable[ChangedFile], choice: _Choice
    ) -> Iterator[tuple[ToolSettings, list[ChangedFile]]]:
        groups: dict[tuple[str, str], list[ChangedFile]] = defaultdict(list)
        for file in files:
            if tool := choice(file.style):
                groups[tool.name, tool.folder].append(file)
        for group in groups.values():
            if (tool := choice(group[0].style)) and self._is_usable(tool, group[0].style):
                yield tool, group

    def _is_usable(self, tool: ToolSettings, style: ProjectStyle) -> bool:
        program = shutil.which(tool.name)
        if not program:
            self._give_up(tool, "it is not on PATH")
        elif os.path.relpath(program, self._project.root).replace(os.sep, "/") in self._project.paths():
            self._give_up(tool, "the one on PATH is the project's own code, which splitter doesn't run")
        elif tool.name == "isort" and style.isort_uses_plugins:
            self._give_up(tool, "with plugins, which splitter doesn't run")
        return tool.name not in self.problems

    def _give_up(self, tool: ToolSettings, reason: str) -> None:
        note = f"{tool.files[0]} configures {tool.name}, but {reason}. New lines follow the style of their file."
        self.problems.setdefault(tool.name, note)

    def _run(self, tool: ToolSettings, arguments: Sequence[str], root: Path) -> str | None:
        """The tool's output, or `None` if it failed. It is given a folder, so that its own exclusions hold."""
        command = [os.path.abspath(shutil.which(tool.name) or tool.name), *arguments, *tool.arguments, "."]
        # Python's own variables could put the project's code in the place of a tool's modules.
        inherited = {key: value for key, value in os.environ.items() if not key.startswith(("PYTHONPATH", "RUFF_"))}
        try:
            result = subprocess.run(
                command,
                cwd=root / tool.folder,
                env={**inherited, "BLACK_CACHE_DIR": str(root / ".git"), "NO_COLOR": "1"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=_TIMEOUT_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            self._give_up(tool, f"it could not be run ({error})")
            return None
        if result.returncode:
            lines = result.stderr.replace(f"{root}{os.sep}", "").strip().splitlines() or ["no message"]
            causes = [line for line in lines if re.match(r"\s*(Cause|error|Error|Oh no)", line)] or lines[-1:]
            self._give_up(tool, f"it failed ({causes[0].strip()})")
            return None
        return result.stdout

    @contextmanager
    def _copy(self, files: Sequence[ChangedFile], stand_ins: bool = True) -> Iterator[Path]:
        folders = {folder for file in files for folder in lineage(posixpath.dirname(file.path))}
        settings = {path for file in files for tool in file.style.tools for path in tool.files}
        settings |= {posixpath.join(folder, name) for folder in folders for name in _ALSO_READ}
        texts = dict.fromkeys(self._may_be_imported(files, folders) if stand_ins else (), b"")
        texts |= {path: text for path in settings if (text := self._project.read(path)) is not None}
        texts |= {file.path: file.source.data for file in files}
        with TemporaryDirectory(prefix="splitter-") as name:
            root = Path(name).resolve()
            for folder in {".git", *map(posixpath.dirname, texts)}:  # Tools look for settings no higher than `.git`.
                (root / folder).mkdir(parents=True, exist_ok=True)
            for path, text in texts.items():
                (root / path).write_bytes(text)
            yield root

    def _may_be_imported(self, files: Sequence[ChangedFile], folders: set[str]) -> Iterator[str]:
        lines = (line for file in files for line in file.source.data.splitlines() if b"import" in line)
        words = set(re.findall(r"\w+", b" ".join(lines).decode()))
        seen_folders = set(folders)
        for path in self._project.python_paths:
            folder, _, name = path.rpartition("/")
            is_named = posixpath.basename(folder) in words
            if name[:-3] in words or (name == "__init__.py" and (is_named or folder in folders)):
                yield path
            elif is_named and folder not in seen_folders:  # A namespace package needs some file to exist.
                seen_folders.add(folder)
                yield path
