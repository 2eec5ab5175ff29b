"""Effects that reach their target by a detour, and so must keep their order."""

import pytest

from splitter.analyze import analyze
from splitter.project import Project
from tests.splitting.trial import PLAN, functions, plan_of

SHARED = "--- mill/shared.py\nSEEN = []\n"
BUMP = "COUNT = 0\n\ndef bump():\n    global COUNT\n    COUNT += 1\n    return COUNT\n\n"


def test_a_list_of_another_module_is_changed_through_a_dict(trial):
    trial.given(
        """
        import mill.shared as shared

        HELD = {"seen": shared.SEEN}
        HELD["seen"].append(1)
        SIZE = len(shared.SEEN)
        $shared
        """,
        "big.SIZE",
        shared=SHARED,
    )
    trial.move("SIZE")


@pytest.mark.parametrize(
    "detour",
    [
        "def run(step=bump):\n    return step()\n",
        "def relay(step):\n    return step()\n\ndef run():\n    return relay(bump)\n",
        "class Steps:\n    first = bump\n\ndef run():\n    step = Steps.first\n    return step()\n",
    ],
    ids=["a default", "an argument", "a class attribute"],
)
def test_a_function_is_called_through_a_variable(trial, detour):
    trial.given(f"{BUMP}{detour}\nFIRST = run()\nSECOND = bump()\n", "big.FIRST, big.SECOND")
    trial.move("SECOND", "mill/big/new.py")


def test_an_importer_still_enters_a_cycle_at_the_source(trial):
    trial.given(
        """
        from mill.peer import visit

        def f():
            return 1
        --- mill/peer.py
        import mill.big

        def visit():
            return 2
        --- app.py
        from mill.big import f
        from mill.peer import visit
        """,
        "app.f(), app.visit()",
        sortable=False,
    )
    trial.move("f")
    assert "needs the source to start first" in trial.said


PLUGINS = """--- mill/shared.py
SEEN = []

def enrol(function):
    SEEN.append(function.__name__)
    return function
--- mill/new.py
from mill.shared import enrol

@enrol
def other():
    pass
"""


@pytest.mark.parametrize("name", ["enrolled", "plain"])
def test_a_destination_may_not_overtake_the_source(trial, name):
    source = "from mill.shared import SEEN, enrol\n\ndef plain():\n    return 1\n\n"
    source += "@enrol\ndef enrolled(n=plain()):\n    pass\n"
    trial.given(source + PLUGINS, "import mill.new\nbig.SEEN")
    trial.fails(f"move mill/big.py {name} --to mill/new.py", "both touch `SEEN`", "mill/new.py:3", exit_code=1)


def test_a_destination_that_the_source_loads_anyway_keeps_its_turn(trial):
    source = "import mill.new\nfrom mill.shared import SEEN, enrol\n\n@enrol\ndef enrolled():\n    pass\n"
    trial.given(source + PLUGINS, "big.SEEN, big.mill.new.other()")
    trial.move("enrolled")


def test_a_later_step_runs_after_an_earlier_one(trial):
    source = "from mill.shared import SEEN\n\ndef size(n=len(SEEN)):\n    return n\n\n"
    source += "class Adds:\n    done = SEEN.append(1)\n"
    trial.given(source + SHARED, "big.size(), big.SEEN")
    trial.write({PLAN: plan_of({"mill/a.py": "size", "mill/b.py": "Adds"})})
    trial.apply("--only a")
    trial.apply()


def test_a_script_that_its_own_import_runs_again_is_warned_of(trial):
    source = "from mill import peer\n\nprint('loading')\n\ndef f():\n    return peer\n\n"
    source += "if __name__ == '__main__':\n    f()\n"
    trial.given(f"{source}--- mill/peer.py\ndef visit():\n    import mill.big\n", "big.f().__name__")
    trial.plan(5)
    assert "mill/peer.py:2: this imports the script" in trial.said


def test_a_destination_that_imports_the_script_does_not_run_it_again(scratch):
    script = "print('loading')\n\nSTEP = 61\n\nif __name__ == '__main__':\n    print(STEP)\n"
    scratch.write({"big.py": script, "client.py": "import big\n"})
    scratch.splitter("move", "big.py", "STEP", "--to", "client.py", "--late-imports")
    assert scratch.python("import runpy; runpy.run_path('big.py', run_name='__main__')") == "loading\n61\n"


def table(read):
    rows = (f'    ("row.{number}", {read if number == 30 else number}),\n' for number in range(40))
    return f"TABLE = [\n{''.join(rows)}]\n"


def test_an_entry_that_is_built_late_still_reads_the_first_value(trial):
    first = "SEEN = []\nSEEN.append(1)\nSIZE = 1\n"
    trial.given(f"{first}{table('SIZE + len(SEEN)')}SIZE = 2\n\ndef f():\n    return SIZE\n", "big.TABLE, big.f()")
    trial.run("move mill/big.py TABLE[row.30] --to mill/big/new.py")
    trial.holds()


@pytest.mark.parametrize("destination", ["mill/part.py", "mill/big/part.py"])
def test_a_repeated_import_still_waits_for_the_effects_above_it(trial, destination):
    trial.given(
        """
        from mill.shared import SEEN

        class Marker:
            pass

        SEEN.append("big")

        from mill.new import other

        def f():
            return other()
        $plugins
        """,
        "big.SEEN, big.f()",
        plugins=PLUGINS,
    )
    trial.move("f", destination)


def test_a_second_definition_comes_back_below_the_entries_that_read_the_first(trial):
    source = f"def size():\n    return 1\n\n{table('size()')}\ndef size():\n    return 2\n"
    trial.given(source, "big.TABLE, big.size()")
    trial.split(30, "--keep TABLE --keep TABLE[row.30] --pin size=sizes", fits=False)


def test_equal_statements_may_stand_in_for_each_other(trial):
    trial.given(
        """
        --- big.py
        from support import *

        class Box:
            def __init__(self):
                self.count = 0
            def bump(self):
                self.count += 1
                return self.count

        box = Box()

        def load(n=1, seen=[]):
            seen.append(n)
            return len(seen)

        box.bump()

        import plugin

        box.bump()
        --- support.py
        class Plugin:
            pass
        --- plugin.py
        from support import Plugin

        class Extra(Plugin):
            pass
        """,
        "import big\nbig.box.count",
    )
    trial.split(15, source="big.py", fits=False)


@pytest.mark.parametrize(
    "change",
    ["for each in [SEEN]:\n    each.append(1)", "def add(items):\n    items.append(1)\n\nadd(SEEN)"],
    ids=["a loop", "an argument"],
)
def test_an_imported_list_is_changed_under_another_name(trial, change):
    source = f"from mill.shared import SEEN\n\nclass Marker:\n    pass\n\n{change}\n\nSIZE = len(SEEN)\n"
    trial.given(source + SHARED, "big.SIZE")
    trial.move("SIZE")


def test_a_submodule_that_nothing_reads_is_imported_for_its_effect(trial):
    source = "import mill.shared\nimport mill.new\n\nNAMES = list(mill.shared.SEEN)\n"
    trial.given(source + PLUGINS, "big.NAMES")
    trial.move("NAMES", "mill/part.py")


def test_a_registration_follows_an_imported_subclass(trial):
    trial.given(
        """
        from mill.shared import SEEN
        from mill.extra import Extra

        RANK = SEEN.append("big")

        def f():
            return Extra
        --- mill/shared.py
        SEEN = []

        class Plugin:
            def __init_subclass__(cls):
                SEEN.append(cls.__name__)
        --- mill/extra.py
        from mill.shared import Plugin

        class Extra(Plugin):
            pass
        """,
        "big.SEEN",
    )
    trial.move("RANK")


def test_a_statement_does_not_move_below_a_module_that_it_ran_before(trial):
    source = "from mill.shared import SEEN\n\nRANK = SEEN.append('big')\n\nimport mill.new\n"
    trial.given(source + PLUGINS, "big.SEEN, big.mill.new.other()")
    trial.fails("move mill/big.py RANK --to mill/new.py", "both touch `SEEN`", exit_code=1)


def test_a_function_does_not_load_a_later_import_early(trial):
    source = "def f():\n    return SIZE\n\nimport mill.new\nfrom mill.sizes import SIZE\n"
    sizes = "--- mill/sizes.py\nfrom mill.shared import SEEN\n\nSIZE = len(SEEN)\n"
    trial.given(source + sizes + PLUGINS, "big.f(), big.mill.new.other()", sortable=False)
    trial.move("f", "mill/big/part.py")


def test_another_module_changes_an_object_that_it_imports_back(trial):
    trial.given(
        """
        from helpers.bumping import bump

        class Box:
            count = 0

            def bump(self):
                self.count += 1
                return self.count

        box = Box()
        bump()
        SECOND = box.bump()
        --- helpers/bumping.py
        def bump():
            from mill.big import box

            return box.bump()
        """,
        "big.SECOND",
    )
    trial.write({PLAN: plan_of({"mill/big/part.py": "SECOND"}, 'stay = ["Box", "box"]\n')})
    trial.apply()


def test_a_destination_does_not_lose_what_completes_its_import(trial):
    trial.given(
        """
        import functools

        class Marker:
            pass

        import mill.new

        @functools.singledispatch
        def show(n):
            return "any"

        @show.register
        def _(n: int, marker=globals()):
            return "int"
        --- app.py
        from mill.big import show
        $plugins
        """,
        "app.show(1)",
        plugins=PLUGINS,
    )
    trial.move_or_refuse("show", "app.py")


def test_a_look_up_by_name_comes_before_a_later_assignment(trial):
    source = f"{BUMP}def peek():\n    return globals()['COUNT']\n\nFIRST = peek()\nSECOND = bump()\n"
    trial.given(source, "big.FIRST, big.SECOND")
    trial.write({PLAN: plan_of({"mill/big/part.py": "SECOND"}, 'stay = ["COUNT", "bump", "peek", "FIRST"]\n')})
    trial.apply()


def test_a_sample_does_not_move_ahead_of_the_destinations_importers(trial):
    trial.given(
        f"from mill import shared\n\nSIZE = len(shared.SEEN)\n{PLUGINS}",
        "import mill.new\nimport mill.big as big\nbig.SIZE",
    )
    trial.fails("move mill/big.py SIZE --to mill/shared.py", "always run before mill/new.py", exit_code=1)


@pytest.mark.parametrize(
    ("taken", "moved"), [("RATE", "f"), ("RATE as PACE", "RATE"), ("RATE\n        PACE = RATE + 1", "RATE")]
)
def test_a_destination_does_not_take_its_copy_before_an_assignment(trial, taken, moved):
    trial.given(
        f"""
        --- mill/__init__.py
        RATE = 1

        def f():
            return 2
        --- mill/new.py
        from mill import {taken}
        --- app.py
        import mill

        mill.RATE = 5
        import mill.new
        """,
        "app.mill.RATE",
    )
    trial.fails(f"move mill/__init__.py {moved} --to mill/new.py", "before app.py:3 can assign it", exit_code=1)


def test_a_destination_does_not_take_its_copy_before_a_function_can_rebind_it(trial):
    source = "RATE = 1\nITEMS = []\n\ndef raise_rate():\n    global RATE\n    RATE = 5\n"
    app = "--- app.py\nfrom mill import big\nbig.raise_rate()\nfrom mill import new\n"
    trial.given(f"{source}--- mill/new.py\nfrom mill.big import RATE\n{app}", "app.new.RATE")
    trial.fails("move mill/big.py ITEMS --to mill/new.py --late-imports", "mill/big.py:4 can assign it", exit_code=1)


def test_a_repeated_import_follows_the_piece_of_an_earlier_split(trial):
    first = "--- mill/big_first.py\nfrom mill.shared import SEEN\n\nRANK = SEEN.append('first')\n"
    source = "from mill.big_first import RANK, SEEN\nimport mill.new\n\n"
    source += "def f():\n    return 1\n\ndef g():\n    return RANK, SEEN\n"
    trial.given(source + first + PLUGINS, "big.f(), big.g()", sortable=False)
    trial.move("f", "mill/part.py")


def test_a_partial_of_a_partial_has_the_functions_effects(trial):
    source = "from functools import partial\nfrom mill.shared import note\n\n"
    source += "first = partial(note)\nsecond = partial(first)\n"
    shared = f"{SHARED}\ndef note():\n    SEEN.append(1)\n    return len(SEEN)\n"
    trial.given(f"{source}EARLY = second()\nLATE = note()\n{shared}", "big.EARLY, big.LATE")
    trial.move("LATE")


def test_an_imported_function_is_handed_to_a_caller(trial):
    source = "from mill.shared import note\n\ndef relay(step):\n    return step()\n\n"
    source += "def run():\n    return relay(note)\n\nEARLY = run()\nLATE = run()\n"
    shared = f"{SHARED}\ndef note():\n    SEEN.append(1)\n    return len(SEEN)\n"
    trial.given(source + shared, "big.EARLY, big.LATE")
    trial.move("LATE", "mill/big/part.py")


def test_an_imported_function_is_a_default(trial):
    source = "from mill.shared import note\n\ndef run(step=note):\n    return step()\n\n"
    source += "def outer():\n    return run()\n\nEARLY = outer()\nLATE = note()\n"
    shared = f"{SHARED}\ndef note():\n    SEEN.append(1)\n    return len(SEEN)\n"
    trial.given(source + shared, "big.EARLY, big.LATE")
    trial.move("LATE")


def test_the_source_still_samples_a_list_before_an_importer_changes_it(trial):
    source = "from mill.shared import SEEN\n\nSIZE = len(SEEN)\n\ndef add():\n    SEEN.append(1)\n"
    app = "--- app.py\nfrom mill.big import add\n\nadd()\n"
    trial.given(source + app + SHARED, "import app\nimport mill.big as big\nbig.SIZE")
    trial.move("add")


def test_a_sibling_does_not_repeat_the_import_that_closes_a_cycle(trial):
    source = f"import atexit\n\ndef call():\n    return visit()\n\n{functions('read', 'write')}"
    peer = "--- mill/peer.py\nfrom mill.big import read_1\n\ndef visit():\n    return read_1()\n"
    trial.given(f"{source}from mill.peer import visit\n{peer}", "big.call()", sortable=False)
    trial.split(40, "--into mill", fits=False)


def test_a_package_still_enters_a_cycle_at_the_source(trial):
    peer = "--- mill/peer.py\nfrom mill import big\n\ndef visit():\n    return big.BASE\n"
    source = "import mill.peer\n\nBASE = 1\nSIZE = 2\nSEEN = mill.peer.visit()\n"
    trial.given(f"{source}{peer}--- mill/__init__.py\nfrom .big import SIZE\n", "big.SEEN", sortable=False)
    trial.move("SIZE")
    assert "from .big import SIZE" in trial.read("mill/__init__.py")


def test_an_earlier_piece_still_samples_before_an_importer_changes_the_list(trial):
    source = "from mill.shared import SEEN\n\nSIZE = len(SEEN)\n\ndef add():\n    SEEN.append(1)\n"
    app = "--- app.py\nfrom mill.big import add\n\nadd()\n"
    trial.given(source + app + SHARED, "import app\nimport mill.big as big\nbig.SIZE")
    trial.move("SIZE", "mill/big/part.py")
    trial.move("add", source="mill/big/__init__.py")


def test_subclasses_keep_their_order_for_code_that_left_earlier(trial):
    names = "--- mill/big_names.py\nclass Base: ...\n\n"
    names += "def names(base):\n    return [each.__name__ for each in base.__subclasses__()]\n"
    source = "from mill.big_names import Base, names\n\nclass First(Base): ...\n\nclass Second(Base): ...\n"
    trial.given(source + names, "big.names(big.Base)")
    trial.move("Second")


@pytest.mark.parametrize(
    "maker",
    [
        "from dataclasses import dataclass, field\n\n@dataclass\nclass make:\n"
        "    n: int = field(default_factory=bump)\n",
        "from dataclasses import dataclass, field\n\n@dataclass\nclass make:\n"
        "    n: int = field(default_factory=lambda: bump())\n",
        "class Meta(type):\n    def __call__(cls):\n        return bump()\n\nclass make(metaclass=Meta):\n    pass\n",
        "def counted(function):\n    def wrapper():\n        return bump()\n    return wrapper\n\n"
        "@counted\ndef make():\n    pass\n",
        "class Tally:\n    @property\n    def next(self):\n        return bump()\n\n"
        "def make():\n    tally = TALLIES()\n    return tally.next\n\ndef TALLIES():\n    return Tally()\n",
    ],
    ids=["a field's factory", "a field's lambda", "a metaclass", "a decorator's wrapper", "a property of a result"],
)
def test_a_variable_is_changed_by_code_that_runs_unnamed(trial, maker):
    trial.given(f"{BUMP}{maker}\nFIRST = make()\nSECOND = make()\n", "big.FIRST, big.SECOND")
    trial.move("SECOND", "mill/big/new.py")


def test_equal_statements_that_discard_their_result_are_not_mistaken_for_each_other(trial):
    support = "--- mill/support.py\nSEEN = []\ndef record():\n    SEEN.append(1)\n"
    code = (
        "from mill.support import SEEN, record\n\n_ = record()\n\nclass Size:\n    value = len(SEEN)\n\n_ = record()\n"
    )
    trial.given(code + support, "big.Size.value, big.SEEN")
    trial.split(9, "--pin Size=size", fits=False)


@pytest.mark.parametrize(
    ("hook", "is_ordered"),
    [
        ("cls.key = cls.__name__.lower()", False),
        ("cls.rows = [*cls.rows, cls.__name__]", False),
        ("cls.rows += [cls.__name__]", True),
        ("cls.rows.append(cls.__name__)", True),
        ("rows = cls.rows; rows.append(1); cls.size = 1", True),
        ("cls.key = next(cls.keys)", True),
        ("cls.__base__.last = cls", True),
        ("cls = cls.__base__; cls.last = 1", True),
    ],
)
def test_subclasses_keep_their_order_only_if_their_hook_changes_what_they_share(tmp_path, hook, is_ordered):
    base = f"class Node:\n    rows = []\n    keys = iter('ab')\n    def __init_subclass__(cls):\n        {hook}\n"
    (tmp_path / "pyproject.toml").touch()
    (tmp_path / "big.py").write_text(f"{base}class Leaf(Node): pass\nclass Twig(Node): pass\n")
    order = analyze(Project.open(tmp_path / "big.py"), "big.py").order
    assert (("Leaf", "Twig") in [(first.label, second.label) for first, second in order]) == is_ordered


def test_a_subclass_keeps_its_order_with_a_change_to_what_its_hook_reads(trial):
    base = "class Node:\n    size = 1\n\n    def __init_subclass__(cls):\n        cls.width = cls.size\n\n"
    trial.given(f"{base}Node.size = 2\n\nclass Leaf(Node):\n    pass\n\nNode.size = 3\n", "big.Leaf.width")
    trial.move("Leaf", "mill/big/new.py")
