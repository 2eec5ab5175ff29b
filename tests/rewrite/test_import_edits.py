"""The import editor changes what it is told to, and keeps layout and comments."""

import ast
import random
import re
from pathlib import Path

import pytest

import splitter
from splitter.project.source import Source, splice
from splitter.rewrite.import_block import add_import
from splitter.rewrite.import_edits import ImportEditor
from splitter.rewrite.rendering import ImportClause


def imports_of(source):
    return [node for node in ast.walk(source.tree) if isinstance(node, ast.Import | ast.ImportFrom)]


def edit(text, join=False, **targets):
    """Each keyword is an imported name, with its new module, its new clause, or None to remove it."""
    source = Source("a.py", text.encode())
    editor = ImportEditor(source, join)
    for node in imports_of(source):
        for alias in (alias for alias in node.names if alias.name in targets):
            target = targets[alias.name]
            if target is None:
                editor.remove(node, [alias])
            elif isinstance(target, str):
                editor.set_module(node, target, [alias])
            else:
                editor.retarget(node, alias, target)
    return splice(source.data, editor.edits()).decode()


@pytest.mark.parametrize(
    ("before", "targets", "after"),
    [
        ("from m import a, b, c\n", {"b": None}, "from m import a, c\n"),
        ("from m import (a, b)\n", {"b": None}, "from m import (a)\n"),
        ("from m import a, \\\n    b, c\n", {"b": None}, "from m import a, \\\n    c\n"),
        ("from m import (a,\n               b)\n", {"a": None}, "from m import (b)\n"),
        ("from.m import(a)\n", {"a": "p.n"}, "from p.n import(a)\n"),
        ("from .import a\n", {"a": "p"}, "from p import a\n"),
        (
            "from m import a, b  # noqa: E402\n",
            {"b": "n"},
            "from m import a  # noqa: E402\nfrom n import b  # noqa: E402\n",
        ),
        (
            "from m import (\r\n    a,  # one\r\n    # above\r\n    b,  # two\r\n)\r\n",
            {"b": "n"},
            "from m import (\r\n    a,  # one\r\n)\r\n# above\r\nfrom n import b  # two\r\n",
        ),
        ("from m import (\n    a,\n    b,  # why\n)\n", {"b": None}, "from m import (\n    a,\n    # why\n)\n"),
        ("if x:\n\timport a\n\timport b\n", {"a": None, "b": None}, "if x:\n\tpass\n"),
        (
            "if x: from m import a, b, c\n",
            {"b": "n", "c": "o"},
            "if x: from m import a; from n import b; from o import c\n",
        ),
        ("import a  # why\n", {"a": ImportClause("p", "a")}, "from p import a  # why\n"),
        ("from p import a  # why", {"a": ImportClause("", "b", "a")}, "import b as a  # why"),
        ("lazy from m import a, b\n", {"b": "n"}, "lazy from m import a\nlazy from n import b\n"),
        (
            "from m import a, b, c  # noqa: F401\nb()\n",
            {"b": "n", "c": "o"},
            "from m import a  # noqa: F401\nfrom n import b\nfrom o import c  # noqa: F401\nb()\n",
        ),
        ("lazy import a\n", {"a": ImportClause("p", "a")}, "lazy from p import a\n"),
        (
            f"from m import a, {'b' * 70}  # noqa\n",
            {"a": "longer.name", "b" * 70: "longer.name"},
            f"from longer.name import (  # noqa\n    a,\n    {'b' * 70},\n)\n",
        ),
    ],
)
def test_an_edit_keeps_the_layout(before, targets, after):
    assert edit(before, **targets) == after


def test_names_from_two_statements_join_one_neighbour():
    before = "from m import a\nfrom m import c, d\nfrom n import (\n    b,\n)\n"
    after = "from m import d\nfrom n import (\n    a,\n    b,\n    c,\n)\n"
    assert edit(before, join=True, a="n", c="n") == after


def test_a_name_is_added_in_a_layout_with_comments():
    source = Source("a.py", b"from m import (\n\ta,  # one\n\t# above\n\tc\n)\nfrom n import (a,\n    c)\n")
    editor = ImportEditor(source)
    for node in source.tree.body:
        for name in "db":
            editor.add_to(node, ImportClause(node.module, name))
    after = b"from m import (\n\ta,  # one\n\tb,\n\t# above\n\tc,\n\td\n)\nfrom n import (a,\n    b, c, d)\n"
    assert splice(source.data, editor.edits()) == after


def test_a_usual_layout_is_edited_without_importing_libcst(scratch):
    scratch.write({"big.py": "A = 1\nB = 2\n", "app.py": "from big import (\n    A,\n    B,\n)\n"})
    code = "import sys, splitter; splitter.move('big.py', ['B'], to='b.py'); print('libcst' in sys.modules)"
    assert scratch.python(code, path=str(Path(splitter.__file__).parents[1])) == "False\n"
    assert scratch.read("app.py") == "from b import B\nfrom big import (\n    A,\n)\n"


def test_a_lazy_import_does_not_join_an_eager_one():
    assert (
        edit("lazy from m import a\nfrom n import b\n", join=True, a="n") == "lazy from n import a\nfrom n import b\n"
    )


def test_no_name_or_comment_is_lost_in_any_layout():
    chance = random.Random(1)
    for _ in range(300):
        numbers = iter(range(100))

        def gap(numbers=numbers):
            shape = chance.choice(["", " ", "\n  ", " # c{}\n  ", "\n  # c{}\n  ", " \\\n ", "\n\n"])
            return shape.format(next(numbers))

        rows = (gap() + name + (gap() if chance.random() < 0.2 else "") for name in "abcd")
        before = f"from m import ({','.join(rows)}{chance.choice(['', ','])}{gap()})\n"
        targets = {name: chance.choice([None, "m", "n", "o"]) for name in "abcd"}
        after = edit(before, **targets)
        found = {alias.name: node.module for node in ast.parse(after).body for alias in node.names}
        assert found == {name: module for name, module in targets.items() if module}, before
        assert sorted(re.findall(r"# c\d+", after)) == sorted(re.findall(r"# c\d+", before)), before


@pytest.mark.parametrize(
    ("before", "clause", "after"),
    [
        ("import os\nimport sys\n", ImportClause("", "re"), "import os\nimport re\nimport sys\n"),
        ("import os\n\nx = 1\n", ImportClause("p.m", "a"), "import os\n\nfrom p.m import a\n\nx = 1\n"),
        ("# Licence\nfrom . import m\n", ImportClause("", "os"), "# Licence\nimport os\n\nfrom . import m\n"),
        ("from m import a, c\n", ImportClause("m", "b"), "from m import a, b, c\n"),
        ('"""Doc."""\n\ndef f(): ...\n', ImportClause("", "os"), '"""Doc."""\n\nimport os\n\n\ndef f(): ...\n'),
        ("#!/bin/python\nx = 1\n", ImportClause("", "os"), "#!/bin/python\n\nimport os\n\nx = 1\n"),
        ("# About x.\nx = 1\n", ImportClause("", "os"), "import os\n\n# About x.\nx = 1\n"),
        ("", ImportClause("", "os"), "import os\n"),
    ],
)
def test_a_new_import_goes_where_a_sorter_would_put_it(before, clause, after):
    source = Source("a.py", before.encode())
    assert splice(source.data, add_import(source, clause, "p")).decode() == after


def test_an_import_for_type_checkers_goes_under_the_guard():
    source = Source("a.py", b"from typing import TYPE_CHECKING\n\nx = 1\n")
    once = Source("a.py", splice(source.data, add_import(source, ImportClause("n", "b"), "", for_typing=True)))
    twice = splice(once.data, add_import(once, ImportClause("m", "a"), "", for_typing=True)).decode()
    assert twice.endswith("\n\nif TYPE_CHECKING:\n    from m import a\n    from n import b\n\nx = 1\n")
