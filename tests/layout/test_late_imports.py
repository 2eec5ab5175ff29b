import random

import pytest

from splitter.planning.layout.grouping import Group
from splitter.planning.layout.late_imports import save_late_imports
from splitter.planning.layout.loading import hard_needs
from splitter.planning.layout.profiles import read_profiles
from tests.layout.briefs import brief_for, function, klass


def after_moves(scratch, parts, groups, max_lines=100, **options):
    """The names in each module, in load order, and the calls that go against that order."""
    brief = brief_for(scratch, parts, max_lines, **options)
    blocks = brief.graph.blocks
    index = {block.names[0]: block.index for block in blocks}
    given = [tuple(index[name] for name in group.split()) for group in groups]
    named = [Group(group, next(filter(None, map(brief.pinned.get, group)), None)) for group in given]
    found = save_late_imports(brief, read_profiles(brief.graph, index.values()), hard_needs(brief.graph), named)
    place = {each: number for number, group in enumerate(found) for each in group.blocks}
    assert sorted(each for group in found for each in group.blocks) == sorted(index.values())
    assert all(place[needed] <= place[block.index] for block in blocks for needed in block.needs)
    assert all(brief.fits(group.blocks) for group in found)
    cuts = [(b.names[0], blocks[used].names[0]) for b in blocks for used in b.calls if place[used] > place[b.index]]
    return [{blocks[each].names[0] for each in group.blocks} for group in found], cuts


OPTIONS = [function("_label", lines=4), klass("Base", "", "_label", lines=60), klass("Option", "Base", lines=60)]


def test_a_helper_moves_to_the_earlier_module_that_calls_it(scratch):
    assert after_moves(scratch, OPTIONS, ["Base", "_label Option"]) == ([{"_label", "Base"}, {"Option"}], [])


def test_a_pinned_helper_stays(scratch):
    _, cuts = after_moves(scratch, OPTIONS, ["Base", "_label Option"], pinned={"_label": "options"})
    assert cuts == [("Base", "_label")]


def test_helpers_get_an_early_module_if_their_caller_has_no_room(scratch):
    helpers = [function(name, lines=8) for name in ("_left", "_right")]
    parts = [*helpers, klass("Base", "", "_left", "_right", lines=88), klass("Option", "Base", lines=60)]
    assert after_moves(scratch, parts, ["Base", "_left _right Option"]) == (
        [{"_left", "_right"}, {"Base"}, {"Option"}],
        [],
    )


def test_a_stray_subclass_leaves_the_module_that_its_base_calls(scratch):
    parts = [klass("Store", lines=60), klass("Parser", "", "Store", lines=60), klass("Safe", "Parser", lines=4)]
    assert after_moves(scratch, parts, ["Store Safe", "Parser"]) == ([{"Store"}, {"Parser", "Safe"}], [])


def test_a_family_is_not_scattered_to_save_a_cut(scratch):
    parts = [klass("Shape", "", "Pen", lines=60), klass("Dot", "Shape", lines=4), klass("Pen", "", "Dot", lines=60)]
    modules, cuts = after_moves(scratch, parts, ["Shape Dot", "Pen"])
    assert {"Shape", "Dot"} in modules and len(cuts) == 1


@pytest.mark.parametrize("seed", range(20))
def test_moves_never_add_cuts(scratch, seed):
    chance = random.Random(seed)
    names = [f"{chance.choice(['_', ''])}work_{number}" for number in range(24)]
    parts = [function(name, *chance.sample(names, 2), lines=chance.randint(4, 12)) for name in names]
    groups = [" ".join(names[start::4]) for start in range(4)]
    _, cuts = after_moves(scratch, parts, groups, 130)
    pinned = {name: f"fixed_{number % 4}" for number, name in enumerate(names)}
    assert len(cuts) <= len(after_moves(scratch, parts, groups, 130, pinned=pinned)[1])
