import ast
import random

import pytest

from splitter.errors import Refusal
from splitter.project.source import Source
from splitter.project.syntax import ParamSpec, TypeAlias, TypeVar, TypeVarTuple, parse
from splitter.project.syntax.newer import parse_newer

NEWER = '''\
lazy import json, os.path
lazy from a import b
é = "é"; type Pair[K: (int, str), V = "é"] = tuple[K, V]
@wrap
async def first[
    T: Bound,  # a comment

    *Ts = *tuple[int],
    **P,
](item: T) -> T:
    try:
        return f"{item["é"]!r:>{width}} {f"{deep}"}" 'tail'
    except KeyError, (ValueError):
        return t"""{
            name  # a comment
        }"""
class Box[T]: pass
class Crate[T](Box[T]): pass
flat = [*row for row in rows], {**part for part in parts}
match é:
    case +1 | [+2]: pass
'''


def texts(source, *kinds):
    return sorted(source.text(node).decode() for node in ast.walk(source.tree) if isinstance(node, kinds))


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_every_node_has_its_exact_bytes(newline):
    source = Source("new.py", NEWER.replace("\n", newline).encode())
    names = [node for node in ast.walk(source.tree) if isinstance(node, ast.Name)]
    assert all(source.text(node).decode() == node.id for node in names)
    assert {"Bound", "width", "deep", "name", "KeyError", "Pair", "row", "part"} <= {node.id for node in names}
    assert texts(source, ast.Import, ast.ImportFrom) == ["lazy from a import b", "lazy import json, os.path"]
    assert texts(source, TypeAlias) == ['type Pair[K: (int, str), V = "é"] = tuple[K, V]']
    assert texts(source, TypeVar) == ["K: (int, str)", "T", "T", "T: Bound", 'V = "é"']
    assert texts(source, TypeVarTuple, ParamSpec) == ["**P", "*Ts = *tuple[int]"]
    assert texts(source, ast.Starred, ast.UnaryOp) == ["*row", "*tuple[int]", "+1", "+2"]
    assert "KeyError, (ValueError)" in texts(source, ast.Tuple)
    assert len(source.tree.body) == 9 and source.tree.body[0].is_lazy == 1


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("lazy import a", "import a"),
        ("def f[T: int](): pass", "def f[T: str](): pass"),
        ("class A[T = int]: pass", "class A[T]: pass"),
        ("type A = f'{a}'", "type A = f'{b}'"),
        ("t'{a}'", "f'{a}'"),
        ("match a:\n case +1: pass", "match a:\n case -1: pass"),
    ],
)
def test_dumps_tell_new_syntax_apart(one, other):
    assert ast.dump(parse(one.encode(), "a.py")) != ast.dump(parse(other.encode(), "a.py"))


def test_old_syntax_reads_the_same_in_a_newer_file():
    old = r"""
def f(type, lazy, case):
    type[0] = lazy
    case +1
    print(*type, f'{a=} {b = !s:^{c}.2f} {{x}} \N{DASH}'.upper, u"" rf"\{d}\n" "\t", f"{(e:=1)}{g!=h}{i:=3}{j,}")
""".replace("DASH", "EM DASH")
    assert ast.dump(parse(f"{old}type X = int\n".encode(), "a.py").body[0]) == ast.dump(ast.parse(old).body[0])


@pytest.mark.parametrize(
    "line",
    [
        "def f(:",
        "x = 'open",
        "x = f'{a'",
        "x = f'{a b}'",
        "x = f'{a!z}'",
        "x = f'a}'",
        "x = f'{}'",
        "f'{a}' = 1",
        "x f'{a}'",
        "x = t'a' 'b'",
        "def f[](): pass",
        "def f[T U](): pass",
        "def f[T]: pass",
        "type X = Y = int",
        "type X[T] int",
        "type X = int, str",
        "print 'old'",
        "x = 1\0",
    ],
)
def test_real_error_is_reported_on_its_own_line(line):
    with pytest.raises(Refusal, match="^new.py:3: syntax error"):
        parse(f"type A[T] = f'{{a['b']}}'\n\n{line}\nx = 1\n".encode(), "new.py")


@pytest.mark.filterwarnings("ignore")
def test_damaged_text_is_parsed_or_refused_and_old_syntax_never_differs():
    chance = random.Random(6)
    pieces = [*"{}[]()'\"\\:=!,*#\n ", "f'", 't"', "type ", "lazy ", "'''"]
    old = "x = f'{a!r:>{w}} {{b}} {c=}' rf'''\\{d[\"k\"]}\n''' 'e'\ntype[x] = [*a, (b)]\n"
    compared = 0
    for _ in range(1500):
        text = chance.choice([NEWER, old])
        for _ in range(chance.randint(1, 2)):
            place = chance.randrange(len(text))
            text = text[:place] + chance.choice(["", chance.choice(pieces)]) + text[place + chance.randint(0, 2) :]
        try:
            tree = parse(text.encode(), "a.py")
        except Refusal as refusal:
            assert 1 <= refusal.line <= text.count("\n") + 1
            continue
        assert ast.dump(parse_newer(text.encode())) == ast.dump(tree), text
        compared += 1
    assert compared > 100
