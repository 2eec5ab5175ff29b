"""`--run`: imports the code before and after a change, and reports what differs.

Clocks, random numbers and addresses differ between any two runs. So where old and new differ, the old code runs again,
after the new, and whatever it doesn't repeat is ignored. What is left must show in a second run of the new code too.
"""

import os
import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from splitter.errors import SplitterError
from splitter.phrases import some_of
from splitter.running.comparing import Difference, Snapshot, compare
from splitter.running.expected import Expectations
from splitter.running.processes import Failure, Recording, Runner
from splitter.running.scope import Check, Scope
from splitter.running.trees import Tree
from splitter.running.wording import Observation, annotation_warnings, observations

_MOST_REPEATS = 4
_MOST_REPEATS_OF_AN_ORDER = 8


class RunFailed(SplitterError):
    """The code can't be imported, or doesn't do the same after the change."""

    kind = "run"


@dataclass
class RunReport:
    differences: list[Observation] = field(default_factory=list)
    warnings: list[Observation] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    written: list[str] = field(default_factory=list)
    """Those of the notes that tell of files which the imports wrote."""
    has_compared: bool = True
    """False if a module that loses code could not be imported even before the change."""


@dataclass
class _Result:
    """How one check stands so far."""

    check: Check
    old: Recording
    differences: list[Difference] = field(default_factory=list)
    failure: Failure | None = None
    """How the new code fails, where the old did not fail in that way."""
    libraries: list[str] = field(default_factory=list)
    """Those that the new code has loaded."""
    unchecked: str = ""
    """Why nothing could be compared."""

    @property
    def is_suspect(self) -> bool:
        return self.failure is not None or any(not difference.is_harmless for difference in self.differences)


def check_by_running(scope: Scope, tree: Tree, python: str, progress: Callable[[str], None]) -> RunReport:
    """Leaves the new code in the tree, unless it raises."""
    with tempfile.TemporaryDirectory(prefix="splitter-") as scratch:
        runner = Runner(python, Path(scratch), scope.after.settings.run_timeout)
        return _Session(scope, tree, runner, progress).run()


class _Session:
    def __init__(self, scope: Scope, tree: Tree, runner: Runner, progress: Callable[[str], None]) -> None:
        self._scope, self._tree, self._runner, self._progress = scope, tree, runner, progress
        self._expectations = Expectations(scope)
        self._is_complete = True
        self._successors = {
            scope.old_files[source]: [scope.new_files[path] for path in paths]
            for source, paths in scope.destinations.items()
        }

    def run(self) -> RunReport:
        self._tree.show(False)
        results = self._run_old()
        if not any(result.check.is_required and result.old.failure for result in results):
            self._tree.show(True)
            self._run_new([result for result in results if not result.unchecked])
            if suspects := [result for result in results if result.is_suspect]:
                self._tree.show(False)
                self._discount_noise(suspects)
                self._tree.show(True)
                self._confirm([result for result in suspects if result.is_suspect])
        return self._report(results)

    def _run_old(self) -> list[_Result]:
        checks = self._scope.checks
        # The sources go first: if one can't be imported, the rest is pointless.
        sources = list(dict.fromkeys(check.before for check in checks if check.is_required))
        recordings = dict(zip(sources, self._import(False, sources), strict=True))
        failed = [paths for paths, each in recordings.items() if each.failure and not each.failure.is_timeout]
        if len(sources) > 1:  # They may have got in each other's way.
            recordings |= zip(failed, self._import(False, failed, one_by_one=True), strict=True)
        if any(recording.failure for recording in recordings.values()):
            checks = [check for check in checks if check.is_required]
        others = list(dict.fromkeys(check.before for check in checks if check.before not in recordings))
        recordings |= zip(others, self._import(False, others), strict=True)
        results = [_Result(check, recordings[check.before]) for check in checks]
        for result in results:
            if result.old.failure and result.old.failure.is_timeout:
                result.unchecked = result.old.failure.what
        return results

    def _run_new(self, results: Sequence[_Result]) -> None:
        sources = [result for result in results if result.check.is_required]
        loaded: set[tuple[str, ...]] = set()
        for result, new in zip(sources, self._import_new(sources), strict=True):
            self._judge(result, new)
            # Python imports a package before its modules. If it loads one itself, importing that first is this run.
            package = result.check.path.removesuffix("__init__.py")
            inside = (path for path, name in self._scope.new_files.items() if name in new.files or new.failure)
            loaded |= {(path, *result.check.after) for path in inside if path.startswith(package)}
        if any(result.failure and result.failure.is_timeout for result in sources):
            return  # Each of the others might take as long to say the same.
        others = [result for result in results if not result.check.is_required and result.check.after not in loaded]
        for result, new in zip(others, self._import_new(others), strict=True):
            self._judge(result, new)

    def _judge(self, result: _Result, new: Recording) -> None:
        old = result.old
        result.failure, result.differences, result.libraries = None, [], new.libraries
        if old.failure and (not new.failure or self._gist(old.failure) == self._gist(new.failure)):
            result.unchecked = old.failure.what
        elif new.failure:
            result.failure = new.failure
        elif result.check.before:
            result.differences = [each for each in self._compare(old, new) if not self._expectations.covers(each)]

    def _discount_noise(self, results: Sequence[_Result]) -> None:
        """Runs the old code again, and drops the differences that it shows against itself."""
        for repeat in range(_MOST_REPEATS_OF_AN_ORDER):
            pending = [
                result
                for result in results
                if result.is_suspect and repeat < (1 if result.failure else _repeats_for(result.differences))
            ]
            # With the new code's libraries loaded too, what these do to the process is discounted as well.
            libraries: dict[tuple[str, ...], list[str]] = defaultdict(list)
            for result in pending:
                libraries[result.check.before] += result.libraries
            repeated = self._import(False, list(libraries), libraries=list(libraries.values()))
            recordings = dict(zip(libraries, repeated, strict=True))
            noise: dict[tuple[str, ...], Counter[Hashable]] = {}
            for result in pending:
                before, again = result.check.before, recordings[result.check.before]
                if again.failure and not result.old.failure:
                    result.failure, result.differences = None, []
                    result.unchecked = f"{again.failure.what}, when it is done a second time"
                elif result.differences:
                    if before not in noise:
                        noise[before] = Counter(each.spot for each in self._compare(result.old, again))
                    counts = Counter(each.spot for each in result.differences)
                    result.differences = [d for d in result.differences if counts[d.spot] > noise[before][d.spot]]

    def _confirm(self, results: Sequence[_Result]) -> None:
        """Runs the new code again, one import at a time in case they got in each other's way."""
        results = [result for result in results if not (result.failure and result.failure.is_timeout)]
        for result, new in zip(results, self._import_new(results, one_by_one=True), strict=True):
            had_failed, spots = result.failure, {difference.spot for difference in result.differences}
            self._judge(result, new)
            if had_failed and result.differences:
                self._tree.show(False)
                self._discount_noise([result])
                self._tree.show(True)
            else:
                result.differences = [each for each in result.differences if each.spot in spots]

    def _compare(self, old: Recording, new: Recording) -> list[Difference]:
        first, second = Snapshot(old), Snapshot(new)
        self._is_complete &= first.is_complete
        return compare(first, second, self._successors)

    def _gist(self, failure: Failure) -> str:
        return re.sub(r"\d+", "", self._expectations.without_modules(failure.what))

    def _import_new(self, results: Sequence[_Result], one_by_one: bool = False) -> list[Recording]:
        libraries = [result.old.libraries for result in results]
        return self._import(True, [result.check.after for result in results], one_by_one, libraries)

    def _import(
        self,
        is_new: bool,
        imports: Sequence[tuple[str, ...]],
        one_by_one: bool = False,
        libraries: Sequence[list[str]] = (),
    ) -> list[Recording]:
        def progress(done: int) -> None:
            self._progress(f"Importing the {'new' if is_new else 'old'} code: {done + 1} of {len(imports)}")

        if not imports:
            return []
        requests = [self._request(is_new, paths) for paths in imports]
        for request, names in zip(requests, libraries, strict=False):
            request["libraries"] = names
        recordings = self._runner.run(requests, progress, one_by_one)
        files = self._scope.new_files if is_new else self._scope.old_files
        for paths, recording in zip(imports, recordings, strict=True):
            found = recording.files.get(files[paths[0]]) if paths else None
            if found and not Path(found).is_relative_to(self._tree.root):
                recording.failure = Failure(f"loads {found} instead")
        return recordings

    def _request(self, is_new: bool, paths: tuple[str, ...]) -> dict[str, Any]:
        scope, root = self._scope, self._tree.root
        project, files = (scope.after, scope.new_files) if is_new else (scope.before, scope.old_files)
        sources = [scope.before.modules.root_of(path) for path in scope.destinations]
        usual = [folder for folder in ("src", project.settings.folder, "") if project.modules.holds_python(folder)]
        roots = dict.fromkeys([*map(project.modules.root_of, paths), *sources, *project.settings.roots, *usual])
        # Of two files with one module name, such as two `conftest.py`, the one being imported counts.
        changed = {files[path]: os.path.join(root, *path.split("/")) for path in (*files, *paths)}
        return {
            "project": str(project.root),
            "root": str(root),
            "folder": str(root / project.settings.folder),
            "path": [str(root / folder) for folder in roots],
            "setup": project.settings.run_setup,
            "modules": [files[path] for path in paths],
            "changed": changed,
            "neighbours": scope.neighbours,
            "libraries": [],
        }

    def _report(self, results: Sequence[_Result]) -> RunReport:
        report = RunReport()
        found: dict[str, Observation] = {}
        is_all_unchecked = all(result.unchecked for result in results if result.check.before)
        for result in results:
            check, name = result.check, self._scope.new_files[result.check.path]
            is_required = check.is_required or (is_all_unchecked and bool(check.before))
            if is_required and (result.old.failure or result.unchecked):
                report.has_compared = False
                found[check.path] = self._unusable_source(result)
            elif failure := result.failure:
                message = f"after the change, importing `{name}` {failure.what}"
                place = (failure.path or check.path, failure.line or 1)
                found.setdefault(f"{place}{failure.what}", Observation(name, *place, message))
            elif result.unchecked:
                report.notes.append(
                    f"{check.path} is unchecked: even before the change, importing it {result.unchecked}."
                )
            when = "" if check.is_required else f", when `{name}` is imported first"
            faults = [each for each in result.differences if not each.is_harmless]
            for seen in observations(faults, self._scope, check.path):
                found.setdefault(seen.message, replace(seen, message=seen.message + when))
            annotations = [each for each in result.differences if each.is_harmless]
            if check.is_required:
                report.warnings += annotation_warnings(annotations, self._scope, check.path)
        report.differences = list(found.values())
        report.notes += self._coverage(results, is_same=not found)
        return report

    def _unusable_source(self, result: _Result) -> Observation:
        source = result.check.before[0]
        name, failure = self._scope.old_files[source], result.old.failure or Failure(result.unchecked)
        action = "the `run-setup` code" if failure.in_setup else f"importing `{name}`"
        message = (
            f"nothing could be compared: even before the change, {action} {failure.what}. The interpreter was "
            f"{self._runner.python}; --python names another, and the `run-setup` setting gives code to run first"
        )
        return Observation(name, failure.path or source, failure.line or 1, message)

    def _coverage(self, results: Sequence[_Result], is_same: bool) -> list[str]:
        scope, notes = self._scope, []
        if is_same:
            count = len({result.check.path for result in results if not result.unchecked})
            modules = f"{count} {'module' if count == 1 else 'modules'}"
            notes.append(f"Imported {modules} with {self._runner.python}, and found no difference.")
        if scope.unsampled:
            sample = [path for path in scope.importers if path not in scope.unsampled]
            notes.append(f"Of {len(scope.importers)} importers, these {len(sample)} were sampled: {', '.join(sample)}.")
        if scope.programs:
            notes.append(f"{some_of(scope.programs, 5)} is unchecked: importing it would start a program.")
        if not self._is_complete:
            notes.append("There were too many objects to compare all. Those nearest to the changed modules were.")
        return notes


def _repeats_for(differences: Sequence[Difference]) -> int:
    """An order that is up to chance often repeats itself, so it takes more runs to tell from a real change."""
    return _MOST_REPEATS_OF_AN_ORDER if all(each.kind == "order" for each in differences) else _MOST_REPEATS
