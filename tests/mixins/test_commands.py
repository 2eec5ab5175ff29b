from tests.mixins.support import check, filler

STORE = (
    '''from decimal import Decimal


class Base:
    def load_0(self) -> int:
        return -1


class Store(Base):
    """Keeps rows."""

    __slots__ = ("__rows", "rate")

    def __init__(self, rate: Decimal) -> None:
        self.__rows = [1]
        self.rate = rate

    @property
    def size(self) -> int:
        return len(self.__rows)

    def save_twin(self) -> "Store":
        return Store(self.rate * 2)
'''
    + filler(heading="(self) -> int", body="return int(self.rate) + self.size + {number}")
    + "\n    fetch = load_3\n"
)
PROBE = """
    from shop.store import *
    store = Store(Decimal(2)).save_twin()
    print(dir(), [getattr(store, name)() for name in dir(store) if name[-1].isdigit() or name == "fetch"])
"""


def test_split_class_behaves_and_checks_as_before(scratch):
    scratch.write({"shop/__init__.py": "", "shop/store.py": STORE})
    before = scratch.python(PROBE)
    scratch.splitter("plan", "shop/store.py", "--max-lines", 80, "--split-classes")
    scratch.splitter("apply")
    assert scratch.python(PROBE) == before
    assert max(text.count(b"\n") for path, text in scratch.snapshot().items() if path.endswith(".py")) <= 80
    check(scratch, "shop")


def test_edited_plan_is_checked_afresh(scratch):
    scratch.write({"shop/__init__.py": "", "shop/store.py": STORE})
    scratch.splitter("plan", "shop/store.py", "--max-lines", 80, "--split-classes")
    scratch.write({"splitter-plan.toml": scratch.read("splitter-plan.toml").replace('"load_5"', '"size"')})
    before = scratch.snapshot()
    assert "`Store.size` can't move" in scratch.splitter("apply", exit_code=1).stderr
    assert scratch.snapshot() == before


def test_methods_whose_qualified_names_are_read_keep_them(scratch):
    names = [f"{verb}_{number}" for verb in ("load", "save", "audit") for number in range(12)]
    links = "".join(f"    link(Store.{name}),\n" for name in names)
    app = f"from shop.store import Store\n\ndef link(f): return f.__qualname__\n\nLINKS = [\n{links}]\n"
    scratch.write({"shop/__init__.py": "", "shop/store.py": f"class Store:{filler()}", "app.py": app})
    probe = """
        import pickle
        from app import LINKS, Store
        print(LINKS, [pickle.loads(pickle.dumps(getattr(Store, link[6:])))(None) for link in LINKS])
    """
    before = scratch.python(probe)
    assert "warning" not in scratch.splitter("plan", "shop/store.py", "--max-lines", 70, "--split-classes").stdout
    scratch.splitter("apply")
    assert scratch.python(probe) == before
    assert max(text.count(b"\n") for path, text in scratch.snapshot().items() if path.endswith(".py")) <= 70
