import json

import pytest

from splitter.history import churn
from tests.history.git import commit_as
from tests.writing.sample import fill, split


def edit(scratch, path, author):
    commit_as(scratch, author, {path: scratch.read(path) + "MORE = 1\n"})


def ranking(scratch, *args):
    result = json.loads(scratch.splitter("hotspots", "--format", "json", *args).stdout)
    return [(file["path"], file["lines"], file["commits"], file["authors"]) for file in result["files"]]


def lines(count):
    return "".join(f"N{number} = 0\n" for number in range(count))


def test_size_churn_and_authors_all_count(scratch, monkeypatch):
    scratch.write({"cold.py": lines(1200), "pkg/old name.py": lines(997), "solo.py": lines(997), "tiny.py": ""})
    scratch.write({"made.py": "# @generated\n" + lines(9000), "vendor/big.py": lines(9000), "notes.txt": lines(9000)})
    scratch.write({"splitter.toml": 'exclude = ["vendor/**"]\n', ".mailmap": "Ada <A@example.invalid>\n"})
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")
    scratch.commit()
    for author in ("Ada", "A", "Bo"):
        edit(scratch, "pkg/old name.py", author)
        edit(scratch, "solo.py", "Test")
        edit(scratch, "tiny.py", author)
    monkeypatch.delenv("GIT_COMMITTER_DATE")
    scratch.git("mv", "pkg/old name.py", "pkg/größe.py")
    edit(scratch, "pkg/größe.py", "Bo")
    hot = ("pkg/größe.py", 1001, 5, 3)
    assert ranking(scratch) == [hot, ("solo.py", 1000, 4, 1), ("cold.py", 1200, 1, 1), ("tiny.py", 3, 4, 3)]
    assert ranking(scratch, "--top", "1") == ranking(scratch, "pkg") == [hot]
    assert ranking(scratch, "--since", "2021-01-01")[:2] == [("pkg/größe.py", 1001, 1, 1), ("cold.py", 1200, 0, 0)]
    monkeypatch.chdir("pkg")
    assert "Next: splitter plan 'größe.py'" in scratch.splitter("hotspots").stdout
    assert "not a date" in scratch.splitter("hotspots", "--since", "--all", exit_code=2).stderr
    assert "does not exist" in scratch.splitter("hotspots", "nothing", exit_code=2).stderr
    monkeypatch.setattr(churn, "MOST_COMMITS", 2)
    assert "latest 2 commits" in scratch.splitter("hotspots").stdout


def test_without_history_files_are_ranked_by_size(scratch):
    scratch.write({"a.py": lines(1), "b.py": lines(2)})
    assert "not a git repository" in scratch.splitter("hotspots").stdout
    scratch.git("init", "-q")
    assert "no commits yet" in scratch.splitter("hotspots").stdout
    assert ranking(scratch) == [("b.py", 2, 0, 0), ("a.py", 1, 0, 0)]


def test_side_commits_are_not_churn(scratch):
    fill(scratch)
    scratch.commit()
    split(keep_blame=True)
    assert max(commits for _, _, commits, _ in ranking(scratch)) <= 1


@pytest.mark.parametrize("flag", ["--commit", "--keep-blame"])
def test_new_modules_inherit_the_history_of_the_source(scratch, flag):
    for number in range(3):
        scratch.write({"big.py": f"def a():\n    return {number}\n" + "\n\ndef b():\n" + "    pass\n" * 20})
        scratch.commit()
    scratch.splitter("move", "big.py", "a", "--to", "small.py", flag)
    files = json.loads(scratch.splitter("hotspots", "--format", "json").stdout)["files"]
    assert {file["path"]: file["commits"] for file in files} == {"big.py": 4, "small.py": 4}
