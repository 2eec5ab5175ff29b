import json
import random
import subprocess

import click
import pytest
from click.testing import CliRunner

from splitter.cli.writing import show_outcome
from splitter.project.changes import ChangeSet, FileChange
from splitter.report.diff import diff_for_terminal
from tests.writing.sample import STEPS, fill, split

LINES = [b"a\n", b"a\r\n", b"\n", b"\r", b"-- x\n", b"++ y\n", b"caf\xe9\n", b"\xef\xbb\xbf", b"\x0c\n", b"\x1b[1m\n"]
NAMES = ["a.py", "with space.py", "größe.py", '"quote\\.py', "tab\t.py", "line\nbreak.py", "-x.py", "a b/c d.py"]


def shown(outcome, output_format="text"):
    return CliRunner().invoke(click.command()(lambda: show_outcome(outcome, output_format))).stdout_bytes


def assert_patch_does_the_same(scratch, steps):
    def tree():
        return {path: (data, (scratch.root / path).stat().st_mode & 0o100) for path, data in scratch.snapshot().items()}

    output = shown(split(steps, dry_run=True))
    split(steps)
    written = tree()
    scratch.splitter("undo")
    result = subprocess.run(["git", "apply"], input=output, capture_output=True)
    assert result.returncode == 0, result.stderr
    assert tree() == written


def test_the_whole_output_applies_whatever_the_notes_say(scratch):
    fill(scratch)
    scratch.commit()
    trap = ChangeSet("Nothing", (), notes=("x\n--- a/app.py\n+++ b/app.py\n@@ -1 +1 @@\ndiff --git a/x b/x",))
    assert_patch_does_the_same(scratch, [*STEPS, trap])


@pytest.mark.parametrize("seed", range(12))
def test_random_changes_apply(scratch, seed):
    chance = random.Random(seed)

    def lines(*sizes):
        return [chance.choice([*LINES, b"%d\n" % chance.randrange(99)] * 2) for _ in range(chance.choice(sizes))]

    def edited(old):
        new = list(old)
        for _ in range(chance.randrange(4)):
            at = chance.randrange(len(new) + 1)
            new[at : at + chance.randrange(4)] = lines(0, 1, 3)
        return b"".join(new) + chance.choice([b"", b"end"])

    files = []
    for path in (f"{folder}/{name}" for folder in "xyz" for name in NAMES):
        old, kind = lines(0, 1, 8, 60), chance.choice(["create", "edit", "edit", "delete", "rename", "piece"])
        before = None if kind == "create" else b"".join(old)
        if before is not None:
            scratch.write({path: before})
            (scratch.root / path).chmod(chance.choice([0o644, 0o755]))
        files.append(FileChange(path, before, None if kind in ("delete", "rename") else edited(old)))
        if kind in ("rename", "piece"):
            files.append(FileChange(f"new/{path}", None, edited(old), origin=path, renamed=kind == "rename"))
    assert_patch_does_the_same(scratch, [ChangeSet("Random", tuple(files))])


def test_a_patch_applies_under_autocrlf(scratch):
    scratch.write({"a.py": b"A = 1\r\nB = 2\r\n"})
    scratch.git("config", "--global", "core.autocrlf", "true")
    scratch.commit()
    files = FileChange("a.py", b"A = 1\r\nB = 2\r\n", b"A = 1\r\n"), FileChange("b.py", None, b"B = 2\r\n")
    assert_patch_does_the_same(scratch, [ChangeSet("Move", files)])


def test_a_patch_shows_only_what_changed(scratch):
    old = b"".join(b"N%d = 0\n" % number for number in range(50))
    scratch.write({"a.py": old})
    outcome = split([ChangeSet("Edit", (FileChange("a.py", old, old.replace(b"N20 ", b"\xe9\x1b ")),))], dry_run=True)
    assert outcome.diff.split(b"+++ b/a.py\n")[1] == (
        b"@@ -18,7 +18,7 @@\n N17 = 0\n N18 = 0\n N19 = 0\n-N20 = 0\n+\xe9\x1b = 0\n N21 = 0\n N22 = 0\n N23 = 0\n"
    )
    assert json.loads(shown(outcome, "json"))["diff"].encode(errors="surrogateescape") == outcome.diff
    assert "+\\xe9\\x1b = 0" in diff_for_terminal(outcome.diff)
