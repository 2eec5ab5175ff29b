import tomllib

import pytest

import splitter
from splitter.errors import UsageError
from tests.layout.briefs import function
from tests.layout.test_layout import FAMILIES

HELPERS = [function(name) for name in ("parse_date", "parse_link", "parse_list", "render_page")]
TIED = "parse_count = 0\n\n\ndef render_more():\n    global parse_count\n    parse_count += 1\n"


def planned(scratch, neighbours):
    files = {f"shop/{name}.py": "" for name in ("__init__", *neighbours)}
    scratch.write({"pyproject.toml": "", **files, "shop/big.py": "".join(FAMILIES)})
    plan = splitter.plan(scratch.root / "shop/big.py", max_lines=80)
    with open(plan.path, "rb") as file:
        return tomllib.load(file)["split"][0]["module"]


def test_new_modules_are_private_where_the_package_keeps_its_own_so(scratch):
    modules = planned(scratch, ["_colours", "_fonts", "_pens", "_tools", "_windows"])
    assert [module["path"] for module in modules] == ["shop/big/_shapes.py", "shop/big/_readers.py"]
    assert all(name.startswith("_") for module in modules for name in module["other-names"])


def test_the_plan_offers_other_names(scratch):
    assert "circle" in planned(scratch, [])[0]["other-names"]


def applied(scratch, modules, stay=()):
    plan = f'version = 1\n[[split]]\nsource = "big.py"\nstay = {list(stay)}\n'
    plan += "".join(f'[[split.module]]\npath = "big/{name}.py"\nnames = {names}\n' for name, names in modules.items())
    scratch.write({"pyproject.toml": "", "big.py": "".join(HELPERS) + TIED, "splitter-plan.toml": plan})
    splitter.apply(scratch.root / "splitter-plan.toml")
    texts = {path.stem: path.read_text() for path in (scratch.root / "big").glob("*.py")}
    return {name: {line[4:-3] for line in text.splitlines() if line.startswith("def ")} for name, text in texts.items()}


def test_a_pattern_takes_what_no_name_claims(scratch):
    found = applied(scratch, {"parsing": ["parse_*"], "pages": ["parse_link", "render_more"]}, stay=["*_list"])
    assert (found["parsing"], found["pages"]) == ({"parse_date"}, {"parse_link", "render_more"})


def test_the_first_pattern_wins(scratch):
    found = applied(scratch, {"dates": ["*_date"], "rest": ["*"]})
    assert (found["dates"], len(found["rest"])) == ({"parse_date"}, 4)


def test_a_pattern_that_matches_nothing_is_an_error(scratch):
    with pytest.raises(UsageError, match=r"nothing in big.py matches `load_\*`"):
        applied(scratch, {"loading": ["load_*"]})
