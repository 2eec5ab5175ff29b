"""A block that tries an optional package is split so that it reads well, and works with or without the package."""

import subprocess
import sys

import pytest

from tests.splitting.trial import plan_of

SOURCE = """
try:
    from fast import zap
    from fast import able
    from fast.extra import middle
    from fast.extra import last

    HAS_FAST = True
except ImportError:
    HAS_FAST = False

if HAS_FAST:

    class Quick:
        pass

    class Quicker(Quick):
        pass


def first() -> int:
    return zap() + able()


def second() -> int:
    return middle() + last() if HAS_FAST else 0
"""
FAST = "def {}() -> int:\n    return 1\n\n\ndef {}() -> int:\n    return 2\n"
PROBE = """
import mill.big as big
from mill.big import *

for name in ("first", "second", "Quicker"):
    try:
        print(name, type(getattr(big, name)()).__name__)
    except (NameError, AttributeError) as error:
        print(name, type(error).__name__)
"""
MODULES = {"mill/big/compat.py": "HAS_FAST", "mill/big/sums.py": "first second", "mill/big/quick.py": "Quick"}
SETTINGS = "[tool.mypy]\nstrict = true\n[tool.ruff.lint]\nselect = ['F', 'I', 'RUF100']\n"
WHOLE = {"fast/__init__.py": FAST.format("zap", "able"), "fast/extra.py": FAST.format("middle", "last")}


def split(scratch, tidy):
    scratch.write({"splitter-plan.toml": plan_of(MODULES, "tidy = true\n" * tidy)})
    return scratch.splitter("apply").output


@pytest.mark.parametrize("tidy", [False, True])
def test_it_works_as_before_however_much_of_the_package_is_there(scratch, tmp_path, tidy):
    scratch.write({"pyproject.toml": SETTINGS, "mill/__init__.py": "", "mill/big.py": SOURCE})
    sites = {"none": {}, "whole": WHOLE, "old": {"fast.py": WHOLE["fast/__init__.py"]}}
    sites["older"] = {"fast.py": FAST.format("zap", "other")}
    for site, files in sites.items():
        for name, text in files.items():
            (tmp_path / site / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / site / name).write_text(text)
    probes = [f"import sys; sys.path.append({str(tmp_path / site)!r})\n{PROBE}" for site in sites]
    before = list(map(scratch.python, probes))
    split(scratch, tidy)
    assert list(map(scratch.python, probes)) == before and len(set(before)) == 3
    assert scratch.read("mill/big/sums.py").count("try:") == 1


def test_a_tidy_split_of_it_passes_the_checkers_without_reflection_or_noqa(scratch):
    scratch.write({"pyproject.toml": SETTINGS, "mill/__init__.py": "", "mill/big.py": SOURCE, **WHOLE})
    said = split(scratch, tidy=True)
    linting = ["ruff", "check", "--per-file-ignores=compat.py:I001", "mill"]  # That block was never sorted.
    for command in (linting, [sys.executable, "-m", "mypy", "mill"]):
        result = subprocess.run(command, cwd=scratch.root, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout
    old_path = scratch.read("mill/big/__init__.py")
    assert "zap" not in old_path and "dir()" not in old_path and old_path.count("try:") == 1
    assert "noqa" not in scratch.read("mill/big/compat.py")
    assert "no longer binds `Quick`, `Quicker`" in said
    assert scratch.python("from mill.big.compat import *; print(HAS_FAST)") == "True\n"
