import random

import pytest

from splitter.planning.blocks import build_blocks
from splitter.planning.brief import Brief
from splitter.planning.registry import literals_to_split, propose_registry_layout
from tests.registry.support import OP, TOPICS, entry, facts_of, function, home, interleaved, keys, lay_out, literal


def table(count, first="", last=""):
    return f"TABLE = {{\n{first}" + "".join(f"    'row{i}': {i},\n" for i in range(count)) + f"{last}}}\n"


@pytest.mark.parametrize(
    ("text", "max_lines", "max_bytes", "expected"),
    [
        (table(100), 200, 10_000, []),
        (table(100), 100, 10_000, ["TABLE"]),
        (table(100), 200, 1_000, ["TABLE"]),
        (interleaved(), 160, 100_000, ["op_db"]),
        (interleaved(), 400, 100_000, []),
    ],
    ids=["fits", "lines", "bytes", "with its imports", "fits with its helpers"],
)
def test_only_a_literal_that_cannot_move_whole_is_split(scratch, text, max_lines, max_bytes, expected):
    facts = facts_of(scratch, text)
    assert [facts.units[index].label for index in literals_to_split(facts, max_lines, max_bytes)] == expected


def test_entries_leave_in_consecutive_runs_with_their_own_helpers(scratch):
    layout = lay_out(scratch, interleaved(), 120)
    assert list(layout.items())[:2] == [("core", ["Op"]), ("utils", ["shape"])]
    ordered = [f"{topic}.op{number}" for number in range(12) for topic in TOPICS]
    assert [key for labels in layout.values() for key in keys(labels)] == ordered
    assert all(home(layout, f"op_db[{key}]") == home(layout, "sample_" + key.replace(".op", "_")) for key in ordered)
    assert home(layout, "op_db") is None


def test_runs_end_where_topics_do_and_are_named_for_them(scratch):
    entries = [entry(f"{topic}.op{i}") for topic, count in zip(TOPICS, (20, 11, 16), strict=True) for i in range(count)]
    layout = lay_out(scratch, OP + literal("op_db", entries), 110)
    assert [(name, len(labels)) for name, labels in layout.items()][1:] == [
        ("definitions/linalg", 20),
        ("definitions/fft", 11),
        ("definitions/special", 16),
    ]


def test_section_comments_are_borders_and_names(scratch):
    sections = {"Garden tools": 18, "Kitchen": 12, "Spare parts": 17}
    entries = [
        f"    # --- {title} ---\n" * (i == 0) + entry(f"item{number}x{i}")
        for number, (title, count) in enumerate(sections.items())
        for i in range(count)
    ]
    layout = lay_out(scratch, OP + literal("stock", entries), 110)
    assert list(layout)[1:] == ["definitions/garden_tools", "definitions/kitchen", "definitions/spare_parts"]


def test_a_plain_table_gets_no_folder_and_is_named_by_range(scratch):
    assert list(lay_out(scratch, table(120), 100)) == ["table_row0_to_row59", "table_row60_to_row119"]


def test_the_byte_limit_cuts_too(scratch):
    assert len(lay_out(scratch, table(300), 1000, max_bytes=2200)) == 3


def test_regrouping_gathers_topics_in_their_order(scratch):
    layout = lay_out(scratch, interleaved(), 150, regroup=True)
    assert set(layout) == {"core", "utils", *(f"definitions/{topic}" for topic in TOPICS)}
    for topic in TOPICS:
        assert keys(layout[f"definitions/{topic}"]) == [f"{topic}.op{number}" for number in range(12)]
        assert home(layout, f"sample_{topic}_3") == f"definitions/{topic}"


def test_topics_gather_across_literals_past_a_shared_prefix(scratch):
    def entries(prefix):
        return [entry(f"{prefix}{topic}.op{i}") for i in range(13) for topic in TOPICS]

    layout = lay_out(
        scratch, OP + literal("op_db", entries("")) + literal("ref_db", entries("_refs.")), 150, regroup=True
    )
    assert home(layout, "op_db[fft.op1]") == home(layout, "ref_db[_refs.fft.op7]") == "definitions/fft"


def test_without_prefixes_the_constructor_is_the_topic(scratch):
    classes = OP + "class UnaryOp(Op):\n    pass\n\n\nclass BinaryOp(Op):\n    pass\n\n\n"
    entries = [entry(f"f{i}", made=("UnaryOp", "BinaryOp")[i % 2]) for i in range(40)]
    layout = lay_out(scratch, classes + literal("op_db", entries), 120, regroup=True)
    assert home(layout, "op_db[f0]") == home(layout, "UnaryOp") == "definitions/unary"
    assert layout["core"] == ["Op"]


def test_a_topic_over_the_limit_is_divided_by_words(scratch):
    entries = [entry(f"nn.{word}_v{i}") for i in range(15) for word in ("conv", "pool")]
    entries += [entry(f"fft.op{i}") for i in range(10)]
    layout = lay_out(scratch, OP + literal("op_db", entries), 100, regroup=True)
    assert set(layout) == {"core", "definitions/nn_conv", "definitions/nn_pool", "definitions/fft"}


@pytest.mark.parametrize("last", ["    'a.k0': 9,\n", "    **BASE,\n"])
def test_a_dict_whose_keys_may_replace_each_other_is_not_regrouped(scratch, last):
    rows = [f"{topic}.k{i}" for i in range(40) for topic in "abc"]
    text = "BASE = {}\nTABLE = {\n" + "".join(f"    {key!r}: 0,\n" for key in rows) + last + "}\n"
    layout = lay_out(scratch, text, 80, regroup=True)
    assert [key for labels in layout.values() for key in keys(labels)][:-1] == rows


def test_names_that_are_taken_are_avoided(scratch):
    layout = lay_out(scratch, interleaved(), 150, taken={"core", "utils", "definitions/fft"}, regroup=True)
    assert [home(layout, label) for label in ("Op", "shape", "op_db[fft.op0]")] == [
        "base",
        "helpers",
        "definitions/fft_ops",
    ]


def test_an_unused_helper_joins_its_namesake_or_its_neighbour(scratch):
    text = interleaved().replace("op_db = [", function("reference_solve") + "op_db = [")
    text = text.replace("linalg.op2", "linalg.solve").replace(
        "def sample_special_5", function("spare") + "def sample_special_5"
    )
    layout = lay_out(scratch, text, 150, regroup=True)
    assert (home(layout, "reference_solve"), home(layout, "spare")) == ("definitions/linalg", "definitions/fft")


def test_what_derives_from_the_literal_stays_beside_it(scratch):
    text = interleaved() + "names = [op.name for op in op_db]\n\n\n" + function("count", "len(op_db)")
    layout = lay_out(scratch, text, 150, source_room=50)
    assert [home(layout, label) for label in ("op_db", "names", "count")] == [None] * 3


def test_entries_that_read_an_earlier_literal_load_after_it(scratch):
    later = [entry(f"{topic}.ref{i}", "op_db[0]") for i in range(13) for topic in TOPICS]
    layout = lay_out(scratch, interleaved() + literal("ref_db", later), 150, inside=False, regroup=True)
    first, gathered, second = (home(layout, label) for label in ("op_db[fft.op0]", "op_db", "ref_db[fft.ref0]"))
    assert list(layout).index(first) < list(layout).index(gathered) < list(layout).index(second)


def test_shared_helpers_that_overflow_are_divided_by_name(scratch):
    names = [f"{kind}_{word}{i}" for i in range(14) for kind, word in (("sample", "input"), ("check", "result"))]
    entries = [entry(f"op{i}", names[i % len(names)]) for i in range(2 * len(names))]
    layout = lay_out(scratch, OP + "".join(map(function, names)) + literal("op_db", entries), 100)
    assert {home(layout, name) for name in names[::2]}.isdisjoint(home(layout, name) for name in names[1::2])


def test_an_ordinary_module_keeps_its_code_if_there_is_room(scratch):
    text = table(150) + "\n\n" + "".join(function(f"lookup_{i}", "TABLE") for i in range(20))
    assert all(
        label.startswith("TABLE[")
        for labels in lay_out(scratch, text, 100, source_room=90).values()
        for label in labels
    )
    crowded = lay_out(scratch, text, 100, source_room=10)
    assert home(crowded, "lookup_3") not in (None, "utils") and home(crowded, "TABLE")


def test_pinned_blocks_go_where_they_are_sent(scratch):
    pins = {"op_db[fft.op3]": "odd", "Op": "model", "sample_fft_9": "utils"}
    layout = lay_out(scratch, interleaved(), 150, pinned=pins, regroup=True)
    assert {label: home(layout, label) for label in pins} == pins
    assert (home(layout, "sample_fft_3"), home(layout, "shape")) == ("odd", "utils")


@pytest.mark.parametrize("regroup", [False, True])
def test_modules_that_the_user_names_are_filled(scratch, regroup):
    layout = lay_out(scratch, interleaved(), 150, module_names=["fft", "linalg_ops", "extras"], regroup=regroup)
    assert keys(layout["fft"]) == [f"fft.op{number}" for number in range(12)]
    assert home(layout, "op_db[linalg.op4]") == "linalg_ops"
    assert home(layout, "op_db[special.op4]") == "extras"


@pytest.mark.parametrize(
    "spell", ["{}".format, 'a"""\\{}'.format, "日本{}".format, lambda i: "class", lambda i: "+" * i]
)
def test_any_key_gives_a_valid_name_and_docstring(scratch, spell):
    assert len(lay_out(scratch, OP + literal("op_db", [entry(spell(i)) for i in range(60)]), 80, regroup=True)) > 3


def random_registry(rng):
    text, names = "import logging\n\nSEEN = []\n\n\n" + OP, ["None"]
    for part in range(rng.randint(1, 3)):
        for number in range(rng.randint(0, 30)):
            name, used = f"{rng.choice(['sample', 'check'])}_{part}_{number}", rng.choice(names)
            text += rng.choice(
                [
                    *[function(name, used)] * 4,
                    function(name, f"db{rng.randint(0, part)}"),
                    f"{name} = [{used}]\n",
                    f"class {name}(Op):\n    kept = {used}\n",
                    f"{name} = SEEN.append({used})\n",
                    f"{name} = globals().get('x')\n"
                    if rng.random() < 0.1
                    else f"{name} = logging.getLogger(__name__)\n",
                    literal(name, [f"    {used},\n"] * 31) if rng.random() < 0.3 else f"{name} = 1\n",
                ]
            )
            names.append(name)
        samples = names + ["SEEN.append(1)"] * rng.randint(0, 1)
        entries = [entry(f"{rng.choice(TOPICS)}.op{i}", rng.choice(samples)) for i in range(rng.randint(30, 50))]
        text += literal(f"db{part}", entries)
        names += [f"db{part}"] * rng.randint(0, 1)
    return text


@pytest.mark.parametrize("seed", range(20))
def test_a_random_registry_gets_a_layout_that_loads_and_fits(scratch, seed):
    rng = random.Random(seed)
    text, wishes = random_registry(rng), {"regroup": rng.random() < 0.5, "source_room": rng.choice([0, 60])}
    layout = lay_out(scratch, text, 110, inside=seed % 2 == 0, **wishes)
    assert layout == lay_out(scratch, text, 110, inside=seed % 2 == 0, **wishes)


def test_a_pinned_module_takes_in_what_would_form_a_cycle_with_it(scratch):
    pins = {"Op": "extremes", "op_db[fft.op3]": "extremes"}
    text = interleaved().replace("def shape()", "def shape(made=Op)").replace("sample_fft_3,", "shape,")
    assert lay_out(scratch, text, 150, pinned=pins)["extremes"] == ["Op", "shape", "op_db[fft.op3]"]


def test_a_literal_named_by_one_letter_lends_it_to_no_module(scratch):
    layout = lay_out(scratch, table(120).replace("TABLE", "T"), 100)
    assert list(layout) == ["row0_to_row59", "row60_to_row119"]


def test_lambdas_that_read_their_literal_fill_the_first_module(scratch):
    text = "TABLE = {\n" + "".join(f"    'row{i}': lambda: TABLE,\n" for i in range(120)) + "}\n"
    first, second = (len(keys(labels)) for labels in lay_out(scratch, text, 100).values() if keys(labels))
    assert first > 2 * second


def test_unused_code_is_named_for_the_table_that_it_fills(scratch):
    filling = "".join(f"tools_by_kind[{i}] = spare_{i}\n" for i in range(6))
    spares = "".join(function(f"{word}_{i}") for i in range(6) for word in ("spare", "other"))
    layout = lay_out(scratch, f"{interleaved()}\n\n{spares}tools_by_kind = {{}}\n{filling}", 150)
    assert home(layout, "tools_by_kind") == "tools"


def test_tied_statements_may_stay_on_both_sides_of_one_that_must(scratch):
    text = interleaved() + "(first, count) = op_db[0], 1\n__all__ = [first.name]\ncount += 1\n"
    graph = build_blocks(facts := facts_of(scratch, text), True, literals_to_split(facts, 150, 1_000_000))
    proposals = propose_registry_layout(Brief(graph, 150, 1_000_000, lambda name: True, source_room=50, regroup=True))
    assert {each.name for each in proposals} == {"core", "utils", *(f"definitions/{topic}" for topic in TOPICS)}


def test_an_argument_with_a_few_values_is_the_topic(scratch):
    kinds = ("audio", "video", "text")
    entries = [entry(f"c{i}", f"None, kind={kinds[i % 3]!r}") for i in range(60)]
    layout = lay_out(scratch, OP + literal("op_db", entries), 110, regroup=True)
    assert set(layout) == {"core", *(f"definitions/{kind}" for kind in kinds)}


def test_the_remaining_entries_are_gathered_by_their_words_and_helpers(scratch):
    names = ["split", "stack", *(side + word for side in "abcdefghij" for word in ("split", "stack"))]
    lone = [f"{first}{second}x" for first in "klm" for second in "nopqrstuv"]
    entries = [*map(entry, names), entry("drop", "draw_random"), entry("pick", "draw_random"), *map(entry, lone)]
    text = OP + function("draw_random") + literal("op_db", [*entries, entry("zsplit", "cut"), entry("chop", "cut")])
    layout = lay_out(scratch, function("cut") + text, 100, regroup=True)
    found = [home(layout, f"op_db[{key}]") for key in ("bsplit", "bstack", "pick")]
    assert found == ["definitions/split", "definitions/stack", "definitions/random"]


def test_long_ranges_are_shortened_to_letters(scratch):
    rows = "".join(f"    '{letter}{'x' * 20}{i}': 0,\n" for letter in "abcd" for i in range(30))
    assert list(lay_out(scratch, f"WORDS = {{\n{rows}}}\n", 100)) == ["words_a_to_b", "words_c_to_d"]


def test_remaining_entries_of_two_literals_share_few_modules(scratch):
    lone = [f"{first}{second}x" for first in "klm" for second in "nopqrstuvw"]
    first = literal("op_db", [*map(entry, lone), *(entry(f"fft.op{i}") for i in range(10))])
    second = literal("ref_db", [entry(f"_refs.{key}") for key in lone])
    assert len(lay_out(scratch, OP + first + second, 110, regroup=True)) <= 5
