import ast
import sys
from textwrap import dedent

import pytest

from splitter.errors import Refusal
from splitter.project.syntax import MAX_BYTES, deep_recursion, parse

TERMS = 2900 if sys.version_info < (3, 12) else 400
DEEP = {
    "sum": "x = " + " + ".join(["a"] * TERMS),
    "calls": "x = a" + ".b()" * (TERMS // 2),
    "branches": "if a: pass\n" + "elif a: pass\n" * (TERMS // 2),
    "lists": "x = " + "[" * 190 + "]" * 190,
    "strings": "x = (" + "f'{a}' " * 4000 + ")",
}


@pytest.mark.parametrize("opening", ["", "lazy import a\n"])
@pytest.mark.parametrize("text", DEEP.values(), ids=DEEP)
def test_what_python_compiles_can_be_parsed_and_dumped(text, opening):
    limit = sys.getrecursionlimit()
    with deep_recursion():
        assert ast.dump(parse(f"{opening}{text}\n".encode(), "deep.py")).startswith("Module(")
    assert sys.getrecursionlimit() == limit


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x = " + "a + " * 100_000 + "a", "deeper than Python can compile"),
        ("x = " + "-" * 100_000 + "a", "deeper than Python can compile"),
        ("x = " + "[" * 1000 + "]" * 1000, "too many nested"),
        ("x = " + "f'{" * 1000 + "a" + "}'" * 1000, "too many nested"),
        ("#" * (MAX_BYTES + 1), "at most 32,000,000"),
    ],
    ids=["chain", "signs", "brackets", "strings", "size"],
)
def test_beyond_the_limits_is_refused(text, message):
    with deep_recursion(), pytest.raises(Refusal, match=message):
        parse(text.encode(), "deep.py")


def test_running_out_of_memory_is_not_blamed_on_nesting(scratch):
    scratch.write({"table.py": "TABLE = [" + "1,\n" * 1_000_000 + "]\n"})
    program = """
        import resource, sys
        from splitter.cli import main
        import splitter.api.planning
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 100_000_000,) * 2)
        sys.argv[1:], sys.stderr = ["plan", "table.py", "--max-lines", "1"], sys.stdout
        try:
            main()
        except SystemExit:
            pass
    """
    said = scratch.run(sys.executable, "-c", dedent(program))
    assert "memory" in said and "nesting" not in said
