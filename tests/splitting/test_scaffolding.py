"""A split writes no import, alias or list that a maintainer would have left out."""

from tests.splitting.trial import BIG, NEW, PLAN, functions, plan_of

SETTINGS = '--- mill/settings.py\nimport os\n\nos.environ["MILL_HOST"] = "prod"\nDEBUG = False\n'
READS_HOST = """
import os

from mill.settings import DEBUG
from mill.store import STORE

HOST = os.getenv("MILL_HOST"), STORE


def is_debugging():
    return DEBUG
"""


def test_a_set_up_module_is_repeated_for_code_that_reads_what_it_sets(trial):
    trial.given(f"{READS_HOST}{SETTINGS}--- mill/store.py\nSTORE = 1\n", "big.HOST", sortable=False)
    assert "mill.settings" in trial.move("HOST")


def test_it_is_not_repeated_where_a_needed_import_loads_it(trial):
    store = (
        "--- mill/store.py\nimport os\n\nfrom mill import settings\n\nSTORE = settings.DEBUG, os.getenv('MILL_HOST')\n"
    )
    trial.given(READS_HOST + SETTINGS + store, "big.HOST")
    assert "settings" not in trial.move("HOST")


def test_entries_that_wait_in_a_function_need_no_set_up_in_their_module(trial):
    rows = "".join(f'    print("{topic}", {n}, os.getenv("MILL_HOST")),\n' for topic in "ab" for n in range(20))
    source = f"import os\n\nfrom mill.settings import DEBUG\n\nROWS = [\n{rows}]\nSHOWN = print(ROWS, DEBUG)\n"
    trial.given(source + SETTINGS, "big.ROWS")
    trial.split(35, "--into mill/tables")
    assert not [path for path in trial.new_files() if "settings" in trial.read(path)]


def test_tidy_gives_the_chunks_of_a_literal_no_alias(trial):
    rows = "".join(f'    "{topic}.{number}",\n' for topic in ("red", "blue") for number in range(20))
    trial.given(f"ROWS = [\n{rows}]\n", "big.ROWS")
    trial.split(30, "--tidy --into mill/tables")
    assert " as " not in trial.read(BIG)


def test_an_optional_import_or_a_loop_does_not_cost_a_tidy_module_its_all(trial):
    tail = "if __debug__:\n    import json as codec\n\n    for row in []:\n        codec.dumps(row)\n"
    trial.given(functions("red", "blue", count=3) + tail, "big.red_0(), big.blue_2()")
    modules = {f"mill/{topic}.py": " ".join(f"{topic}_{n}" for n in range(3)) for topic in ("red", "blue")}
    trial.write({PLAN: plan_of(modules, "tidy = true\n")})
    trial.apply()
    assert "__all__" in trial.read(BIG) and "_REEXPORTED" not in trial.read(BIG)


def test_many_names_are_listed_once_though_one_depends_on_the_run(trial):
    tail = "if __debug__:\n    CHECKED = True\n"
    probe = "from mill.big import *\nred_0(), blue_79(), CHECKED"
    trial.given(functions("red", "blue", count=80) + tail, probe)
    trial.split(400, "--into mill/colours")
    assert " as red_0" not in trial.read(BIG) and "_REEXPORTED" not in trial.read(BIG)


def test_with_module_names_kept_tidy_keeps_only_what_is_looked_up_by_them(trial):
    source = """
        from datetime import date
        from decimal import Decimal


        def _called():
            return 1


        def _handed_on():
            return 2


        class Order:
            day: "date"

            def total(self) -> "Decimal":
                return _called(), _handed_on
    """
    probe = "import pickle, typing\nfrom mill import big\n"
    probe += "pickle.loads(pickle.dumps(big.Order().total()))[1](), typing.get_type_hints(big.Order)"
    trial.given(source, probe)
    trial.move("Order _called _handed_on", flags="--tidy --keep-module-names")
    assert "_called" not in trial.read(BIG) and "Decimal" not in trial.read(BIG)


def test_an_import_on_a_cycle_that_only_annotates_does_not_hold_its_module_back(trial):
    source = """
        from __future__ import annotations


        def size(box: boxes.Box):
            return 1


        def make():
            return boxes.Box()


        from mill import boxes
        --- mill/boxes.py
        from mill.big import make


        class Box: ...
    """
    trial.given(source, "big.size(big.make())")
    trial.move("size", NEW.replace("new", "big/sizes"))
    assert "TYPE_CHECKING" in trial.read("mill/big/sizes.py")


def test_tidy_keeps_no_type_variable_at_the_old_path(trial):
    source = "from typing import TypeVar\n\nT = TypeVar('T')\n\n\ndef same(value: T) -> T:\n    return value\n"
    trial.given(source + "\n\ndef stay():\n    return 1\n", "big.same(1)")
    trial.move("T same", NEW, "--tidy")
    assert "T" not in trial.read(BIG).replace(",", " ").split()


def test_a_computed_lazy_list_goes_with_the_import_that_it_names(trial):
    lazy = '__lazy_modules__ = {f"{__spec__.parent}.store"}\n'
    source = f"{lazy}from .store import wrap\n\n\nclass Box:\n    size = wrap(1)\n"
    store = "--- mill/store.py\nimport os\n\nos.environ['MILL'] = '1'\nwrap = str\n"
    trial.given(source + store, "big.Box.size")
    assert lazy in trial.move("Box", NEW)


def test_a_branch_that_the_source_could_not_take_as_it_loaded_stops_no_split(trial):
    source = """
    def field(*checks):
        return both(*checks) if checks else None


    class Both:
        rules = field()


    def both(*checks):
        return Both.rules, checks
    """
    trial.given(source, "big.field(1)")
    trial.write({PLAN: plan_of({"mill/big/fields.py": "field both", "mill/big/checks.py": "Both"})})
    trial.apply()
    assert "def both" in trial.read("mill/big/fields.py")


def test_a_comment_above_generated_lines_outlasts_their_rewriting(scratch):
    functions = "".join(f"def _f{number}():\n    return {number}\n\n\n" for number in range(12))
    scratch.write({"big.py": f"import json\nimport os\nimport re\n\n\n{functions}"})
    scratch.splitter("move", "big.py", *(f"_f{number}" for number in range(10)), "--to", "first.py")
    text = (scratch.root / "big.py").read_text()
    assert "# For compatibility" in text
    scratch.write({"big.py": text.replace("# For compatibility", "# Remove in version 3.\n\n# For compatibility")})
    scratch.splitter("move", "big.py", "_f10", "--to", "second.py")
    assert "# Remove in version 3." in (scratch.root / "big.py").read_text()
    assert scratch.python("import big; print(big._f0(), big._f10())") == "0 10\n"


def test_a_settings_module_gains_no_setting(scratch):
    names = [f"{topic}_{n}" for topic in ("MAIL", "SECRET") for n in range(4)]
    source = (
        "import os\nimport sys\n\n"
        + "".join(f"{name} = os.sep + sys.platform\n" for name in names)
        + "_SALT = SECRET_0\n"
    )
    scratch.write({"settings.py": source})
    scratch.splitter("plan", "settings.py", "--into", "parts", "--pin", "MAIL_*=mail", "--pin", "*S*=keys")
    scratch.splitter("apply")
    assert scratch.python("import settings; print(*filter(str.isupper, dir(settings)))").split() == [*names, "_SALT"]
