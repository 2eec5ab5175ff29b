"""A small split, made by hand, and an exact picture of a tree."""

import os

from splitter.api.opening import open_for_writing
from splitter.api.write_and_commit import WriteOptions, land
from splitter.project.changes import ChangeSet, FileChange

READ = b"def read(source):\n    opened = source.strip()\n    return 'read ' + opened\n"
WRITE = b"def write(target):\n    closed = target.upper()\n    return 'wrote ' + closed\n"
BIG = READ + b"\n\n" + WRITE
HALF = b"from .reading import read\n\n\n" + WRITE
FACADE = b"from .reading import read\nfrom .writing import write\n"
APP = b"from big import read, write\n"
NEW_APP = b"from big.reading import read\nfrom big.writing import write\n"

STEPS = (
    ChangeSet(
        "Move read to big.reading",
        (
            FileChange("big.py", BIG, None),
            FileChange("big/__init__.py", None, HALF, origin="big.py", renamed=True),
            FileChange("big/reading.py", None, READ, origin="big.py"),
        ),
        details="Moved: read\n#1 is not a comment",
        notes=("`__module__` changes.",),
    ),
    ChangeSet(
        "Move write to big.writing",
        (
            FileChange("big/__init__.py", HALF, FACADE),
            FileChange("big/writing.py", None, WRITE, origin="big/__init__.py"),
            FileChange("app.py", APP, NEW_APP),
        ),
        notes=("`__module__` changes.",),
    ),
)
PROBE = "import app; print(app.read('a'), app.write('b'))"


def fill(scratch):
    scratch.write({"big.py": BIG, "app.py": APP, "other.py": "OTHER = 1\n"})
    (scratch.root / "big.py").chmod(0o750)
    (scratch.root / "app.py").chmod(0o604)


def split(steps=STEPS, **options):
    return land(open_for_writing(), steps, WriteOptions(**options))


def creating(path, content=b"A = 1\n"):
    return [ChangeSet("Create", (FileChange(path, None, content),))]


def picture(root):
    """Every file and folder but git's and splitter's own, with its mode and bytes."""
    found = {}
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name not in (".git", ".splitter")]
        for path in (root.joinpath(folder, name) for name in [*folders, *names] if name != ".git"):
            found[path.relative_to(root).as_posix()] = (path.lstat().st_mode, path.is_file() and path.read_bytes())
    return found
