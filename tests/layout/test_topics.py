from dataclasses import replace

from splitter.planning.layout import propose_layout
from tests.layout.briefs import brief_for, function, klass, lay_out
from tests.layout.test_layout import FAMILIES, module_with


def test_functions_go_by_their_noun_and_not_their_verb(scratch):
    nouns = ("invoice", "parcel", "voucher")
    parts = [function(f"{verb}_{noun}", lines=22) for verb in ("parse", "dump") for noun in nouns]
    assert lay_out(brief_for(scratch, parts, 110)) == {noun: {f"parse_{noun}", f"dump_{noun}"} for noun in nouns}


def test_a_class_keeps_its_companion(scratch):
    nouns = ("Book", "Shelf", "Loan")
    parts = [klass(noun + ending, lines=22) for ending in ("", "Manager") for noun in nouns]
    assert lay_out(brief_for(scratch, parts, 80)) == {noun.lower(): {noun, f"{noun}Manager"} for noun in nouns}


def test_an_alias_goes_with_its_target(scratch):
    layout = lay_out(brief_for(scratch, [*FAMILIES, "Box = Square\nCsv = CsvReader\n"], 80))
    assert (module_with(layout, "Box"), module_with(layout, "Csv")) == ("shapes", "readers")


def test_classes_go_by_their_noun_where_a_prefix_is_too_common(scratch):
    nouns = ("Badge", "Hook", "Label", "Member")
    parts = [klass(owner + noun, lines=25) for owner in ("Shop", "Team") for noun in nouns]
    assert lay_out(brief_for(scratch, parts, 100)) == {f"{n.lower()}s": {f"Shop{n}", f"Team{n}"} for n in nouns}


def test_a_model_goes_with_the_one_that_it_names_in_a_string(scratch):
    def model(name, other):
        return f'class {name}:\n    link = "{other}"\n' + "    pass\n" * 25 + "\n\n"

    parts = [model("Author", ""), model("Depot", ""), model("Essay", "Author"), model("Truck", "fleet.Depot")]
    assert {"Author", "Essay"} in lay_out(brief_for(scratch, parts, 80)).values()


def test_loose_functions_among_classes_share_one_module(scratch):
    helpers = ["flatten_rows", "quote_text", "retry_call"]
    classes = [klass(name, lines=90) for name in ("Engine", "Gearbox", "Wheel")]
    parts = [part for name, each in zip(helpers, classes, strict=True) for part in (function(name, lines=12), each)]
    assert lay_out(brief_for(scratch, parts, 100)) == {
        "utils": set(helpers),
        "engine": {"Engine"},
        "gearbox": {"Gearbox"},
        "wheel": {"Wheel"},
    }


def test_only_what_others_derive_from_is_the_base(scratch):
    parts = [klass("Field", lines=70), *(klass(name, "Field", lines=70) for name in ("Text", "Money", "Period"))]
    layout = lay_out(brief_for(scratch, parts, 80, "fields.py"))
    assert layout == {"base": {"Field"}, "text": {"Text"}, "money": {"Money"}, "period": {"Period"}}


def test_a_package_without_plurals_gets_none(scratch):
    brief = brief_for(scratch, FAMILIES, 80, neighbours=["canvas_item", "colour", "font", "pen", "window"])
    assert set(lay_out(brief)) == {"shape", "reader"}
    assert set(lay_out(replace(brief, neighbours=["colours", "fonts", "pens", "main", "window"]))) == {
        "shapes",
        "readers",
    }


def test_a_heading_is_the_docstring(scratch):
    first, second = ("alpha", "bravo", "charlie"), ("echo", "foxtrot", "golf")
    parts = ["import os\n\n# Billing of resellers\n\n", *map(function, first), "# Shipping\n\n", *map(function, second)]
    summaries = {each.name: each.summary for each in propose_layout(brief_for(scratch, parts, 60))}
    assert summaries == {"billing": "Billing of resellers.", "shipping": ""}


def test_definitions_that_must_keep_their_order_are_cut_between_topics(scratch):
    names = [f"{verb}_{noun}" for noun in ("invoice", "parcel", "voucher") for verb in ("send", "list", "drop", "view")]
    parts = ["from somewhere import hook\n\n\n", *(f"@hook\n{function(name)}" for name in names)]
    layout = lay_out(brief_for(scratch, parts, 130))
    assert list(layout.values()) == [set(names[:4]), set(names[4:8]), set(names[8:])]


def test_an_applications_set_up_gets_a_module_and_its_last_step_stays(scratch):
    set_up = "import web\n\nweb.load_settings()\napp = web.App()\napp.config.update(debug=True)\ndb = web.Db(app)\n\n\n"
    views = [
        f"@app.route\n{function(f'{verb}_{noun}', 'db.query')}"
        for noun in ("cart", "mail")
        for verb in ("show", "drop")
    ]
    layout = lay_out(brief_for(scratch, [set_up, *views, "with app.context():\n    db.create()\n"], 45, source_room=9))
    assert layout == {"app": {"app", "db"}, "cart": {"show_cart", "drop_cart"}, "mail": {"show_mail", "drop_mail"}}


def test_a_module_that_is_mostly_one_class_is_named_for_it(scratch):
    parts = [
        klass("Application", "", "_PageModule", "_LinkModule", lines=70),
        *(klass(name, lines=5) for name in ("_PageModule", "_LinkModule")),
        klass("Socket", lines=90),
    ]
    assert set(lay_out(brief_for(scratch, parts, 100))) == {"application", "socket"}


def test_a_private_class_goes_with_its_base_and_not_with_its_only_user(scratch):
    parts = [klass("Server", "", "_Clock", lines=80), klass("Widget", lines=30), klass("_Clock", "Widget", lines=6)]
    assert {"Widget", "_Clock"} in lay_out(brief_for(scratch, parts, 110)).values()


def test_the_base_of_one_family_among_several_is_named_for_its_class(scratch):
    families = {"Command": ("Group", "Chain"), "Parameter": ("Option", "Argument"), "Stream": ("Pipe", "Tape")}
    parts = [klass(base, lines=70) for base in families]
    parts += [klass(name, base, lines=70) for base, names in families.items() for name in names]
    assert {"command", "parameter", "stream"} <= set(lay_out(brief_for(scratch, parts, 80)))


def test_functions_without_a_common_noun_are_named_for_their_libraries(scratch):
    network = {"dotted_mask": "socket.inet_ntoa", "is_reachable": "socket.socket", "own_host": "socket.gethostname"}
    files = {"unpack": "shutil.copy", "atomic_open": "tempfile.mkstemp", "wipe": "shutil.rmtree"}
    parts = ["import shutil, socket, tempfile\n\n\n", *(function(*each) for each in (network | files).items())]
    assert lay_out(brief_for(scratch, parts, 60, "utils.py")) == {"network": set(network), "files": set(files)}


def test_wrappers_are_named_decorators(scratch):
    names = {"authenticated", "retrying", "cached"}
    body = "    def wrapper():\n" + "        method()\n" * 6 + "    return wrapper\n\n\n"
    parts = [klass("Server", lines=90), *(f"def {name}(method):\n{body}" for name in sorted(names))]
    assert lay_out(brief_for(scratch, parts, 100))["decorators"] == names
