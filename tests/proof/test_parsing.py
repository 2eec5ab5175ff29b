"""How the new text is read: old trees are used again, and newer syntax gets a second opinion."""

import sys

import pytest

from splitter.project.source import Source
from splitter.proof.modules import ParsedModule
from splitter.proof.reuse import KnownStatements
from tests.proof.versions import comparison, found

F = "@print\ndef f():\n    return N\n"
needs_older_python = pytest.mark.skipif(sys.version_info >= (3, 12), reason="the interpreter reads this itself")


def read(text):
    known = KnownStatements()
    known.add([ParsedModule(Source("old.py", f"N = 1\n{F}".encode()))])
    return known.read(Source("new.py", text.encode()))


def test_an_unchanged_statement_is_not_parsed_again():
    module = read(f"import os\n\n\n{F}N = 2\n")
    assert "tree" not in vars(module.source) and module.items[1].parsed_as
    assert [(item.line, item.end_line) for item in module.items] == [(1, 1), (4, 6), (7, 7)]


@pytest.mark.parametrize("text", [f"'''\n{F}'''\n", f"@repr\n{F}", f"{F}    N\n", f"{F}\n    # more\n    N\n"])
def test_the_same_lines_in_another_setting_are_not_the_same_statement(text):
    [item] = read(text).items
    assert not item.parsed_as and item.text == text.strip().encode()


def test_a_finding_in_an_unchanged_statement_has_its_new_line():
    after = {"shop/big.py": "N = 1\nfrom .a import f\n", "shop/a.py": f"# Moved.\n\n\n\n{F}"}
    [finding] = comparison({"shop/big.py": f"N = 1\n{F}"}, after).findings
    assert (finding.symbol, finding.path, finding.line) == ("N", "shop/a.py", 7)


def test_a_second_copy_is_new():
    assert found({"shop/big.py": F}, {"shop/a.py": F}) == {("appeared", "f")}


def moved(code, edited=None):
    return found({"shop/big.py": code}, {"shop/big.py": "from .a import f\n", "shop/a.py": edited or code})


def test_newer_syntax_moves():
    assert moved("def f[T](x: T):\n    return f'{x['a']}'\n") == set()


@needs_older_python
def test_newer_syntax_that_only_our_own_reader_accepts_is_a_finding():
    assert moved("type f = (yield)\n", "type f = yield\n") == {("syntax", "shop/a.py")}


def test_what_the_second_parser_rejected_before_is_no_finding():
    assert moved("def f[T]():\n    (x): int = 1\n") == set()


@needs_older_python
def test_a_move_may_not_bring_newer_syntax():
    before = """def f():\n    return f"{__name__}"\n"""
    assert ("syntax", "shop/a.py") in moved(before, before.replace("__name__", '"shop.big"'))
