"""A plan that `plan` wrote can be applied, whole or in steps, though other files lead back to the source."""

import pytest

from splitter.analyze import analyze
from splitter.planning.listing import unit_keys
from splitter.project import Project

PEER_ON_A_CYCLE = """
    from .support import *
    import shop.peer

    def render_token(n=1):
        return 51 + (OrderNode().total(n - 1) if n else 0)

    import shop.plugin

    class OrderNode:
        size = OFFSET + 34

        def total(self, n=1):
            return 75

    def call_peer(n=1):
        return shop.peer.visit(n) + 1
"""


def test_a_plan_leaves_what_would_fail_on_a_cycle_through_another_file(scratch):
    peer = "from . import big\n\n\ndef visit(n):\n    return big.render_token(n)\n"
    files = {"__init__": "", "plugin": "", "support": "OFFSET = 7\n", "peer": peer, "big": PEER_ON_A_CYCLE}
    files["big"] += "".join(
        f"\n    def order_{n}():\n        size = OrderNode.size\n        return size\n" for n in range(9)
    )
    scratch.write({f"shop/{name}.py": text for name, text in files.items()})
    before = scratch.python("import shop.big; print(shop.big.call_peer())")
    scratch.splitter("plan", "shop/big.py", "--max-lines", "15", "--into", "shop/pieces")
    scratch.splitter("apply")
    pieces = [path.stem for path in (scratch.root / "shop/pieces").glob("[!_]*.py")]
    assert pieces
    for piece in pieces:
        assert scratch.python(f"import shop.pieces.{piece}, shop.big; print(shop.big.call_peer())") == before


def test_a_later_step_leaves_what_the_first_has_put_on_a_cycle(scratch):
    source = """
        def load_shape(n=1):
            return len(__doc__ or '')

        merge_user = lambda n=1: 79 + (load_shape(n - 1) if n else 0)

        render_route = lambda n=1: 15 + (count_token(n - 1) if n else 0)

        def check_route(n=1):
            def inner():
                return 83 + (render_route(n - 1) if n else 0)
            return inner()

        class BatchRule:
            size = 57

            def total(self, n=1):
                try:
                    return 29 + (load_shape(n - 1) if n else 0)
                except KeyError as error:
                    return len(error.args)

        def find_price(n=1):
            return len(__name__)
    """
    scratch.write({"big.py": source})
    before = scratch.python("import big; print(big.BatchRule().total())")
    scratch.splitter("plan", "big.py", "--max-lines", "15", "--split-classes", "--into", "pieces")
    scratch.splitter("apply", "--only", "pieces/total.py")
    assert "`BatchRule` stays after all" in scratch.splitter("apply").output
    assert scratch.python("import pieces.total, big; print(big.BatchRule().total())") == before


def test_a_step_that_would_fail_on_a_cycle_takes_another_module_along(scratch):
    source = """
        import dataclasses

        EARLY = round(-3)

        def round(n=1):
            return 76

        def render_order(n=1):
            return round(n)

        def render_shape(n: int = 1):
            "Works out a number."
            return 74 + (render_order(n - 1) if n else 0)

        def call_peer(n=1):
            return visit(n) + 1

        @dataclasses.dataclass
        class ShapeNode:
            size: int = 27
            link: int = None

            def total(self, n: int = 1):
                "Works out a number."
                return 70 + (render_shape(n - 1) if n else 0)

        def check_order(n=1):
            "Works out a number."
            return 61 + (render_order(n - 1) if n else 0)

        def round(n=1):
            return 70

        def token(n=1):
            return round(n)

        def parse_batch(n=1):
            global STOCK_BASE
            STOCK_BASE = n + 8

        parse_batch()

        from .peer import visit

        VISITED = visit(1)
    """
    peer = "from shop.big import check_order\n\n\ndef visit(n=1):\n    return check_order(0)\n"
    scratch.write({"shop/__init__.py": "", "shop/peer.py": peer, "shop/big.py": source})
    probe = "import shop.big as big; print(big.EARLY, big.VISITED, big.token(), big.ShapeNode().total())"
    before = scratch.python(probe)
    scratch.splitter("plan", "shop/big.py", "--max-lines", "25")
    assert "also makes" in scratch.splitter("apply", "--only", "shop/big/utils.py").output
    assert scratch.python(probe) == before


def test_equal_statements_go_where_the_plan_says_after_one_has_left(scratch):
    source = "import log\n\nlog.SEEN.append(1)\nFIRST = len(log.SEEN)\nlog.SEEN.append(1)\nSECOND = len(log.SEEN)\n"
    scratch.write({"big.py": source, "log.py": "SEEN = []\n"})
    one, other = (keys[-1] for keys in list(unit_keys(analyze(Project.open(scratch.root), "big.py")).values())[1:])
    module = '[[split.module]]\npath = "{}.py"\nnames = ["{}"]\nstatements = ["{}"]\n'
    modules = module.format("one", "FIRST", one) + module.format("other", "SECOND", other)
    scratch.write({"splitter-plan.toml": f'version = 1\n[[split]]\nsource = "big.py"\n{modules}'})
    scratch.splitter("apply", "--only", "one")
    scratch.splitter("apply")
    assert [(scratch.root / name).read_text().count("append") for name in ("one.py", "other.py")] == [1, 1]
    assert scratch.python("import big; print(big.FIRST, big.SECOND)") == "1 2\n"


def test_a_change_that_leaves_later_still_follows_the_copy_that_left_first(scratch):
    source = "from log import SEEN\n\nFIRST = SEEN[:]\nADDED = [SEEN.append(1)]\n"
    scratch.write({"big.py": source, "log.py": "SEEN = []\n"})
    scratch.splitter("move", "big.py", "FIRST", "--to", "big_first.py")
    scratch.splitter("move", "big.py", "ADDED", "--to", "big_added.py")
    assert scratch.python("import big_added, big; print(big.FIRST)") == "[]\n"


def test_a_neighbour_that_does_not_parse_blocks_no_move(scratch):
    source = "from big_extra import N\n\n\ndef size():\n    return 1\n"
    scratch.write({"big.py": source, "big_extra.py": "N = (\n"})
    scratch.splitter("move", "big.py", "size", "--to", "sizes.py")
    assert scratch.python("import sizes; print(sizes.size())") == "1\n"


def test_pieces_find_each_other_while_their_package_has_a_kept_name(scratch):
    source = """
        import os

        # What follows keeps its old `__module__`.
        _own_name, __name__ = __name__, "os"

        def start():
            os.environ["LEVEL"] = "58"

        start()

        LEVEL = os.environ["LEVEL"]

        def level(value=LEVEL):
            return value

        __name__ = _own_name
    """
    module = '[[split.module]]\npath = "held/{}.py"\n{}\n'
    modules = module.format("setup", 'statements = ["start()"]') + module.format("levels", 'names = ["LEVEL"]')
    plan = f'version = 1\n[[split]]\nsource = "held.py"\nstay = ["start", "level"]\n{modules}'
    scratch.write({"held.py": source, "splitter-plan.toml": plan})
    scratch.splitter("apply")
    assert scratch.python("import held; print(held.level())") == "58\n"


SORTED_INTO_A_KNOT = """
    import vendor

    def parse(n=1):
        return Node.size

    @vendor.plugin
    def merge(n=1):
        return RATE + (check(n - 1) if n else 0)

    class Rule(vendor.Model):
        def total(self):
            return parse() + parse()

    RATE = 17

    @vendor.plugin
    def load():
        return 72

    def check(n=1):
        return Rule().total() + load()

    class Node(vendor.Model):
        size = RATE + 55

        def total(self):
            return Step().total()

    class Step:
        size = RATE + 21

        def total(self):
            return load()
"""


def test_sorting_one_modules_imports_must_not_make_another_start_a_cycle_wrongly(scratch):
    layout = {"batch": ["parse"], "user": ["merge", "RATE"], "route_rule": ["Rule"], "route": ["load", "check"]}
    layout |= {"route_step": ["Step"], "user_node": ["Node"]}
    modules = "".join(f'[[split.module]]\npath = "big/{name}.py"\nnames = {names}\n' for name, names in layout.items())
    plan = f'version = 1\n[[split]]\nsource = "big.py"\n{modules}'
    scratch.write({"big.py": SORTED_INTO_A_KNOT, "splitter-plan.toml": plan})
    scratch.splitter("apply")
    scratch.write({"vendor.py": "Model = object\n\n\ndef plugin(function):\n    return function\n"})
    assert scratch.python("import big; print(big.merge())") == "233\n"


def test_an_importer_goes_on_starting_a_cycle_that_an_earlier_piece_enters_late(scratch):
    source = """
        def call_peer():
            return peer.visit() + 1

        def rate():
            return 83

        def size():
            return 64

        import shop.peer as peer

        VISITED = peer.visit()
    """
    peer = "from .big import rate\n\n\ndef visit():\n    return rate()\n"
    client = "from shop.big import size\nfrom shop.big import call_peer\n"
    scratch.write({"shop/__init__.py": "", "shop/big.py": source, "shop/peer.py": peer, "client.py": client})
    scratch.splitter("move", "shop/big.py", "call_peer", "rate", "--to", "shop/calls.py", "--late-imports")
    scratch.splitter("move", "shop/big.py", "size", "--to", "shop/sizes.py")
    assert scratch.python("import client; print(client.call_peer())") == "84\n"


@pytest.mark.parametrize(
    "price", ["():\n            return render() + 1", '(by: "render" = 1):\n            return 40']
)
def test_a_repeated_import_does_not_enter_a_cycle_ahead_of_the_import_above_it(scratch, price):
    source = f"""
        def size():
            return 1

        from stock import merge
        from batch import render

        def price{price}
    """
    stock = "def merge():\n    return 39\n\n\nfrom batch import render\n"
    batch = "from stock import merge\n\n\ndef render():\n    return merge()\n"
    modules = "".join(f'[[split.module]]\npath = "big/{name}s.py"\nnames = ["{name}"]\n' for name in ("size", "price"))
    plan = f'version = 1\n[[split]]\nsource = "big.py"\n{modules}'
    scratch.write({"big.py": source, "stock.py": stock, "batch.py": batch, "splitter-plan.toml": plan})
    scratch.splitter("apply")
    assert scratch.python("import big; print(big.price(), big.price.__module__)") == "40 big.prices\n"


def test_an_import_does_not_go_last_if_a_loading_module_has_its_annotation_resolved(scratch):
    source = """
        import typing

        def parse(n: list["Batch"]): ...

        class Batch: ...

        def count():
            return len(typing.get_type_hints(parse))

        class Order:
            size = count()
    """
    layout = {"routes": ["parse", "count"], "rules": ["Batch", "Order"]}
    modules = "".join(f'[[split.module]]\npath = "big/{name}.py"\nnames = {names}\n' for name, names in layout.items())
    scratch.write({"big.py": source, "splitter-plan.toml": f'version = 1\n[[split]]\nsource = "big.py"\n{modules}'})
    assert "`Batch`" in scratch.splitter("apply", exit_code=1).output
    scratch.splitter("plan", "big.py", "--max-lines", "12", "--force")
    scratch.splitter("apply")
    assert scratch.python("import big; print(big.Order.size)") == "1\n"


def test_a_registration_does_not_leave_the_package_ahead_of_a_piece_that_imports_it(scratch):
    package = "import atexit\n\nfrom .part import first\n\n\n@atexit.register\ndef second():\n    print(2)\n"
    part = "import atexit\n\nimport big\n\n\n@atexit.register\ndef first():\n    print(big.__name__)\n"
    client = "from big import second\nfrom big.part import first\n"
    scratch.write({"big/__init__.py": package, "big/part.py": part, "client.py": client})
    refusal = scratch.splitter("move", "big/__init__.py", "second", "--to", "other.py", exit_code=1)
    assert "must run after the import at line 3" in refusal.output
    scratch.splitter("move", "big/__init__.py", "second", "--to", "big/other.py")
    assert scratch.python("import client") == "2\nbig\n"
