"""The tools, each a call of the library. Their docstrings are what the agent reads."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import splitter
from splitter.api.outlining import outline
from splitter.api.undoing import undo
from splitter.errors import UsageError
from splitter.project.files import PLAN_FILE
from splitter.report import findings, verification
from splitter.report.module_outline import outline_text
from splitter.report.outcome import outcome_text
from splitter.report.plan_text import plan_text


@dataclass(frozen=True)
class Tools:
    root: Path
    allow_run: bool

    def outline(self, file: str) -> str:
        """List a Python file's definitions: line, (size in lines), first doc line, uses, and ties.

        Tied definitions must share a module. All paths start at the project's root.
        """
        return outline_text(outline(self._inside(file)))

    def plan(
        self,
        file: str,
        layout: dict[str, list[str]] | None = None,
        keep: Sequence[str] = (),
        max_lines: int | None = None,
        into: str | None = None,
        tidy: bool | None = None,
        regroup: bool | None = None,
        split_classes: bool | None = None,
        allow: Sequence[str] = (),
    ) -> str:
        """Plan a split and write splitter-plan.toml. No code changes.

        layout maps each new module's name to names or patterns: {"dates": ["parse_date", "*_date"]}. splitter places
        the rest, or all if there is no layout. keep lists what stays. into is the folder for the new modules.
        tidy drops unused private and imported names from the old path. regroup sorts a big literal's entries by topic.
        split_classes turns methods into mixins. allow waives risks, as the plan spells them.
        """
        result = splitter.plan(
            self._inside(file),
            pin={name.removesuffix(".py"): patterns for name, patterns in (layout or {}).items()},
            keep=keep,
            max_lines=max_lines,
            into=into and self._inside(into if "/" in into else into.replace(".", "/")),
            tidy=tidy,
            regroup=regroup,
            split_classes=split_classes,
            allow=allow,
            output=self._inside(PLAN_FILE),
        )
        return plan_text(result, PLAN_FILE, "call apply")

    def apply(
        self,
        plan: str = PLAN_FILE,
        dry_run: bool = False,
        commit: bool = False,
        run: bool | None = None,
        test: str | None = None,
    ) -> str:
        """Prove the plan and carry it out, or change nothing.

        run imports the code before and after and compares it; test is a shell command that must do no worse.
        Those two, and commit, work only if the server was started with --allow-run.
        """
        run = self._may_run(run, commit, test)
        return outcome_text(splitter.apply(self._inside(plan), dry_run=dry_run, commit=commit, run=run, test=test))

    def move(
        self,
        source: str,
        to: str,
        names: Sequence[str] = (),
        allow: Sequence[str] = (),
        dry_run: bool = False,
        commit: bool = False,
        run: bool | None = None,
        test: str | None = None,
    ) -> str:
        """Move definitions, with what they need, to a new or existing file. Without names, move the whole module.

        The other arguments are as for plan and apply.
        """
        run = self._may_run(run, commit, test)
        old, new = self._inside(source), self._inside(to)
        return outcome_text(
            splitter.move(old, names, to=new, allow=allow, dry_run=dry_run, commit=commit, run=run, test=test)
        )

    def verify(
        self, revision: str = "HEAD", tidy: bool | None = None, allow: Sequence[str] = (), run: bool | None = None
    ) -> str:
        """Tell whether the working tree, or the range OLD..NEW, differs from a git revision only by moved code."""
        comparison = splitter.verify(revision, project=self.root, tidy=tidy, allow=allow, run=self._may_run(run))
        return verification.as_text(comparison)

    def check(self, paths: Sequence[str] = (), max_lines: int | None = None) -> str:
        """Find files that are too big, and imports that break the project's layers."""
        return findings.as_text(splitter.check(*map(self._inside, paths or ["."]), max_lines=max_lines))

    def undo(self, dry_run: bool = False) -> str:
        """Take back the last apply or move."""
        return outcome_text(undo(self.root, dry_run=dry_run))

    def _inside(self, path: str) -> Path:
        place = Path(os.path.abspath(self.root / path.replace("\\", "/")))
        if not place.resolve().is_relative_to(self.root.resolve()):
            raise UsageError(f"`{path}` lies outside the project. Give a path from {self.root}.")
        return place

    def _may_run(self, run: bool | None, commit: bool = False, test: str | None = None) -> bool | None:
        """The value for `run`. Without the flag, a `run` setting is overruled too."""
        asked = [name for name, value in (("run", run), ("commit", commit), ("test", test)) if value]
        if asked and not self.allow_run:
            advice = "Leave it out, or have the server started with --allow-run."
            raise UsageError(f"`{asked[0]}` runs the project's code or hooks. {advice}")
        return run if self.allow_run else False
