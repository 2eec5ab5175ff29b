import sys

import pytest

from splitter.drafting.stubs import split_stub
from splitter.project import Project
from tests.moving.support import write_changes

SOURCE = """
    def total(prices): return sum(prices)
    def first(items): return next(iter(items))
    def version(): return 1
    class Cart: pass
"""


def split(scratch, files, homes, rest="shop/big.py", relative=True):
    scratch.write({"shop/__init__.py": "", "shop/big.py": SOURCE, **files})
    changes = split_stub(Project.open(), "shop/big.py", rest, homes, relative)
    write_changes(scratch, changes)
    return {change.path: change.after and change.after.decode() for change in changes}


def test_no_stub_no_change(scratch):
    assert split(scratch, {}, {"total": "shop/money.py"}) == {}


def test_declaration_moves_with_its_comment_and_only_its_imports(scratch):
    stub = """
        # Copyright the shop

        import os.path
        import xml.dom
        import xml.sax
        from collections.abc import Iterable, Sized
        from typing import Literal

        # Adds up.
        def total(prices: "Iterable[xml.dom.Node]", how: Literal["Sized"] = ...) -> int: ...  # exact
        def version(of: Sized) -> xml.sax.SAXException: ...
    """
    after = split(scratch, {"shop/big.pyi": stub}, {"total": "shop/money.py"}, relative=False)
    assert after["shop/money.pyi"] == (
        "# Copyright the shop\n\nimport xml.dom\nfrom collections.abc import Iterable\nfrom typing import Literal\n\n"
        '# Adds up.\ndef total(prices: "Iterable[xml.dom.Node]", how: Literal["Sized"] = ...) -> int: ...  # exact\n'
    )
    assert after["shop/big.pyi"] == (
        "# Copyright the shop\n\nimport os.path\nimport xml.sax\nfrom collections.abc import Sized\n\n"
        "from shop.money import total as total\n\ndef version(of: Sized) -> xml.sax.SAXException: ...\n"
    )


def test_checker_sees_the_same_types_after_a_split_into_a_package(scratch):
    stub = """
        import sys
        from typing import Protocol, TypeVar, overload

        from .units import Coin

        class _Priced(Protocol):
            def price(self) -> Coin: ...

        class _Shared(Protocol):
            def size(self) -> int: ...

        _T = TypeVar("_T")
        _P = TypeVar("_P", bound=_Priced)

        @overload
        def total(prices: list[_P]) -> _P: ...
        @overload
        def total(prices: Cart) -> _Shared: ...
        def first(items: list[_T]) -> _T: ...

        class Cart:
            def add(self, item: _T, coin: Coin) -> tuple[_T, _Shared]: ...

        if sys.version_info < (3, 8):
            def ancient() -> None: ...
        elif sys.platform == "win32":
            def version() -> str: ...
        else:
            def version() -> int: ...
            def posix() -> bytes: ...
    """
    app = """
        from typing import assert_type
        from shop.big import Cart, first, posix, total, version
        assert_type(first([1]), int)
        assert_type(total(Cart()).size(), int)
        assert_type(version(), int)
        assert_type(posix(), bytes)
    """
    homes = dict.fromkeys(["total", "version", "ancient"], "shop/big/money.py") | {"first": "shop/big/items.py"}
    files = {"shop/big.pyi": stub, "shop/units.py": "class Coin: ...\n", "app.py": app}
    after = split(scratch, files, homes, rest="shop/big/__init__.py")
    (scratch.root / "shop/big.py").unlink()
    assert after["shop/big.pyi"] is None
    assert "class _Priced" in after["shop/big/money.pyi"] and "_P" not in after["shop/big/__init__.pyi"]
    assert "from . import Cart, _Shared" in after["shop/big/money.pyi"]
    scratch.run(sys.executable, "-m", "mypy", "--strict", "--platform=linux", "--cache-dir=/dev/null", ".")
    scratch.run(sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "--select=F", "shop")


def test_existing_stub_is_extended(scratch):
    files = {
        "shop/big.pyi": """
            from typing import Iterable
            from .money import Coin
            def total(p: Iterable[Coin]) -> int: ...
        """,
        "shop/money.py": "class Coin: pass\n",
        "shop/money.pyi": b"from .big import total\r\n\r\nclass Coin: ...\r\n",
    }
    after = split(scratch, files, {"total": "shop/money.py"})
    assert after["shop/money.pyi"] == (
        "from typing import Iterable\r\n\r\nclass Coin: ...\r\n\r\ndef total(p: Iterable[Coin]) -> int: ...\r\n"
    )
    assert after["shop/big.pyi"] == "from .money import total as total\n"


def test_declaration_whose_names_mean_something_else_there_is_offered_from_the_old_stub(scratch):
    files = {
        "shop/big.pyi": 'from typing import TypeVar\n_T = TypeVar("_T")\ndef first(items: list[_T]) -> _T: ...\n',
        "shop/money.py": "",
        "shop/money.pyi": 'from typing import TypeVar\n\n_T = TypeVar("_T", bound=int)\n',
    }
    after = split(scratch, files, {"first": "shop/money.py"})
    assert list(after) == ["shop/money.pyi"]
    assert "from .big import first as first\n" in after["shop/money.pyi"]


@pytest.mark.parametrize(("existing", "changed"), [("RATE = 1\n", []), ('"""Money."""\n', ["big.pyi", "money.pyi"])])
def test_a_first_stub_never_hides_names(scratch, existing, changed):
    files = {"shop/big.pyi": "def total(prices: list[int]) -> int: ...\n", "shop/money.py": existing}
    assert list(split(scratch, files, {"total": "shop/money.py"})) == [f"shop/{name}" for name in changed]


def test_undeclared_names_leave_the_new_module_with_a_stub(scratch):
    after = split(scratch, {"shop/big.pyi": "__all__ = []\n"}, {"total": "shop/money.py", "_cache": "shop/cache.py"})
    assert after == {"shop/cache.pyi": b"", "shop/money.pyi": "from _typeshed import Incomplete\n\ntotal: Incomplete\n"}


def test_helper_that_another_file_imports_stays(scratch):
    files = {
        "shop/big.pyi": "_Price = int | float\ndef total(prices: _Price) -> int: ...\n",
        "shop/other.pyi": "from .big import _Price\n",
    }
    after = split(scratch, files, {"total": "shop/money.py"})
    assert "_Price = int | float" in after["shop/big.pyi"]
    assert after["shop/money.pyi"].startswith("from .big import _Price\n")


def test_names_that_share_a_line_stay_together(scratch):
    after = split(scratch, {"shop/big.pyi": b"total: int; version: int"}, {"total": "shop/money.py"})
    assert after["shop/money.pyi"] == "from .big import total as total\n"


def test_move_keeps_the_stubs_true_to_the_modules(scratch):
    stub = """
        from collections.abc import Iterable

        def total(prices: Iterable[int]) -> int: ...
        def first(items: Iterable[str]) -> str: ...
        def version() -> int: ...

        class Cart: ...
    """
    scratch.write({"shop/__init__.py": "", "shop/big.py": SOURCE, "shop/big.pyi": stub})
    scratch.splitter("move", "shop/big.py", "total", "Cart", "--to", "shop/money.py")
    assert "def total(prices: Iterable[int])" in scratch.read("shop/money.pyi")
    scratch.run(sys.executable, "-m", "mypy.stubtest", "shop")


def test_a_dropped_name_is_not_imported_back(scratch):
    stub = "from os import sep as sep\n\ndef total() -> int: ...\ndef first() -> int: ...\n"
    scratch.write({"shop/__init__.py": "", "shop/big.py": SOURCE, "shop/big.pyi": stub})
    moved = dict.fromkeys(["total", "first"], "shop/money.py")
    old, _ = split_stub(Project.open(), "shop/big.py", "shop/big.py", moved, True, dropped={"first", "sep"})
    assert old.after == b"from .money import total as total\n"


def test_a_private_variable_that_only_a_function_binds_is_imported_back(scratch):
    source = "def start():\n    global _rate\n    _rate = 2\n"
    files = {"shop/big.py": source, "shop/big.pyi": "_rate: int\n\ndef start() -> None: ...\n"}
    assert "_rate as _rate" in split(scratch, files, dict.fromkeys(["start", "_rate"], "shop/money.py"))["shop/big.pyi"]
