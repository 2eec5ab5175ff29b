"""An import cycle between other modules that loads from one end only, as `app` and `models` often have."""

import pytest

from tests.proof.versions import found

CYCLE = {
    "app.py": "db = 39\n\nfrom models import render\n",
    "models.py": "from app import db\n\n\ndef render():\n    return db\n",
    "boot.py": "import app\n\nREADY = 1\n",
}
PRICE = "def price():\n    return render() + 1\n"


def source(opener):
    return f"{opener}\nfrom models import render\n\n\ndef size():\n    return 1\n\n\n{PRICE}"


@pytest.mark.parametrize("options", [(), ("--tidy",)])
@pytest.mark.parametrize("destination", ["prices.py", "big/prices.py"])
@pytest.mark.parametrize("opener", ["from app import db", "from boot import READY"])
def test_moved_code_enters_the_cycle_where_the_source_did(scratch, opener, destination, options):
    scratch.write({**CYCLE, "big.py": source(opener), "client.py": "from big import price\n"})
    scratch.splitter("move", "big.py", "price", "--to", destination, *options)
    for module in ("client", "big", destination.removesuffix(".py").replace("/", ".")):
        assert scratch.python(f"import {module}, big; print(big.price())") == "40\n"


def test_a_cycle_that_its_package_enters_needs_no_import(scratch):
    files = {f"shop/{name}": text.replace("from ", "from .") for name, text in CYCLE.items() if name != "boot.py"}
    big = source("from app import db").replace("from ", "from shop.")
    scratch.write({**files, "shop/__init__.py": "from . import app\n", "big.py": big})
    scratch.splitter("move", "big.py", "price", "--to", "prices.py")
    assert "db" not in scratch.read("prices.py")
    assert scratch.python("import prices; print(prices.price())") == "40\n"


@pytest.mark.parametrize(("repeated", "findings"), [("", {("cycle", "render")}), ("from app import db\n", set())])
def test_the_proof_finds_a_module_that_enters_at_the_wrong_end(repeated, findings):
    big = source("from app import db")
    after = {
        "big.py": big.replace(PRICE, "from prices import price\n"),
        "prices.py": f"{repeated}from models import render\n\n\n{PRICE}",
    }
    assert found({**CYCLE, "big.py": big}, after) == findings


def test_an_importer_that_counts_on_the_source_to_enter_the_cycle_keeps_its_import(scratch):
    client = "from big import size\nfrom models import render\n"
    scratch.write({**CYCLE, "big.py": source("from app import db"), "client.py": client})
    assert "import cycle at models.py" in scratch.splitter("move", "big.py", "size", "--to", "sizes.py").output
    assert scratch.python("import client; print(client.size(), client.render())") == "1 39\n"


def test_the_sorter_does_not_change_where_an_importer_enters_the_cycle(scratch):
    client = "from big import price\nfrom models import render\n"
    ruff = "[tool.ruff.lint]\nselect = ['I']\n"
    scratch.write({**CYCLE, "big.py": source("from app import db"), "client.py": client, "pyproject.toml": ruff})
    scratch.splitter("move", "big.py", "price", "--to", "prices.py")
    assert "from prices import price" in scratch.read("client.py")
    assert scratch.python("import client; print(client.price())") == "40\n"


@pytest.mark.parametrize("options", [("--tidy",), ("--into", "parts")])
def test_a_plan_applies_where_the_package_reaches_the_cycle_only_through_the_source(scratch, options):
    big = source("from app import db") + "\n\ndef both():\n    return render() + db\n"
    files = {"zapp.py": CYCLE["app.py"], "models.py": CYCLE["models.py"], "big.py": big}
    texts = {
        f"shop/{name}": text.replace("from app", "from zapp").replace("from ", "from .") for name, text in files.items()
    }
    ruff = "[tool.ruff.lint]\nselect = ['I']\n"
    scratch.write({**texts, "shop/__init__.py": "from . import big\n", "pyproject.toml": ruff})
    scratch.splitter("plan", "shop/big.py", "--max-lines", "9", *options)
    scratch.splitter("apply")
    assert scratch.python("import shop; print(shop.big.both(), shop.big.size())") == "78 1\n"
