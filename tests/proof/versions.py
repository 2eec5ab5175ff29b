"""Two versions of a project, held in memory."""

from pathlib import Path
from textwrap import dedent

from splitter.project import Project
from splitter.project.changes import ChangeSet, FileChange
from splitter.project.settings import Settings
from splitter.proof import compare


class Memory:
    def __init__(self, files):
        self.files = files

    def paths(self):
        return sorted(self.files)

    def read(self, path):
        return self.files.get(path)


def encoded(text):
    return dedent(text).lstrip("\n").encode() if isinstance(text, str) else text


def project_of(files, **settings):
    texts = {path: encoded(text) for path, text in files.items()}
    return Project(Path("/nowhere"), Memory(texts), Settings(**settings))


def change_set(before, after):
    """`after` holds only the files that differ; `None` deletes one."""
    files = (FileChange(path, encoded(before.get(path)), encoded(text)) for path, text in after.items())
    return ChangeSet("Test", tuple(files))


def comparison(before, after, **settings):
    before = {"shop/__init__.py": "", **before}
    project = project_of(before, **settings)
    return compare(project, project.after(change_set(before, after).files), list(after))


def found(before, after, **settings):
    """Each finding's kind and symbol."""
    return {(finding.kind, finding.symbol) for finding in comparison(before, after, **settings).findings}


def edited(files, path, old, new):
    text = dedent(files[path])
    assert old in text
    return {**files, path: text.replace(old, new)}
