"""An importer that only takes names from new submodules is proved by its changed lines. Others are read whole."""

import pytest

from splitter.proof import judge, pairing
from tests.proof.versions import change_set, project_of

SIZE, AREA = "def size():\n    return 1\n", "def area():\n    return 2\n"
OLD, NEW = "from shop.big import size", "from shop.big.sizes import size"
PIECES = {
    "shop/big.py": None,
    "shop/big/__init__.py": "from shop.big.areas import area\nfrom shop.big.sizes import size\n"
    '__all__ = ["area", "size"]\n',
    "shop/big/sizes.py": SIZE,
    "shop/big/areas.py": AREA,
}


@pytest.fixture
def judged(monkeypatch):
    """Gives whether the importer was opened, and whether the proof passed."""
    opened, open_change = [], pairing._open_change
    monkeypatch.setattr(pairing, "_open_change", lambda *given: opened.extend(given[2]) or open_change(*given))

    def judged(old, new, others=None):
        before = {"shop/__init__.py": "", "shop/big.py": SIZE + AREA, "user.py": old, **(others or {})}
        verdict = judge(project_of(before), change_set(before, {**PIECES, "user.py": new}))
        return "user.py" in opened, not verdict.findings

    return judged


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (f"{OLD}\nprint(size())\n", f"{NEW}\nprint(size())\n"),
        (f"def f():\n    {OLD} as s\n", f"def f():\n    {NEW} as s\n"),
        ("from shop.big import (\n    size,\n    area,\n)\n", f"from shop.big import area\n{NEW}\n"),
        (f"{OLD}\r\nN = 1\r\n".encode(), f"{NEW}\r\nN = 1\r\n".encode()),
    ],
)
def test_a_plain_retarget_is_proved_unread(judged, old, new):
    assert judged(old, new) == (False, True)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (f"{OLD}\n", "from shop.big.areas import size\n"),
        (f"{OLD}\n", "from shop.big.areas import area as size\n"),
        (f"{OLD}, area\n", f"{NEW}\n"),
        (f"{OLD}\nN = 1\n", f"{NEW}\nN = 2\n"),
        (f"TEXT = '''\n{OLD}\n'''\n", f"TEXT = '''\n{NEW}\n'''\n"),
        (f"{OLD}\n", f"{NEW},\n"),
        (f"if input():\n    pass\n{OLD}\n", f"if input():\n    pass\n    {NEW}\n"),
    ],
)
def test_any_other_edit_is_found(judged, old, new):
    assert judged(old, new) == (True, False)


def test_a_name_that_somebody_patches_gets_the_whole_proof(judged):
    use = "def f():\n    {}\n    return size()\n"
    patcher = {"patcher.py": "import shop.big\nshop.big.size = int\n"}
    assert judged(use.format(OLD), use.format(NEW), patcher) == (True, False)
