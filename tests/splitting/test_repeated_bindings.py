"""Names that are bound more than once: imported again, defined again, or given a fallback."""

import pytest

FALLBACK = "try:\n    from operator import abs as size\nexcept ImportError:\n{}\n"


def test_a_script_block_stays_with_a_name_that_is_bound_afresh(scratch):
    source = FALLBACK.format("    size = len") + "\n\ndef size(n):\n    return 24\n\n\ndef count():\n    return 1\n"
    scratch.write({"big.py": f'{source}\n\nif __name__ == "__main__":\n    print(size(2))\n'})
    refusal = scratch.splitter("move", "big.py", "count", "--to", "big/part.py", exit_code=1)
    assert "runs as a script" in refusal.output


def test_set_up_keeps_the_import_above_it_when_another_follows(scratch):
    source = 'import os.path\n\nos.environ["LEVEL"] = "6"\n\nimport os\n\n\n'
    scratch.write({"big.py": source + 'LEVEL = os.environ["LEVEL"]\n'})
    scratch.splitter("move", "big.py", "LEVEL", "--to", "part.py")
    assert scratch.python("import part; print(part.LEVEL)") == "6\n"


def test_an_import_that_shares_a_line_replaces_a_fallback(scratch):
    source = "from operator import abs as size\n\n\ndef first():\n    return size(-1)\n\n\n"
    source += FALLBACK.format("    size = None") + "from operator import abs as size; READY = 1\n"
    scratch.write({"big.py": source})
    scratch.splitter("move", "big.py", "first", "READY", "--to", "big/part.py", "--late-imports")
    assert scratch.python("import big; print(big.first(), big.READY)") == "1 1\n"


def test_a_destination_that_stars_the_source_gets_the_same_names(scratch):
    source = "def abs(n):\n    return 0\n\n\ndef token():\n    return 1\n\n\nLIMIT = 2\n__all__ = ['LIMIT']\n"
    source += "STEP = 3\n__all__.append('STEP')\n"
    user = "from shop import *\n\n\ndef use():\n    return abs(-2) + STEP\n"
    scratch.write({"shop/__init__.py": source, "shop/user.py": user})
    scratch.splitter("move", "shop/__init__.py", "token", "--to", "shop/user.py")
    assert scratch.python("import shop.user; print(shop.user.use(), shop.token())") == "5 1\n"


def test_equal_statements_are_told_apart_when_one_stands_alone(scratch):
    source = "".join(f"def shape():\n    return {n} and shape\n\n\nshape.__doc__ = None\n" for n in range(3))
    plan = 'version = 1\n[[split]]\nsource = "big.py"\n[[split.module]]\npath = "big/shapes.py"\nnames = ["shape"]\n'
    plan += '[[split.module]]\npath = "big/kinds.py"\nstatements = ["shape.__doc__ = None#68f1.3"]\n'
    scratch.write({"big.py": source, "splitter-plan.toml": plan})
    scratch.splitter("apply")
    assert scratch.python("import big; print(big.shape.__doc__)") == "None\n"


def test_an_import_that_goes_is_not_joined(scratch):
    source = "SIZE = 2\n\n\ndef route():\n    return SIZE\n"
    scratch.write({"shop/__init__.py": source, "shop/user.py": "from . import route as taken\n"})
    scratch.splitter("move", "shop/__init__.py", "route", "--to", "shop/user.py", "--late-imports")
    assert scratch.python("import shop.user; print(shop.user.taken())") == "2\n"


def test_what_a_first_step_ties_together_stays_in_the_second(scratch):
    source = "SIZE = 1\nSIZE = 2\nLIMIT = SIZE + 1\n"
    plan = 'version = 1\n[[split]]\nsource = "shop/__init__.py"\ndigest = "0"\n'
    for module, name in (("sizing", "size"), ("sizes", "SIZE"), ("limits", "LIMIT")):
        plan += f'[[split.module]]\npath = "shop/{module}.py"\nnames = ["{name}"]\n'
    scratch.write({"shop/__init__.py": source, "splitter-plan.toml": plan})
    scratch.write({"shop/sizing.py": "def size():\n    from . import SIZE\n\n    return SIZE\n"})
    assert "Nothing is left to move" in scratch.splitter("apply").output
    assert scratch.python("import shop.sizing; print(shop.sizing.size(), shop.LIMIT)") == "2 3\n"


def test_set_up_keeps_an_import_that_is_repeated_below_a_submodule(scratch):
    source = 'import os\n\nos.environ["LEVEL"] = "6"\n\nimport os.path\nimport os\n\n'
    scratch.write({"big.py": source + 'LEVEL = os.environ["LEVEL"]\n'})
    scratch.splitter("move", "big.py", "LEVEL", "--to", "part.py")
    assert scratch.python("import part; print(part.LEVEL)") == "6\n"


def test_a_call_has_the_effects_of_the_definition_that_was_there_then(scratch):
    source = "from support import SEEN\n\n\ndef fill():\n    SEEN.append(1)\n\n\nFILLED = fill()\nCOUNT = len(SEEN)\n"
    plan = 'version = 1\n[[split]]\nsource = "big.py"\n[[split.module]]\npath = "big/counts.py"\nnames = ["COUNT"]\n'
    scratch.write({"big.py": f"{source}\n\ndef fill():\n    pass\n", "support.py": "SEEN = []\n"})
    scratch.write({"splitter-plan.toml": plan})
    scratch.splitter("apply")
    assert scratch.python("import big; print(big.COUNT)") == "1\n"


def test_moved_code_does_not_take_the_destinations_fallback(scratch):
    source = "from operator import abs as size\n\n\ndef first():\n    return size(-1)\n"
    scratch.write({"big.py": source, "part.py": FALLBACK.format("    size = None")})
    scratch.splitter("move", "big.py", "first", "--to", "part.py")
    assert scratch.python("import operator; del operator.abs\ntry: import part\nexcept ImportError: print(1)") == "1\n"


def test_a_module_that_its_package_loads_early_does_not_take_an_outdated_definition(scratch):
    package = """
        def level():
            return 1

        def check():
            return level()

        SIZE = 4

        from .part import size

        def level():
            return 2
    """
    scratch.write({"big/__init__.py": package, "big/part.py": "from . import SIZE\n\n\ndef size():\n    return SIZE\n"})
    scratch.splitter("move", "big/__init__.py", "check", "--to", "big/part.py", "--late-imports")
    assert scratch.python("import big; print(big.check(), big.size())") == "2 4\n"


def test_a_function_that_an_import_replaces_later_still_reads_the_earlier_value(scratch):
    source = """
        def step():
            return globals()["STEP"]

        STEP = 66
        FIRST = step()

        from other import step

        STEP += 9
    """
    scratch.write({"big.py": source, "other.py": "def step():\n    return 0\n"})
    scratch.splitter("move", "big.py", "STEP", "--to", "steps.py", exit_code=1)
    assert scratch.python("import big; print(big.FIRST, big.STEP)") == "66 75\n"


def test_a_plain_import_below_a_tried_one_is_what_moved_code_gets(scratch):
    imports = "import math\n\ntry:\n    import math\nexcept ImportError:\n    math = None\n\nimport math\n"
    scratch.write({"big.py": f"{imports}\n\ndef size():\n    return math.floor(2.5)\n"})
    scratch.splitter("move", "big.py", "size", "--to", "sizes.py")
    assert "try" not in (scratch.root / "sizes.py").read_text()
    assert scratch.python("import big; print(big.size())") == "2\n"


def test_a_call_at_import_time_waits_for_the_second_import_of_a_name_that_it_reads(scratch):
    source = """
        from operator import abs as change

        def merge(n):
            return change(n)

        def report():
            return count()

        FIRST = [merge(1), report]

        from operator import neg as change

        def count(n=merge(1)):
            return n
    """
    scratch.write({"big.py": source})
    options = ("--to", "big/counts.py", "--late-imports")
    refusal = scratch.splitter("move", "big.py", "count", "report", *options, exit_code=1)
    assert "needs `from operator import neg as change`" in refusal.output
    scratch.splitter("move", "big.py", "count", *options)
    assert scratch.python("import big; print(big.FIRST[0], big.count())") == "1 -1\n"


@pytest.mark.parametrize("first", ["lambda: len(SEEN)", "count"])
def test_a_call_reads_what_the_value_reads_that_a_function_replaces_later(scratch, first):
    source = f"from support import SEEN\n\n\ndef count():\n    return len(SEEN)\n\n\nSEEN.append(1)\nsize = {first}\n"
    source += "SIZE = size()\n\n\ndef size():\n    return 0\n"
    scratch.write({"big.py": source, "support.py": "SEEN = []\n"})
    scratch.splitter("move", "big.py", "count", "size", "SIZE", "--to", "big/sizes.py")
    assert scratch.python("import big; print(big.SIZE, big.size())") == "1 0\n"


def test_a_case_that_is_registered_with_an_imported_function_has_its_effects(scratch):
    source = """
        from support import SEEN, count

        @count.register
        def _(n: int):
            SEEN.append(n)
            return n

        SIZE = len(SEEN)
        LIMIT = count(1)
    """
    support = "import functools\n\nSEEN = []\n\n\n@functools.singledispatch\ndef count(n):\n    return 0\n"
    scratch.write({"big.py": source, "support.py": support})
    plan = (
        'version = 1\n[[split]]\nsource = "big.py"\n[[split.module]]\npath = "big/limits.py"\nnames = ["LIMIT", "_"]\n'
    )
    scratch.write({"splitter-plan.toml": plan})
    scratch.splitter("apply")
    assert scratch.python("import big; print(big.SIZE, big.LIMIT)") == "0 1\n"


@pytest.mark.parametrize("extra", ["33", "shop.plugin.EXTRA"])
def test_a_destination_is_not_read_through_its_package_which_two_imports_bind(scratch, extra):
    source = f"import shop.plugin\nimport shop.support\n\nLIMIT = shop.support.OFFSET + {extra}\n"
    others = {"shop/__init__.py": "", "shop/support.py": "OFFSET = 7\n", "shop/plugin.py": "EXTRA = 33\n"}
    scratch.write({"shop/big.py": source, **others})
    scratch.splitter("move", "shop/big.py", "LIMIT", "--to", "shop/support.py")
    assert scratch.python("import shop.big; print(shop.big.LIMIT)") == "40\n"


def test_an_import_in_mid_file_takes_its_value_before_a_later_statement_replaces_it(scratch):
    source = "def size():\n    return 1\n\n\nfrom support import rate\nimport support\n\nsupport.rate = lambda: 9\n"
    plan = 'version = 1\n[[split]]\nsource = "big.py"\n[[split.module]]\npath = "big/rates.py"\nnames = ["size"]\n'
    plan += 'statements = ["support.rate = lambda: 9"]\n'
    scratch.write({"big.py": source, "support.py": "def rate():\n    return 2\n", "splitter-plan.toml": plan})
    scratch.splitter("apply")
    assert scratch.python("import big; print(big.rate(), big.support.rate())") == "2 9\n"


def test_a_function_that_another_module_calls_back_finds_the_binding_of_its_time(trial):
    source = (
        "from mill.kit import total\n\ndef f(n=1):\n    return f(0) if n else 1\n\nHELD = [f]\n\nEARLY = total()\n\n"
        "def f(n=1):\n    return 2\n"
        "--- mill/kit.py\ndef total():\n    from mill.big import HELD\n    return HELD[0]()\n"
    )
    trial.given(source, "big.EARLY, big.f()")
    trial.move_or_refuse("f")
