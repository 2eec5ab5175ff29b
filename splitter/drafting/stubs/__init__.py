"""Splits the `.pyi` beside a module as the module is split. Stubs never run, so they may import each other freely."""

from collections.abc import Mapping, Set

from splitter.drafting.stubs.dividing import Division
from splitter.drafting.stubs.texts import StubTexts
from splitter.project import Project
from splitter.project.changes import FileChange


def split_stub(
    project: Project,
    source_path: str,
    new_source_path: str,
    destinations: Mapping[str, str],
    relative: bool,
    dropped: Set[str] = frozenset(),
) -> list[FileChange]:
    """The stub changes for a split in which each name in `destinations` moves to the `.py` file given for it.

    The old module no longer has the `dropped` names.
    """
    old_path = source_path + "i"
    if (before := project.read(old_path)) is None:
        return []
    division = Division(project, source_path, new_source_path, destinations)
    texts, encode = StubTexts(division, relative), division.old.source.encode
    after = encode(texts.rest(dropped))
    if new_source_path == source_path:
        changes = [FileChange(old_path, before, after)]
    else:
        successor = FileChange(new_source_path + "i", None, after, old_path, renamed=True)
        changes = [FileChange(old_path, before, None), successor]
    for destination in sorted(set(division.destinations.values())):
        if there := division.existing.get(destination):
            changes.append(
                FileChange(destination + "i", there.source.raw, there.source.encode(texts.extended(destination, there)))
            )
        else:
            # Even an empty stub matters: without one, checkers would start to read the module itself.
            changes.append(FileChange(destination + "i", None, encode(texts.new(destination)), old_path))
    return [change for change in changes if change.before != change.after]
