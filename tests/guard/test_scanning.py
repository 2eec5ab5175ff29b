"""The import scanner, against `ast`."""

import ast
import sysconfig
import warnings
from pathlib import Path

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from splitter.project.scanning import ScannedImport, scan_imports
from tests.project.fuzzing import fuzzed


def by_ast(raw):
    def is_guard(test):
        if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And):
            return is_guard(test.values[0])
        return getattr(test, "id", getattr(test, "attr", None)) == "TYPE_CHECKING"

    def visit(node, *context):
        if isinstance(node, ast.Import):
            yield from (ScannedImport(node.lineno, 0, alias.name, (), *context) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield ScannedImport(node.lineno, node.level, node.module or "", tuple(a.name for a in node.names), *context)
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.expr):
                guarded = isinstance(node, ast.If) and is_guard(node.test) and child in node.body
                function = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
                yield from visit(child, context[0] or guarded, context[1] or function)

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return list(visit(ast.parse(raw), False, False))


GAPS = st.sampled_from([" ", " ", "  ", "\t", " \\\n", "\\\n  "])
NAMES = st.sampled_from(["a", "imports", "from_", "reimport", "é", "ﬁ", "as_", "has", "_import"])
PROSE = st.lists(
    st.sampled_from(["import x", "from y ", "\n", " ", "#", "'", '"', '""', "\\", "\\\n", "(", ")", "def f():", ";"]),
    max_size=6,
).map("".join)


@st.composite
def imports(draw):
    def gap():
        return draw(GAPS)

    def dotted():
        return draw(st.sampled_from([".", " . "])).join(draw(st.lists(NAMES, min_size=1, max_size=2)))

    def aliased(name):
        return f"{name}{gap()}as{gap()}{draw(NAMES)}" if draw(st.booleans()) else name

    if draw(st.booleans()):
        return f"import{gap()}" + f",{gap()}".join(aliased(dotted()) for _ in range(draw(st.integers(1, 2))))
    origin = draw(st.sampled_from([f" {dotted()} ", ".", " . ", f" ..{dotted()}{gap()}", f"{gap()}... . "]))
    names = [aliased(name) for name in draw(st.lists(NAMES, min_size=1, max_size=3))]
    comma = draw(st.sampled_from([",", ",\n", ",  # it's (not), as import z\n", "\n,"]))
    listed = draw(st.sampled_from(["*", gap() + ", ".join(names), f"({comma.join(names)})", f" (\n{names[0]}{comma})"]))
    return f"from{origin}import{listed}"


STRINGS = st.builds(
    lambda prefix, quote, text: f"x = {prefix}{quote}{text}{quote}",
    st.sampled_from(["", "r", "b"]),
    st.sampled_from(['"""', "'''", '"', "'"]),
    PROSE,
)
OTHERS = st.sampled_from(["pass", "x = [\n1\nif a else 2]", "x = (yield from a)", "raise a from b", "x = 1 +\\\n2"])
HEADERS = st.sampled_from(
    [
        "def f():",
        "async def f(\na=')',\n) -> a:",
        "class C:",
        "if TYPE_CHECKING:",
        "if typing.TYPE_CHECKING and a:",
        "if (\nTYPE_CHECKING\n):",
        "if not TYPE_CHECKING:",
        "if TYPE_CHECKING or a:",
        "if TYPE_CHECKING: pass\n{indent}else:",
        "if a: pass\n{indent}elif TYPE_CHECKING:",
        "with a as b, \\\nc:",
    ]
)


def parses(text):
    try:
        by_ast(text.encode())
    except SyntaxError:
        return False
    return True


SIMPLE = st.lists(st.one_of(imports(), STRINGS.filter(parses), OTHERS), min_size=1, max_size=2).map("; ".join)


@st.composite
def blocks(draw, indent=""):
    text = ""
    for _ in range(draw(st.integers(1, 3))):
        shape = draw(st.sampled_from(["simple", "comment", "inline", "block", "block"][: 5 if len(indent) < 5 else 3]))
        if shape == "comment":
            text += (
                draw(st.sampled_from(["", indent, "\f"]))
                + "#"
                + draw(PROSE).replace("\n", "")
                + "\n\n"[: draw(st.integers(1, 2))]
            )
        if shape in ("simple", "comment"):
            text += f"{indent}{draw(SIMPLE)}\n"
        elif shape == "inline":
            text += f"{indent}{draw(HEADERS).format(indent=indent)} {draw(SIMPLE)}\n"
        else:
            deeper = indent + draw(st.sampled_from([" ", "    ", "\t"]))
            text += f"{indent}{draw(HEADERS).format(indent=indent)}\n{draw(blocks(deeper))}"
    return text


@fuzzed(100)
@given(blocks(), st.sampled_from(["\n", "\r\n", "\r"]), st.sampled_from(["utf-8", "utf-8-sig"]), st.booleans())
def test_random_programs_give_the_imports_that_ast_gives(text, newline, encoding, final_newline):
    assume(parses(text))
    raw = (text if final_newline else text[:-1]).replace("\n", newline).encode(encoding)
    assert scan_imports(raw) == by_ast(text.encode())


@fuzzed(100)
@given(st.lists(st.one_of(PROSE.map(str.encode), st.binary(max_size=3))).map(b"".join))
def test_any_bytes_give_imports_on_lines_that_exist(raw):
    assert all(1 <= found.line <= len(raw.splitlines()) for found in scan_imports(raw))


@pytest.mark.parametrize("name", ["typing.py", "pydoc.py", "site.py", "doctest.py", "asyncio/__init__.py"])
def test_real_modules_give_the_imports_that_ast_gives(name):
    raw = Path(sysconfig.get_path("stdlib"), name).read_bytes()
    assert scan_imports(raw) == by_ast(raw) != []


def test_the_second_byte_of_a_character_is_no_backslash():
    raw = '# coding: shift_jis\nx = """表"""\nimport a\n'.encode("shift_jis")
    assert scan_imports(raw) == [ScannedImport(3, 0, "a", ())]


def test_newer_and_older_syntax_is_read():
    raw = b'print "x"\ntype A[T] = f"{d["#"]}"\nlazy import a\nlazy from b import c\n'
    assert scan_imports(raw) == [ScannedImport(3, 0, "a", ()), ScannedImport(4, 0, "b", ("c",))]
