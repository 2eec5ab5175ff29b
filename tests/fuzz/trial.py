"""Carries out a program's steps with the library, and compares what its code does after each with what it did."""

import ast
import os
import re
import shlex
import traceback
from contextlib import chdir
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory

import splitter
from tests.fuzz.probe import Probe
from tests.fuzz.running import behaviour, exported_names, script_output

_IN_MEMORY = "/dev/shm" if Path("/dev/shm").is_dir() else None
"""splitter syncs what it writes, which on a disk takes longer than all the rest."""


@dataclass
class Verdict:
    outcome: str = "idle"
    """`done`, `refused` or `fault`; `idle` if nothing had to move; `invalid` if the program never ran."""
    kind: str = ""
    """The detail without its names and numbers, to count by."""
    detail: str = ""
    commands: list[str] = field(default_factory=list)
    probe: Probe | None = None
    first: str | None = None
    """The importer that showed the fault when it was used first."""


class _Fault(Exception):
    """Its arguments are a kind and a detail."""


def judge(program):
    with TemporaryDirectory(dir=_IN_MEMORY) as folder, chdir(folder):
        return _Trial(program, Path(folder).resolve()).run()


def _general(message):
    message = re.sub(r"^the change failed its proof: |( \(\d+ more findings?\))?\. This is a bug.*", "", message)
    message = re.sub(r"`[^`]*`|\B'[^']*'|[\w/]+\.py(:\d+)?|[\w/]+/|\d+", "_", " ".join(message.split()))
    return re.sub(r"_(, _| -> _)+", "_", message)[:130]


def _names_in_stub(text, imported):
    names = set()
    for node in ast.parse(text).body:
        if isinstance(node, ast.ImportFrom):
            names |= {alias.asname or alias.name for alias in node.names if imported}
        elif isinstance(node, ast.FunctionDef | ast.ClassDef | ast.AnnAssign):
            names.add(node.target.id if isinstance(node, ast.AnnAssign) else node.name)
    return names


class _Trial:
    def __init__(self, program, folder):
        self.program, self.folder, self.root = program, folder, folder / program.root
        self.module = program.module_of(program.source)
        self.verdict = Verdict()

    def run(self):
        program, verdict = self.program, self.verdict
        for path, content in {"splitter.toml": b"", **program.saved()}.items():
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / path).write_bytes(content)
        try:
            verdict.probe = self._probe()
        except Exception as error:
            return Verdict("invalid", type(error).__name__, repr(error))
        self.expected = {first: self._behaviour(first) for first in verdict.probe.names}
        if self.expected[self.module][-1].startswith("fails"):
            return Verdict("invalid", "probe", self.expected[self.module][-1])
        is_script = any("__main__" in statement for statement in program.files[program.source])
        # `python -m` runs a module twice if its package imports it, and moved code then runs only once.
        runs_twice = any(program.files[path] for path in program.files if path.endswith("__init__.py"))
        self.script = script_output(self.root, self.module) if is_script and not runs_twice else None
        try:
            for step in program.steps:
                self._take(step)
        except splitter.Refusal as error:
            verdict.outcome, verdict.kind, verdict.detail = "refused", _general(error.message), str(error)
        except _Fault as error:
            verdict.outcome, verdict.kind, verdict.detail = "fault", *error.args
        return verdict

    def _probe(self):
        program = self.program
        modules = [self.module, *(program.module_of(path) for path in program.files if path.endswith(".py"))]
        return Probe(
            exported_names(self.root, modules, program.has_option("tidy")),
            module_names=all(step.options.get("keep_module_names") for step in program.steps),
            tests=self.module.rpartition(".")[0] if program.is_test_module else None,
            **{name: program.has_option(name) for name in ("tidy", "regroup", "split_classes")},
        )

    def _files(self, suffix=".py"):
        paths = (Path(folder, name) for folder, _, names in os.walk(".") for name in names if name.endswith(suffix))
        return {path.as_posix(): path.read_bytes() for path in paths}

    def _take(self, step):
        source = self.program.source
        if not (self.folder / source).exists():
            source = source.removesuffix(".py") + "/__init__.py"
        if step.command == "move":
            self._move(source, step)
            return
        if step.on_largest:
            source = max(sorted(self._files().items()), key=lambda file: file[1].count(b"\n"))[0]
        modules = self._call("plan", [source], source, **step.options).splits[0].modules
        if modules and step.only is not None:
            self._call("apply", [], only=modules[step.only % len(modules)].path)
        if modules:
            self._call("apply", [])

    def _move(self, source, step):
        names = step.names
        if self.verdict.commands:
            # An earlier move may have taken some of the names along.
            names = [name for name in names if self._files_defining(name) == [source]]
        if names:
            self._call("move", [source, *names], source, names, **step.options)

    def _files_defining(self, name):
        definition = re.compile(rf"(?m)^(def {name}\(|class {name}\b|{name} = )")
        return [path for path, content in self._files().items() if definition.search(content.decode("utf-8-sig"))]

    def _call(self, command, words, /, *arguments, **options):
        for name, value in options.items():
            words += [f"--{name.replace('_', '-')}", *([] if value is True else [str(value)])]
        self.verdict.commands.append(shlex.join([command, *words]))
        before = self._files()
        try:
            result = getattr(splitter, command)(*arguments, **options)
        except splitter.Refusal as error:
            if self._files() != before:
                raise _Fault("a refusal changed files", str(error)) from error
            if not (error.path and error.line):
                raise _Fault(f"a refusal has no line: {_general(error.message)}", str(error)) from error
            # There is always some plan, if only one that moves nothing, and a fresh plan must apply.
            if command != "move":
                raise _Fault(f"{command} refuses: {_general(error.message)}", str(error)) from error
            raise
        except splitter.SplitterError as error:
            raise _Fault(f"{error.kind}: {_general(error.message)}", str(error)) from error
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            raise _Fault(f"crash: {type(error).__name__} in {place.name}", traceback.format_exc(-4)) from error
        if doubts := [note for note in getattr(result, "notes", ()) if "could not prove" in note]:
            raise _Fault("an importer failed the proof, and was left alone", doubts[0])
        if any("code that moves will run only once" in risk.cause for risk in getattr(result, "risks", ())):
            self.script = None
        if self._files() != before:
            self.verdict.outcome = "done"
            self._compare()
        return result

    def _behaviour(self, first):
        return behaviour(self.root, self.verdict.probe, first, first)

    def _compare(self):
        modules = {self.program.module_of(path) for path in self._files() if not path.endswith("__main__.py")}
        for first, expected in self.expected.items():
            if not expected[-1].startswith("fails") and (first in modules or not self.program.is_test_module):
                self._expect(
                    expected, self._behaviour(first), "the source" if first == self.module else "another", first
                )
        for first in sorted(modules - self.expected.keys()):
            # Importing a module runs its package first, which may be a client that was split.
            clients = (each for each in self.expected if "client" in each and first.startswith(f"{each}."))
            package = next(clients, self.module)
            found = behaviour(self.root, self.verdict.probe, first, package)
            if not self.expected[package][-1].startswith("fails"):
                self._expect(self.expected[package], found, "a new module", first)
        if self.script is not None and not any(line.startswith("fails") for line in self.script):
            self._expect(self.script, script_output(self.root, self.module), "the script", self.module)
        self._compare_stub()

    def _compare_stub(self):
        """The old path's stub still declares or imports each name that the module must export."""
        if not (old := self.program.saved().get(f"{self.program.source}i")):
            return
        stubs = self._files(".pyi")
        new = next((text for path, text in stubs.items() if self.program.module_of(path[:-1]) == self.module), b"")
        wanted = _names_in_stub(old, imported=False) & set(self.verdict.probe.names[self.module])
        declared = {name for text in stubs.values() for name in _names_in_stub(text, imported=False)}
        if lost := sorted(wanted - (declared & _names_in_stub(new, imported=True))):
            raise _Fault("the stub lost a name", ", ".join(lost))

    def _expect(self, expected, found, role, first):
        if found == expected:
            return
        self.verdict.first = first if role == "another" else None
        old, new = next(pair for pair in zip_longest(expected, found, fillvalue="nothing") if pair[0] != pair[1])
        if found and found[-1].startswith("fails"):
            new = what = found[-1]
        else:
            what = "a name is lost" if "MISSING" in new else "".join(re.findall(r"raises \w+", new))
            what = what or f"{new.split()[0].strip('0123456789')} differs"
            what += ", and raised before" if "raises" in old else ""
        raise _Fault(f"behaviour, from {role}: {_general(what)}", f"With {first} first:\n  was {old}\n  now {new}")
