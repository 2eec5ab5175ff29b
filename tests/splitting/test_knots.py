"""Whole splits of modules whose parts refer to each other, rebind globals or run as scripts."""

import pytest

from tests.splitting.trial import BIG, functions

CODE = functions("read", "write", "audit")


def padded(header, *methods, count=5):
    """A class of about 20 lines."""
    filler = [f"def step_{number}(self):\n        return {number}" for number in range(count)]
    return f"{header}:\n" + "\n".join(f"    {method}\n" for method in (*methods, *filler)) + "\n\n"


def test_annotations_are_cut_before_calls(trial):
    trial.given(
        "from __future__ import annotations\n\n\n"
        + padded("class Order", "def bill(self):\n        return Invoice()")
        + padded("class Invoice", "def of(self, order: Order) -> Order:\n        return order"),
        "big.Order().bill().of(1)",
    )
    trial.split(35)
    assert "Order" in trial.said
    assert not any(b"        from" in data for data in trial.changed().values())


def test_no_cut_is_made_that_a_better_place_would_save(trial):
    errors = "".join(f"class {word}Error(Exception):\n    pass\n\n\n" for word in ("Parse", "Option", "Section"))
    parser = padded("class Parser", "def fail(self):\n        return ParseError, OptionError, SectionError", count=10)
    trial.given(f"{errors}{parser}class SafeParser(Parser):\n    pass\n", "len(big.SafeParser().fail())")
    trial.split(41)
    assert "Bound late" not in trial.said


def test_annotations_that_an_importer_resolves(trial):
    trial.given(
        padded("class Order", "bill: 'Invoice'")
        + padded("class Invoice", "order: 'Order'")
        + "--- app.py\nimport typing\nfrom mill import big\n"
        "R = [typing.get_type_hints(c) for c in (big.Order, big.Invoice)]\n",
        "[hint.__name__ for hints in app.R for hint in hints.values()]",
    )
    trial.split(35)


def test_annotations_that_a_helper_elsewhere_resolves(trial):
    trial.given(
        "from mill.schema import Model\n\n\n"
        + padded("class Order(Model)", "bill: 'Invoice'")
        + padded("class Invoice(Model)", "order: 'Order'")
        + "--- mill/schema.py\nimport typing\nclass Model:\n    def hints(self):\n"
        "        return list(typing.get_type_hints(type(self)))\n",
        "big.Order().hints(), big.Invoice().hints()",
    )
    trial.split(35)


USES = {
    "lambda in the class body": "other = staticmethod(lambda: {})",
    "one-line method": "def other(self): return {}",
    "docstring first": 'def other(self):\n        """Doc."""\n        return {}',
    "nested function": "def other(self):\n        def inner():\n            return {}\n        return inner()",
    "generator expression": "def other(self):\n        return next({} for _ in 'a')",
    "locals": "def other(self):\n        assert list(locals()) == ['self']\n        return {}",
    "default of an inner lambda": "def other(self):\n        return (lambda x={}: x)()",
}


@pytest.mark.parametrize("use", USES)
def test_classes_that_use_each_other(trial, use):
    trial.given(
        padded("class Order", USES[use].format("Invoice")) + padded("class Invoice(Order)", USES[use].format("Order")),
        "big.Order().other().__name__, big.Invoice().other().__name__, big.Order.other.__doc__, "
        "big.Invoice.other.__doc__",
    )
    # Only inside a package can the import stand at the foot; beside the source it goes into the function.
    trial.split(35, "" if use in ("lambda in the class body", "locals") else "--into mill")


def test_a_finaliser_runs_at_shutdown(trial):
    finaliser = "def __del__(self):\n        self.close()"
    trial.given(
        padded("class Order", finaliser, "def close(self):\n        print(Invoice.__name__)")
        + padded("class Invoice(Order)"),
        "kept = big.Order()\nkept.itself = kept  # A cycle is collected only after imports have stopped.\n1",
    )
    trial.split(35, fits=False)


@pytest.mark.parametrize(
    ("header", "method", "keeper"),
    [
        ("", "def __del__(self):\n        self.close()", "kept = big.Order()"),
        ("import atexit\n", "pass", "class Keeper(big.Order):\n    def __del__(self): self.close()\nkept = Keeper()"),
    ],
)
def test_what_may_run_at_shutdown_gets_no_import_of_its_own(trial, header, method, keeper):
    order = padded("class Order", method, "def close(self):\n        print(Invoice.__name__)")
    trial.given(header + order + padded("class Invoice(Order)") + CODE, f"{keeper}\n1")
    trial.split(35, "--into mill", fits=False)
    assert trial.home_of("Order") == trial.home_of("Invoice")


def test_a_singleton_built_at_import_from_a_knot(trial):
    trial.given(
        padded("class Node", "def __neg__(self):\n        return Negation()")
        + padded("class Negation(Node)", "def zero(self):\n        return ZERO")
        + padded("class Number(Node)")
        + "ZERO = -Number()\n",
        "type(big.ZERO.zero()).__name__",
    )
    trial.split(40)


def test_late_imports_on_request(trial):
    trial.given(
        "LIMIT = 3\n\n\ndef f():\n    return helper() + LIMIT\n\n\ndef helper():\n    return 1\n"
        "--- app.py\nfrom mill.big import f\nR = f()\n",
        "app.R",
    )
    assert "def helper" not in trial.move("f", flags="--late-imports")


def test_late_imports_see_a_rebound_global(trial):
    trial.given(
        "n = 0\n\n\ndef bump():\n    global n\n    n += 1\n\n\ndef f():\n    bump()\n    return n\n",
        "big.f(), big.f(), big.n",
    )
    trial.move("f", flags="--late-imports")


def test_every_topic_rebinds_its_own_global(trial):
    code = "".join(
        f"_{topic} = 0\n\n\n"
        + functions(topic, count=8, body="global _{topic}\n    _{topic} += 1\n    return _{topic}")
        for topic in ("read", "write")
    )
    trial.given(code, "big.read_1(), big.read_2(), big.write_1(), big._read")
    trial.split(60)


def test_one_setting_is_read_everywhere(trial):
    trial.given(
        "level = 0\n\n\ndef configure(new):\n    global level\n    level = new\n\n\n"
        + functions("read", "write", "audit", count=10, body="return level"),
        "big.configure(4)\nfrom mill.big import *\nbig.read_1(), big.write_1(), big.audit_1(), big.level, level",
    )
    trial.split(70)


RUN = "import subprocess, sys\nprint([subprocess.check_output([sys.executable, '-SB', *how]) for how in {}])"


def test_a_script_whose_main_block_sets_globals(trial):
    trial.given(
        "--- tool.py\nVERBOSE = False\n\n\n$code\nif __name__ == '__main__':\n    VERBOSE = True\n    args = 3\n"
        "    print(read_1(), write_1())\n",
        RUN.format([["tool.py"], ["-m", "tool"]]),
        code=functions("read", count=10, body="return VERBOSE") + functions("write", count=10, body="return args"),
    )
    trial.split(60, source="tool.py", fits=False)


def test_a_script_inside_a_package(trial):
    trial.given(
        "import logging\n\nlog = logging.getLogger(__name__)\n\n\n$code\nif __name__ == '__main__':\n"
        "    print(read_1(), write_1())\n",
        RUN.format([[BIG], ["-m", "mill.big"]]) + "\nbig.read_1()",
        code=functions("read", "write", count=10, body="return log.name"),
    )
    trial.split(60)
    assert not any(b"    from mill" in data for data in trial.changed().values())


def test_a_script_without_a_guard(trial):
    trial.given(f"--- tool.py\n{CODE}print(read_1(), write_2())\n", RUN.format([["tool.py"], ["-m", "tool"]]))
    trial.split(40, source="tool.py")


def test_a_packages_main(trial):
    trial.given(
        f"--- mill/__init__.py\n--- mill/__main__.py\n{CODE}print(read_1())\n", RUN.format([["-m", "mill"], ["mill"]])
    )
    trial.split(40, source="mill/__main__.py")


def test_new_modules_beside_a_script_hide_no_library(trial):
    trial.given(
        "--- tool.py\n$code\nif __name__ == '__main__':\n    import json, random\n"
        "    print(json.dumps(json_1()), random.Random(1).random())\n",
        RUN.format([["tool.py"]]),
        code=functions("json", "random", "token"),
    )
    trial.split(40, source="tool.py")


def test_mypy_finds_nothing_new(trial, tmp_path):
    typed = lambda text: text.replace("(self):", "(self) -> object:").replace("():", "() -> object:")  # noqa: E731
    knot = (
        "from __future__ import annotations\n\nfrom typing import TypeVar\n\nT = TypeVar('T')\nAlias = list[int]\n\n\n"
        + padded("class Order", "def bill(self, rows: Alias) -> Invoice:\n        return Invoice()")
        + padded("class Invoice(Order)", "def same(self, x: T) -> T:\n        return x")
    )
    state = "level: int = 0\n\n\ndef configure(new: int) -> None:\n    global level\n    level = new\n\n\n"
    files = {
        "mill/knot.py": knot,
        "mill/state.py": state + functions("read", "write", count=10, body="return level, __file__"),
        "mill/patched.py": "SCALE = 1\n\n\n" + functions("load", "save", count=10, body="return SCALE"),
        "mill/table.py": "ROWS: list[tuple[str, float | None]] = [\n"
        + "    ('a', 1),\n" * 70
        + "    ('b', None),\n]\n",
        "mill/mixed.py": "ROWS = {\n" + "".join(f"    'k{n}': {n if n < 60 else None},\n" for n in range(70)) + "}\n",
        "app.py": "from mill import knot, patched, state\nfrom mill.state import level\n\npatched.SCALE = 2\n"
        "R: knot.Invoice = knot.Order().bill([level, state.level])\n",
    }
    trial.given("X = 1\n", "type(app.R).__name__", files={path: typed(text).encode() for path, text in files.items()})
    trial.passes_mypy(tmp_path / "mypy")
    trial.split(60, source="--all")
    trial.passes_mypy(tmp_path / "mypy")


def test_a_new_module_does_not_enter_a_cycle_that_only_works_from_the_source(trial):
    source = "import atexit\n\nfrom mill.peer import visit\n\n\ndef call():\n    return visit()\n\n\n"
    peer = "import mill.big\n\n\ndef visit():\n    return mill.big.read_1()\n"
    trial.given(f"{source}{functions('read')}--- mill/peer.py\n{peer}", "big.call(), big.atexit.__name__")
    trial.split(25, "--into mill/parts", fits=False)


def test_a_submodule_that_only_a_from_import_loads_is_imported(trial):
    source = "import xml\nfrom xml.dom import Node\n\n\ndef f():\n    return xml.dom.EMPTY_PREFIX\n"
    trial.given(source, "big.f(), big.Node.TEXT_NODE")
    trial.move("f", "mill/big/part.py")
