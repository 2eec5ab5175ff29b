"""The split took no precaution for code that only a branch has, so carry says what that code would have asked for."""

import json

import pytest

from tests.carry.conftest import AFTER_DISCOUNT, FACE, PRICES, RECEIPTS

END = '    return os.path.join(folder, "receipt")\n'
JOBS = "JOBS = {}\ndef job(f):\n    JOBS[f.__module__ + f.__name__] = f\n    return f\n"

CASES = {
    "eval": ([(END, "    return eval('RATE')\n")], {}, (f"{RECEIPTS}:", "`file_name` uses `eval()`", FACE)),
    "a registry by module": (
        [("import math\n", "import math\nfrom shop.jobs import job\n"), ("def discount", "@job\ndef discount")],
        {"shop/jobs.py": JOBS},
        (f"{PRICES}:", "`__module__` of `discount`", "shop/jobs.py:3"),
    ),
    "a search beside the function's file": (
        [
            ("import math\n", "import inspect\nimport math\n"),
            (END, "    return os.path.dirname(inspect.getfile(receipt))\n"),
        ],
        {},
        ("`file_name` may look for files",),
    ),
    "another file's search for data": (
        [],
        {"app.py": "import pkgutil\nTEXT = pkgutil.get_data('shop.big', 'a.txt')\n"},
        ("to be a file", "app.py:2"),
    ),
    "a patch of the namespace": (
        [],
        {"app.py": "from shop import big\nbig.__dict__.update(RATE=3)\n"},
        ("`price` reads `RATE`", "app.py:2"),
    ),
    "a filter by module": (
        [],
        {"app.py": "from shop import big\nOWN = [v for v in vars(big).values() if v.__module__ == big.__name__]\n"},
        ("app.py:2 compares `__module__`",),
    ),
    "a patch of a builtin": (
        [(END, "    return open(folder)\n")],
        {"app.py": "from unittest import mock\nPATCH = mock.patch('shop.big.open', create=True)\n"},
        ("reads `open`, which app.py patches",),
    ),
    "a name in a doctest": (
        [(END, f'    """\n    >>> discount(1)\n    """\n{END}')],
        {"pytest.ini": "[pytest]\naddopts = --doctest-modules\n"},
        ("in `file_name` may look `discount` up",),
    ),
    "a command that names the file": ([], {"Makefile": "lint:\n\tpylint shop/big.py\n"}, ("Makefile:2",)),
    "a stub": ([("RATE = 2", "RATE = 3")], {"shop/big.pyi": "RATE: int\n"}, ("shop/big.pyi:1",)),
    "a script's block": ([(END, f"{END}\n\nif __name__ == '__main__':\n    print(1)\n")], {}, ("__main__.py",)),
    "the name of a new module": ([("RATE = 2\n", "RATE = 2\nreceipts = []\n")], {}, ("replaces `receipts`",)),
    "a star that overrides": (
        [(END, f"{END}\n\ntry:\n    from shop.local import *\nexcept ImportError:\n    pass\n")],
        {"shop/local.py": "RATE = 5\n"},
        ("`RATE` belongs in one file",),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_precaution_that_the_split_lacks_is_warned_of(shop, case):
    edits, files, words = CASES[case]
    shop.branch()
    shop.write(files)
    shop.edit("shop/big.py", *edits)
    warnings = json.loads(shop.splitter("carry", "main", "--format", "json").stdout)["warnings"]
    assert [each for each in warnings if all(word in each for word in words)], warnings


def test_a_pick_is_reviewed_too(shop):
    shop.branch()
    shop.edit("shop/big.py", (END, "    return eval('RATE')\n"))
    shop.git("checkout", "-q", "main")
    assert f"warning: {RECEIPTS}:" in shop.splitter("carry", "--pick", "topic", "--dry-run").stdout


def test_what_the_split_itself_accepted_is_not_warned_of(repo):
    repo.start({"shop/big.py": "def f():\n    return eval('1')\n\n\ndef g():\n    return 1\n"})
    repo.splitter("move", "shop/big.py", "f", "--to", "shop/new.py", "--allow", "all")
    repo.commit("Split")
    assert "warning" not in repo.carried(("def f", "import os\n\n\ndef f"), ("return 1", "return os.sep")).stdout


def test_a_name_that_is_bound_again_reaches_its_readers(shop):
    said = shop.carried((END, f"{END}\n\ndef price(amount):\n    return 50\n")).stdout
    assert shop.value("big.discount(1), big.receipt(1)") == "49 pay 50"
    assert "warning" not in said


def test_the_package_keeps_its_value(shop):
    shop.carried((AFTER_DISCOUNT, "    return __package__\n"))
    assert shop.value("big.discount(1)") == "shop"


def test_a_name_that_the_old_module_fails_to_gain_is_warned_of(shop):
    assert "`extra` can no longer be imported" in shop.carried(("RATE = 2", "RATE = (extra := 2)")).stdout


def test_a_deleted_name_leaves_the_old_module(shop):
    shop.carried((END, f"{END}\n\ndel discount\n"))
    assert shop.value("hasattr(big, 'discount')") == "False"


def test_a_variable_that_only_a_function_binds_is_found_in_its_module(repo):
    repo.start({"shop/big.py": "def start():\n    global N\n    N = 1\n\n\ndef other():\n    return 0\n"})
    repo.splitter("move", "shop/big.py", "other", "--to", "shop/big_other.py")
    repo.commit("Split")
    repo.carried(("return 0", "return N"))
    assert repo.value("big.start(), big.other()") == "None 1"


def test_a_module_outside_the_package_does_not_start_it_too_early(repo):
    repo.start({"shop/big.py": "def a():\n    return 1\n\n\ndef b():\n    return 2\n"})
    repo.splitter("move", "shop/big.py", "a", "--to", "shop/big_a.py")
    repo.splitter("move", "shop/big.py", "b", "--to", "shop/big/second.py")
    repo.commit("Split")
    repo.carried(("return 1", "return b()"))
    assert repo.value("big.a()") == "2"


def test_a_new_import_that_would_overtake_what_it_reads_stops_the_carry(repo):
    source = "from shop.log import SEEN\n\nFIRST = len(SEEN)\n\n\ndef f():\n    return 1\n"
    plugin = {"shop/log.py": "SEEN = []\n", "shop/plugin.py": "from shop.log import SEEN\nSEEN.append(1)\n"}
    repo.start({"shop/big.py": source, **plugin})
    repo.splitter("move", "shop/big.py", "FIRST", "--to", "shop/big/first.py")
    repo.commit("Split")
    said = repo.carried(("\n\ndef f", "\nimport shop.plugin\n\n\ndef f"), exit_code=1).stdout
    assert "`FIRST` and the import of shop/plugin.py would change places" in said


def test_a_new_import_that_a_retargeted_importer_would_miss_stops_the_carry(repo):
    files = {"shop/log.py": "SEEN = []\n", "shop/plugin.py": "from shop.log import SEEN\nSEEN.append(1)\n"}
    repo.start({"shop/big.py": "def f():\n    return 1\n\n\nX = 1\n", "app.py": "from shop.big import f\n", **files})
    repo.splitter("move", "shop/big.py", "f", "--to", "shop/other.py")
    repo.commit("Split")
    assert "won't load shop/plugin.py" in repo.carried(("def f", "import shop.plugin\n\n\ndef f"), exit_code=1).stdout
