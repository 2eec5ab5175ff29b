"""Has the project's own linter, import sorter and formatter arrange the lines that splitter writes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from splitter.project import Project
from splitter.project.changes import FileChange
from splitter.style.configuration import ProjectStyle, project_style
from splitter.style.files import changed_files, split_sources

__all__ = ["ProjectStyle", "project_style", "restyle"]


def restyle(
    project: Project, changes: Sequence[FileChange], *, users_texts: Iterable[bytes] = (), keep_order: bool = False
) -> tuple[list[FileChange], list[str]]:
    """The changes in the project's style, and notes for the user. Moved and untouched text stays as it is.

    `users_texts` hold more text that the user wrote, such as that of another branch.
    With `keep_order`, imports of the project's modules are fenced wherever the sorter would swap them.
    """
    after = project.after(changes)
    files = changed_files(project, after, changes, users_texts)
    if not files:
        return list(changes), []
    from splitter.style.formatting import format_files
    from splitter.style.new_findings import silence_new_findings
    from splitter.style.sorting import Sorting
    from splitter.style.suppressions import fit_suppressions
    from splitter.style.tools import Tools

    tools = Tools(after)
    sorting = Sorting(after, tools, keep_order)
    files = fit_suppressions(after, files, tools)
    files = sorting.sorted(files)
    files = format_files(files, tools)
    files = silence_new_findings(files, tools, project, split_sources(changes))
    texts = {file.path: file.source.raw for file in files}
    restyled = [replace(change, after=texts.get(change.path, change.after)) for change in changes]
    return restyled, [*tools.problems.values(), *sorting.notes]
