import pytest

from splitter.errors import Refusal
from tests.mixins.support import PATH, check, extract

TYPED = """
    from collections.abc import AsyncIterator
    from dataclasses import dataclass
    from typing import ClassVar, Generic, TypeVar, overload

    T = TypeVar("T")


    class Base:
        def load(self) -> int:
            return 0


    def register(store: "Store[T]") -> int:
        return store.limit


    class Store(Base, Generic[T]):
        __slots__ = ("rows", "name", "hits", "sorted", "clock")
        limit: ClassVar[int] = 3

        def __init__(self, name: str, first: T) -> None:
            self.rows: list[T] = [first]
            self.name = name
            self.hits = 0
            self.sorted = sorted(name)
            self.clock = Clock()

        @property
        def size(self) -> int:
            return len(self.rows)

        @overload
        def pick(self, key: int) -> T: ...
        @overload
        def pick(self, key: slice) -> list[T]: ...
        def pick(self, key: int | slice = 0) -> T | list[T]:
            return self.rows[key]

        async def stream(self) -> AsyncIterator[T]:
            yield self.pick(0)

        async def first(self) -> T:
            self.hits += self.size + self.limit + self.clock.now
            self.name = self.name.upper()
            async for row in self.stream():
                return row
            return self.pick(0)

        def load(self) -> int:
            return super().load() + register(self)

        def letters(self) -> list[str]:
            return self.sorted

        def copy(self) -> "Store[T]":
            return type(self)(self.name, self.rows[0])

        def reset(self) -> None:
            self.sorted = []


    @dataclass
    class Clock:
        now: int = 0


    NAME: str = Store("a", 1).name
    ROW: int = Store("a", 1).pick(0)
"""
PROBE = (
    "import asyncio; from store import *; s = Store('ba', 1); print(dir(), asyncio.run(s.first()), s.load(), s.hits)"
)


def test_typed_class_still_passes_strict_checks(scratch):
    scratch.write({PATH: TYPED, "mypy.ini": "[mypy]\nstrict = true\n"})
    check(scratch)
    before = scratch.python(PROBE)
    extract(scratch, _Picking="pick stream", _Reading="first")
    assert "ignore" not in scratch.read(PATH)
    check(scratch)
    assert scratch.python(PROBE) == before

    scratch.write({PATH: TYPED})
    extract(scratch, _Loading="load", _Spelling="letters", _Copying="copy size")
    assert "disable-error-code" not in scratch.read(PATH)
    assert scratch.read(PATH).count("type: ignore") == 3
    check(scratch)
    assert scratch.python(PROBE) == before


def test_assignment_that_would_retype_an_attribute_stays(scratch):
    scratch.write({PATH: TYPED})
    with pytest.raises(Refusal, match="assigns `self.sorted`.*annotate"):
        extract(scratch, _Resetting="reset")


def test_untyped_class_gets_no_declarations(scratch):
    scratch.write({PATH: "class Store:\n    size = 1\n    def load(self): return self.size\n"})
    extract(scratch, _Loading="load")
    assert "TYPE_CHECKING" not in scratch.read(PATH)


def test_type_parameters_are_repeated(scratch):
    heading = "class Store[T: int, *Ts]"
    scratch.write({PATH: f"{heading}:\n    size = 1\n\n    def load(self, row: T) -> T:\n        return row\n"})
    extract(scratch, _Loading="load")
    assert scratch.read(PATH).startswith("class _Loading[T: int, *Ts]:\n    def load")
    assert f"{heading}(_Loading[T, *Ts]):\n" in scratch.read(PATH)
