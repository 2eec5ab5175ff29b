import re
import shutil
import subprocess

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from splitter.project.includes import Included, IncludeIndex, scan_includes
from tests.project.fuzzing import fuzzed

PIECES = [
    '#include "@"',
    "  #  include <@>  // why",
    '#include/* a\nb */"@"',
    '/* a\n*/ %:include "@"',
    '/* #include "@" */',
    '/*\n#include "@"\n*/',
    '// a \\\n#include "@"',
    "// /*",
    'auto a = "/*";',
    'auto a = "\\"/*\\\\";',
    "char c = '\"'; /*\n#include <@>\n*/",
    "int n = 1'000; /*\n#include <@>\n*/",
    "int n = 0xA'B + u8'a'; /*\n#include <@>\n*/",
    'auto a = R"(\n#include "@"\n)";',
    'auto a = u8R"x()"\n#include "@"\n)x";',
    'auto a = FOOR"(";',
    '#define A \\\n#include "@"',
    '#if 0\n#include "@"\n#else\n#include "@"\n#endif',
    '#if 1\n#if 0\ndon\'t\n#endif\n#include "@"\n#else\n#include "@"\n#endif',
    '#if __has_include("@")\n#endif',
    "",
]


@pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")
@fuzzed(40)
@given(
    st.lists(st.sampled_from(PIECES), min_size=3, max_size=12),
    st.lists(st.integers(0, 400), max_size=6),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig"]),
)
def test_random_sources_include_what_the_compiler_includes(pieces, breaks, newline, encoding):
    numbers = iter(range(100))
    text = re.sub("@", lambda _: f"d/h{next(numbers)}.h", "\n".join(pieces))
    for offset in breaks:
        text = f"{text[:offset]}\\\n{text[offset:]}"
    data = f"{text}\n\n".replace("\n", newline).encode(encoding)
    command = ["g++", "-std=c++17", "-M", "-MG", "-nostdinc", "-x", "c++", "-"]
    compiled = subprocess.run(command, input=data, capture_output=True)
    assume(compiled.returncode == 0)
    found = scan_includes(data)
    assert [include.name for include in found if include.active] == re.findall(r"d/h\d+\.h", compiled.stdout.decode())
    for include in found:
        assert re.sub(rb"\\\r?\n", b"", data[include.start : include.end]).decode() == include.name
        assert data[include.start - 1] == ord("<" if include.angled else '"')
        assert include.line == data.count(b"\n", 0, include.start) + 1


def resolve(files, includer, line, roots=()):
    files = files if isinstance(files, dict) else dict.fromkeys(files, "")
    index = IncludeIndex([*files, includer], lambda path: files[path].encode(), roots)
    return index.resolve(scan_includes(f"#include {line}".encode())[0], includer)


@pytest.mark.parametrize(
    ("files", "includer", "line", "expected"),
    [
        (["a/x.h", "x.h"], "a/y.c", '"x.h"', Included("a/x.h", None)),
        (["a/x.h", "x.h"], "a/y.c", "<x.h>", Included("x.h", "")),
        (["b/x.h"], "a/y.c", '"../b/x.h"', Included("b/x.h", None)),
        (["b/x.h"], "a/y.c", r'"b\x.h"', Included("b/x.h", "")),
        (["lib/include/lib/x.h"], "app/y.c", "<lib/x.h>", Included("lib/include/lib/x.h", "lib/include")),
        (["p/include/x.h", "q/include/x.h"], "q/src/y.c", '"x.h"', Included("q/include/x.h", "q/include")),
        (["p/x.h", "q/x.h"], "r/y.c", '"x.h"', None),
        (["src/time.h"], "src/y.c", "<time.h>", None),
        (["compat/sys/types.h"], "y.c", "<sys/types.h>", None),
        (["image/png.h"], "y.c", "<png.h>", None),
    ],
)
def test_headers_are_found_where_a_compiler_would_look(files, includer, line, expected):
    assert resolve(files, includer, line) == expected


def test_declared_roots_settle_a_tie():
    assert resolve(["p/x.h", "q/x.h"], "r/y.c", "<x.h>", roots=["q", "p"]) == Included("q/x.h", "q")


@pytest.mark.parametrize(
    "cmake",
    [
        "include_directories(SYSTEM q)",
        '# include_directories(p)\ntarget_include_directories(p PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}/q")',
        "target_include_directories(t PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/q> $<INSTALL_INTERFACE:p>)",
        "set(DIRS ${CMAKE_SOURCE_DIR}/q)\nINCLUDE_DIRECTORIES(${DIRS} ${UNKNOWN}/p)",
    ],
)
def test_cmake_declares_roots(cmake):
    assert resolve({"p/x.h": "", "q/x.h": "", "CMakeLists.txt": cmake}, "r/y.c", "<x.h>") == Included("q/x.h", "q")
