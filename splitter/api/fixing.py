"""`check --fix`: moves what is misplaced, and points imports at it. What can't be done safely is left."""

from collections.abc import Callable, Sequence
from functools import partial

from splitter.analyze import analyze
from splitter.api.building import options_of
from splitter.api.moving import build_move
from splitter.api.rerouting import reroute
from splitter.api.write_and_commit import land
from splitter.errors import Refusal, SplitterError
from splitter.guard.findings import Finding
from splitter.guard.placement import OldModule, old_modules
from splitter.project import Project
from splitter.project.changes import ChangeSet
from splitter.project.generated import generated_marker


def fix_placement(project: Project, findings: Sequence[Finding]) -> tuple[list[str], list[str]]:
    """The files that changed, and what to tell the user."""
    if not findings:
        return [], []
    fixer = _Fixer(project, findings)
    for old in old_modules(project):
        if any(finding.path == old.path for finding in findings):
            fixer.move_misplaced(old)
        fixer.reroute_imports(old)
    outcome = land(project, fixer.steps)
    done = [f"Fixed: {title}." for title in outcome.steps]
    return [*outcome.created, *outcome.changed], [*done, *outcome.notes, *fixer.refusals]


class _Fixer:
    def __init__(self, project: Project, findings: Sequence[Finding]) -> None:
        self.project = project
        """As the steps so far leave it."""
        self.steps: list[ChangeSet] = []
        self.refusals: list[str] = []
        self._reported = {(finding.path, finding.subject) for finding in findings}

    def move_misplaced(self, old: OldModule) -> None:
        misplaced = [one for one in old.misplaced() if (old.path, one.label) in self._reported]
        for destination in dict.fromkeys(one.destination for one in misplaced):
            # From the bottom up, since entries with one key are numbered from the top.
            labels = [one.label for one in reversed(misplaced) if one.destination == destination]
            self._fix_all(labels, partial(self._move, old, destination))

    def reroute_imports(self, old: OldModule) -> None:
        paths = [path for path, _ in sorted(self._reported) if path != old.path]
        self._fix_all(list(dict.fromkeys(paths)), partial(self._reroute, old))

    def _move(self, old: OldModule, destination: str, labels: list[str]) -> ChangeSet | None:
        # An earlier move may have taken some of them along.
        left = [one for one in OldModule(self.project, old.path, old.rules).misplaced() if one.label in labels]
        if not left:
            return None
        if marker := generated_marker(self.project, old.path):
            raise Refusal(
                f"this file is generated. Have its generator put `{left[0].label}` in {destination}.",
                old.path,
                marker[0],
            )
        movable = {unit.label for unit in analyze(self.project, old.path).units}
        for label, line, _ in left:
            if "[" in label and label not in movable:
                raise Refusal(f"`{label}` is in a table too small or dense to split. Move it by hand.", old.path, line)
        options = options_of(self.project.settings.overruled(regroup=False), late_imports=False)
        return build_move(self.project, old.path, [one.label for one in left], destination, options)

    def _reroute(self, old: OldModule, paths: list[str]) -> ChangeSet | None:
        detours = [
            detour
            for detour in OldModule(self.project, old.path, old.rules).detours()
            if detour.importer.path in paths and (detour.importer.path, detour.name) in self._reported
        ]
        return reroute(self.project, old.path, detours) if detours else None

    def _fix_all(self, items: list[str], build: Callable[[list[str]], ChangeSet | None]) -> None:
        """Tries all at once, then each half, so that one that can't be fixed holds up no other."""
        try:
            step = build(items) if items else None
        except SplitterError as error:
            if len(items) == 1:
                self.refusals.append(f"Not fixed: {error}")
            else:
                self._fix_all(items[: len(items) // 2], build)
                self._fix_all(items[len(items) // 2 :], build)
            return
        if step:
            self.steps.append(step)
            self.project = self.project.after(step.files)
