"""The project's real tools arrange what splitter writes, and nothing else."""

import shutil
from textwrap import dedent

import pytest

from splitter.project import Project
from splitter.project.changes import FileChange
from splitter.style import restyle

RUFF = {"ruff.toml": "[lint]\nselect = ['E', 'F', 'I', 'RUF100', 'TID252']\n[format]\n"}
BLACK_AND_ISORT = {"pyproject.toml": "[tool.black]\n[tool.isort]\nprofile = 'black'\n"}
SHOP = {"splitter.toml": "", "shop/__init__.py": "", "shop/conf.py": "LIMIT = 3\n"}
BIG = "from .conf import LIMIT\n\n\ndef top():\n    return LIMIT\n\n\ndef low():\n    return 0\n"
USER = "import os\n\nfrom shop.big import top\nfrom shop.conf import LIMIT\n\nprint(top( ), LIMIT, os.sep)\n"


def restyled(scratch, files, changed):
    """The new texts and the notes. A file that is not there yet counts as split from shop/big.py."""
    scratch.write({**SHOP, "shop/big.py": BIG, **files})
    project = Project.open(scratch.root)
    changes = [
        FileChange(path, old, dedent(text).lstrip("\n").encode(), None if old else "shop/big.py")
        for path, text in changed.items()
        for old in [project.read(path)]
    ]
    changes, notes = restyle(project, changes)
    return [change.after.decode() for change in changes], notes


@pytest.mark.parametrize("settings", [RUFF, BLACK_AND_ISORT])
@pytest.mark.parametrize("command", [["shop/big.py", "top"], ["shop/big.py"]])
def test_a_move_sorts_importers_and_leaves_their_other_lines(scratch, settings, command):
    scratch.write({**SHOP, **settings, "shop/big.py": BIG, "app.py": USER.replace("\n", "\r\n").encode()})
    scratch.splitter("move", *command, "--to", "shop/top.py")
    sorted_imports = "import os\n\nfrom shop.conf import LIMIT\nfrom shop.top import top\n"
    expected = sorted_imports + "\nprint(top( ), LIMIT, os.sep)\n"
    assert (scratch.root / "app.py").read_bytes() == expected.replace("\n", "\r\n").encode()
    assert scratch.python("import app") == "3 3 /\n"


def test_a_block_that_was_not_sorted_stays_so(scratch):
    old = "import sys\nimport os\nfrom shop.big import top\n"
    new = old.replace("big", "top")
    assert restyled(scratch, {**RUFF, "app.py": old}, {"app.py": new})[0] == [new]


@pytest.mark.parametrize("settings", [RUFF, BLACK_AND_ISORT])
def test_generated_lines_are_formatted_and_moved_ones_are_not(scratch, settings):
    moved = "def top( a ):\n    x = {'a':1}\n    return LIMIT\n"
    edited = moved.replace("return LIMIT", "from .conf import LIMIT\n    return LIMIT")
    texts, _ = restyled(scratch, {**settings, "shop/big.py": moved}, {"shop/top.py": f"__all__ = ['top']\n{edited}"})
    assert texts == ['__all__ = ["top"]\n\n\n' + edited.replace("import LIMIT\n", "import LIMIT\n\n")]


def test_ruff_format_is_not_used_where_the_code_shows_that_it_is_not(scratch):
    new = "__all__ = ['top']\n\nNAME = 'top'\n"
    assert restyled(scratch, {"ruff.toml": "", "shop/big.py": "NAME = 'top'\n"}, {"shop/top.py": new})[0] == [new]


def test_suppressions_are_those_that_rules_need(scratch):
    new = """
        # ruff: noqa: F405

        import os  # noqa: E402
        import sys

        from ..conf import LIMIT  # noqa: E402, F401 (it must run first)

        SEP = os.sep
    """
    texts, _ = restyled(scratch, RUFF, {"shop/big/top.py": new})
    assert texts == [
        "import os\nimport sys  # noqa: F401\n\nfrom shop.conf import LIMIT  # noqa: F401 (it must run first)\n\n"
        "SEP = os.sep\n"
    ]


def test_flake8_settings_say_which_suppressions_stay(scratch):
    new = "# isort: off\nimport sys  # noqa: E402, F401\n# isort: on\n"
    texts, notes = restyled(scratch, {".flake8": "[flake8]\nextend-ignore = E402\n"}, {"shop/top.py": new})
    assert (texts, notes) == (["import sys  # noqa: F401\n"], [])


@pytest.mark.parametrize(("first", "second", "is_kept"), [("a", "b", False), ("b", "a", True)])
def test_a_fence_stays_only_where_the_sorter_would_swap_imports(scratch, first, second, is_kept):
    new = f"# isort: off\nfrom .{first} import x\nfrom .{second} import y\n\n# isort: on\nZ = x, y\n"
    texts, _ = restyled(scratch, RUFF, {"shop/top.py": new})
    assert ("isort" in texts[0]) == is_kept
    assert texts[0].index(f".{first}") < texts[0].index(f".{second}")


@pytest.mark.parametrize("settings", [RUFF, BLACK_AND_ISORT])
def test_an_import_that_sets_something_up_stays_first(scratch, settings):
    files = {
        "shop/boot.py": "import os\n\nos.environ['SHOP_DB'] = 'real'\nREADY = True\n",
        "shop/db.py": "import os\n\nURL = os.getenv('SHOP_DB')\n",
        "app.py": "from shop.boot import READY\nfrom shop.db import URL\n\nprint(READY, URL)\n",
    }
    scratch.write({**SHOP, **settings, **files})
    said = scratch.splitter("move", "shop/boot.py", "--to", "shop/start.py").output
    assert scratch.python("import app") == "True real\n" and "app.py:1: `# isort: split`" in said
    scratch.run(*(["ruff", "check", "app.py"] if settings is RUFF else ["isort", "--check", "app.py"]))


def test_a_new_module_keeps_the_order_that_the_source_fenced(scratch):
    imports = "from shop.start import READY\n\n# isort: split\nfrom shop.db import URL\n"
    files = {
        "shop/start.py": "import os\n\nos.environ['SHOP_DB'] = 'real'\nREADY = True\n",
        "shop/db.py": "import os\n\nURL = os.getenv('SHOP_DB')\n",
        "shop/big.py": f"{imports}\n\ndef top():\n    return READY, URL\n",
    }
    scratch.write({**SHOP, **RUFF, **files})
    scratch.splitter("move", "shop/big.py", "top", "--to", "shop/top.py")
    assert scratch.python("from shop.top import top; print(*top())") == "True real\n"
    scratch.run("ruff", "check", "shop/top.py")


def test_sorting_never_breaks_an_import_cycle(scratch):
    files = {
        "shop/a.py": "A = 1\nfrom .b import B  # noqa: E402, F401\n",
        "shop/b.py": "from .a import A\n\nB = A\n",
        "shop/__init__.py": "from .a import A\nfrom .b import B\n",
    }
    scratch.write({**SHOP, **RUFF, **files})
    scratch.splitter("move", "shop/a.py", "--to", "shop/z.py")
    assert scratch.python("import shop; print(shop.B)") == "1\n"


def test_a_missing_tool_is_named_once(scratch, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda name: None)
    new = "import sys  # noqa: F401, PLC0415\nimport os\n"
    texts, notes = restyled(scratch, RUFF, {"shop/a.py": new, "shop/b.py": new})
    assert texts == [new.replace(", PLC0415", "")] * 2
    assert len(notes) == 1 and notes[0].startswith("ruff.toml configures ruff, but it is not on PATH.")


@pytest.mark.parametrize(
    ("settings", "words"),
    [({"ruff.toml": "no-such-key = 1\n"}, "it failed"), ({".isort.cfg": "[settings]\nformatter = mine\n"}, "plugins")],
)
def test_a_tool_that_can_not_be_used_changes_nothing(scratch, settings, words):
    texts, notes = restyled(scratch, settings, {"shop/a.py": "import sys\nimport os\n"})
    assert texts == ["import sys\nimport os\n"] and len(notes) == 1 and words in notes[0]
