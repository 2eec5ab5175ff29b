"""Opens a project, or a plan file with its project."""

from collections.abc import Sequence
from pathlib import Path

from splitter.errors import UsageError
from splitter.planning.stored import StoredPlan, StoredSplit, read_plan
from splitter.project import Project, StrPath
from splitter.project.files import PLAN_FILE, find_root
from splitter.writing.state import state_around


def open_for_writing(start: StrPath = ".", roots: Sequence[StrPath] = ()) -> Project:
    """Opens the project around a file or folder, once any run that was cut short in it has been taken back."""
    if state_around(start).journal.exists():
        from splitter.api.undoing import restore_interrupted

        restore_interrupted(start, refuse_if_busy=True)
    return Project.open(start, roots)


def open_plan(plan_file: StrPath | None) -> tuple[Project, StoredPlan]:
    """Opens a plan, and the project that it lies in or, if it is kept elsewhere, that of the working folder."""
    path = Path(plan_file if plan_file is not None else PLAN_FILE)
    if plan_file is None and not path.exists() and (find_root(Path.cwd()) / PLAN_FILE).exists():
        path = find_root(Path.cwd()) / PLAN_FILE
    if path.suffix == ".py":
        raise UsageError(f"`{path}` is not a plan. Run `splitter plan {path}`, then `splitter apply`.")
    if not path.is_file():
        raise UsageError(f"there is no plan at `{path}`. Run `splitter plan FILE` first.")
    stored = read_plan(path.read_bytes(), path.as_posix())
    source = stored.splits[0].source
    root = find_root(path.absolute())
    if not any((root / each).exists() for each in (source, source.removesuffix("__init__.py").removesuffix(".py"))):
        root = find_root(Path.cwd())
    near = next(folder for folder in (root / source).parents if folder.is_dir())
    project = open_for_writing(near if find_root(near) == root else root, [root / each for each in stored.roots])
    return project, stored


def under_plan(project: Project, split: StoredSplit) -> Project:
    """The project with the plan's options as its settings."""
    settings = project.settings.overruled(
        split.allow.entries,
        regroup=split.regroup,
        keep_module_names=split.keep_module_names,
        keep_importers=split.keep_importers,
        tidy=split.tidy,
    )
    return project.with_settings(settings.limited_to(split.max_lines, split.max_bytes))
