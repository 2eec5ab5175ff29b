"""Names and module objects that no plain statement shows."""

import pytest

from tests.splitting.trial import BIG, functions

CODE = functions("read", "write", count=10)


def test_a_name_that_is_bound_through_globals_is_looked_up_on_the_source(trial):
    source = "table = globals()\ntable.update({'LOW'.upper(): 3})\n\n\n"
    trial.given(source + functions("read", "write", count=10, body="return LOW"), "big.read_1(), big.write_2()")
    trial.split(70)
    assert trial.home_of("read_1") != BIG


def test_a_function_may_ask_for_a_name_that_is_not_there_yet(trial):
    trial.given(
        """
        class Context:
            def __init__(self):
                try:
                    self.parent = DEFAULT
                except NameError:
                    self.parent = None

        DEFAULT = Context()
        OTHER = Context()
        $code
        """,
        "big.DEFAULT.parent, big.OTHER.parent is big.DEFAULT",
        code=CODE,
    )
    trial.split(45)


def test_a_variable_of_the_main_block_reaches_moved_functions(trial):
    code = functions("read", "write", count=10, body="return LEVEL")
    run = "import subprocess, sys\nsubprocess.check_output([sys.executable, '-m', 'mill.big']), big.read_1()"
    trial.given(f"LEVEL = 0\n\n\n{code}if __name__ == '__main__':\n    LEVEL = 5\n    print(write_1())\n", run)
    trial.split(70)
    assert trial.home_of("write_1") != BIG


def test_a_module_that_renames_itself_stays_a_file(trial):
    trial.given(f"REAL = __name__\n__name__ = 'other'\n\n\n{CODE}", "big.REAL, big.read_1.__module__")
    trial.split(55)
    assert "REAL = __name__" in trial.read(BIG)


def test_references_to_a_module_that_inspects_itself_are_left_alone(trial):
    trial.given(
        """
        import sys

        class Marker:
            pass

        def is_marked(owner, annotation):
            return getattr(owner, annotation.partition(".")[0]) is sys.modules[__name__]
        --- app.py
        from __future__ import annotations
        from mill import big

        value: big.Marker
        """,
        "import app\nbig.is_marked(app, app.__annotations__['value'])",
    )
    trial.move("Marker")


def test_a_variable_is_not_moved_behind_a_star_import(trial):
    trial.given("from .new import *\n\nN = 0\n\ndef f():\n    global N\n    N += 1\n--- mill/new.py\nM = 1\n", "big.N")
    trial.fails("move mill/big.py f --to mill/new.py", "stale copy", exit_code=1)


def test_a_binding_stays_after_a_call_that_assigns_it(trial):
    trial.given("def f():\n    global N\n    N = 1\n\nf()\nN = 2\n", "big.N")
    trial.move("N")


def test_a_guarded_speed_up_moves_with_the_definition_that_it_replaces(trial):
    source = "def floor(x):\n    return 'slow'\n\ntry:\n    from math import floor\nexcept ImportError:\n    pass\n"
    trial.given(f"{source}\ndef f():\n    return floor(2.5)\n", "big.f(), big.floor(1.5)")
    assert "from math import floor" in trial.move("f")


def test_a_staying_class_is_built_by_a_module_that_is_still_loading(trial):
    trial.given(
        """
        def note():
            return 1

        class Kept:
            def __init__(self):
                self.number = note()

            def look_up(self, name):
                return globals()[name]

        MADE = Kept()
        """,
        "big.MADE.number, big.MADE.look_up('note')()",
    )
    trial.move("note MADE", "mill/big/new.py")


def test_a_module_that_tells_its_frames_by_file_name_keeps_its_functions(trial):
    trial.given("def f():\n    return 1\n\nHERE = f.__code__.co_filename\n\ndef g():\n    return 2\n", "big.g()")
    trial.fails("move mill/big.py g --to mill/new.py", "file name", exit_code=1)


def test_a_warning_to_importers_stays_at_the_old_path(trial):
    warning = "import warnings\n\nwarnings.warn('old', ImportWarning, stacklevel=2)\n\n\n"
    trial.given(warning + functions("read", "write", count=10, body="return 1"), "big.__name__")
    trial.split(50)
    assert "stacklevel=2" in trial.read("mill/big/__init__.py")
    assert "--allow location:stacklevel" in trial.said


def test_a_string_that_spells_dunder_all_is_not_part_of_it(trial):
    source = "import math\n\n__all__ = ['f']\nEVERYTHING = '__all__'\n\ndef f():\n    return EVERYTHING, math.e\n"
    trial.given(f"{source}--- mill/__init__.py\nfrom .big import *\n", "big.f()")
    trial.move("f")


def test_a_script_that_imports_itself_still_gets_a_second_copy(trial):
    code = functions("read", "write", count=10, body="return __name__")
    main = "if __name__ == '__main__':\n    import tool\n    print(tool.name())\n"
    source = f"--- tool.py\ndef name():\n    return __name__\n\n\n{code.replace('__name__', 'name()')}{main}"
    trial.given(source, "import subprocess, sys\nsubprocess.check_output([sys.executable, 'tool.py'])")
    trial.split(70, source="tool.py")


def test_a_function_that_skips_its_own_frames_keeps_its_callers(trial):
    trial.given(
        """
        import sys

        def outside():
            frame = sys._getframe()
            own = frame.f_code.co_filename
            while frame.f_code.co_filename == own:
                frame = frame.f_back
            return frame.f_code.co_name

        def f():
            return outside()
        """,
        "big.f()",
    )
    assert "def f" in trial.move("outside")


def test_equal_statements_are_told_apart_by_their_neighbours(trial):
    part = "def _build():\n    return {0}\n\nN{0} = _build()\ndel _build\n"
    trial.given(f"class K:\n    pass\n\n{part.format(1)}\nM = N1 + 1\n\n{part.format(2)}", "big.M, big.N2")
    trial.move("M")


def test_adding_to_an_imported_list_keeps_its_order(trial):
    shared = "--- mill/shared.py\nSEEN = []\n\ndef record(n):\n    SEEN.append(n)\n"
    trial.given(f"from .shared import SEEN, record\n\nFIRST = record(1)\nSEEN += [2]\n{shared}", "big.SEEN")
    trial.move("SEEN")


def test_a_registration_does_not_move_up_into_the_package(trial):
    shared = "--- mill/shared.py\nSEEN = []\n\ndef enrol(f):\n    SEEN.append(f)\n    return f\n"
    trial.given(f"from .shared import enrol\n\n@enrol\ndef f():\n    return 1\n{shared}", "big.f()")
    trial.fails("move mill/big.py f --to mill/__init__.py", "before the rest of the package", exit_code=1)


def test_an_optional_import_is_not_made_a_required_one(trial):
    source = "try:\n    import math\nexcept ImportError:\n    math = None\n\ndef f():\n    return math\n"
    trial.given(f"{source}--- mill/new.py\nimport math\n", "big.f().pi")
    trial.fails("move mill/big.py f --to mill/new.py", "can do without", exit_code=1)


def test_reading_an_object_may_run_its_operators(trial):
    trial.given(
        """
        ROWS = []

        class Size:
            def __add__(self, n):
                return len(ROWS) + n

        SIZE = Size()
        BEFORE = SIZE + 0
        ROWS.append(1)
        """,
        "big.BEFORE, big.ROWS",
    )
    trial.move("ROWS")


def test_a_patch_reaches_a_staying_function_that_imports_the_name_late(trial):
    trial.given(
        """
        LEVEL = 1

        class Kept:
            def __init__(self):
                self.level = LEVEL

            def look_up(self, name):
                return globals()[name]

        MADE = Kept()
        --- app.py
        from mill import big

        big.LEVEL = 2
        """,
        "import app\nbig.Kept().level",
    )
    trial.move("LEVEL MADE", "mill/big/new.py")


@pytest.mark.parametrize("call", ['STEPS["run"]()', "[step() for step in STEPS.values()]", "[step() for step in ROW]"])
def test_a_call_through_a_table_reaches_an_imported_function(trial, call):
    trial.given(
        """
        from mill.tally import count

        STEPS = {"run": count}
        ROW = [count]

        $runner

        FIRST = run()
        SECOND = count()
        --- mill/tally.py
        SEEN = []

        def count():
            SEEN.append(1)
            return len(SEEN)
        """,
        "big.FIRST, big.SECOND",
        runner=f"def run():\n    return {call}\n",
    )
    trial.move("SECOND")


def test_a_look_up_in_globals_sees_the_value_of_that_moment(trial):
    source = "def find():\n    return globals()['LIMIT']\n\n\nLIMIT = 1\nSEEN = find()\nLIMIT = LIMIT + 1\n\n\n"
    trial.given(source + functions("read", "write", count=10, body="return LIMIT"), "big.SEEN, big.read_1()")
    trial.split(70)
    assert trial.home_of("LIMIT") == trial.home_of("find")


EXPECTS_A_LINE = """--- tests/test_big.py
from mill import big

def test_place():
    code = big.first.__code__
    assert f"{code.co_filename}:{code.co_firstlineno}".endswith("big.py:3")
"""


def test_a_line_that_a_test_names_keeps_its_place(trial):
    source = f"import math\n\ndef first():\n    return math.e\n\n\n{CODE}{EXPECTS_A_LINE}"
    trial.given(source, "import tests.test_big as test\ntest.test_place(), big.read_1()", sortable=False)
    trial.split(55)
    assert "splitter where" not in trial.said


def test_moving_a_line_that_a_test_names_is_pointed_out(trial):
    trial.given(f"import math\n\ndef first():\n    return math.e\n{EXPECTS_A_LINE}", "big.first()")
    trial.move("first")
    assert "tests/test_big.py:5 names line 3 of mill/big.py" in trial.said


def test_a_base_class_hook_does_not_run_when_its_object_is_made(trial):
    trial.given(
        """
        class Alias:
            def __mro_entries__(self, bases):
                return bases and (Root,)

            def look_up(self, name):
                return globals()[name]

        MADE = Alias()

        class Root:
            pass

        class Derived(MADE):
            pass
        """,
        "big.Derived.__mro__[1].__name__",
    )
    trial.move("MADE Root", "mill/big/new.py")


@pytest.mark.parametrize("listing", ["dir(big)", "list(vars(big))", "[*big.__dict__]"])
def test_another_module_lists_the_same_names(trial, listing):
    code = functions("write", "read", "parse", count=4)
    app = f"--- app.py\nfrom mill import big\n\nNAMES = [name for name in {listing} if name[0] != '_']\n"
    trial.given(code + app, "app.NAMES")
    trial.split(30)
    assert "app.py:3 lists its names" in trial.said


def test_a_listing_that_will_show_submodules_is_pointed_out(trial):
    trial.given(f"{CODE}--- app.py\nfrom mill import big\n\nNAMES = dir(big)\n", "big.read_1()")
    trial.move("read_1", "mill/big/new.py")
    assert "app.py:3 lists the names in mill.big" in trial.said


def test_annotations_are_resolved_as_the_module_loads(trial):
    trial.given(
        """
        import typing

        class Node:
            link: "Node"

        def count():
            return len(typing.get_type_hints(Node))

        SIZE = count()
        $code
        """,
        "big.SIZE, big.Node.__module__",
        code=CODE,
    )
    trial.fails("move mill/big.py SIZE --to mill/new.py --keep-module-names", "resolves a class's", exit_code=1)
    trial.split(55, "--keep-module-names")


def test_a_name_that_ends_like_dunder_all_is_not_part_of_it(trial):
    trial.given(
        "__all__ = ['f']\n\ndef f():\n    return 1\n\ndef check__all__():\n    return 2\n", "big.check__all__()"
    )
    trial.move("check__all__")


def test_a_name_with_an_annotation_and_no_value_may_move(trial):
    trial.given("size: int\n\ndef f():\n    return 1\n", "big.f(), hasattr(big, 'size')")
    trial.run("move mill/big.py size f --to mill/new.py")
    trial.holds()


def test_eval_stays_unless_allowed_and_then_gets_the_names_in_its_strings(trial):
    trial.given("import math\n\nLOW = 1\n\ndef f(n):\n    return eval(f'math.floor(LOW + {n})')\n", "big.f(1.5)")
    trial.fails("move mill/big.py f --to mill/new.py", "`eval()`", "--allow namespace:f", exit_code=1)
    trial.move("f", flags="--allow namespace:f")


def test_names_that_only_exec_binds_are_found_whatever_is_allowed(trial):
    trial.given(
        "def make(name):\n    exec(f'def {name}(): return 1', globals())\n\n"
        "make('step')\nstride = step\n\ndef walk():\n    return step()\n",
        "big.walk(), big.stride()",
    )
    trial.fails("move mill/big.py stride --to mill/new.py --allow all", "`step`", exit_code=1)
    trial.move("walk", flags="--allow all --late-imports")


def test_an_import_that_only_a_staying_eval_may_need_is_no_finding_for_a_linter(trial):
    trial.given(
        "import math\n\ndef run(text):\n    return eval(text)\n\ndef f(n):\n    return run('1'), math.floor(n)\n",
        "big.f(1.5), big.run('math.pi')",
    )
    trial.move("f", flags="--allow namespace --late-imports")


def test_a_look_up_in_globals_cannot_be_waived(trial):
    trial.given("def on_a(): ...\n\ndef f(kind):\n    return globals()[f'on_{kind}']\n", "big.f('a').__name__")
    trial.fails("move mill/big.py f --to mill/new.py --allow all", "`globals()`", exit_code=1)
