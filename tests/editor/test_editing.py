"""The planner's answers to edits. Whatever it accepts, `apply` carries out."""

import random
import tomllib
from contextlib import suppress

import pytest

from splitter.api.editing import PlanChanged, PlanEditor
from splitter.errors import SplitterError
from tests.editor.conftest import PLAN, PROBE, SOURCE

PRICES, STOCK, OLD = "shop/big/prices.py", "shop/big/stock.py", "shop/big.py"


def units(editor, *labels):
    return [unit.index for unit in editor.current.arrangements[0].facts.units if unit.label in labels]


def names(editor):
    return {module.path: set(module.names) for module in editor.current.splits[0].modules}


def test_what_only_works_together_moves_together(shop):
    editor = PlanEditor(None)
    editor.move(0, units(editor, "count"), STOCK)
    assert {"count", "counter"} <= names(editor)[STOCK]
    assert "`counter` came along: it must be in one module with `count`" in editor.current.came_along[0]


def test_a_move_that_would_make_an_import_cycle_brings_along_the_least_that_avoids_it(shop):
    editor = PlanEditor(None)
    editor.move(0, units(editor, "DOUBLE_RATE"), STOCK)
    assert editor.current.came_along == ()
    editor.undo()
    editor.move(0, units(editor, "RATE"), STOCK)
    assert {"RATE", "DOUBLE_RATE"} <= names(editor)[STOCK] and "price_net" in names(editor)[PRICES]
    assert "`DOUBLE_RATE`" in " ".join(editor.current.came_along)
    assert not editor.current.arrangements[0].problem


def test_what_must_stay_is_refused_with_its_line(shop):
    shop.write(
        {
            OLD: SOURCE + '\n\nif __name__ == "__main__":\n    print(counter, __name__)\n',
            "splitter-plan.toml": PLAN.replace("big/", ""),
        }
    )
    editor = PlanEditor(None)
    with pytest.raises(SplitterError, match=r"shop/big.py:\d+: `if __name__.* can't move: it "):
        editor.move(0, [len(editor.current.arrangements[0].facts.units) - 1], "shop/stock.py")
    assert editor.is_saved and len(editor.done) == 1


@pytest.mark.parametrize("name", ["", "class", "../up", "/root", "a b", "stock", "Stock", "label", "stock/inner"])
def test_a_bad_name_changes_nothing(shop, name):
    editor = PlanEditor(None)
    with pytest.raises(SplitterError):
        editor.rename(0, PRICES, name, "")
    assert editor.is_saved


def test_a_docstring_does_not_go_on_naming_what_has_left(shop):
    editor = PlanEditor(None)
    editor.move(0, units(editor, "Price", "Stock"), OLD)
    prices, stock = editor.current.splits[0].modules
    assert "`Price`" not in prices.summary and "`price_" in prices.summary
    assert stock.summary == "What is on the shelves."


def test_saving_twice_keeps_comments_and_line_endings_but_never_overwrites(shop):
    plan = shop.root / "splitter-plan.toml"
    plan.write_bytes(plan.read_bytes().replace(b"\n", b"\r\n"))
    editor = PlanEditor(None)
    editor.move(0, units(editor, "price_net"), STOCK)
    editor.save()
    editor.rename(0, PRICES, "money", "Money.")
    editor.save()
    assert b'"price_net",  # before tax\r\n' in plan.read_bytes() and b"# Agreed with" in plan.read_bytes()
    assert tomllib.loads(plan.read_text())["split"][0]["module"][0]["other-names"] == ["prices", "pricing"]
    plan.write_text(PLAN + "# mine\n")
    editor.undo()
    with pytest.raises(PlanChanged):
        editor.save()
    assert plan.read_text() == PLAN + "# mine\n"


def test_a_plan_with_an_import_cycle_opens_and_can_be_mended(shop):
    shop.write({"splitter-plan.toml": PLAN.replace('    "RATE",\n', "").replace('["Stock",', '["RATE", "Stock",')})
    editor = PlanEditor(None)
    assert editor.current.arrangements[0].problem
    editor.move(0, units(editor, "RATE"), PRICES)
    assert not editor.current.arrangements[0].problem


@pytest.mark.parametrize("seed", range(4))
def test_random_edits_give_a_plan_that_applies(shop, seed):
    before, chance = shop.python(PROBE), random.Random(seed)
    if seed % 2:
        shop.write({"splitter-plan.toml": PLAN.replace("big/", "")})
    editor = PlanEditor(None)
    for number in range(25):
        paths = [*names(editor), OLD]
        some = chance.sample(range(2, len(editor.current.arrangements[0].facts.units)), 2)
        edit, *arguments = chance.choice(
            [
                *[(editor.move, 0, some, chance.choice(paths))] * 4,
                (editor.add, 0, f"part{number}", some),
                (editor.merge, 0, chance.choice(paths), chance.choice(paths)),
                (editor.undo,),
            ]
        )
        with suppress(SplitterError):
            edit(*arguments)
    assert not editor.is_saved
    editor.save()
    shop.splitter("apply")
    assert shop.python(PROBE) == before
    for module in editor.current.arrangements[0].described.modules:
        assert len(shop.read(module.path).splitlines()) == module.lines
