"""The search for code that looks into a class is kept between runs, and never outlives what it read."""

import pytest

from splitter.mixins import cache
from splitter.mixins.readers import Readers
from splitter.mixins.safety import safety_of
from splitter.project import Project

STORE = "class Store:\n    def load(self):\n        return 1\n\n    def save(self):\n        return 2\n"
READER = "from store import Store\n\nprint(Store.__dict__[{!r}])\n"


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(cache, "_BYTES_WORTH_SAVING", 0)
    folder = tmp_path / "project"
    folder.mkdir()
    (folder / "pyproject.toml").touch()
    (folder / "store.py").write_text(STORE)
    (folder / "reader.py").write_text(READER.format("load"))
    return folder


@pytest.fixture
def searches(monkeypatch):
    made, search = [], Readers.sightings
    monkeypatch.setattr(Readers, "sightings", lambda self: made.append(self) or search(self))
    return made


def safety(root, also_reading=()):
    project = Project.open(root)
    for path in also_reading:
        project.read(path)
    return safety_of(project, "store.py", project.source("store.py").tree.body[0])


def test_a_second_run_finds_the_same_without_searching(root, searches):
    (root / "lister.py").write_text("from store import Store\n\nprint(vars(Store))\n")
    first = list(safety(root).risks(()))
    (root / "splitter-plan.toml").touch()
    assert list(safety(root).risks(())) == first != []
    assert len(searches) == 1


def test_an_edited_new_or_deleted_file_is_noticed(root):
    assert set(safety(root).pinned) == {"load"}
    (root / "reader.py").write_text(READER.format("save"))
    assert set(safety(root).pinned) == {"save"}
    (root / "another.py").write_text(READER.format("load"))
    assert set(safety(root).pinned) == {"load", "save"}
    (root / "reader.py").unlink()
    assert set(safety(root).pinned) == {"load"}


def test_a_change_to_any_other_file_that_was_read_is_noticed(root, searches):
    (root / "Makefile").write_text("run:\n")
    assert safety(root, also_reading=["Makefile"]).pinned
    (root / "Makefile").write_text("run:\n\tpython -m app.main\n")
    assert safety(root).pinned
    assert len(searches) == 2


def test_a_damaged_cache_is_ignored(root):
    assert set(safety(root).pinned) == {"load"}
    (file,) = (root.parent / "cache" / "splitter").iterdir()
    file.write_text(file.read_text()[:-9])
    assert set(safety(root).pinned) == {"load"}
