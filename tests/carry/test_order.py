"""New code that reads or changes the world must run when it did in the commit, or the carry stops."""

import pytest

SET_UP = 'import os\n\nos.environ["MODE"] = "live"\n'
FIRST, LAST = "def first():\n    return 1\n", "def last():\n    return 2\n"
IMPORTS = "from .early import LIMIT, first\n"
BIG = f"{SET_UP}LIMIT = 1\n\n\n{FIRST}\n\n{LAST}"
EARLY = f"LIMIT = 1\n\n\n{FIRST}"


@pytest.fixture
def set_up_last(repo):
    """Nothing read the environment, so the split was free to load `early` before it is set."""
    repo.start({"shop/big.py": BIG})
    repo.split_by_hand({"shop/big/__init__.py": f"{IMPORTS}{SET_UP}\n\n{LAST}", "shop/big/early.py": EARLY})
    return repo


@pytest.mark.parametrize("value", ['os.getenv("MODE")', 'os.environ["MODE"]', 'dict(os.environ).get("MODE")'])
def test_a_new_reader_goes_where_the_set_up_has_run(set_up_last, value):
    set_up_last.carried(("    return 1\n", f"    return 1\n\n\nMODE = {value}\n"))
    assert set_up_last.value("big.MODE") == "live"


@pytest.mark.parametrize(
    "edit", [("LIMIT = 1", 'LIMIT = os.getenv("MODE")'), ("def first()", 'def first(mode=os.getenv("MODE"))')]
)
def test_an_edit_that_would_read_too_early_stops_the_carry(set_up_last, edit):
    said = set_up_last.carried(edit, exit_code=1).stdout
    assert "CONFLICT shop/big/early.py:" in said and "would no longer run before" in said
    set_up_last.git("add", "-u")
    set_up_last.splitter("carry", "--continue")


def test_an_edit_that_reads_nothing_is_carried(set_up_last):
    set_up_last.carried(("LIMIT = 1", "LIMIT = max(1, 2)"))
    assert set_up_last.value("big.LIMIT") == "2"


def test_an_order_that_the_split_did_not_keep_is_not_insisted_on(repo):
    one, two, three = (f'print("{word}")\n' for word in ("one", "two", "three"))
    repo.start({"shop/big.py": f"{one}{FIRST}{two}{LAST}"})
    facade = "from .b import last\nfrom .a import first\n"
    repo.split_by_hand({"shop/big/__init__.py": facade, "shop/big/a.py": one + FIRST, "shop/big/b.py": two + LAST})
    repo.carried((LAST, LAST + three))
    assert sorted(repo.python("import shop.big").split()) == ["one", "three", "two"]


def test_a_new_effect_that_a_retargeted_importer_would_miss_stops_the_carry(repo):
    repo.start({"shop/big.py": f"{FIRST}\n\n{LAST}", "app.py": "from shop.big import first\n"})
    repo.write({"shop/big.py": f"from .early import first\n\n\n{LAST}", "shop/early.py": FIRST})
    repo.edit("app.py", ("big", "early"))
    said = repo.carried((LAST, f"{LAST}\n\nprint('ready')\n"), exit_code=1).stdout
    assert "app.py imported shop/big.py before the split" in said


def test_carried_imports_follow_the_projects_sorter(repo, tools_on_path):
    settings = '[tool.ruff.lint]\nselect = ["I"]\n[tool.ruff.lint.isort]\nforce-single-line = true\n'
    repo.start({"shop/big.py": f"{FIRST}\n\n{LAST}", "pyproject.toml": settings})
    facade = f"from .early import first\n\n\n{LAST}"
    repo.split_by_hand({"shop/big/__init__.py": facade, "shop/big/early.py": FIRST})
    repo.carried(("    return 1\n", "    return 1\n\n\ndef extra():\n    return  3\n"))
    assert repo.has("shop/big/__init__.py", "from .early import extra\nfrom .early import first\n")
    assert repo.has("shop/big/early.py", "return  3")
