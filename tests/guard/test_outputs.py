import json

import pytest
from sarif_pydantic import Sarif

from tests.guard.helpers import lines


@pytest.fixture
def findings(scratch):
    scratch.write({"low.py": "import mid", "mid.py": "import high", "high.py": lines(10), "a, 5%:\n::b.txt": lines(11)})
    scratch.write({"splitter.toml": 'max-lines = 10\nforbid = [{from = "low", to = "high", reason = "[a](1) {0}"}]'})
    return lambda name: scratch.splitter("check", "--format", name, exit_code=1).stdout


def test_each_annotation_is_one_line_whatever_a_file_is_called(findings):
    size, warning, chain, summary = findings("github").splitlines()
    assert size.startswith("::error file=a%2C 5%25%3A%0A%3A%3Ab.txt,line=1,title=splitter (lines)::")
    assert warning.startswith("::warning file=high.py,")
    assert chain.endswith("%0Alow.py:1 imports mid.py%0Amid.py:1 imports high.py")
    assert summary == "Checked 5 files: 2 errors, 1 warning."


def test_a_name_can_not_start_a_line_of_text(findings):
    assert findings("text").startswith("a, 5%:\\n::b.txt: error: ")


def test_sarif_gives_places_as_uris_and_chains_as_flows(findings):
    [run] = json.loads(findings("sarif"))["runs"]
    size, _, chain = run["results"]
    assert size["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "a%2C%205%25%3A%0A%3A%3Ab.txt"
    assert run["tool"]["driver"]["rules"][chain["ruleIndex"]]["id"] == chain["ruleId"] == "forbid"
    assert len(chain["codeFlows"][0]["threadFlows"][0]["locations"]) == 2
    assert r"\[a\](1) {{0}}" in chain["message"]["text"]


def test_sarif_fits_the_object_model_and_explains_each_rule(findings):
    [run] = Sarif.model_validate_json(findings("sarif")).runs
    assert all(rule.full_description.text and rule.help.text for rule in run.tool.driver.rules)


def test_gitlab_gets_one_issue_for_each_finding(findings):
    size, warning, chain = issues = json.loads(findings("gitlab"))
    assert len({issue["fingerprint"] for issue in issues}) == 3
    assert [issue["severity"] for issue in (size, warning)] == ["major", "minor"]
    assert (chain["check_name"], chain["location"]) == ("forbid", {"path": "low.py", "lines": {"begin": 1}})


def test_an_ignore_that_matches_no_import_is_a_warning(scratch):
    rule = '[[forbid]]\nfrom = "low"\nto = "high"\nignore = ["low -> high"]'
    scratch.write({"low.py": "import high", "high.py": "", "splitter.toml": rule})
    assert "ignores" not in scratch.splitter("check").stdout
    scratch.write({"low.py": ""})
    assert "splitter.toml:1: warning: this rule ignores `low -> high`" in scratch.splitter("check").stdout
