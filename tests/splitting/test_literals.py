"""Huge lists and dicts."""

import pytest

from splitter.analyze import analyze
from splitter.planning.listing import short_key, unit_keys
from splitter.project import Project
from tests.splitting.trial import BIG, PLAN, functions, plan_of

SHOW = "big.T, type(big.T)"


def rows(pattern, count=60):
    return "".join(f"    {pattern.replace('N', str(number))}\n" for number in range(count))


LITERALS = {
    "tuple": f"T = (\n{rows('N,')})\n",
    "set": f"T = {{\n{rows('N,')}}}\n",
    "wrapped in a call": f"T = frozenset([\n{rows('N,')}])\n",
    "ordered dict": f"import collections\n\nT = collections.OrderedDict([\n{rows('(N, N),')}])\n",
    "dict of keywords": f"T = dict(\n{rows('keyN=N,')})\n",
    "annotated": f"import typing\n\nT: typing.Final[list[int]] = [\n{rows('N,')}]\n",
    "sum of lists": f"T = [\n{rows('N,', 30)}] + [\n{rows('N,', 30)}]\n",
    "extended": f"T = [0]\nT += [\n{rows('N,')}]\n",
    "two names": f"T = U = [\n{rows('N,')}]\n",
    "several to a line": f"T = [\n{rows('N, -N,  # both N')}]\n",
    "brackets on the entries' lines": f"T = [0,\n{rows('N,')}    99]\n",
    "leading commas": f"T = [\n    0\n{rows(', N')}]\n",
    "bracketed entries": f"T = [\n{rows('(N + 1),')}]\n",
    "joined strings": "T = [\n" + rows("'a'\n    'N',", 30) + "]\n",
    "strings over lines": "T = [\n" + rows("'''a\n  N''',", 30) + "]\n",
    "equal keys": f"T = {{\n    1.0: 'a',\n{rows('N: N,')}    True: 'b',\n}}\n",
    "shared default": f"D = []\nT = [\n{rows('(N, D),')}]\nD.append(1)\n",
    "numbered": f"import itertools\n\nc = itertools.count()\nT = [\n{rows('(N, next(c)),')}]\n",
    "walrus": f"T = [\n    (x := 5),\n{rows('x + N,')}]\n",
    "lambdas that read the table": (
        f"T = {{\n{rows('N: lambda: len(T) + later(),')}}}\n\n\ndef later():\n    return 1\n\n\nR = T[3]()\n"
    ),
    "helper rebound below": f"K = 1\nT = [\n{rows('K + N,')}]\nK = 2\n",
    "conditional entries": f"import sys\n\nT = [\n{rows('*([N] if sys.argv else []),')}]\n",
    "nested": "T = {\n    'a': [\n" + rows("    N,", 25) + "    ],\n    'b': [\n" + rows("    N,", 25) + "    ],\n}\n",
    "all": "".join(f"a{n} = {n}\n" for n in range(40)) + "__all__ = [\n" + rows("'aN',", 10) + "]\nT = __all__\n",
}


@pytest.mark.parametrize("case", LITERALS)
def test_a_literal_is_split_and_keeps_its_value(trial, case):
    trial.given(LITERALS[case], "big.R, big.T[59]()" if "lambdas" in case else SHOW)
    if case in ("walrus", "leading commas", "helper rebound below", "dict of keywords", "sum of lists"):  # move whole
        trial.plan(40)
        trial.apply()
    else:
        trial.split(40)
    assert not any(b"splitter" in data for path, data in trial.changed().items() if path.endswith(".py"))


def registry():
    topics = ("audio", "image", "text")
    entries = "".join(f"    Codec(\n        '{t}.c{n}',\n        {t}_{n},\n    ),\n" for n in range(6) for t in topics)
    head = "class Codec:\n    def __init__(self, name, run):\n        self.name, self.run = name, run\n\n\n"
    return f"{head}{functions(*topics)}T = [\n{entries}]\n"


def test_entries_go_with_their_helpers(trial):
    trial.given(registry(), "[(each.name, each.run()) for each in big.T]")
    trial.split(80)
    assert "image.c3" in trial.read(trial.home_of("image_3"))


def test_a_lazy_import_reaches_back_while_a_literal_is_built(trial):
    trial.given(
        f"from mill.refs import ref\n\nT = [\n{rows('N,')}]\nREFS = [\n{rows('ref(N),')}]\n"
        "--- mill/refs.py\ndef ref(n):\n    from mill.big import T\n    return T[n]\n",
        "big.T, big.REFS",
    )
    trial.split(45)


def test_regrouping_keeps_the_winner_of_a_repeated_key(trial):
    entries = "".join(f"    '{t}.{n}': {t}_{n},\n" for n in range(6) for t in ("audio", "image", "text"))
    trial.given(
        f"{functions('audio', 'image', 'text')}T = {{\n{entries}    'text.1': audio_5,\n"
        f"    **{{'image.2': audio_4}},\n}}\n",
        "sorted((key, run.__name__) for key, run in big.T.items())",
    )
    trial.split(45, "--regroup")


def test_into_leaves_what_is_there(trial):
    trial.given(
        registry() + "--- mill/info/__init__.py\n--- mill/info/core.py\nMINE = 1\n--- mill/info/utils.py\nMINE = 2\n",
        "sorted(each.name for each in big.T)",
    )
    trial.split(80, "--regroup --into mill.info")
    assert set(trial.changed()) & set(trial.before) == {BIG}


def test_a_literal_is_split_in_two_steps(trial):
    trial.given(registry(), "[(each.name, each.run()) for each in big.T]")
    trial.plan(80)
    trial.apply("--only " + trial.read("splitter-plan.toml").split('path = "')[-1].split('"')[0])
    trial.apply()


def test_no_module_gets_the_name_of_the_folder_for_entries(scratch):
    dispatch = "import functools\n\n@functools.singledispatch\ndef show(n):\n    return 0\n\n"
    case = "@show.register\ndef _(n: int):\n    return [\n" + rows("    N,", 9) + "    ]\n\n"
    scratch.write(
        {"shop/__init__.py": dispatch + case + "T = [\n" + rows("dict(name='order.N', run=lambda: N),") + "]\n"}
    )
    scratch.splitter("plan", "shop/__init__.py", "--max-lines", "18")
    scratch.splitter("apply")
    assert scratch.python("import shop; print(len(shop.show(1)), len(shop.T))") == "9 60\n"


def test_imports_go_above_a_literal_that_opens_the_destination(scratch):
    user = "import math\n\n\ndef root():\n    return math.isqrt(9)\n"
    scratch.write({"big.py": user, "part.py": f"T = [\n{rows('N,')}]\n"})
    scratch.splitter("move", "big.py", "root", "--to", "part.py")
    assert scratch.python("import part; print(part.root(), len(part.T))") == "3 60\n"


def test_a_definition_goes_above_a_literal_whose_entry_needs_it(scratch):
    table = f"from big import one\n\nT = [\n{rows('N,')}    one(),\n]\n"
    scratch.write({"big.py": "def one():\n    return 1\n", "part.py": table})
    scratch.splitter("move", "big.py", "one", "--to", "part.py")
    assert scratch.python("import part; print(part.T[-1])") == "1\n"


def test_a_literal_cannot_leave_an_entry_behind(scratch):
    plan = 'version = 1\n[[split]]\nsource = "big.py"\nstay = ["T[7]"]\n'
    plan += '[[split.module]]\npath = "big/table.py"\nnames = ["T"]\n'
    scratch.write({"big.py": f"T = [\n{rows('N,')}]\n", "splitter-plan.toml": plan})
    assert "`T` can't move: it has the entry `T[" in scratch.splitter("apply", exit_code=1).output


def test_entries_that_name_their_destination_move_into_it_with_their_literal(scratch):
    entries = "".join(f"    shop.support.OFFSET + {number},\n" for number in range(40))
    source = f"import shop.support\n\nTABLE = [\n{entries}]\n"
    scratch.write({"shop/__init__.py": source, "shop/support.py": "OFFSET = 7\n"})
    before = scratch.python("import shop; print(shop.TABLE)")
    scratch.splitter("move", "shop/__init__.py", "TABLE", "--to", "shop/support.py")
    assert scratch.python("import shop; print(shop.TABLE)") == before


def test_a_repeated_key_does_not_join_a_gathered_chunk_above_its_first_use(scratch):
    rows = ['"a0": 0', '"twice": 1', '"a1": 2', '"twice": 3', *(f'"b{number}": 0' for number in range(30))]
    scratch.write({"big.py": "TABLE = {\n" + "".join(f"    {row},\n" for row in rows) + "}\n"})
    keys = [key[0] for key in unit_keys(analyze(Project.open(scratch.root), "big.py")).values()]
    moved = [short_key(keys[index].removeprefix("TABLE")) for index in (0, 2, 3)]
    stay = [key for index, key in enumerate(keys) if index not in (0, 2, 3)]
    module = f'[[split.module]]\npath = "big_a.py"\nentries.TABLE = {moved}\n'
    plan = f'version = 1\n[[split]]\nsource = "big.py"\nregroup = true\nstay = {["TABLE", *stay]}\n{module}'
    scratch.write({"splitter-plan.toml": plan})
    scratch.splitter("apply")
    assert scratch.python("import big; print(big.TABLE['twice'])") == "3\n"
    assert '"twice": 3' in scratch.read("big_a.py")


def test_an_importer_keeps_the_module_that_runs_the_entries_which_change_its_name(trial):
    shared = "SEEN = []\n\nEARLY = len(SEEN)\n\nOWN = []\n\n"
    entries = f"    OWN.append(1),\n    SEEN.append(1),\n{rows('N,', 30)}    EARLY,\n{rows('N,', 30)}"
    trial.given(f"{shared}T = [\n{entries}]\n--- app.py\nfrom mill.big import OWN\n", "app.OWN")
    trial.split(40, "--into pieces")


def test_a_tidy_old_path_still_builds_a_literal_before_its_values_can_change(trial):
    entries = f"    ('a', BASE, lambda: outer()),\n{rows('(N, N),', 30)}"
    users = "def change():\n    global BASE\n    BASE = 5\n\ndef total():\n    return _T[0][1]\n"
    trial.given(
        f"BASE = 1\n\ndef outer():\n    return total()\n\n_T = [\n{entries}]\n\n{users}", "big.change(), big.total()"
    )
    modules = {"mill/base.py": "BASE change", "mill/sums.py": "total", "mill/table.py": "_T", "mill/rows.py": "outer"}
    trial.write({PLAN: plan_of(modules, "tidy = true\nmax-lines = 15\n") + 'entries._T = ["a"]\n'})
    trial.apply()
