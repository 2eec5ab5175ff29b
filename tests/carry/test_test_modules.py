"""Carried tests are still collected once, with the fixtures that they had."""

import re
import sys

import pytest

TESTS = "test_big.py"
HELPER = "def helper():\n    return 1\n"
LAST = "def test_second():\n    assert helper()\n"
FIXTURE = "import pytest\n\n\n@pytest.fixture\ndef one():\n    return 1\n"
WHOLE = f"{FIXTURE}\n\n{HELPER}\n\ndef test_first(one):\n    assert one\n\n\n{LAST}"


@pytest.fixture
def suite(repo):
    repo.start({TESTS: WHOLE})
    repo.splitter("move", TESTS, "one", "helper", "--to", "_support.py")
    repo.splitter("move", TESTS, "test_second", "--to", "test_second.py")
    repo.commit("Split")
    return repo


def passed_after(repo, *edits):
    repo.branch()
    repo.edit(TESTS, *edits)
    assert "warning" not in repo.splitter("carry", "main").stdout
    output = repo.run(sys.executable, "-B", "-m", "pytest", "-v", "-p", "no:cacheprovider")
    return sorted(re.findall(r"::(\w+) PASSED", output))


def test_a_new_test_beside_a_helper_goes_where_it_is_collected(suite):
    new = f"{HELPER}\n\ndef test_new():\n    assert helper()\n"
    assert passed_after(suite, (HELPER, new)) == ["test_first", "test_new", "test_second"]


def test_a_new_test_gets_the_fixture_that_it_asks_for(suite):
    new = f"{LAST}\n\ndef test_new(one):\n    assert one\n"
    assert passed_after(suite, (LAST, new)) == ["test_first", "test_new", "test_second"]


def test_a_fixture_gets_the_one_that_it_comes_to_ask_for(suite):
    two = f"{HELPER}\n\n@pytest.fixture\ndef two(one):\n    return one + 1\n"
    edits = (HELPER, two), ("test_second():", "test_second(two):")
    assert passed_after(suite, *edits) == ["test_first", "test_second"]


def test_a_new_automatic_fixture_reaches_every_test(suite):
    fixture = f"{HELPER}\n\n@pytest.fixture(autouse=True)\ndef mark(request):\n    request.function.seen = True\n"
    edits = (HELPER, fixture), ("    assert helper()\n", "    assert test_second.seen\n")
    assert passed_after(suite, *edits) == ["test_first", "test_second"]
