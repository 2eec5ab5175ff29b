import shutil

import pytest

from splitter.errors import Refusal, SplitterError, UsageError
from splitter.project.changes import ChangeSet, FileChange
from tests.history.git import hook, standing
from tests.scratch import Scratch
from tests.writing.sample import APP, NEW_APP, PROBE, READ, STEPS, creating, fill, picture, split

TITLES = [step.title for step in STEPS]


@pytest.fixture
def repo(scratch):
    fill(scratch)
    scratch.commit()
    return scratch


@pytest.mark.parametrize("option", ["commit", "keep_blame"])
def test_each_step_is_a_working_commit_and_other_work_stays_out(repo, option):
    repo.write({"other.py": "STAGED = 1\n", "added.py": ""})
    repo.git("add", "other.py", "added.py")
    repo.write({"other.py": "UNSTAGED = 1\n", "untracked.py": ""})
    before, status = standing(repo), repo.git("status", "--porcelain=2")
    outcome = split(**{option: True})
    assert repo.git("status", "--porcelain=2") == status
    log = repo.git("log", "--first-parent", "--reverse", "--format=%H %an %s", "HEAD~2..").splitlines()
    assert log == [f"{commit.id} Test {title}" for commit, title in zip(outcome.commits, TITLES, strict=True)]
    assert repo.git("log", "-1", "--format=%b", "HEAD~") == STEPS[0].details
    repo.git("clone", "-q", ".", "../clone")
    clone = Scratch(repo.root.parent / "clone")
    for commit in outcome.commits:
        clone.git("checkout", "-q", commit.id)
        assert clone.python(PROBE + "; import other; print(other.OTHER)") == "read a wrote B\n1\n"
    assert "Moved main back" in repo.splitter("undo").stdout
    assert standing(repo) == before


@pytest.mark.parametrize("staged", [False, True])
def test_uncommitted_edits_to_a_touched_file_are_not_swept_in(repo, staged):
    repo.write({"app.py": b"OLD = 1\n"})
    repo.commit()
    repo.write({"app.py": APP})
    if staged:
        repo.git("add", "app.py")
    before = standing(repo)
    for dry_run in (True, False):
        with pytest.raises(Refusal, match="app.py:1: this file has uncommitted changes"):
            split(commit=True, dry_run=dry_run)
    assert standing(repo) == before


def test_edits_that_git_overlooks_are_not_swept_in(repo):
    repo.git("update-index", "--assume-unchanged", "app.py")
    with pytest.raises(Refusal, match="assume-unchanged"):
        split(commit=True)


def test_an_untracked_importer_follows_but_is_not_committed(repo):
    repo.git("rm", "-q", "--cached", "app.py")
    repo.git("commit", "-qm", "Untrack")
    assert "app.py is untracked" in split(commit=True).notes[-1]
    assert repo.git("status", "--porcelain") == "?? app.py"
    assert (repo.root / "app.py").read_bytes() == NEW_APP


def test_untracked_files_that_the_commits_need_are_refused(repo):
    repo.write({"home.py": b"", "pkg/__init__.py": b""})
    move = FileChange("home.py", b"", READ), FileChange("app.py", APP, b"from home import read\n")
    for steps, path in ([ChangeSet("Move", move)], "home.py"), (creating("pkg/new.py"), "pkg/__init__.py"):
        with pytest.raises(Refusal, match=f"{path}:1: the commits need this file"):
            split(steps, commit=True)


@pytest.mark.parametrize("option", ["commit", "keep_blame"])
def test_hooks_see_each_step(repo, option):
    hook(repo, "pre-commit", "echo $(git diff --cached --name-only --no-renames -- '*.py') / $(ls big) >> ../seen")
    hook(repo, "commit-msg", 'echo "Checked: yes" >> "$1"')
    split(**{option: True})
    assert repo.read("../seen").splitlines() == [
        "big.py big/__init__.py big/reading.py / __init__.py reading.py",
        "app.py big/__init__.py big/writing.py / __init__.py reading.py writing.py",
    ]
    assert repo.git("log", "-1", "--format=%B").endswith("Checked: yes")


def test_a_rejected_commit_takes_everything_back_and_says_so(repo):
    repo.write({"other.py": "STAGED = 1\n"})
    repo.git("add", "other.py")
    hook(repo, "pre-commit", "if [ -f big/writing.py ]; then echo 'no writing' >&2; exit 1; fi")
    before = standing(repo)
    with pytest.raises(SplitterError, match=f'(?s)"{TITLES[1]}":\nno writing\n.*The branch is back at'):
        split(keep_blame=True)
    assert standing(repo) == before


def test_a_hook_that_formats_files_is_reported_and_can_be_undone(repo):
    hook(repo, "pre-commit", "echo '# formatted' >> big/__init__.py; git add big/__init__.py")
    before = standing(repo)
    assert "hook edited big/__init__.py" in split(commit=True).notes[-1]
    assert repo.git("status", "--porcelain") == ""
    repo.splitter("undo")
    assert standing(repo) == before


def test_a_file_that_a_hook_adds_is_reported(repo):
    hook(repo, "pre-commit", "echo change >> CHANGES; git add CHANGES")
    assert "hook added CHANGES" in split(commit=True).notes[-1]
    assert repo.git("status", "--porcelain") == ""


def test_the_check_runs_on_the_result_before_any_commit(repo):
    hook(repo, "pre-commit", "touch ../committed")
    before = standing(repo)
    with pytest.raises(SplitterError, match="No commit was made"):
        split(commit=True, test="false")
    assert standing(repo) == before
    assert len(split(commit=True, test="test -f big/writing.py -a ! -f ../committed").commits) == 2
    assert repo.git("status", "--porcelain") == ""


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")
def test_every_commit_is_signed(repo):
    repo.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "../key")
    for name, value in ("gpg.format", "ssh"), ("user.signingKey", f"{repo.root}/../key"), ("commit.gpgSign", "yes"):
        repo.git("config", name, value)
    split(keep_blame=True)
    commits = repo.git("rev-list", "HEAD~2..").split()
    assert len(commits) > 2
    assert all("gpgsig" in repo.git("cat-file", "commit", commit) for commit in commits)


@pytest.mark.parametrize(
    "setup",
    [
        ("checkout", "-q", "--detach"),
        ("update-index", "--index-version", "4"),
        ("update-index", "--split-index"),
        ("config", "core.fileMode", "false"),
        ("symbolic-ref", "HEAD", "refs/heads/-dash"),
        ("worktree", "add", "-q", "../linked"),
    ],
)
def test_unusual_repositories_work(scratch, monkeypatch, setup):
    monkeypatch.setenv("GIT_DEFAULT_HASH", "sha256")
    fill(scratch)
    scratch.commit()
    scratch.git("update-ref", "refs/heads/-dash", "HEAD")
    scratch.git(*setup)
    repo = Scratch(scratch.root.parent / "linked") if "worktree" in setup else scratch
    monkeypatch.chdir(repo.root)
    before = standing(repo)
    split(keep_blame=True)
    assert repo.git("status", "--porcelain") == ""
    assert repo.git("ls-tree", "HEAD", "big/__init__.py").startswith("100755")
    assert repo.git("blame", "-s", "big/writing.py").count("^") == 3
    repo.splitter("undo")
    assert standing(repo) == before


def test_odd_names_and_autocrlf_work(scratch):
    old = b"A = 1\r\nB = 2\r\n"
    scratch.git("config", "--global", "core.autocrlf", "true")
    scratch.write({"-größe.py": old, "a.py": b""})
    scratch.commit()
    scratch.write({"a.py": b"UNRELATED = 1\r\n"})
    files = FileChange("-größe.py", old, b"A = 1\r\n"), FileChange("[a].py", None, b"B = 2\r\n", origin="-größe.py")
    split([ChangeSet("--amend", files)], keep_blame=True)
    assert scratch.git("status", "--porcelain") == "M a.py"
    assert scratch.git("blame", "-s", "--", "[a].py").startswith("^")
    assert scratch.git("cat-file", "-s", "HEAD:[a].py") == "6"


def test_where_no_commit_can_be_made_nothing_is_written(scratch, monkeypatch):
    fill(scratch)
    before = picture(scratch.root)

    def fails(kind, reason):
        with pytest.raises(kind, match=reason):
            split(commit=True)
        assert picture(scratch.root) == before

    fails(UsageError, "not in a git repository")
    scratch.git("init", "-q")
    fails(Refusal, "no commits yet")
    scratch.git("config", "user.useConfigOnly", "true")
    scratch.git("add", "-A")
    scratch.git("-c", "user.name=A", "-c", "user.email=a@example.invalid", "commit", "-qm", "Start")
    for name in ("GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL"):
        monkeypatch.delenv(name, raising=False)
    fails(SplitterError, "who you are")
    for marker, reason in ("MERGE_HEAD", "git merge is in progress"), ("index.lock", "index.lock"):
        scratch.write({f".git/{marker}": ""})
        fails(SplitterError, reason)
        (scratch.root / ".git" / marker).unlink()
    monkeypatch.setenv("PATH", "")
    fails(UsageError, "not on PATH")
    assert split().created


@pytest.mark.parametrize("reason", ["pushed", "moved on"])
def test_undo_leaves_published_or_buried_commits_alone(repo, reason):
    before = picture(repo.root)
    split(commit=True)
    if reason == "pushed":
        repo.git("update-ref", "refs/remotes/origin/main", "HEAD~")
    else:
        repo.commit("Later")
    head = repo.git("rev-parse", "HEAD")
    assert reason in repo.splitter("undo").stdout
    assert (picture(repo.root), repo.git("rev-parse", "HEAD")) == (before, head)


def test_undo_refuses_on_another_branch_and_over_staged_edits(repo):
    split(commit=True)
    repo.git("switch", "-qc", "elsewhere")
    assert "committed to main" in repo.splitter("undo", exit_code=1).stderr
    repo.git("switch", "-q", "main")
    repo.write({"app.py": "STAGED = 1\n"})
    repo.git("add", "app.py")
    repo.write({"app.py": NEW_APP})
    assert "app.py: this file has staged edits" in repo.splitter("undo", exit_code=1).stderr
