"""The proof stops simulating a package once the changed modules have loaded, but only where the rest can't differ."""

import pytest

from splitter.proof.simulation import Simulator
from tests.proof.versions import found

SIZE = "def size():\n    return 1\n"
BEFORE = {
    "shop/__init__.py": "from . import big\nfrom . import left\nfrom . import right\n",
    "shop/big.py": f"import shop\n{SIZE}",
    "shop/left.py": "from shop.big import size\nLEFT = 1\nfrom shop.right import RIGHT\n",
    "shop/right.py": "from shop.left import LEFT\nRIGHT = 2\n",
}
SPLIT = {"shop/big.py": "import shop\nfrom shop.sizes import size\n", "shop/sizes.py": SIZE}


@pytest.fixture
def simulated(monkeypatch):
    paths, steps = set(), Simulator._module_steps
    monkeypatch.setattr(Simulator, "_module_steps", lambda self, path: paths.add(path) or steps(self, path))
    return paths


def test_modules_that_load_after_the_change_are_not_simulated(simulated):
    retargeted = BEFORE["shop/left.py"].replace("shop.big", "shop.sizes")
    assert found(BEFORE, {**SPLIT, "shop/left.py": retargeted}) == set()
    assert "shop/sizes.py" in simulated
    assert "shop/right.py" not in simulated


def test_a_later_importer_whose_imports_change_places_is_simulated():
    rearranged = "from shop.sizes import size\nfrom shop.right import RIGHT\nLEFT = 1\n"
    assert ("cycle", "LEFT") in found(BEFORE, {**SPLIT, "shop/left.py": rearranged})


def test_the_rest_is_simulated_if_the_change_loads_fewer_modules():
    before = {
        **BEFORE,
        "shop/__init__.py": "from . import big\nfrom . import right\n",
        "shop/big.py": f"import shop.left\n{SIZE}",
        "shop/left.py": "import shop\nLEFT = 1\nfrom shop.right import RIGHT\n",
    }
    assert ("cycle", "RIGHT") in found(before, SPLIT)


def test_a_compiled_submodule_does_not_excuse_a_new_cycle():
    before = {**BEFORE, "shop/__init__.py": f"from shop import _compiled\n{BEFORE['shop/__init__.py']}"}
    assert found(before, SPLIT) == set()
    knotted = {**SPLIT, "shop/sizes.py": f"from shop.big import size as _size\n{SIZE}"}
    assert ("cycle", "size") in found(before, knotted)
