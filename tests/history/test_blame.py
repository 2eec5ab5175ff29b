import random

import pytest

from splitter.project.changes import ChangeSet, FileChange
from tests.history.git import authors, commit_as
from tests.writing.sample import READ, WRITE, fill, split


@pytest.fixture
def repo(scratch):
    """Ada wrote `read` and Bo wrote `write`, most likely within one second."""
    scratch.commit()
    commit_as(scratch, "Ada", {"big.py": READ, "home.py": b"HOME = 1\n"})
    fill(scratch)
    commit_as(scratch, "Bo", {})
    return scratch


def test_blame_and_follow_reach_the_authors(repo):
    split(keep_blame=True)
    assert {author for author, _ in authors(repo, "big/reading.py")} == {"Ada"}
    assert {author for author, _ in authors(repo, "big/writing.py")} == {"Bo"}
    for path in ("big/__init__.py", "big/reading.py", "big/writing.py"):
        assert repo.git("log", "--follow", "--format=%s", path).splitlines()[-2:] == ["By Bo", "By Ada"]
    side = set(repo.git("rev-list", "HEAD~2..").split()) - set(repo.git("rev-list", "--first-parent", "HEAD").split())
    assert len(side) == 3
    assert all(repo.git("log", "-1", "--format=%s", commit).startswith("[blame only]") for commit in side)


def test_code_moved_into_an_existing_file_in_another_order_keeps_its_authors(repo):
    old, new = (repo.root / "big.py").read_bytes(), b"HOME = 1\n" + WRITE + READ
    files = FileChange("big.py", old, b""), FileChange("home.py", b"HOME = 1\n", new)
    split([ChangeSet("Move", files)], keep_blame=True)
    assert [author for author, _ in authors(repo, "home.py")] == ["Ada", "Bo", "Bo", "Bo", "Ada", "Ada", "Ada"]


def test_a_file_renamed_whole_needs_no_side_commit(repo):
    files = FileChange("home.py", b"HOME = 1\n", None), FileChange("new.py", None, b"HOME = 1\n", "home.py", True)
    split([ChangeSet("Move", files)], keep_blame=True)
    assert repo.git("rev-list", "--count", "HEAD~..") == "1"
    assert authors(repo, "new.py") == [("Ada", "HOME = 1")]


def test_a_small_piece_of_a_huge_repetitive_file_keeps_its_authors(scratch):
    """Git's own diff gives up on such a pair of files."""
    chance = random.Random(1)
    options = [b"        option_%d=True,\n" % number for number in range(12)]
    entries = [
        b"    Entry(\n        'name_%d',\n%s        make_%d,\n    ),\n"
        % (number, b"".join(chance.sample(options, 3)), number)
        for number in range(1200)
    ]
    chosen = [number for number in range(1200) if number % 200 in range(100, 110)]
    old, piece = b"".join(entries), b"".join(entries[number] for number in chosen)
    rest = b"".join(entry for number, entry in enumerate(entries) if number not in chosen)
    scratch.commit()
    commit_as(scratch, "Ada", {"big.py": old})
    files = FileChange("big.py", old, rest), FileChange("piece.py", None, piece, origin="big.py")
    split([ChangeSet("Move", files)], keep_blame=True)
    credited = [author for author, _ in authors(scratch, "piece.py")]
    assert credited.count("Ada") >= 0.95 * len(credited)
