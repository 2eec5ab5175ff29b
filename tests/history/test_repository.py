import pytest

from splitter.errors import UsageError
from splitter.history.repository import GitError, RevisionFiles, open_repository, project_at
from splitter.project import Project


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_a_revision_reads_as_it_was_committed(scratch, monkeypatch, object_format):
    monkeypatch.setenv("GIT_DEFAULT_HASH", object_format)
    files = {"pkg/größe.py": b"A = 1\r\nB = 2", "-x.py": b"", "line\nbreak.py": b"\xff\n\n"}
    scratch.write(files)
    (scratch.root / "link.py").symlink_to("pkg/größe.py")
    (scratch.root / "loop.py").symlink_to("loop.py")
    scratch.commit()
    scratch.write({"-x.py": "changed"})
    with open_repository(scratch.root / "pkg") as repository:
        past = project_at(Project.open(), repository, "HEAD")
        assert {path: past.read(path) for path in past.paths()} == {**files, "link.py": files["pkg/größe.py"]}
        assert past.read("missing.py") is None


def test_names_stay_names(scratch):
    scratch.write({"a.py": "", "*.py": "", "--all": ""})
    scratch.commit()
    scratch.git("update-ref", "refs/heads/--all", "HEAD")
    with open_repository(scratch.root) as repository:
        assert repository.resolve("--all") == repository.resolve(":/Start") == repository.head()
        assert repository.names("ls-files", "-z", paths=["*.py", "--all"]) == ["*.py", "--all"]
        with pytest.raises(UsageError, match="`--help` is not a commit"):
            repository.resolve("--help")
        with pytest.raises(GitError, match="git cat-file"):
            repository.run("cat-file", "blob", "nothing")


def test_no_repository_no_commit_and_no_git_are_explained(scratch, monkeypatch):
    with pytest.raises(UsageError, match="not in a git repository"):
        open_repository(scratch.root)
    scratch.git("init", "-q")
    with pytest.raises(UsageError, match="no commits yet"):
        RevisionFiles(open_repository(scratch.root), "HEAD")
    monkeypatch.setenv("PATH", str(scratch.root))
    with pytest.raises(UsageError, match="not on PATH"):
        open_repository(scratch.root)
