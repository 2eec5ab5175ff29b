"""The code that splitter's own splits generate: forwarders, owners, late imports, mixins and split test modules."""

import sys

import pytest

PAD = "".join(f"    x += {number}\n" for number in range(12))
STATE = f"""
import logging

total = 0
HOOKS = []


def hook(function):
    HOOKS.append(function.__name__)
    return function


def add(x):
    global total
{PAD}    total += x


def limit():
    return 5


@hook
def report(x):
    logging.getLogger(__name__)
{PAD}    return total + limit()


def plain(x):
{PAD}    return 1


@hook
def last(x):
{PAD}    return limit()
"""


def move(repo, *moves):
    for names, piece in moves:
        repo.splitter("move", "shop/big.py", *names.split(), "--to", f"shop/big_{piece}.py")
    repo.commit("Split")


def test_carried_code_goes_through_owners_and_forwarders(repo):
    patch = "from shop import big\n\n\ndef patch():\n    big.limit = lambda: 9\n"
    repo.start({"shop/big.py": STATE, "shop/patching.py": patch})
    move(repo, ("add total", "sums"), ("limit", "limits"), ("plain", "plain"))
    repo.carried(
        ("total + limit()", "total * limit()"),
        (
            "    return 1\n",
            "    global total\n    total = 100\n    return limit(), __name__\n\n\n@hook\ndef new():\n    pass\n",
        ),
    )
    probe = "__import__('shop.patching').patching.patch(), big.plain(0), big.total, big.report(0), big.HOOKS"
    assert repo.value(probe) == "None (9, 'shop.big') 100 900 ['report', 'new', 'last']"

    repo.branch("release")
    repo.splitter("carry", "--pick", "topic")
    assert repo.value(probe) == "None (9, 'shop.big') 100 900 ['report', 'new', 'last']"


def test_a_new_test_in_a_split_test_module_is_collected_once(repo):
    tests = [
        f"def test_{topic}_{n}():\n    x = 0\n{PAD}    assert x\n" for topic in ("read", "write") for n in range(2)
    ]
    repo.start({"tests/test_big.py": "\n\n".join(['"""Reading and writing."""\n', *tests])})
    repo.splitter("plan", "tests/test_big.py", "--max-lines", "40")
    repo.splitter("apply")
    repo.commit("Split")
    repo.branch()
    repo.edit("tests/test_big.py", ("def test_read_1", "def test_new():\n    assert True\n\n\ndef test_read_1"))
    repo.splitter("carry", "main")
    assert "5 passed" in repo.run(sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", "tests")


def test_a_second_reader_of_a_name_whose_patch_was_retargeted_stops_the_carry(repo):
    patch = "from unittest import mock\n\nPATCH = mock.patch('shop.big.limit')\n"
    one, two = "def one():\n    return limit()\n", "def two():\n    return 2\n"
    limit = "def limit():\n    return 5\n"
    repo.start({"shop/big.py": f"{limit}\n\n{one}\n\n{two}", "check.py": patch})
    face = "from .first import limit, one\nfrom .second import two\n"
    pieces = {"shop/big/first.py": f"{limit}\n\n{one}", "shop/big/second.py": two, "shop/big/__init__.py": face}
    repo.split_by_hand({**pieces, "check.py": patch.replace("big", "big.first")})
    assert (
        "check.py patches only in shop/big/first.py" in repo.carried(("return 2", "return limit()"), exit_code=1).stdout
    )


def test_a_regrouped_entry_joins_its_topic_and_a_method_its_mixin(repo):
    entries = "".join(f'    Op("{topic}.n{number}"),\n' for number in range(20) for topic in ("fft", "linalg"))
    methods = "".join(
        f"\n    def {verb}_{n}(self, x):\n{PAD.replace('x +', '    x +')}        return x\n"
        for verb in ("read", "write")
        for n in range(2)
    )
    head = "class Op:\n    def __init__(self, name):\n        self.name = name\n"
    repo.start({"shop/big.py": f"{head}{methods}\n\nOPS = [\n{entries}]\n"})
    repo.splitter("plan", "shop/big.py", "--max-lines", "45", "--regroup", "--split-classes")
    repo.splitter("apply")
    repo.commit("Split")
    repo.carried(
        ('Op("fft.n7"),\n', 'Op("fft.n7"),\n    Op("linalg.new"),\n'),
        (
            "    def write_1(self, x):\n",
            "    def write_new(self):\n        return Op('new').name\n\n    def write_1(self, x):\n        x = 1\n",
        ),
    )
    assert repo.value("len(big.OPS), big.Op('').write_new(), big.Op('').write_1(50)") == "41 new 67"
    assert repo.git("grep", "-l", "linalg.new") == repo.git("grep", "-l", '"linalg.n7', "--", "*.py")
    assert repo.git("grep", "-l", "def write_new") == repo.git("grep", "-l", "def write_0")


def test_a_line_that_the_split_respelled_is_not_a_conflict(repo):
    user = "from shop import big\n\n\ndef use():\n    from shop.big import limit\n\n    return big.plain(1) + limit()\n"
    repo.start({"shop/big.py": STATE, "shop/user.py": user})
    move(repo, ("plain limit", "plain"))
    repo.branch()
    repo.edit("shop/user.py", ("import limit", "import last, limit"), ("+ limit()", "+ limit() * last(0) + big.total"))
    repo.splitter("carry", "main")
    assert repo.python("from shop import user; print(user.use())") == "26\n"


def rows(pattern, indent="    "):
    return "".join(f"{indent}{pattern.replace('N', str(number))},\n" for number in range(100, 160))


@pytest.mark.parametrize(
    ("table", "entry"),
    [
        (f"dict(\n{rows('keyN=N')})", "keyN=N"),
        (f"[\n{rows('N')}] + EXTRA + [\n{rows('-N')}]", "-N"),
        (f"{{\n    'a': [\n{rows('N', ' ' * 8)}    ],\n    'b': [\n{rows('-N', ' ' * 8)}    ]\n}}", "-N"),
        (f"[\n    (\n{rows('N', ' ' * 8)}    ),\n    (\n{rows('-N', ' ' * 8)}    ),\n]", "-N"),
    ],
    ids=["keywords", "sum", "lists in a dict", "tuples in a list"],
)
def test_entries_are_carried_into_and_out_of_a_table_that_is_not_one_literal(repo, table, entry):
    repo.start({"shop/big.py": f"EXTRA = [0]\nTABLE = {table}\n"})
    repo.splitter("plan", "shop/big.py", "--max-lines", "40")
    repo.splitter("apply")
    (repo.root / "splitter-plan.toml").unlink()
    repo.commit("Split")
    repo.branch()
    edited, kept, new = (f"{entry.replace('N', number)}," for number in ("105", "150", "999"))
    margin = "\n" + " " * (8 if "\n        " in table else 4)
    repo.edit("shop/big.py", (edited, edited.replace("5,", "5 * 2,")), (kept, kept + margin + new))
    expected, text = repo.value("big.TABLE"), repo.read("shop/big.py")
    repo.splitter("carry", "main")
    assert repo.value("big.TABLE") == expected
    assert "__init__.py" not in repo.git("show", "--format=", "--name-only")
    repo.branch("release")
    repo.splitter("carry", "--pick", "topic")
    assert repo.read("shop/big.py") == text
