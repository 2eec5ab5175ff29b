"""What stays true after set-up statements and assignments from outside have been split apart."""

import sys

import pytest

FILLER = "".join(f"\n\ndef {topic}_{n}():\n    return {n}\n" for topic in ("price", "stock") for n in range(3))


def test_a_package_still_loads_before_the_set_up_below_it(scratch):
    source = 'import os\n\nimport vendor\n\nos.environ["LEVEL"] = "5"\n\n\ndef level():\n    return vendor.LEVEL\n'
    scratch.write({"../site/vendor.py": 'import os\nLEVEL = os.getenv("LEVEL")\n', "big.py": source})
    plan = 'version = 1\n[[split]]\nsource = "big.py"\n[[split.module]]\npath = "big_setup.py"\n'
    plan += 'statements = [\'os.environ["LEVEL"] = "5"\']\n[[split.module]]\npath = "big_level.py"\nnames = ["level"]\n'
    scratch.write({"splitter-plan.toml": plan})
    scratch.splitter("apply")
    assert scratch.python("import big_setup, big; print(big.level())", path=".:../site") == "None\n"


def test_a_guarded_import_stays_behind_the_set_up_above_it(scratch):
    guarded = "try:\n    from absent import find\nexcept ImportError:\n\n    def find():\n        return 1\n"
    scratch.write({"big.py": f"import vendor\n{FILLER}\n\nvendor.plugin(stock_2)\n\n{guarded}"})
    scratch.write({"../site/vendor.py": "import sys\ndef plugin(f):\n    sys.path.append('../plugins')\n"})
    scratch.write({"../plugins/absent.py": "def find():\n    return 2\n"})
    scratch.splitter("plan", "big.py", "--pin", "find=finding", "--pin", "price*=finding", "--pin", "stock*=stocks")
    scratch.splitter("apply")
    assert scratch.python("import big; print(big.find())", path=".:../site") == "2\n"


def test_a_lasting_assignment_still_shows_on_the_old_path(scratch):
    scratch.write(
        {"big.py": "RATE = 1\n\n\ndef rate():\n    return RATE\n", "setting.py": "import big\n\nbig.RATE = 7\n"}
    )
    scratch.splitter("move", "big.py", "rate", "--to", "big/rates.py")
    assert scratch.python("import setting, big; print(big.RATE, big.rate())") == "7 7\n"


def test_tidy_keeps_a_private_name_that_getattr_takes(scratch):
    user = "def size():\n    import big as module\n    return getattr(module, '_SIZE')\n"
    scratch.write({"big.py": "_SIZE = 3\n\n\ndef double():\n    return _SIZE * 2\n", "user.py": user})
    scratch.splitter("move", "big.py", "double", "--to", "sizes.py", "--tidy")
    assert scratch.python("import user; print(user.size())") == "3\n"


def test_a_test_file_that_runs_alone_has_its_helper_complete(scratch):
    helper = "import functools\n\n\n@functools.singledispatch\ndef shape(n):\n    return 0\n"
    registration = "\n\n@shape.register(int)\ndef _(n):\n    return stock_2()\n"
    test = "\n\ndef test_shape():\n    assert shape(1) == 2\n"
    scratch.write({"test_big.py": helper + FILLER + registration + test})
    scratch.splitter("plan", "test_big.py", "--tidy", "--max-lines", "22")
    scratch.splitter("apply")
    [path] = [path for path, text in scratch.snapshot().items() if b"def test_shape" in text]
    assert path != "test_big.py"
    scratch.python(f"from {path.removesuffix('.py')} import *; test_shape()")


def test_a_second_tidy_step_keeps_what_the_first_moved(scratch):
    main = "\n\nif __name__ == '__main__':\n    print(stock_1())\n"
    scratch.write({"big.py": "import os\n" + FILLER.replace("return", "return os.sep and") + main})
    scratch.splitter("plan", "big.py", "--tidy", "--pin", "price*=prices", "--pin", "stock*=stocks")
    scratch.splitter("apply", "--only", "prices")
    scratch.splitter("apply")
    assert scratch.python("import big; print(big.price_2(), big.stock_2())") == "2 2\n"


@pytest.mark.parametrize("importer", ["from big import *", "from big import SLASH, price_1"])
def test_tidy_lists_a_name_that_is_only_sometimes_bound_if_a_star_takes_it_and_else_warns(scratch, importer):
    scratch.write({"big.py": "import os\n\nif os.sep:\n    SLASH = 1\n" + FILLER})
    scratch.write({"app.py": f"{importer}\n\nprint(SLASH, price_1())\n"})
    scratch.splitter("plan", "big.py", "--tidy", "--pin", "*_?=steps", "--pin", "SLASH=steps")
    assert ("no longer binds `SLASH`" in scratch.splitter("apply").output) == ("*" not in importer)
    assert scratch.python("import app, big; print(big.SLASH)") == "1 1\n1\n"


@pytest.mark.parametrize("steps", [[()], [("--only", "prices"), ()]])
def test_tidy_keeps_a_package_that_loads_before_a_set_up(scratch, steps):
    set_up = 'import os\n\nimport vendor\n\nos.environ["LEVEL"] = "5"\n'
    scratch.write({"big.py": f"{set_up}{FILLER}\n\ndef level():\n    return vendor.LEVEL\n"})
    plan = 'version = 1\n[[split]]\nsource = "big.py"\ntidy = true\n[[split.module]]\npath = "big/prices.py"\n'
    plan += (
        """statements = ['os.environ["LEVEL"] = "5"']\n[[split.module]]\npath = "big/levels.py"\nnames = ["level"]\n"""
    )
    scratch.write({"../site/vendor.py": 'import os\nLEVEL = os.getenv("LEVEL")\n', "splitter-plan.toml": plan})
    for step in steps:
        scratch.splitter("apply", *step)
    assert scratch.python("import big; print(big.level())", path=".:../site") == "None\n"


def test_tidy_lists_a_name_that_an_expression_binds(scratch):
    scratch.write({"big.py": "LIMIT = (spare := 2) + 1\n"})
    scratch.write({"app.py": "from big import *\n\nprint(LIMIT, spare)\n"})
    scratch.splitter("move", "big.py", "LIMIT", "--to", "big/limits.py", "--tidy")
    assert scratch.python("import app") == "3 2\n"


def test_tidy_lists_what_an_expression_always_binds_though_nothing_takes_it(scratch):
    scratch.write({"big.py": "LIMIT = (spare := 2) + 1\nOTHER = LIMIT or (unset := 1)\n"})
    scratch.splitter("move", "big.py", "LIMIT", "OTHER", "--to", "big/limits.py", "--tidy")
    assert scratch.python("from big import *; print(spare, 'unset' in dir())") == "2 False\n"


def test_tidy_lists_a_variable_that_a_function_binds_and_the_module_adds_to(scratch):
    scratch.write({"big.py": "def start():\n    global LIMIT\n    LIMIT = 1\n\n\nstart()\nLIMIT += 2\n"})
    scratch.splitter("move", "big.py", "start", "LIMIT", "--to", "limits.py", "--tidy")
    assert scratch.python("from big import *; print(LIMIT)") == "3\n"


def test_tests_that_leave_in_a_second_step_run_the_set_up_that_left_in_the_first(scratch):
    source = 'import os\n\nos.environ["LEVEL"] = "5"\n\n\ndef test_level():\n    assert os.getenv("LEVEL")\n'
    plan = 'version = 1\n[[split]]\nsource = "test_big.py"\n[[split.module]]\npath = "support.py"\n'
    plan += """statements = ['os.environ["LEVEL"] = "5"']\n[[split.module]]\npath = "test_level.py"\n"""
    scratch.write({"test_big.py": source, "splitter-plan.toml": f'{plan}names = ["test_level"]\n'})
    scratch.splitter("apply", "--only", "support")
    scratch.splitter("apply")
    assert scratch.python("import os, test_level; print(os.getenv('LEVEL'))") == "5\n"


def test_tests_stay_with_a_set_up_that_an_earlier_step_has_stranded(scratch):
    source = "import os\n\n\ndef size(): ...\n\n\nimport vendor\n\nos.environ['A'] = '1'\n_ = vendor.configure(5)\n\n\n"
    plan = 'version = 1\n[[split]]\nsource = "test_big.py"\n[[split.module]]\npath = "first.py"\n'
    plan += """statements = ["os.environ['A'] = '1'"]\n[[split.module]]\npath = "second.py"\nnames = ["_"]\n"""
    plan += '[[split.module]]\npath = "test_level.py"\nnames = ["test_level"]\n'
    scratch.write({"test_big.py": f"{source}def test_level():\n    assert vendor.SEEN\n", "splitter-plan.toml": plan})
    scratch.splitter("apply", "--only", "first")
    assert "`test_level` stays after all" in scratch.splitter("apply").output
    scratch.write({"vendor.py": "SEEN = []\nconfigure = SEEN.append\n"})
    assert scratch.python("import test_big; print(test_big.test_level())") == "None\n"


def test_a_test_runs_the_set_up_of_a_package_that_only_its_helper_module_uses(scratch):
    source = "import vendor\nfrom helpers import level\n\nREADY = vendor.configure(5)\n\n\n"
    source += "def test_level():\n    return level()\n"
    plan = 'version = 1\n[[split]]\nsource = "test_big.py"\n[[split.module]]\npath = "support.py"\n'
    plan += 'names = ["READY"]\n[[split.module]]\npath = "test_level.py"\nnames = ["test_level"]\n'
    helpers = {"helpers.py": "from levels import level\n", "levels.py": "from vendor import level\n"}
    scratch.write({"test_big.py": source, "splitter-plan.toml": plan, **helpers})
    scratch.splitter("apply")
    scratch.write({"vendor.py": "SEEN = []\nconfigure = SEEN.append\nlevel = SEEN.copy\n"})
    assert scratch.python("import test_level; print(test_level.test_level())") == "[5]\n"


def test_tidy_drops_an_import_with_the_comment_that_touches_it(scratch):
    scratch.write({"big.py": "import os\n# import sys\n\n\ndef sep():\n    return os.sep\n"})
    scratch.splitter("move", "big.py", "sep", "--to", "paths.py", "--tidy")
    assert scratch.python("import big; print(big.sep(), hasattr(big, 'os'))") == "/ False\n"


def test_a_script_that_becomes_a_package_is_warned_that_it_runs_once(scratch):
    source = "import peer\n\nprint('loading')\n\n\ndef size(): ...\n\n\nif __name__ == '__main__':\n    size()\n"
    scratch.write({"big.py": source, "peer.py": "import big\n"})
    assert "only once" in " ".join(scratch.splitter("move", "big.py", "size", "--to", "big/sizes.py").output.split())


def test_a_call_runs_the_cases_that_another_module_has_registered(scratch):
    source = """
        import functools

        @functools.singledispatch
        def load_shape(n):
            return 0

        @load_shape.register
        def _(n: int):
            return 47

        @functools.singledispatch
        def parse_order(n):
            return 0

        @parse_order.register(int)
        def _(n):
            return 29 + load_shape(n)

        _ = parse_order(1)
    """
    scratch.write({"big.py": source})
    scratch.splitter("move", "big.py", "parse_order", "--to", "part.py", "--late-imports")
    scratch.splitter("plan", "big.py", "--max-lines", "8")
    scratch.splitter("apply")
    assert scratch.python("import big; print(big._)") == "76\n"


def test_a_new_module_does_not_load_one_that_only_works_after_the_source(scratch):
    callers = "".join(f"\n\ndef call_{n}():\n    return peer.visit() + {n}\n" for n in range(6))
    source = f"import peer\n{callers}\n\ndef check():\n    return 1\n\n\nVISITED = peer.visit()\n"
    scratch.write({"peer.py": "import big\n\n\ndef visit():\n    return big.check()\n", "big.py": source})
    scratch.splitter("move", "big.py", *(f"call_{n}" for n in range(6)), "check", "--to", "calls.py", "--late-imports")
    assert scratch.python("import calls, big; print(big.call_1())") == "2\n"


def test_a_plan_does_not_import_last_what_only_works_after_the_source(scratch):
    others = "".join(f"\n\ndef rate_{n}():\n    return {n}\n" for n in range(12))
    source = "import atexit\n\nimport peer\n\n\ndef call_peer():\n    return peer.visit()\n\n\n"
    source += "def check():\n    return 1\n"
    peer = "import big\n\n\ndef visit():\n    return big.check()\n"
    scratch.write({"peer.py": peer, "big.py": f"{source}{others}\n\nVISITED = peer.visit()\n"})
    scratch.splitter("plan", "big.py", "--max-lines", "40", "--into", "pieces")
    scratch.splitter("apply")
    assert scratch.python("import big; print(big.call_peer(), big.VISITED)") == "1 1\n"


def test_a_variable_that_only_another_modules_functions_bind_keeps_its_order(scratch):
    state = "def configure(n):\n    global level\n    level = n\n\n\ndef current():\n    return level\n"
    source = "from state import configure, current\n\nconfigure(1)\nFIRST = current()\nconfigure(2)\nLAST = current()\n"
    scratch.write({"state.py": state, "big.py": source})
    scratch.splitter("plan", "big.py", "--pin", "LAST=last", "--pin", "FIRST=first")
    scratch.splitter("apply")
    assert scratch.python("import big; print(big.FIRST, big.LAST)") == "1 2\n"


def test_a_script_still_resolves_the_annotations_of_a_class_that_keeps_its_name(scratch):
    classes = "class Node: ...\n\n\nclass Tree:\n    root: list['Node']\n"
    script = "if __name__ == '__main__':\n    print(len(typing.get_type_hints(Tree)))\n"
    scratch.write({"big.py": f"import typing\n\n\n{classes}\n\n{script}"})
    scratch.splitter("move", "big.py", "Tree", "--to", "trees.py", "--keep-module-names")
    assert scratch.run(sys.executable, "big.py") == "1\n"


def test_a_registered_case_counts_though_a_later_one_takes_its_name(scratch):
    source = """
        import functools

        from journal import SEEN, record

        @functools.singledispatch
        def show(n):
            return 0

        @show.register
        def _(n: int):
            return record("case")

        @show.register
        def _(n: str):
            return 0

        record("first")
        SHOWN = show(1)
    """
    journal = "SEEN = []\n\n\ndef record(what):\n    SEEN.append(what)\n"
    scratch.write({"big.py": source, "journal.py": journal})
    scratch.splitter("plan", "big.py", "--pin", "SHOWN=shown")
    scratch.splitter("apply")
    assert scratch.python("import big; print(big.SEEN)") == "['first', 'case']\n"


def test_a_method_of_a_mixin_may_default_to_a_variable_that_only_a_function_binds(scratch):
    methods = "".join(f"    def total_{n}(self, extra=BASE + {n}):\n        return extra\n\n" for n in range(12))
    scratch.write({"big.py": f"def start():\n    global BASE\n    BASE = 1\n\n\nstart()\n\n\nclass Rule:\n{methods}"})
    scratch.splitter("plan", "big.py", "--max-lines", "25", "--split-classes")
    scratch.splitter("apply")
    assert scratch.python("import big; print(big.Rule().total_2(), 'total_2' in vars(big.Rule))") == "3 False\n"


@pytest.mark.parametrize("member", ["staticmethod(size)", "functools.cache(size)", "lambda: size()"])
def test_a_function_that_a_class_holds_counts_as_its_method(scratch, member):
    source = "import functools\n\nITEMS = []\n\n\ndef size():\n    return len(ITEMS)\n\n\n"
    source += f"class Holder:\n    run = {member}\n"
    source += "\n\ndef measure():\n    return Holder.run()\n\n\n"
    source += "for each in [ITEMS]:\n    each.append(5)\nSIZE = measure()\n"
    plan = 'version = 1\n[[split]]\nsource = "big.py"\n[[split.module]]\npath = "big/sizes.py"\nnames = ["SIZE"]\n'
    plan += '[[split.module]]\npath = "big/base.py"\nnames = ["ITEMS", "size", "Holder", "measure"]\n'
    plan += '[[split.module]]\npath = "big/stocking.py"\nnames = ["each"]\n'
    scratch.write({"big.py": source, "splitter-plan.toml": plan})
    scratch.splitter("apply")
    assert scratch.python("import big; print(big.SIZE)") == "1\n"


def test_a_call_stays_below_the_import_that_its_callee_repeats(scratch):
    source = "import peer\n\n\ndef rate():\n    return 1\n\n\nfrom .part import SIZE\n\nVISITED = peer.visit()\n"
    peer = "def visit():\n    from big.part import SIZE\n\n    return SIZE\n"
    scratch.write({"big/__init__.py": source, "big/part.py": "from . import rate\n\nSIZE = 17\n", "peer.py": peer})
    refusal = scratch.splitter("move", "big/__init__.py", "VISITED", "--to", "big/visits.py", exit_code=1)
    assert "imports big/part.py, which takes `rate`" in refusal.output


def test_tidy_keeps_the_import_that_starts_a_cycle_of_earlier_pieces(scratch):
    source = "from .reader import _Reader\nfrom .node import Node\n\n\ndef read():\n    return _Reader and Node\n"
    reader, node = "class _Reader:\n    pass\n\n\nfrom .node import Node\n", "from .reader import _Reader\n\nNode = 1\n"
    scratch.write({"big/__init__.py": f"{source}\n\nTOP = Node\n", "big/reader.py": reader, "big/node.py": node})
    scratch.splitter("move", "big/__init__.py", "read", "--to", "big/reading.py", "--tidy")
    assert scratch.python("import big; print(big.read())") == "1\n"


def test_an_importer_does_not_load_a_plugin_before_the_code_above_its_import(scratch):
    source = "import support\n\nCOUNT = len(support.SEEN)\n\nimport plugin\n\nPRICES = []\n"
    scratch.write({"big.py": source, "support.py": "SEEN = []\n", "user.py": "from big import PRICES\n"})
    scratch.write({"plugin.py": "from support import SEEN\n\nSEEN.append(1)\n"})
    scratch.splitter("move", "big.py", "PRICES", "--to", "plugin.py")
    assert scratch.python("import user, big; print(big.COUNT)") == "0\n"


def test_equal_checks_may_end_up_in_modules_of_their_own(scratch):
    support = "SEEN = []\n\n\ndef record():\n    SEEN.append(1)\n    return True\n"
    source = "from support import *\n\nSTEP = 3\n\nassert record()\n\n\nclass Node:\n    size = len(SEEN)\n"
    source += "\n    def total(self):\n        return 42\n\n\nassert record()\n"
    scratch.write({"support.py": support, "big.py": source})
    scratch.splitter("plan", "big.py", "--max-lines", "10")
    scratch.splitter("apply")
    assert scratch.python("import big; print(big.Node.size, big.SEEN)") == "1 [1, 1]\n"


def test_the_source_does_not_come_to_load_a_module_that_patches_it(scratch):
    source = "def rate():\n    return 1\n\n\nclass Node:\n    pass\n"
    scratch.write({"shop/__init__.py": source, "shop/patching.py": "import shop\n\nshop.rate = lambda: 2\n"})
    refusal = scratch.splitter("move", "shop/__init__.py", "Node", "--to", "shop/patching.py", exit_code=1)
    assert "shop/patching.py:3 replaces `rate` while that module loads" in refusal.output


def test_a_function_without_parameters_may_still_change_an_object(scratch):
    support = "class Box:\n    count = 0\n\n    def bump(self):\n        self.count += 1\n\n\nbox = Box()\n\n\n"
    support += "def bumped():\n    return [box.bump()]\n"
    source = "from support import box, bumped\n\nFIRST = bumped()\nCOUNT = box.count\n"
    plan = 'version = 1\n[[split]]\nsource = "big.py"\n[[split.module]]\npath = "big/counts.py"\nnames = ["COUNT"]\n'
    scratch.write({"big.py": source, "support.py": support, "splitter-plan.toml": plan})
    scratch.splitter("apply")
    assert scratch.python("import big; print(big.COUNT)") == "1\n"


def test_tidy_keeps_the_import_error_that_an_importer_catches(scratch):
    source = "import vendor\n\nSTEP = 1\n\n\ndef _level():\n    return vendor.LEVEL\n"
    user = "try:\n    from big import STEP\nexcept ImportError:\n    STEP = None\n"
    scratch.write({"big.py": source, "user.py": user})
    scratch.splitter("move", "big.py", "_level", "--to", "levels.py", "--tidy")
    assert scratch.python("import user; print(user.STEP)") == "None\n"


def test_an_importer_that_keeps_the_source_does_not_load_an_acting_module_first(scratch):
    source = "from support import SEEN\n\nCOUNT = len(SEEN)\nSEEN.append(0)\nPRICES = []\n"
    scratch.write({"big.py": source, "support.py": "SEEN = []\n"})
    scratch.write({"user.py": "from big import PRICES\nfrom big import COUNT\n"})
    scratch.write({"addon.py": "from support import SEEN\n\nSEEN.append(1)\n"})
    scratch.splitter("move", "big.py", "PRICES", "--to", "addon.py")
    assert scratch.python("import user; print(user.COUNT)") == "0\n"


def test_a_class_body_may_run_an_operator_of_an_object(scratch):
    source = "class Store:\n    def __getitem__(self, n):\n        return rate()\n\n\nSTORE = Store()\n\n\n"
    source += "def rate():\n    return 4\n\n\nclass View:\n    size = STORE[1]\n"
    plan = 'version = 1\n[[split]]\nsource = "big.py"\nstay = ["Store", "STORE"]\n'
    plan += '[[split.module]]\npath = "big/views.py"\nnames = ["rate", "View"]\n'
    scratch.write({"big.py": source, "splitter-plan.toml": plan})
    scratch.splitter("apply")
    assert scratch.python("import big; print(big.View.size)") == "4\n"


KNOTTED = """\
import functools

import vendor

def count_batch(n=1):
    return 98 + (shape(n - 1) if n else 0) + (ShapeView().total(n - 1) if n else 0)

class ShapeView(vendor.Model):
    size = 24
    def total(self, n=1):
        "Works out a number."
        return 12 + (shape(n - 1) if n else 0) + (_load_token(n - 1) if n else 0)

def load_shape(n=1):
    return 87 + (count_batch(n - 1) if n else 0)

def find_user(n=1):
    return 42 + (shape(n - 1) if n else 0) + (count_batch(n - 1) if n else 0)

vendor.plugin(find_user)

def route(function):
    @functools.wraps(function)
    def wrapper(n=1):
        return function(n) + 42
    return wrapper

def _load_token(n=1):
    return (lambda PRICE_BASE=PRICE_BASE: PRICE_BASE + 1)()

@route
def shape(n=1):
    "Works out a number."
    return 95 + (find_user(n - 1) if n else 0)

def route_factory():
    return vendor.App()

PRICE_BASE = route_factory()

def render_shape(n=1):
    return 80 + (count_batch(n - 1) if n else 0)
"""


def test_a_plan_lists_its_modules_in_an_order_that_apply_can_follow(scratch):
    vendor = "class Model:\n    pass\n\n\ndef plugin(function):\n    return function\n\n\nApp = int\n"
    scratch.write({"shop/__init__.py": KNOTTED, "../site/vendor.py": vendor})
    before = scratch.python("import shop; print(shop.render_shape(3))", path=".:../site")
    scratch.splitter("plan", "shop/__init__.py", "--max-lines", "15")
    scratch.splitter("apply")
    assert scratch.python("import shop; print(shop.render_shape(3))", path=".:../site") == before


@pytest.mark.parametrize("statement", ["add(1)", "print('loading')"])
def test_a_script_that_a_peer_runs_again_is_warned_whatever_moves(scratch, statement):
    source = f"""
        SEEN = []

        def add(n):
            SEEN.append(n)

        def size(): ...

        {statement}
        import relay

        if __name__ == "__main__":
            print(SEEN)
    """
    scratch.write({"big.py": source, "relay.py": "import peer\n", "peer.py": "from big import add\n"})
    assert "only once" in " ".join(scratch.splitter("move", "big.py", "size", "--to", "sizes.py").output.split())


def test_a_destination_must_not_get_to_change_a_variable_before_the_source_reads_it(scratch):
    source = "LIMIT = 1\nFIRST = LIMIT + 1\n\n\ndef lift():\n    global LIMIT\n    LIMIT = 8\n"
    scratch.write({"big.py": source, "client.py": "from big import lift\n"})
    output = scratch.splitter("move", "big.py", "lift", "--to", "client.py", exit_code=1).output
    assert "would skip `FIRST`" in " ".join(output.split())
    assert scratch.python("import client; client.lift(); import big; print(big.FIRST)") == "2\n"


def test_a_property_that_a_class_body_reads_has_its_names_in_time(scratch):
    source = """
        class Rule:
            @property
            def amount(self):
                return len(STOCK)

        rule = Rule()

        def check():
            return Store.size

        STOCK = []

        class Store:
            size = rule.amount
    """
    scratch.write({"shop/__init__.py": source})
    scratch.splitter("move", "shop/__init__.py", "STOCK", "check", "--to", "shop/part.py", "--late-imports")
    assert scratch.python("import shop; print(shop.check())") == "0\n"


def test_moved_code_does_not_overtake_what_its_package_imports_after_the_destination(scratch):
    package = "from shop import log\nfrom shop import part\nfrom shop import plugin\n\nCOUNT = len(log.SEEN)\n"
    files = {"__init__": package, "log": "SEEN = []\n", "part": "SIZE = 1\n"}
    files["plugin"] = "from shop.log import SEEN\n\nSEEN.append(0)\n"
    scratch.write({f"shop/{name}.py": text for name, text in files.items()})
    output = scratch.splitter("move", "shop/__init__.py", "COUNT", "--to", "shop/part.py", exit_code=1).output
    assert "before shop/plugin.py" in " ".join(output.split())
    assert scratch.python("import shop; print(shop.COUNT)") == "1\n"


def test_a_reading_through_another_modules_alias_keeps_its_place(scratch):
    source = "import log\nfrom names import ITEMS\n\nFIRST = len(ITEMS)\nADDED = [log.SEEN.append(1)]\n"
    scratch.write({"big.py": source, "log.py": "SEEN = []\n", "names.py": "import log\n\nITEMS = log.SEEN\n"})
    scratch.splitter("move", "big.py", "ADDED", "--to", "added.py")
    assert scratch.python("import added, big; print(big.FIRST)") == "0\n"


def test_a_constant_that_leaves_a_test_module_still_follows_what_its_helpers_set_up(scratch):
    tests = (
        "import os\n\nfrom _helpers import Ready\n\nMODE = os.getenv('MODE')\n\n\ndef test_it():\n    assert Ready\n"
    )
    vendor = "import os\n\n\ndef configure():\n    os.environ['MODE'] = 'on'\n"
    helpers = "import vendor\n\n\nclass Ready:\n    done = vendor.configure()\n"
    scratch.write({"test_big.py": tests, "_helpers.py": helpers, "../site/vendor.py": vendor})
    scratch.splitter("move", "test_big.py", "MODE", "--to", "_modes.py")
    assert scratch.python("import _modes; print(_modes.MODE)", path=".:../site") == "on\n"
