"""New code gets what the split gave to the code around it: its module's name, its imports and its turn."""

import pytest

ONE, TWO = "def one():\n    return 1\n", "def two():\n    return 2\n"


def move(repo, source, command, files=None):
    repo.start({"shop/big.py": source, **(files or {})})
    repo.splitter("move", "shop/big.py", *command.split())
    repo.commit("Split")


@pytest.mark.parametrize("moved", ["two", "two Last"])
def test_a_new_function_has_the_module_name_that_its_neighbours_were_given(repo, moved):
    files, last = {"shop/big_old.py": "def old():\n    return 0\n"}, "class Last:\n    pass\n"
    move(repo, f"{ONE}\n\n{TWO}\n\n{last}", f"{moved} --to shop/big_old.py --keep-module-names", files)
    repo.carried((TWO, f"{TWO}\n\ndef three():\n    return 3\n"))
    assert repo.value("big.two.__module__, big.three.__module__") == "shop.big shop.big"


def test_a_new_dataclass_is_not_made_under_the_name_of_a_module_that_may_be_missing(repo):
    move(repo, f"import dataclasses\n\n\n{ONE}\n\n{TWO}", "two --to shop/big_two.py --keep-module-names")
    repo.carried((TWO, f'{TWO}\n\n@dataclasses.dataclass\nclass Node:\n    link: "Node" = None\n'))
    assert repo.value("big.Node(), big.Node.__module__") == "Node(link=None) shop.big"


@pytest.mark.parametrize("lower", ["from typing import TYPE_CHECKING", "import typing\nCHECKS = typing.TYPE_CHECKING"])
def test_an_import_for_checkers_does_not_count_on_a_name_from_further_down(repo, lower):
    guard = "from typing import TYPE_CHECKING\n\nif TYPE_CHECKING:\n    from decimal import Decimal\n\n\n"
    rest = f"SIZE = 1\n{lower}\n\n\n{ONE}"
    repo.start({"shop/big.py": f"{guard}{TWO}\n\n{rest}"})
    facade = f"from .second import two\n\n{rest}"
    repo.split_by_hand({"shop/big/__init__.py": facade, "shop/big/second.py": guard + TWO})
    repo.carried(("def one():", "def one() -> 'Decimal':"))
    assert repo.value("big.one()") == "1"


def test_a_new_table_is_built_after_what_its_entries_count_on(repo):
    source = f"from shop.log import SEEN\n\nSEEN.append(0)\n\n\n{ONE}\n\n{TWO}"
    repo.start({"shop/big.py": source, "shop/log.py": "SEEN = []\n"})
    facade = "from shop.log import SEEN\n\nfrom .both import one, two\n\nSEEN.append(0)\n"
    repo.split_by_hand({"shop/big/__init__.py": facade, "shop/big/both.py": f"{ONE}\n\n{TWO}"})
    entries = "".join(f"    dict(name='entry{number}', seen=len(SEEN)),\n" for number in range(40))
    repo.carried((ONE, f"{ONE}\n\nTABLE = [\n{entries}]\n"))
    assert repo.value("big.TABLE[0]['seen']") == "1"


def test_a_sibling_does_not_enter_a_cycle_that_the_old_module_entered(repo):
    peer = {"shop/peer.py": "import shop.big\n\n\ndef visit():\n    return shop.big.one() + 4\n"}
    repo.start({"shop/big.py": f"import shop.peer\n\n\n{ONE}\n\n{TWO}", **peer})
    repo.write({"shop/big.py": f"import shop.peer\nfrom shop.big_two import two\n\n\n{ONE}", "shop/big_two.py": TWO})
    repo.commit("Split")
    repo.carried(("return 2", "return shop.peer.visit()"))
    assert repo.value("big.two()") == "5"


def test_a_module_that_imports_the_old_one_back_is_imported_in_the_function(repo):
    peer = {"shop/peer.py": "from shop.big import one\n\n\ndef visit():\n    return one() + 4\n"}
    move(repo, f"{ONE}\n\n{TWO}\n\nfrom shop import peer\n", "two --to shop/big_two.py --keep-importers", peer)
    repo.carried(("return 2", "return peer.visit()"))
    assert repo.value("big.two()") == "5"


def test_a_new_call_that_may_come_before_an_import_at_the_foot_stops_the_carry(repo):
    rule, price = "class Rule:\n    def total(self):\n        return price()\n", "def price():\n    return 3\n"
    repo.start({"shop/big.py": f"{rule}\n\n{price}\n\n{ONE}"})
    pieces = {
        "__init__": "from .rule import Rule\nfrom .prices import price\nfrom .last import one\n",
        "rule": f"{rule}\n\nfrom .prices import price\n",
        "prices": f"from . import last\n\n\n{price}",
        "last": f"from .rule import Rule\n\n\n{ONE}",
    }
    repo.split_by_hand({f"shop/big/{name}.py": text for name, text in pieces.items()})
    said = repo.carried((ONE, f"{ONE}\n\nTOTAL = Rule().total()\n"), exit_code=1).stdout
    assert "`TOTAL` may need `price` before this file imports it" in said


def test_the_names_of_a_new_star_import_are_passed_on(repo):
    repo.start({"shop/big.py": f"import os\n\n\n{ONE}\n\n{TWO}", "shop/rates.py": "RATE = 3\n"})
    facade = f'import os\n\nfrom .second import two\n\n\n{ONE}\n\n__all__ = ["one", "os", "two"]\n'
    repo.split_by_hand({"shop/big/__init__.py": facade, "shop/big/second.py": TWO})
    repo.carried(("import os\n", "import os\nfrom shop.rates import *\n"))
    assert repo.python("from shop.big import *; print(RATE)") == "3\n"


def test_new_set_up_that_may_run_before_an_import_is_warned_of(repo):
    source = 'import os\n\nimport vendor\n\nMODE = os.getenv("MODE")\n\n\ndef one():\n    return vendor.one\n'
    move(repo, source, "MODE --to shop/big_mode.py")
    said = repo.carried(('"MODE")\n', '"MODE")\nos.environ["MODE"] = "live"\n')).stdout
    assert "shop/big_mode.py:4" in said and "ran after the import of `vendor`" in said


PLUGIN = {"shop/log.py": "SEEN = []\n", "shop/plugin.py": "from shop.log import SEEN\nSEEN.append(1)\n"}
WITH_PLUGIN = f"from shop.log import SEEN\n\n\n{ONE}\n\nimport shop.plugin\n\n\n{TWO}"


@pytest.mark.parametrize("moved", ["one", "two", "one two"])
def test_new_code_stays_below_an_import_in_mid_file_that_it_counts_on(repo, moved):
    move(repo, WITH_PLUGIN, f"{moved} --to shop/big/part.py", PLUGIN)
    repo.carried(("import shop.plugin\n", "import shop.plugin\n\nCOUNT = len(SEEN)\n"))
    assert repo.value("big.COUNT") == "1"


def test_an_edit_that_would_overtake_an_import_in_mid_file_stops_the_carry(repo):
    repo.start({"shop/big.py": WITH_PLUGIN, **PLUGIN})
    facade = f"from shop.log import SEEN\nfrom .part import two\n\n\n{ONE}\n\nimport shop.plugin\n"
    repo.split_by_hand({"shop/big/__init__.py": facade, "shop/big/part.py": TWO})
    said = repo.carried(("def two()", "def two(count=len(SEEN))"), exit_code=1).stdout
    assert "`two` and the import of shop/plugin.py would change places" in said


def test_a_lookup_of_a_name_that_a_tidy_split_dropped_is_warned_of(repo):
    move(repo, f"_SIZE = 1\n\n\n{ONE}", "_SIZE --to shop/big_size.py --tidy")
    assert "may look `_SIZE` up" in repo.carried(("return 1", 'return globals()["_SIZE"]')).stdout


def test_a_deletion_before_the_next_value_goes_with_the_value_that_it_deletes(repo):
    pieces = {"shop/big/__init__.py": "from .low import LOW\nstep = 2\n", "shop/big/low.py": "step = 1\nLOW = step\n"}
    repo.start({"shop/big.py": "step = 1\nLOW = step\nstep = 2\n"})
    repo.split_by_hand(pieces)
    repo.carried(("LOW = step\n", "LOW = step\ndel step\n"))
    assert repo.value("big.LOW, big.step") == "1 2"


def test_a_deletion_comes_before_the_old_module_lists_its_names(repo):
    repo.start({"shop/big.py": f"{ONE}\n\n{TWO}"})
    facade = 'from .both import one, two\n\n# All.\n__all__ = [name for name in dir() if name in ("one", "two")]\n'
    repo.split_by_hand({"shop/big/__init__.py": facade, "shop/big/both.py": f"{ONE}\n\n{TWO}"})
    repo.carried((TWO, f"{TWO}\n\ndel one\n"))
    assert repo.python("from shop.big import *; print(two(), 'one' in dir())") == "2 False\n"


def test_an_importer_in_a_function_that_would_miss_a_new_import_stops_the_carry(repo):
    app = "def run():\n    from shop.big import one\n"
    repo.start({"shop/big.py": f"{ONE}\n\n{TWO}", "app.py": app, **PLUGIN})
    repo.write({"shop/big.py": f"from .first import one\n\n\n{TWO}", "shop/first.py": ONE})
    repo.edit("app.py", ("big", "first"))
    said = repo.carried(("def one", "import shop.plugin\n\n\ndef one"), exit_code=1).stdout
    assert "app.py imported shop/big.py before the split, and won't load shop/plugin.py" in said


def test_a_new_forwarder_does_not_count_on_the_import_of_a_script(repo):
    script = 'if __name__ != "shop.big":\n    import sys as _sys\n\n'
    repo.start({"shop/big.py": f"{script}\n{ONE}\n\n{TWO}"})
    facade = f"{script}from .both import one, two\n"
    repo.split_by_hand({"shop/big/__init__.py": facade, "shop/big/both.py": f"{ONE}\n\n{TWO}"})
    repo.branch()
    repo.write({"shop/patching.py": "from shop import big\n\nbig.one = lambda: 9\n"})
    repo.edit("shop/big.py", ("return 2", "return one()"))
    repo.splitter("carry", "main")
    assert repo.python("import shop.patching; print(shop.big.two())") == "9\n"


def test_a_second_copy_of_a_statement_is_new_code(repo):
    check = "assert one()\n"
    repo.start({"shop/big.py": f"{ONE}\n\n{TWO}\n\nSIZE = 1\n{check}"})
    facade = f"{TWO}\n\nSIZE = 1\nfrom .first import one\n{check}"
    repo.split_by_hand({"shop/big/__init__.py": facade, "shop/big/first.py": ONE})
    repo.carried(("SIZE = 1", f"{check}SIZE = 1"))
    assert repo.value("big.SIZE") == "1"


def test_a_new_import_that_would_overtake_a_dunder_stops_the_carry(repo):
    count = "from shop.log import SEEN\n\n__count__ = len(SEEN)\n"
    repo.start({"shop/big.py": f"{count}\n\n{ONE}\n\n{TWO}", **PLUGIN})
    facade = f"from .part import __count__, one\n\n\n{TWO}"
    repo.split_by_hand({"shop/big/__init__.py": facade, "shop/big/part.py": f"{count}\n\n{ONE}"})
    said = repo.carried(("len(SEEN)\n", "len(SEEN)\nimport shop.plugin\n"), exit_code=1).stdout
    assert "`__count__` and the import of shop/plugin.py would change places" in said
