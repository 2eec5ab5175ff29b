import ast

import pytest

from splitter.errors import Refusal
from splitter.project.source import Source

WORK = "total = sum(value * weight for value, weight in zip(values, weights, strict=True) if weight > 0) + offset"
FILLER = "".join(f"def filler_{number}(values, weights, offset):\n    {WORK}\n\n\n" for number in range(30))
SHAPES = {
    "first line": f"class A:\n    def f(self):\n        {WORK}\n",
    "comments": f"\ndef f():  # why\n    {WORK}  # how\n# aside\n\n    return 1  # end\n    # after\n\nx = 1\n",
    "strings": f"\ndef f():\n    '''\ndef g():\n    pass\n    '''\n    {WORK}\n    return '#', \"'\", 'é'\n",
    "long heading": f"\n@mark(\n    1,\n)\nasync def f(\n    a: int,\n\n) -> dict[\n    int, str\n]:\n    {WORK}\n",
    "one line": f"\ndef f(): return 1\nif f():\n    {WORK}\nclass A: pass\n",
    "colon in heading": f"\ndef f(a=lambda:\n        [{'1, ' * 40}],\n):\n    {WORK}\n",
    "dedented brackets": f"\ndef f():\n    {WORK}\n    return [\n1,\n]\n",
    "backslash": f"\ndef f():\n    {WORK}\n    return 1 + \\\n2;\n",
    "guarded": f"\ntry:\n    import a\nexcept ImportError:\n    class A:\n        class B:\n            {WORK}\n",
    "tabs": f"\nclass A:\n\tdef f(self):\n\t\t{WORK}\n\n\tx = 1\n",
    "form feed": f"\nclass A:\n    {WORK}\n\f\n    x = 1\n",
    "newer syntax": f"\ndef f[T](x: T):\n    {WORK}\n    type Pair = tuple[T, T]\n",
}


def dump(tree):
    return ast.dump(tree, include_attributes=True)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_skimmed_tree_is_the_parsed_one(shape, newline):
    raw = (SHAPES[shape] + FILLER).replace("\n", newline).encode()
    assert dump(Source("a.py", raw).skim()) == dump(Source("a.py", raw).tree)


def test_the_whole_tree_keeps_the_skimmed_nodes_and_has_the_usual_types():
    source = Source("a.py", (SHAPES["tabs"] + FILLER).encode())
    first = source.skim().body[0]
    assert type(first) is not ast.ClassDef
    assert source.tree.body[0] is first
    assert (type(first), type(first.body[0])) == (ast.ClassDef, ast.FunctionDef)


def test_a_body_is_parsed_only_when_it_is_asked_for():
    source = Source("a.py", f"\ndef old():\n    {WORK}\n    print 'hello'\n{FILLER}".encode())
    old, other = source.skim().body[:2]
    assert isinstance(other.body[0], ast.Assign) and not source.is_broken
    assert isinstance(old.body[0], ast.Pass) and source.is_broken
    with pytest.raises(Refusal, match="syntax error") as raised:
        _ = source.tree
    assert raised.value.line == 4
