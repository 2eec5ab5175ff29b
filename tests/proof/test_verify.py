"""The `verify` command."""

import json

import pytest

import splitter

BIG = {"shop/__init__.py": "", "shop/big.py": "def total():\n    return 1\n\n\ndef least():\n    return 2\n"}
SPLIT = {
    "shop/big.py": "from shop.money import total\n\n\ndef least():\n    return 2\n",
    "shop/money.py": "def total():\n    return 1\n",
}


@pytest.fixture
def repository(scratch):
    scratch.write(BIG)
    scratch.commit()
    return scratch


def test_nothing_changed(repository):
    assert repository.splitter("verify").stdout == "No code moved, and none changed.\n"


def test_untracked_files_count_and_splitters_own_do_not(repository):
    repository.write({**SPLIT, "splitter-plan.toml": "", ".splitter/undo": "", "shop/__pycache__/big.pyc": ""})
    snapshot = repository.snapshot()
    assert "shop/big.py -> shop/money.py (2 lines): total" in repository.splitter("verify").stdout
    assert repository.snapshot() == snapshot


def test_a_range_ignores_the_working_tree(repository):
    repository.write(SPLIT)
    repository.commit("Split")
    repository.write({"shop/money.py": "def total():\n    return 3\n"})
    assert splitter.verify("HEAD~1..HEAD").pure
    assert splitter.verify("HEAD~1..").pure
    assert not splitter.verify("HEAD~1").pure


def test_three_dots_start_from_the_common_ancestor(repository):
    repository.git("checkout", "-q", "-b", "split")
    repository.write(SPLIT)
    repository.commit("Split")
    repository.git("checkout", "-q", "main")
    repository.write({"shop/tax.py": "RATE = 1\n"})
    repository.commit("Meanwhile")
    repository.splitter("verify", "main...split")
    repository.splitter("verify", "main..split", exit_code=1)


def test_line_endings_that_git_converts_are_no_edit(repository):
    repository.git("config", "core.autocrlf", "true")
    repository.write({path: text.replace("\n", "\r\n").encode() for path, text in SPLIT.items()})
    repository.splitter("verify")


def test_json(repository):
    repository.write(SPLIT)
    move = {"symbol": "total", "old_path": "shop/big.py", "old_line": 1, "path": "shop/money.py", "line": 1}
    assert json.loads(repository.splitter("verify", "--format", "json").stdout) == {
        "version": 1,
        "pure": True,
        "moves": [{**move, "lines": 2, "diff": ""}],
        "findings": [],
        "notes": [],
        "warnings": [],
    }


def test_the_code_under_review_stays_text(repository):
    repository.write({**SPLIT, "shop/money.py": "def total():\n    return '```\x1b[2J'\nprint('`<img src=x>')\n"})
    assert "\x1b" not in repository.splitter("verify", exit_code=1).stdout
    markdown = repository.splitter("verify", "--format", "markdown", exit_code=1).stdout
    assert markdown.startswith("## Not a pure move: 2 findings.")
    assert "````diff\n@@ -2,1 +2,1 @@\n-    return 1\n" in markdown
    assert r"\<img src=x\>" in markdown


@pytest.mark.parametrize("revision", ["nowhere", "HEAD..nowhere", "--output=x"])
def test_an_unknown_revision(repository, revision):
    assert "is not a commit" in repository.splitter("verify", "--", revision, exit_code=2).stderr


def test_outside_git(scratch):
    assert "not in a git repository" in scratch.splitter("verify", exit_code=2).stderr


@pytest.mark.parametrize(
    ("body", "other", "words"),
    [
        ("eval('least()')", "", "`total` uses `eval()`"),
        ("open('a')", "from unittest import mock\nmock.patch('shop.big.open', create=True)\n", "app.py patches"),
        ("1", "import doctest\nfrom shop import big\ndoctest.testmod(big)\n", "found by `__module__`"),
    ],
)
def test_a_precaution_that_a_split_by_hand_lacks_is_warned_of(scratch, body, other, words):
    total = f"def total():\n    '>>> 1'\n    return {body}\n"
    scratch.write({**BIG, "shop/big.py": f"{total}\n\ndef least():\n    return 2\n", "app.py": other})
    scratch.commit()
    scratch.write({**SPLIT, "shop/money.py": total})
    assert words in " ".join(splitter.verify().warnings)
    for form in ("text", "markdown"):
        assert "see the warnings" in scratch.splitter("verify", "--format", form).stdout


def test_a_waiver_silences_that_warning(scratch):
    total = "def total():\n    return eval(input())\n"
    scratch.write({**BIG, "shop/big.py": f"{total}\n\ndef least():\n    return 2\n"})
    scratch.commit()
    scratch.write({**SPLIT, "shop/money.py": total})
    assert "or allow `namespace:total`" in scratch.splitter("verify").stdout
    assert not splitter.verify(allow=["namespace:total"]).warnings
