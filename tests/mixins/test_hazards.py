"""Each program is run before and after `load` moves to a mixin, or the move is refused."""

from textwrap import dedent

import pytest

from splitter.errors import Refusal, UsageError
from tests.mixins.support import PATH, extract, filler

LOAD = "    def load(self): return 1\n"
STORE = f"class Store:\n    size = 1\n{LOAD}"
BASE = "class Base:\n    def load(self): return 0\n    def save(self): return 0\n"


def store(heading="class Store:", body="", above="", below="", load=LOAD):
    return f"{dedent(above)}\n{heading}\n    size = 1\n{load}{body}\n{dedent(below)}\n"


REFUSED = {
    "private attribute": (store(load="    def load(self): return self.__rows\n"), "private name `__rows`"),
    "private global": (store(load="    def load(self): return __cache\n"), "private name `__cache`"),
    "default that the class body changes first": (
        store(above="SEEN = []", load="    seen = SEEN.append(1)\n    def load(self, n=len(SEEN)): return n\n"),
        "reads `SEEN`, which the class body may change first",
    ),
    "default from an imported object that the class body changes first": (
        store(above="from sys import path", load="    _ = path.pop()\n    def load(self, n=path[-1]): return n\n"),
        "comes from `path`, which would be read earlier",
    ),
    "default from a starred object that the class body changes first": (
        store(above="from sys import *", load="    _ = path.pop()\n    def load(self, n=len(path)): return n\n"),
        "comes from `path`, which would be read earlier",
    ),
    "default from a function that reads what the class body changes first": (
        store(
            above="from sys import path\ndef last(): return path[-1]",
            load="    _ = path.pop()\n    def load(self, n=last()): return n\n",
        ),
        "calls `last`, whose result the class body may change",
    ),
    "default from a constructor that reads what the class body changes first": (
        store(
            above="from sys import path\nclass A:\n    def __init__(self): self.last = path[-1]\nclass B(A): pass",
            load="    _ = path.pop()\n    def load(self, n=B()): return n\n",
        ),
        "calls `B`, whose result the class body may change",
    ),
    "class cell": (store(load="    def load(self): return __class__\n"), "`__class__`"),
    "super from another method": (
        store("class Store(Base):", "    def save(self): return super().load()\n", BASE),
        r"`super\(\).load` on line",
    ),
    "super with arguments": (
        store("class Store(Base):", above=BASE, load="    def load(self): return super(Store, self).load()\n"),
        "would find it in the mixin",
    ),
    "super from a subclass": (
        store(below="class Sub(Store):\n    def load(self): return super(Store, self).load()"),
        "would find it in the mixin",
    ),
    "super of a computed name": (store(body="    def ask(self, n): return getattr(super(), n)\n"), "can't be told"),
    "table in the body": (store(body="    table = {1: load}\n"), "class body uses it on line 5"),
    "alias for a hook": (store(body="    __hash__ = load\n"), "compared"),
    "alias that super asks for": (
        store("class Store(Base):", "    save = load\n    def close(self): return super().save()\n", BASE),
        "also `save`",
    ),
    "quoted name of an inner function": (store(below="EXPECTED = 'Store.load.<locals>.inner'"), "quotes its qualified"),
    "default from the body": (store(load="    def load(self, n=size): return n\n"), "`size` from the class body"),
    "conditional twin": (store(body="    if size:\n        def load(self): return 2\n"), "also binds it"),
    "locals in the body": (store(body="    names = list(locals())\n"), "calls `locals`"),
    "abstract": (
        store("class Store(abc.ABC):", above="import abc", load=f"    @abc.abstractmethod\n{LOAD}"),
        "abstract",
    ),
    "registering decorator": (
        store(above="seen = []\ndef hook(f):\n    seen.append(f)\n    return f", load=f"    @hook\n{LOAD}"),
        "`@hook`",
    ),
    "registering factory": (
        store(
            above="seen = {}\ndef on(key):\n    def add(f):\n        seen[key] = f\n        return f\n    return add",
            load=f"    @on(1)\n{LOAD}",
        ),
        "`@on`",
    ),
    "decorator reads the qualified name": (
        store(above="def named(f):\n    return lambda self: f.__qualname__", load=f"    @named\n{LOAD}"),
        "`@named`",
    ),
    "descriptor keeps its owner": (
        store(
            above="class field:\n    def __init__(s, f): pass\n    def __set_name__(s, owner, name): s.owner = owner",
            load=f"    @field\n{LOAD}",
        ),
        "`@field`",
    ),
    "counting default": (
        store(above="ids = iter(range(9))", load="    def load(self, n=next(ids)): return n\n"),
        "would run earlier",
    ),
    "vars": (store(below="names = list(vars(Store))"), "own `__dict__`"),
    "one key of the dict": (store(below="raw = Store.__dict__['load']"), "own `__dict__`"),
    "vars of own type": (store(body="    def names(self): return list(vars(type(self)))\n"), "own `__dict__`"),
    "vars in a function": (store(below="def names(c): return list(c.__dict__)\nnames(Store)"), "own `__dict__`"),
    "vars of an instance's type": (store(below="def names(o): return vars(type(o))\nnames(Store())"), "`__dict__`"),
    "vars in a class method": (
        store(below="class Book:\n    @classmethod\n    def add(cls, kind): return list(vars(kind))\nBook.add(Store)"),
        "own `__dict__`",
    ),
    "vars in an inherited constructor": (
        store(below="class Book:\n    def __init__(s, kind): print(vars(kind))\nclass Log(Book): pass\nLog(Store)"),
        "own `__dict__`",
    ),
    "dict by getattr": (store(below="names = list(getattr(Store, '__dict__', ()))"), "own `__dict__`"),
    "vars in a loop": (store(below="for kind in (Store, int):\n    print(vars(kind))"), "own `__dict__`"),
    "vars of what a list holds": (store(below="ALL = [Store]\ndef f(): return [vars(c) for c in ALL]"), "`__dict__`"),
    "vars of what a dict holds": (store(below="ALL = {1: Store}\nfor k, c in ALL.items(): vars(c)"), "`__dict__`"),
    "vars in a method of some object": (
        store(below="class Book:\n    def add(self, kind): return list(vars(kind))\nbook = Book()\nbook.add(Store)"),
        "own `__dict__`",
    ),
    "classified attributes": (store(above="import inspect", below="inspect.classify_class_attrs(Store)"), "`__dict__`"),
    "deleted by a string": (store(below="def test(patch): patch.delattr('store.Store.load')"), "deletes it"),
    "bases": (store(below="parent = Store.__bases__[0]"), "bases"),
    "mro": (store(below="names = [c.__name__ for c in Store.mro()]"), "MRO"),
    "qualified name of a typed method": (
        store(load="    def load(self) -> int: return 1\n", below="key = Store.load.__qualname__"),
        "__qualname__",
    ),
    "qualified name of a method with doctests": (
        store(load="    def load(self): '>>> 1'\n", below="key = Store.load.__qualname__"),
        "__qualname__",
    ),
    "deleted": (store(below="del Store.load"), "deletes it"),
    "subclass hook": (
        store("class Store(Base):", above="class Base:\n    def __init_subclass__(cls): cls.own = list(vars(cls))"),
        "own `__dict__`",
    ),
    "metaclass": (
        store(
            "class Store(Base):",
            above="""
            class Meta(type):
                def __new__(meta, name, bases, body):
                    return super().__new__(meta, name, bases, {**body, "own": list(body)})
            class Base(metaclass=Meta): pass
            """,
        ),
        "own `__dict__`",
    ),
    "foreign metaclass": (store("class Store(metaclass=orm.Meta):", above="import orm"), "metaclass `orm.Meta`"),
    "class decorator": (
        store("@traced\nclass Store:", above="def traced(c):\n    print(list(c.__dict__))\n    return c"),
        "own `__dict__`",
    ),
    "foreign class decorator": (store("@orm.table\nclass Store:", above="import orm"), "`@table`"),
    "enum": (store("class Store(Enum):", above="from enum import Enum"), "enum.Enum"),
    "named tuple": (store("class Store(t.NamedTuple):", above="import typing as t"), "NamedTuple"),
    "protocol": (store("class Store(Protocol):", above="from typing import Protocol"), "Protocol"),
    "computed base": (store("class Store(six.with_metaclass(type)):", above="import six"), "computed"),
    "base slips in before the mixin": (
        store(below=f"{BASE}class Left(Base): pass\nclass Both(Left, Store, Base): pass"),
        "another base of `Both`",
    ),
    "inherited docstring": (
        store(
            "class Store(Base):",
            above='import inspect\nclass Base:\n    def load(self): "Loads."',
            below="text = inspect.getdoc(Store.load)",
        ),
        "getdoc",
    ),
}

MOVED = {
    "super of the same name": (
        store("class Store(Base):", above=BASE, load="    def load(self): return super().load(), super().save()\n"),
        "Store().load()",
    ),
    "diamond": (
        store(
            "class Store(Base):",
            above=BASE,
            load="    def load(self): return 'store', super().load()\n",
            below="class Log(Base):\n    def load(self): return 'log', super().load()\nclass Both(Store, Log): pass",
        ),
        "Both().load()",
    ),
    "default from a record, below a call in the class body": (
        store(
            above="from sys import path\nfrom typing import NamedTuple\nclass Options(NamedTuple):\n    nested: bool",
            load="    _ = path.pop()\n    def load(self, options=Options(False)): return options\n",
        ),
        "Store().load()",
    ),
    "alias": (store(body="    other = 1\n    fetch = get = load\n"), "Store().fetch(), Store.get is Store.load"),
    "flag set in the body": (store(body="    load.cached = True\n"), "Store.load.cached"),
    "qualified name": (store(below="key = Store.load.__qualname__"), "key"),
    "qualified name under a wrapper, read by a function that is given the method": (
        store(
            above="import functools\ndef link(f):\n    f = f.__wrapped__\n    return f.__qualname__\n"
            "def like(f): return lambda g: link(f)",
            load=f"    @functools.cache\n{LOAD}",
            below="@like(Store.load)\ndef key(): pass",
        ),
        "key",
    ),
    "quoted message": (
        store(below="try: Store.load()\nexcept TypeError as e: same = str(e).startswith('Store.load() missing')"),
        "same",
    ),
    "own name": (store(load="    def load(self): return Store.size\n"), "Store().load()"),
    "private local": (store(load="    def load(self, __n=2): return __n\n"), "Store().load()"),
    "slots": (store(body="    __slots__ = ('rows',)\n"), "hasattr(Store(), '__dict__')"),
    "dataclass with slots": (
        store("@dataclass(slots=True)\nclass Store:", "    n: int = 0\n", "from dataclasses import dataclass"),
        "Store(), hasattr(Store(), '__dict__')",
    ),
    "property with a setter": (
        store(load=f"    @property\n{LOAD}    other = 2\n    @load.setter\n    def load(self, n): self.size = n\n"),
        "setattr(s := Store(), 'load', 5), s.size, s.load",
    ),
    "implements an abstract method": (
        store("class Store(Base):", above="import abc\nclass Base(abc.ABC):\n    @abc.abstractmethod\n" + LOAD),
        "Store().load()",
    ),
    "wrapping decorator": (
        store(
            above="""
            import functools
            def twice(f):
                @functools.wraps(f)
                def wrapper(self): return print("called") or 2 * f(self)
                return wrapper
            """,
            load=f"    @twice\n{LOAD}",
        ),
        "Store().load()",
    ),
    "hook that only registers": (
        store("class Store(Base):", above="seen = []\nclass Base:\n    def __init_subclass__(c): seen.append(c)"),
        "seen, Base.__subclasses__()",
    ),
    "metaclass that passes the body on": (
        store(
            "class Store(metaclass=Meta):",
            above="class Meta(type):\n    def __new__(m, n, b, d): return super().__new__(m, n, b, d)",
        ),
        "type(Store), Store().load()",
    ),
    "search through the MRO": (
        store(
            body="    def has(self, n):\n        for c in type(self).__mro__:\n            if n in vars(c): return 1\n"
        ),
        "Store().has('load')",
    ),
    "metaclass that inherits an option": (
        store(
            "class Store(metaclass=Meta):",
            above="""
            class Meta(type):
                def __init__(cls, name, bases, body):
                    cls.eager = body.get("eager") or any(getattr(base, "eager", False) for base in bases)
            """,
        ),
        "Store.eager",
    ),
    "factory with state of its own": (
        store(
            above="""
            def named(name=None):
                def apply(f):
                    nonlocal name
                    f.label = name = name or f.__name__
                    return f
                return apply
            """,
            load=f"    @named()\n{LOAD}",
        ),
        "Store.load.label",
    ),
    "another key of the dict": (store(below="raw = Store.__dict__['size']"), "raw"),
    "patched": (
        store(below="from unittest import mock\nwith mock.patch.object(Store, 'load', len):\n    n = Store.load('')"),
        "n, Store().load()",
    ),
    "no docstring": (store(above="import inspect"), "inspect.getdoc(Store)"),
    "builtin base": (store("class Store(dict, ):"), "Store(a=1), Store().load()"),
}


@pytest.mark.parametrize(("text", "reason"), REFUSED.values(), ids=REFUSED)
def test_refused(scratch, text, reason):
    scratch.write({PATH: text.encode()})
    with pytest.raises(Refusal, match=f"store.py:\\d+: `Store.load` can't move.*{reason}.*Take it out"):
        extract(scratch, _Loading="load")


@pytest.mark.parametrize(("text", "probe"), MOVED.values(), ids=MOVED)
def test_moved(scratch, text, probe):
    scratch.write({PATH: text.encode()})
    code = f"from store import *; print([name for name in dir()], {probe})"
    before = scratch.python(code)
    extract(scratch, _Loading="load")
    assert scratch.python(code) == before
    assert scratch.python("from store import Store; print('load' in vars(Store))") == "False\n"


def test_a_suspicion_is_a_risk_that_can_be_allowed(scratch):
    text = "class Base:\n    def __init_subclass__(cls): list(vars(cls))\nclass Store(Base):" + filler()
    scratch.write({PATH: text})
    plan = ["plan", PATH, "--split-classes", "--max-lines", "60"]
    said = scratch.splitter(*plan).stdout
    assert "store.py:2: this reads the class's own `__dict__`, so all methods stay" in said
    assert "`--allow mixin:Store` may get past it" in said
    assert "warning" not in scratch.splitter(*plan, "--allow", "mixin:Store").stdout
    assert "on trust" in scratch.splitter("apply").stdout
    assert scratch.python("from store import Store; print(Store().save_3())") == "3\n"


@pytest.mark.parametrize("default", ["support.box.count", "support.STEP", "box.count"])
def test_default_from_an_attribute_that_another_module_assigns_for_the_class_body(scratch, default):
    support = "STEP = 0\nclass Box: count = 0\nbox = Box()\ndef bump():\n    global STEP\n    STEP = box.count = 1\n"
    load = f"    _ = support.bump()\n    def load(self, n={default}): return n\n"
    text = store(above="import support\nfrom support import box", load=load)
    scratch.write({PATH: text.encode(), "support.py": support})
    with pytest.raises(Refusal, match="which the class body may change first"):
        extract(scratch, _Loading="load")


def test_reader_in_another_file(scratch):
    scratch.write({PATH: STORE, "app.py": "from store import Store as S\nprint(S.__dict__)\n"})
    with pytest.raises(Refusal, match="app.py:2"):
        extract(scratch, _Loading="load")


def test_reader_of_a_subclass_whose_name_is_not_ascii(scratch):
    app = "from store import État\nclass Last(État):\n    def load(self): return 2\n"
    mixed = "from store import Base, Left\nfrom app import Last\nclass Both(Left, Last, Base): pass\n"
    scratch.write({PATH: store(below=f"{BASE}class Left(Base): pass\nclass État(Store): pass")})
    scratch.write({"app.py": app, "mixed.py": mixed})
    with pytest.raises(Refusal, match="another base of `Both`"):
        extract(scratch, _Loading="load")


def test_namesake_in_another_file_is_no_reader(scratch):
    scratch.write({PATH: STORE, "app.py": "class Store: pass\nprint(Store.__dict__)\n"})
    extract(scratch, _Loading="load")
    assert "class Store(_Loading):" in scratch.read(PATH)


def test_equality_stays_beside_its_hash(scratch):
    scratch.write({PATH: store(body="    def __eq__(self, other): return True\n")})
    with pytest.raises(Refusal, match="Store.__eq__"):
        extract(scratch, _Comparing="__eq__")


@pytest.mark.parametrize(
    ("mixins", "message"),
    [
        ({"_A": "lod"}, "Did you mean `load`"),
        ({"_A": "load", "_B": "load"}, "listed for `_A` and `_B`"),
        ({"Loading": "load"}, "starts with `_`"),
        ({"_A: pass\nclass B": "load"}, "can't name a mixin"),
        ({"_taken": "load"}, "already in use"),
    ],
)
def test_broken_plan(scratch, mixins, message):
    scratch.write({PATH: f"_taken = 1\n{STORE}"})
    with pytest.raises(UsageError, match=message):
        extract(scratch, **mixins)


def test_a_later_change_of_what_a_moved_default_reads_stays_below_the_class(scratch):
    methods = "".join(f"    def price_{n}(self, n=box.count):\n        return n\n" for n in range(3))
    text = f"class Box:\n    count = 0\n\nbox = Box()\n\nclass Store:\n{methods}{filler(count=4)}\nbox.count = 39\n"
    plan = f'version = 1\n[[split]]\nsource = "{PATH}"\n'
    plan += '[[split.mixin]]\nclass = "Store"\nname = "_Prices"\nmethods = ["price_0", "price_1", "price_2"]\n'
    plan += '[[split.module]]\npath = "store/boxes.py"\nnames = ["Box", "box"]\n'
    plan += '[[split.module]]\npath = "store/prices.py"\nnames = ["_Prices"]\nstatements = ["box.count = 39"]\n'
    scratch.write({PATH: text.encode(), "splitter-plan.toml": plan})
    scratch.splitter("apply")
    assert scratch.python("import store; print(store.Store().price_0(), store.box.count)") == "0 39\n"


def test_a_reader_is_found_under_another_name_that_a_third_module_gave(scratch):
    others = {"api.py": "from store import Shop as Market\n", "app.py": "from api import Market\nvars(Market)\n"}
    scratch.write({PATH: f"class Store:{filler()}\nShop = Store\n", **others})
    said = scratch.splitter("plan", PATH, "--split-classes", "--max-lines", "60").stdout
    assert "app.py:2: this reads the class's own `__dict__`" in said
