"""Moving code into a module that exists."""

import re

import pytest

from tests.splitting.trial import BIG, NEW

MOVE = f"move {BIG} f --to {NEW}"
PATCH = "from mill import big\nbig.N = 2"
BOTH = "from mill import new\n"


def test_an_alias_of_the_arriving_name_follows_the_moved_code(trial):
    trial.given(
        "def f():\n    return 1\n--- mill/new.py\nfrom .big import f as one\n\ndef g():\n    return one()\n",
        f"{BOTH}new.g(), new.one is big.f",
    )
    assert trial.move("f").endswith("    return 1\n\n\none = f\n")


def test_the_sources_alias_of_a_destinations_name_precedes_the_moved_code(trial):
    trial.given(
        "from .new import SIZE as N\n\ndef f(n=N):\n    return n + N\n--- mill/new.py\nSIZE = 2\n", "big.f(), big.N"
    )
    text = trial.move("f")
    assert "N = SIZE\n" in text and "import" not in text


@pytest.mark.parametrize(("line", "module"), [("import mill.new", "mill.new"), ("import mill.new as other", "other")])
def test_the_destination_does_not_import_itself(trial, line, module):
    trial.given(
        f"{line}\n\ndef f(n={module}.SIZE):\n    return {module}.SIZE.real + n\n--- mill/new.py\nSIZE = 2\n",
        f"{BOTH}new.SIZE = 5\nbig.f()",
    )
    assert trial.move("f") == "SIZE = 2\n\n\ndef f(n=SIZE):\n    return SIZE.real + n\n"


@pytest.mark.parametrize(
    "body", ["SIZE = 1\n    return new.SIZE + SIZE", "new.SIZE = 3\n    return new.SIZE", "return f'{new.SIZE=}'"]
)
def test_the_module_stays_in_a_name_that_would_mean_something_else_without_it(trial, body):
    trial.given(f"{BOTH}\ndef f():\n    {body}\n--- mill/new.py\nSIZE = 2\n", "big.f(), big.new.SIZE")
    assert body in trial.move("f")


@pytest.mark.parametrize("line", ["N = (1, -2)", "from typing import TypeVar\n\nN = TypeVar('N', bound=int)"])
def test_a_constant_that_both_have_is_not_repeated(trial, line):
    trial.given(
        f"{line}\n\ndef f():\n    return N\n\ndef g():\n    return N\n--- mill/new.py\n{line}\n",
        f"{BOTH}big.f(), big.g(), big.f() is big.N, new.N",
    )
    assert trial.move("f") == f"{line}\n\n\ndef f():\n    return N\n"


@pytest.mark.parametrize(
    ("line", "app", "reason"),
    [
        ("import logging\nN = logging.getLogger(__name__)", PATCH, "one for `mill.big` and one for `mill.new`"),
        ("N = []", PATCH, "an object of its own"),
        ("N = 1", PATCH, "patched"),
    ],
)
def test_lookalikes_that_must_stay_apart_are_refused_with_both_ways_out(trial, line, app, reason):
    trial.given(f"{line}\ndef f():\n    return N\n--- mill/new.py\n{line}\n--- app.py\n{app}\n", "big.f()")
    trial.fails(MOVE, "`f`", reason, "rename `N`", "`from mill.new import N`", exit_code=1)


def test_the_way_out_for_a_logger_works(trial):
    trial.given(
        "from mill.new import logger\n\ndef f():\n    return logger.name\n"
        "--- mill/new.py\nimport logging\n\nlogger = logging.getLogger(__name__)\n",
        "big.f()",
    )
    trial.move("f")


def test_a_destination_that_replaces_the_name_as_it_loads_is_refused(trial):
    trial.given(
        "--- mill/__init__.py\ndef f():\n    return 1\n--- mill/new.py\nimport mill\n\nmill.f = lambda: 2\n",
        "import mill.new\nmill.f()",
    )
    trial.fails(f"move mill/__init__.py f --to {NEW}", "`f`", "mill/new.py:3", exit_code=1)


def test_the_destination_loads_after_the_call_that_binds_what_it_imports(trial):
    trial.given(
        """
        --- mill/__init__.py
        def f():
            return 1

        def start():
            global RATE
            RATE = 2

        start()
        --- mill/new.py
        from . import RATE
        """,
        "import mill.new\nmill.f(), mill.new.RATE",
    )
    trial.move_or_refuse("f", source="mill/__init__.py")


def test_an_import_in_a_function_leaves_no_pass_behind(trial):
    trial.given(
        "N = 1\ndef f():\n    return N\n--- mill/new.py\ndef g():\n    from mill.big import N, f; n = 1\n"
        "    return f() + n\n",
        f"{BOTH}new.g()",
    )
    assert "def g():\n    n = 1\n" in trial.move("f")


def test_a_function_with_a_fallback_keeps_its_import(trial):
    trial.given(
        """
        def f():
            return 1
        --- mill/new.py
        def g():
            try:
                from mill.big import f
            except ImportError:
                f = None
            return f()
        """,
        f"{BOTH}new.g()",
    )
    trial.move("f")


@pytest.mark.parametrize("first", ["", "--keep-module-names"])
def test_later_moves_keep_module_names_too(trial, first):
    trial.given("class A: pass\nclass B: pass\nclass C: pass\n", "big.A.__name__, big.B.__module__, big.C.__module__")
    trial.move("A", flags=first)
    trial.move("B", flags="--keep-module-names")
    trial.move("C", flags="--keep-module-names")


def test_a_definition_does_not_take_the_name_of_a_third_module(trial):
    trial.given("def f():\n    return 1\n--- mill/new.py\n__name__ = 'mill.old'\n", "big.f()")
    trial.fails(MOVE, "`mill.old`", "--keep-module-names", exit_code=1)


def test_a_constant_alone_has_nowhere_to_go_if_the_destination_has_it(trial):
    trial.given("N = 1\n--- mill/new.py\nN = 1\n", "big.N")
    trial.fails(f"move {BIG} N --to {NEW}", "`from mill.new import N`", exit_code=1)


def test_a_file_keeps_its_line_endings_around_an_alias(trial):
    files = {NEW: b"from .big import f as one\r\n\r\nV = one()\r\n"}
    trial.given("def f():\n    return 1\n", f"{BOTH}new.V", files=files)
    assert trial.move("f") == "def f():\r\n    return 1\r\n\r\n\r\none = f\r\n\r\n\r\nV = one()\r\n"


@pytest.mark.parametrize("comment", ["", "  # only for the annotation"])
def test_a_block_for_type_checkers_goes_with_its_last_import(trial, comment):
    destination = f"from typing import TYPE_CHECKING\n\nif TYPE_CHECKING:\n    from mill.big import Cart{comment}\n\n\n"
    destination += 'def total(cart: "Cart"):\n    from mill.big import Cart\n\n    return isinstance(cart, Cart)\n'
    probe = "from mill.new import total\ntotal(big.Cart())"
    trial.given(f"class Cart:\n    pass\n--- mill/new.py\n{destination}", probe)
    text = trial.move("Cart")
    assert "if TYPE_CHECKING" not in text and "\n\n\n\n" not in text and ":\n\n" not in text
    assert comment.strip() in text


def test_a_name_for_type_checkers_does_not_come_through_a_star(trial):
    source = "from typing import TYPE_CHECKING\n\nif TYPE_CHECKING:\n    from absent import Missing\n\n"
    source += 'def f(n: "Missing" = 1):\n    return n\n--- mill/__init__.py\nfrom mill.big import *\n'
    trial.given(source, "big.f()", sortable=False)
    assert "from absent import Missing" in trial.move("f", "mill/__init__.py")


def test_a_patch_does_not_come_to_reach_the_destinations_own_code(trial):
    trial.given(
        """
        def rate():
            return 1

        def price():
            return rate()
        --- mill/new.py
        from mill.big import rate

        def fee():
            return rate()
        --- app.py
        from mill import big, new

        big.rate = lambda: 2
        """,
        "app.big.price(), app.new.fee()",
    )
    trial.fails("move mill/big.py price --to mill/new.py", "the patch would reach mill/new.py:4", exit_code=1)


def test_a_conditional_name_moves_to_a_module_that_takes_all_of_the_sources(trial):
    source = "if len('a'):\n    SIZE = 1\n\ndef f():\n    return SIZE\n--- mill/new.py\nfrom . import *\n"
    trial.given(f"--- mill/__init__.py\n{source}", "import mill\nmill.f(), mill.SIZE", sortable=False)
    trial.move_or_refuse("f", source="mill/__init__.py")


def test_a_destinations_copy_does_not_become_the_variable(trial):
    source = "LEVEL = 1\n\ndef raise_level():\n    global LEVEL\n    LEVEL = 2\n"
    trial.given(
        f"{source}--- mill/new.py\nfrom mill.big import LEVEL\n", "import mill.new\nbig.raise_level(), mill.new.LEVEL"
    )
    trial.fails("move mill/big.py raise_level --to mill/new.py", "has a copy of `LEVEL`", exit_code=1)


AWKWARD_DESTINATIONS = {
    "several imports": ("def f():\n    return 1\n", "from mill import f as g\nfrom . import f as g\n"),
    "hide the builtin": (
        "EARLY = round(1.5)\n\ndef round(n):\n    return 0\n\ndef f():\n    return round(1)\n",
        "from . import *\n",
    ),
    "TYPE_CHECKING": (
        "from mill.new import *\n\nclass Cart: ...\n\ndef f(cart: 'Cart' = 1):\n    return cart\n",
        "SIZE = 1\n",
    ),
}


@pytest.mark.parametrize("reason", AWKWARD_DESTINATIONS)
def test_an_awkward_destination_is_refused_with_its_reason(trial, reason):
    source, destination = AWKWARD_DESTINATIONS[reason]
    trial.given(f"--- mill/__init__.py\n{source}--- mill/new.py\n{destination}", "import mill\nmill.f()")
    late = "--late-imports" if reason == "TYPE_CHECKING" else ""
    trial.fails(f"move mill/__init__.py f --to mill/new.py {late}", reason, exit_code=1)


def test_a_dataclass_does_not_land_under_a_module_name_that_is_not_loaded(trial):
    source = "import dataclasses\n\nSIZE = 1\n\n@dataclasses.dataclass\nclass Node:\n    link: 'Node' = None\n"
    trial.given(source, "big.Node().link")
    trial.move("SIZE", flags="--keep-module-names")
    trial.fails("move mill/big.py Node --to mill/new.py", "may not be loaded", exit_code=1)


def test_a_copy_of_a_variable_that_only_a_function_binds_stays_a_copy(trial):
    source = "def start():\n    global _LEVEL\n    _LEVEL = 1\n\nstart()\n"
    trial.given(f"{source}--- mill/new.py\nfrom mill.big import _LEVEL\n", "big._LEVEL")
    trial.move_or_refuse("start", naming="_LEVEL")


OWN_MEANINGS = {
    "logger": ("import logging\n\nN = logging.getLogger(__name__)", "N.name", "N = 1", "BIG_N"),
    "list": ("N = []", "N", "N = []", "BIG_N"),
    "import": ("from json import dumps", "dumps([1])", "from pickle import dumps", "json_dumps"),
    "module": ("import json", "json.dumps(1)", "json = 1", "json_module"),
    "class": ("from decimal import Context", "Context().prec", "class Context: ...", "DecimalContext"),
    "builtin": ("", "max(1, 2)", "def max(a, b):\n    return 0", "builtin_max"),
    "hides a builtin": ("from math import pow", "pow(2, 2)", "V = pow(2, 2)", "math_pow"),
}


@pytest.mark.parametrize("kind", OWN_MEANINGS)
def test_a_name_that_the_destination_has_its_own_meaning_for_gets_an_alias(trial, kind):
    ours, use, theirs, alias = OWN_MEANINGS[kind]
    name = re.match(r"\w+", use)[0]
    source = f"{ours}\n\ndef f():\n    return {use}\n\ndef g():\n    return {use}\n"
    trial.given(
        f"{source}--- mill/new.py\n{theirs}\n\ndef h():\n    return str({name})[:9]\n",
        f"{BOTH}big.f(), big.g(), new.h()",
    )
    assert f"return {use.replace(name, alias, 1)}\n" in trial.move("f") and f"`{alias}`" in trial.said


def test_a_helper_that_stays_is_imported_under_an_alias(trial):
    source = "def rate():\n    return 1\n\ndef f():\n    return rate()\n--- mill/new.py\ndef rate():\n    return 2\n"
    trial.given(source, f"{BOTH}big.f(), new.rate()")
    trial.fails(MOVE, "`rate`", "--late-imports", exit_code=1)
    assert "import rate as big_rate" in trial.move("f", flags="--late-imports")


@pytest.mark.parametrize("use", ["f'{N=}'", "eval('N')"])
def test_a_name_whose_text_matters_gets_no_alias(trial, use):
    trial.given(f"N = []\n\ndef f():\n    return {use}, N\n--- mill/new.py\nN = 2\n", "big.f()")
    trial.fails(MOVE, "`f`", exit_code=1)


def test_a_clash_of_the_moved_name_itself_is_refused(trial):
    trial.given("N = []\n\ndef f():\n    return N\n--- mill/new.py\nN = 2\n", "big.f()")
    trial.fails(f"move {BIG} f N --to {NEW}", "has a `N` of its own", exit_code=1)


def test_the_source_does_not_come_to_need_an_optional_package(trial):
    user = "try:\n    from mill import new\nexcept ImportError:\n    new = None\n"
    trial.given(f"def f():\n    return 1\n--- mill/new.py\nimport absent\n--- app.py\n{user}", "big.f(), app.new")
    trial.fails(MOVE, "`absent`", "mill/new.py:1", "app.py:2", "--allow importer:absent", exit_code=1)


@pytest.mark.parametrize("text", ["\nimport absent\n", "import os\nKEY = os.environ['MILL_KEY']\n"])
def test_what_the_destination_needs_as_it_loads_is_named(trial, text):
    trial.given(f"def f():\n    return 1\n--- mill/new.py\n{text}", "big.f()")
    assert "mill/new.py:2" in trial.run(MOVE).output


def test_an_import_that_the_moved_code_needs_at_once_is_not_put_last(trial):
    trial.given(
        "from mill.rates import BASE\n\nTOP = BASE + 1\n--- mill/rates.py\nBASE = 1\n"
        "--- mill/user.py\nfrom mill.big import BASE\n",
        "big.TOP",
    )
    trial.move_or_refuse("TOP", to="mill/user.py", flags="--late-imports", naming="BASE")


def test_tidy_keeps_what_moved_code_gets_through_the_destinations_star_import(trial):
    source = "--- mill/__init__.py\nimport enum\n\nclass Kind(enum.Enum):\n    FIRST = 1\n"
    trial.given(source + "--- mill/kinds.py\nfrom mill import *\n", "import mill\nprint(mill.Kind.FIRST.value)")
    trial.move_or_refuse("Kind", to="mill/kinds.py", flags="--tidy", source="mill/__init__.py")


def test_moved_code_does_not_get_the_destinations_fallback_for_a_name(trial):
    source = "--- mill/__init__.py\ndef title():\n    return __doc__\n\ndef show():\n    return title()\n"
    user = "--- mill/user.py\ntry:\n    from mill import title\nexcept ImportError:\n    title = None\n"
    trial.given(source + user, "import mill\nprint(mill.show())")
    trial.move("show", to="mill/user.py", flags="--late-imports", source="mill/__init__.py")


def test_a_destination_must_not_lose_a_change_that_one_of_the_sources_imports_makes(scratch):
    source = "from log import SEEN\n\n\ndef count():\n    return len(SEEN)\n\n\nimport plugin\n"
    files = {"log.py": "SEEN = []\n", "plugin.py": "from log import SEEN\n\nSEEN.append(1)\n"}
    scratch.write({**files, "big.py": source, "client.py": "from big import count\n"})
    output = scratch.splitter("move", "big.py", "count", "--to", "client.py", exit_code=1).output
    assert "would skip plugin.py" in " ".join(output.split())
    assert scratch.python("import client; print(client.count())") == "1\n"


def test_a_destination_that_stops_loading_the_source_is_warned_of_an_unknown_import(scratch):
    scratch.write({"big.py": "import vendor\n\n\ndef count():\n    return 1\n", "client.py": "from big import count\n"})
    output = " ".join(scratch.splitter("move", "big.py", "count", "--to", "client.py").output.split())
    assert "big.py:1: client.py no longer imports big, and importing `vendor` may set something up" in output


NOTING = {"shop/log.py": "SEEN = []\n", "shop/plugin.py": "from .log import SEEN\n\nSEEN.append(1)\nRATE = 2\n"}


@pytest.mark.parametrize(
    ("destination", "text", "said"),
    [
        ("shop/__init__.py", "", "shop/plugin.py:3 would then run before the rest of the package"),
        ("shop/stats.py", "from .log import SEEN\n\nFIRST = len(SEEN)\n", "both touch `SEEN`"),
    ],
)
def test_a_destination_does_not_come_to_run_a_change_too_early(scratch, destination, text, said):
    source = "from .plugin import RATE\n\n\ndef price():\n    return RATE\n"
    scratch.write({**NOTING, "shop/__init__.py": "", "shop/big.py": source, destination: text})
    output = scratch.splitter("move", "shop/big.py", "price", "--to", destination, exit_code=1).output
    assert said in " ".join(output.split())
    scratch.splitter("move", "shop/big.py", "price", "--to", "shop/prices.py")
    assert scratch.python("import shop.log; print(shop.log.SEEN)") == "[]\n"


def test_a_package_does_not_come_to_load_a_source_that_changes_its_other_modules(scratch):
    source = """
        import atexit

        def rate():
            return 1

        import shop.plugin as plugin

        class Price:
            def total(self):
                return rate()
    """
    scratch.write({**NOTING, "shop/__init__.py": "", "shop/big.py": source})
    command = ("move", "shop/big.py", "Price", "--to", "shop/__init__.py", "--late-imports")
    assert "Put the two in one module" in " ".join(scratch.splitter(*command, exit_code=1).output.split())


def test_a_destination_that_an_entry_needs_must_not_overtake_the_entries_above(scratch):
    rows = "".join(f"    {row},\n" for row in ["len(SEEN)", "BASE", *range(30)])
    source = f"from .log import SEEN\n\nBASE = 9\nprint('start')\nTABLE = [\n{rows}]\n"
    scratch.write({**NOTING, "shop/__init__.py": "", "shop/big.py": source})
    output = scratch.splitter("move", "shop/big.py", "BASE", "--to", "shop/plugin.py", exit_code=1).output
    assert "both touch `SEEN`" in " ".join(output.split())


def test_set_up_does_not_overtake_a_later_import_where_the_package_loads_the_source(trial):
    trial.given(
        """
        import os

        from mill import new
        from mill.modes import MODE

        READY = os.environ.setdefault("TRIAL_MODE", "live")
        --- mill/__init__.py
        from mill import big
        --- mill/new.py
        SIZE = 1
        --- mill/modes.py
        import os

        MODE = os.getenv("TRIAL_MODE")
        """,
        "big.MODE",
    )
    trial.fails("move mill/big.py READY --to mill/new.py", "would then run before mill/modes.py", exit_code=1)
