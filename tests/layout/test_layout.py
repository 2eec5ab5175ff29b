import random
from dataclasses import replace

import pytest

from splitter.errors import Refusal
from splitter.planning.layout import propose_layout
from splitter.planning.layout.words import plural, snake_case, stem, words
from tests.layout.briefs import brief_for, function, klass, lay_out

SHAPES = {"Shape", "Circle", "Square", "Polygon"}
READERS = {"Reader", "CsvReader", "XmlReader", "IniReader"}
FAMILIES = [
    klass("Shape"),
    klass("Reader"),
    klass("Circle", "Shape"),
    klass("CsvReader", "Reader"),
    klass("Square", "Shape"),
    klass("XmlReader", "Reader"),
    klass("Polygon", "Shape"),
    klass("IniReader", "Reader"),
]


def module_with(layout, name):
    return next((module for module, names in layout.items() if name in names), None)


def test_interleaved_families_stay_whole_and_give_their_names(scratch):
    brief = brief_for(scratch, FAMILIES, 80)
    assert lay_out(brief) == {"shapes": SHAPES, "readers": READERS}
    assert propose_layout(brief)[0].summary == ""


def test_a_private_helper_follows_its_only_user(scratch):
    parts = [function("_shape_of", lines=3), *FAMILIES[:-1], klass("IniReader", "Reader", "_shape_of")]
    assert "_shape_of" in lay_out(brief_for(scratch, parts, 80))["readers"]


def test_exceptions_get_a_module(scratch):
    errors = [f"class {name}(ValueError):\n    pass\n\n\n" for name in ("ShapeError", "ReaderError", "Stalled")]
    parts = [errors[0], *FAMILIES[:4], errors[1], *FAMILIES[4:], errors[2]]
    assert lay_out(brief_for(scratch, parts, 80))["exceptions"] == {"ShapeError", "ReaderError", "Stalled"}


def test_section_comments_divide_and_name(scratch):
    first, second = ("alpha", "bravo", "charlie", "delta"), ("echo", "foxtrot", "golf", "hotel")
    parts = ["import os\n\n# ---- Billing ----\n\n", *map(function, first), "# Shipping\n\n", *map(function, second)]
    assert lay_out(brief_for(scratch, parts, 90)) == {"billing": set(first), "shipping": set(second)}


def test_shared_words_group_and_name(scratch):
    names = [f"parse_{noun}" for noun in ("date", "table", "link", "list")]
    names += [f"render_{noun}" for noun in ("page", "menu", "title", "form")]
    layout = lay_out(brief_for(scratch, map(function, names), 70))
    assert layout == {"parsing": set(names[:4]), "rendering": set(names[4:])}


def test_what_changes_together_breaks_a_tie(scratch):
    brief = brief_for(scratch, map(function, ["alpha", "bravo", "charlie"]), 30)
    for pair, names in (({0, 1}, {"alpha", "bravo"}), ({1, 2}, {"bravo", "charlie"})):
        assert names in lay_out(replace(brief, commits=[pair] * 3)).values()


def test_a_module_is_loaded_after_what_it_calls(scratch):
    parts = [klass("Shape", "", "Reader"), *FAMILIES[1:]]
    assert list(lay_out(brief_for(scratch, parts, 80))) == ["readers", "shapes"]


def test_main_stays_if_there_is_room_and_nothing_moved_calls_it(scratch):
    parts = [*FAMILIES, function("_usage"), function("main", "_usage", "Circle")]
    brief = brief_for(scratch, parts, 80, source_room=50)
    assert set().union(*lay_out(brief).values()) == SHAPES | READERS
    assert module_with(lay_out(replace(brief, source_room=0)), "main")
    assert module_with(lay_out(brief_for(scratch, [*parts, function("again", "main")], 80, source_room=50)), "main")


def test_a_block_over_the_limit_stands_alone(scratch):
    assert lay_out(brief_for(scratch, [*FAMILIES, klass("Engine", lines=200)], 80))["engine"] == {"Engine"}


def test_a_pin_takes_along_what_stands_between(scratch):
    parts = [klass("Top"), klass("Middle", "Top"), klass("Bottom", "Middle"), *FAMILIES]
    layout = lay_out(brief_for(scratch, parts, 60, pinned={"Top": "chain", "Bottom": "chain"}))
    assert layout["chain"] == {"Top", "Middle", "Bottom"}


def test_given_names_are_filled_by_their_words(scratch):
    layout = lay_out(brief_for(scratch, FAMILIES, 200, module_names=["geometry", "reading"]))
    assert layout == {"geometry": SHAPES, "reading": READERS}


def test_modules_are_added_only_if_the_given_ones_are_full(scratch):
    assert lay_out(brief_for(scratch, FAMILIES, 200, module_names=["reading"])) == {"reading": SHAPES | READERS}
    assert lay_out(brief_for(scratch, FAMILIES, 60, module_names=["reading"])) == {"shapes": SHAPES, "reading": READERS}


def test_a_given_name_that_promises_a_kind_takes_no_overflow(scratch):
    parts = ["class Stalled(ValueError):\n    pass\n\n\n", *FAMILIES]
    layout = lay_out(brief_for(scratch, parts, 70, module_names=["reading", "errors"]))
    assert layout == {"errors": {"Stalled"}, "shapes": SHAPES, "reading": READERS}


def test_a_constant_does_not_pull_its_user_into_the_constants(scratch):
    parts = ["SIDES = 4\nMARGIN = 2\n", *FAMILIES[:-2], klass("Polygon", "Shape", "SIDES"), FAMILIES[-1]]
    layout = lay_out(brief_for(scratch, parts, 200, module_names=["geometry", "reading", "constants"]))
    assert layout == {"constants": {"SIDES", "MARGIN"}, "geometry": SHAPES, "reading": READERS}


def test_helpers_of_several_test_modules_are_in_none_of_them(scratch):
    tests = [f"test_{topic}_{case}" for topic in ("login", "search") for case in ("empty", "long", "twice", "slow")]
    parts = [function("connect"), *(function(name, "connect") for name in tests)]
    layout = lay_out(brief_for(scratch, parts, 75, path="test_big.py"))
    assert layout == {"helpers": {"connect"}, "login": set(tests[:4]), "search": set(tests[4:])}


def test_names_that_are_not_free_are_passed_over(scratch):
    layout = lay_out(brief_for(scratch, FAMILIES, 80, is_free=lambda name: name != "shapes"))
    assert SHAPES in layout.values()
    with pytest.raises(Refusal, match="no name is free"):
        propose_layout(brief_for(scratch, FAMILIES, 80, is_free=lambda name: False))


def test_only_the_members_are_placed(scratch):
    proposals = propose_layout(brief_for(scratch, FAMILIES, 80), members={0, 2, 4})
    assert [proposal.blocks for proposal in proposals] == [(0, 2, 4)]


@pytest.mark.parametrize("seed", range(16))
def test_any_module_gets_a_layout_that_fits_and_loads(scratch, seed):
    chance = random.Random(seed)
    topics = ["cart", "user", "mail", "tax", "log"]
    names = [f"{chance.choice(topics)}_{number}" for number in range(600 if seed < 1 else chance.randint(1, 60))]
    parts, classes = [], [""]
    for number, name in enumerate(names):
        calls, kind = chance.choices(names, k=chance.randint(0, 2)), chance.random()
        if kind < 0.4:
            parts.append(klass(name, chance.choice(classes), *calls, lines=chance.randint(5, 40)))
            classes.append(name)
        elif kind < 0.7 or not number:
            parts.append(function(name, *calls, lines=chance.randint(4, 30)))
        else:
            parts.append(f"{name} = [{chance.choice(names[:number])}, {'globals()' if kind > 0.98 else ''}]\n")
    given = chance.sample(topics, chance.choice([0, 0, 3]))
    brief = brief_for(scratch, parts, chance.choice([30, 100, 400]), module_names=given, source_room=seed)
    assert lay_out(brief) == lay_out(brief)


def test_words():
    assert words("_getHTTPHeaderFor") == ["http", "header"]
    assert len({stem(word) for word in ("parse", "parser", "parsing", "parsed")}) == 1
    assert [plural(word) for word in ("class", "policy", "key", "data")] == ["classes", "policies", "keys", "data"]
    assert [words(name) for name in ("ETagMixin", "IPv4Address", "KBItem", "URLs")] == [
        ["etag", "mixin"],
        ["ipv4", "address"],
        ["kb", "item"],
        ["urls"],
    ]
    assert stem("ipv6") == stem("ip")
    assert snake_case("_Base64HTTPCodec") == "base64_http_codec"


def test_a_heading_names_its_module_as_it_stands(scratch):
    money = [function(name) for name in ("round_money", "parse_money", "format_money")]
    levels = [function(name) for name in ("alpha", "bravo", "charlie")]
    parts = ["import os\n\n# Money\n\n", *money, "# Level related stuff\n\n", *levels]
    assert set(lay_out(brief_for(scratch, parts, 60))) == {"money", "level"}


def test_the_class_that_the_source_is_named_after_keeps_its_name(scratch):
    assert lay_out(brief_for(scratch, [*FAMILIES, klass("Client", lines=70)], 80, "client.py"))["client"] == {"Client"}


def test_a_mixin_with_some_methods_of_one_class_names_its_module(scratch):
    mixins = [klass(f"_Engine{work}Mixin", lines=60) for work in ("Cooling", "Ignition")]
    brief = brief_for(scratch, [*mixins, klass("Engine", "_EngineCoolingMixin, _EngineIgnitionMixin", lines=60)], 80)
    assert list(lay_out(brief)) == ["cooling", "ignition", "engine"]
    assert propose_layout(brief)[0].summary == "The cooling methods of `Engine`."


def test_a_table_of_more_than_one_module_holds_stays_in_the_source(scratch):
    table = f"KINDS = [{', '.join(sorted(SHAPES | READERS))}]\n"
    layout = lay_out(brief_for(scratch, [*FAMILIES, table], 80, source_room=50))
    assert set().union(*layout.values()) == SHAPES | READERS


def test_classes_that_differ_in_a_middle_word_stay_together(scratch):
    first, second = klass("EtagCircleMixin", "", "Circle", "Shape"), klass("EtagCsvMixin", "", "CsvReader", "Reader")
    layout = lay_out(brief_for(scratch, [*FAMILIES[::2], first, *FAMILIES[1::2], second], 100))
    assert module_with(layout, "EtagCircleMixin") == module_with(layout, "EtagCsvMixin")


def test_a_function_that_one_class_is_built_with_goes_with_it(scratch):
    owners = {"Cookie": "make_text_field", "Policy": "make_date_field", "Basket": "make_size_field"}
    makers = [function(maker, "_field", lines=12) for maker in owners.values()]
    classes = [f"{klass(name, lines=110).rstrip()}\n    x = {maker}()\n\n\n" for name, maker in owners.items()]
    layout = lay_out(brief_for(scratch, [function("_field"), *makers, *classes], 200))
    assert all(module_with(layout, name) == module_with(layout, maker) for name, maker in owners.items())
