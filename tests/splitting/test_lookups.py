"""Names that no import can wait for, and that functions therefore look up on the old module."""

import json

import pytest

from tests.splitting.trial import PLAN, functions, plan_of

KNOT = """
class Order:
    def bill(self):
        return Invoice()

class Invoice(Order):
    def total(self):
        return 1
"""
AFRESH = """
import sys

def fresh():
    saved = {name: sys.modules.pop(name) for name in list(sys.modules) if name.startswith("mill.big.")}
    saved["mill.big"] = sys.modules.pop("mill.big")
    del sys.modules["mill"].big
    import mill.big as copy

    sys.modules.update(saved)
    return copy
"""


def part(trial):
    """Moves all but `Invoice`, and gives the way that each late name is bound."""
    modules = {"mill/big/orders.py": "Order", "mill/big/first.py": "FIRST"}
    trial.write({PLAN: plan_of(modules, 'stay = ["Invoice"]\n')})
    cuts = json.loads(trial.run(f"plan {PLAN} --format json").stdout)["splits"][0]["cuts"]
    trial.apply()
    return {cut["name"]: cut["binding"] for cut in cuts}


def test_a_second_copy_of_the_module_uses_its_own_classes(trial):
    source = f"{KNOT}\nFIRST = Order().bill()\n--- app.py\n{AFRESH}"
    trial.given(source, "copy = app.fresh()\ntype(copy.Order().bill()) is copy.Invoice, big.Invoice is copy.Invoice")
    assert part(trial) == {"Invoice": "lookup"}
    assert "return _big.Invoice()" in trial.read("mill/big/orders.py")


def test_a_patch_of_the_old_module_reaches_the_look_up(trial):
    patch = "from unittest import mock\nfrom mill import big\n\ndef run():\n"
    patch += "    with mock.patch('mill.big.Invoice', int):\n        return big.Order().bill()\n"
    trial.given(f"import atexit\n{KNOT}\nFIRST = Order().bill()\n--- app.py\n{patch}", "app.run()")
    assert part(trial) == {"Invoice": "lookup"}


def test_no_name_is_looked_up_on_a_module_that_its_package_hides(trial):
    source = f"import atexit\n{KNOT}\nFIRST = Order().bill()\n--- mill/__init__.py\nfrom .big import FIRST as big\n"
    trial.given(source, "import mill\nmill.big.total()")
    trial.write({PLAN: plan_of({"mill/big/orders.py": "Order", "mill/big/first.py": "FIRST"}, 'stay = ["Invoice"]\n')})
    trial.fails("apply", "`Order` uses `Invoice`", exit_code=1)


def test_a_caller_beside_the_name_is_too_early_for_a_look_up(trial):
    trial.given(f"import atexit\n{KNOT}\nFIRST = Order().bill()\n", "big.FIRST.total()")
    trial.write({PLAN: plan_of({"mill/big/orders.py": "Order", "mill/big/invoices.py": "Invoice FIRST"})})
    trial.fails("apply", "`Order` uses `Invoice`", exit_code=1)


def test_a_plan_leaves_the_name_in_the_source_to_meet_the_limit(trial):
    padding = "    # padding\n" * 25
    source = KNOT.replace("class Order:\n", f"class Order:\n{padding}").replace(
        "(Order):\n", f"(Order):\n{padding[:168]}"
    )
    trial.given(f"import atexit\n{source}\nFIRST = Order().bill()\n", "big.FIRST.total()")
    trial.split(40)


@pytest.mark.parametrize(
    ("inside", "outside"),
    [
        ("def own():\n    return __annotations__\n", "big.own()"),
        ("import sys\n\n\ndef own():\n    return sys.modules[__name__].__annotations__\n", "big.own()"),
        ("", "big.__annotations__"),
        ("", "typing.get_type_hints(big)"),
    ],
)
def test_annotated_variables_stay_if_the_modules_annotations_are_read(trial, inside, outside):
    source = f"{inside}\n\nPORT: int = 3\n\nif PORT:\n    HOST: str = 'a'\n\n\n{functions('read', 'write')}"
    client = f"import typing\n\nfrom mill import big\n\nKINDS = {outside}\n"
    trial.given(f"{source}--- app.py\n{client}", "import app\napp.KINDS")
    trial.split(40)


def test_tidy_keeps_the_marked_functions_of_a_module_that_is_handed_to_a_library(trial):
    source = "def hook(function):\n    function.is_hook = True\n    return function\n\n\n@hook\ndef _start(): ...\n\n\n"
    client = "import pluggy\n\nfrom mill import big\n\nmanager = pluggy.PluginManager('a')\nmanager.register(big)\n"
    trial.given(f"{source}{functions('read', 'write')}--- app.py\n{client}", "big._start.is_hook")
    trial.split(40, "--tidy")


@pytest.mark.parametrize(
    "body",
    ["""return f'{f"{__name__}"}'""", "__name__", "match 1:\n        case __name__.__class__():\n            pass"],
)
def test_a_name_stays_where_no_string_could_stand_for_it(trial, body):
    trial.given(f"def f():\n    {body}\n", "big.f(), big.f.__doc__")
    trial.fails("move mill/big.py f --to mill/new.py", "`__name__`", exit_code=1)


@pytest.mark.parametrize(
    "user",
    [
        '--- plots.ipynb\n{"cells": [{"source": ["import mill.big as m\\n", "m._start()"]}]}\n',
        "--- mill/fast.pyx\nfrom . import big as m\n\ncdef run():\n    m._start()\n",
        '--- mill/ext.c\nm = PyImport_ImportModule("mill.big");\nf = PyObject_GetAttrString(m, "_start");\n',
        "if __name__ == '__main__':\n    import cProfile\n\n    cProfile.run('_start()')\n",
    ],
)
def test_tidy_keeps_a_private_name_that_unparsed_code_uses(trial, user):
    trial.given(f"def _start(): ...\n\n\n{functions('read', 'write')}{user}", "big._start()")
    trial.split(45, "--tidy --pin _start=starting")


@pytest.mark.parametrize("target", ["'mill.%s.time' % name", "'mill.' + name + '.time'"])
def test_a_patch_whose_module_is_put_together_reaches_moved_code(trial, target):
    test = f"from unittest import mock\n\nfor name in ['big']:\n    mock.patch({target}, lambda: 1).start()\n"
    source = "from time import time\n\n\ndef f():\n    return time()\n"
    trial.given(f"{source}--- test_clock.py\n{test}", "import test_clock, mill.big\nmill.big.f()")
    trial.move("f")
