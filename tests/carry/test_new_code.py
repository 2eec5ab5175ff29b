"""New code gets what the split gave to the code around it: its module's name, its imports and its turn."""

import pytest

ONE, TWO = "def one():\n    return 1\n", "def two():\n    return 2\n"


def move(repo, source, command, files=None):
    repo.start({"shop/big.py": source, **(files or {})})
    repo.splitter("move", "shop/big.py", *command.split())
    repo.commit("Split")


def test_a_new_function_has_the_module_name_that_its_neighbours_were_given(repo):
    files = {"shop/big_old.py": "def old():\n    return 0\n"}
    move(repo, f"{ONE}\n\n{TWO}", "two --to shop/big_old.py --keep-module-names", files)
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
