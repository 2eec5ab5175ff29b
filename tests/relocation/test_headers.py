import shutil
from dataclasses import replace

import pytest

from splitter.api.relocating import build_relocation
from splitter.errors import ProofFailure, Refusal
from splitter.project import Project
from splitter.relocation.checking import check_includes
from splitter.relocation.route import find_route
from tests.relocation.moving import move

TREE = {
    "lib/a/dims.h": "#pragma once\nenum { DIMS = 3 };\n",
    "lib/a/shape.h": """
        #ifndef GEO_A_SHAPE_H_
        #define GEO_A_SHAPE_H_
        #include "dims.h"
        int rank(void);
        #endif  /* GEO_A_SHAPE_H_ */
    """,
    "lib/a/shape.c": '#include "shape.h"\nint rank(void) { return DIMS; }\n',
    "lib/draw/shape.h": "enum { CORNERS = 4 };\n",
    "lib/draw/pen.h": '#include "shape.h"\n#include "../a/shape.h"\n',
    "main.c": """
        #include <stdio.h>
        #  include <a/shape.h>  // for rank
        #include "draw/pen.h"
        // #include <a/shape.h>
        #if __has_include(<a/shape.h>) && defined(GEO_A_SHAPE_H_)
        int main(void) { printf("%d %d\\n", rank(), CORNERS); }
        #endif
    """,
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.10)
        project(geo C)
        include_directories(lib)
        # lib/a/shape.c has the rank
        add_executable(main main.c lib/a/shape.c "${PROJECT_SOURCE_DIR}/lib/a/shape.h" lib/draw/shape.h)
    """,
}
needs_compiler = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")


def run(scratch, main="main.c"):
    sources = [str(path) for path in scratch.root.glob("*/**/*.c")]
    scratch.run("cc", "-Ilib", main, *sources, "-o", "../main")
    return scratch.run("../main")


@needs_compiler
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("lib/a/shape.h", "lib/b/core/form.h"),
        ("lib/a/shape.c", "lib/b"),
        ("lib/a/shape.h", "outside/shape.h"),
        ("lib/a/dims.h", "lib/draw/dims.h"),
        ("lib/a", "lib/deep/b"),
    ],
)
def test_the_program_still_builds(scratch, old, new):
    scratch.write(TREE)
    move(scratch, old, new)
    assert not (scratch.root / old).exists()
    assert run(scratch) == "3 4\n"


def test_includes_guards_and_cmake_follow_in_their_style(scratch):
    scratch.write(TREE)
    notes = move(scratch, "lib/a/shape.h", "lib/b/form.h")
    assert "#  include <b/form.h>  // for rank\n" in scratch.read("main.c")
    assert "// #include <a/shape.h>" in scratch.read("main.c") and "main.c:4:" in notes
    assert scratch.read("lib/draw/pen.h") == '#include "shape.h"\n#include "../b/form.h"\n'
    assert scratch.read("lib/b/form.h").count("GEO_B_FORM_H_") == 3
    assert scratch.read("lib/b/form.c").startswith('#include "form.h"')
    assert scratch.read("CMakeLists.txt").endswith(
        '# lib/a/shape.c has the rank\nadd_executable(main main.c lib/b/form.c "${PROJECT_SOURCE_DIR}/lib/b/form.h" '
        "lib/draw/shape.h)\n"
    )


def test_includes_stay_when_their_root_moves(scratch):
    scratch.write(TREE)
    move(scratch, "lib", "include")
    assert "#  include <a/shape.h>" in scratch.read("main.c")
    assert "include_directories(include)" in scratch.read("CMakeLists.txt")


def test_a_cmake_file_in_the_old_folder_reaches_across(scratch):
    scratch.write({**TREE, "lib/a/CMakeLists.txt": "add_library(a shape.c)\nfile(GLOB all *.c)\n"})
    move(scratch, "lib/a/shape.h", "lib/b/shape.h")
    assert scratch.read("lib/a/CMakeLists.txt") == "add_library(a ../b/shape.c)\nfile(GLOB all *.c ../b/shape.c)\n"


def test_cmake_paths_that_the_move_does_not_concern_stay(scratch):
    text = 'if(PREFIX STREQUAL "/")\nendif()\nadd_library(draw ../draw/shape.h)\n'
    scratch.write({**TREE, "lib/draw/CMakeLists.txt": text})
    move(scratch, "lib/a/shape.h", "lib/b/shape.h")
    assert scratch.read("lib/draw/CMakeLists.txt") == text


@needs_compiler
def test_a_shim_serves_code_from_outside(scratch):
    scratch.write({**TREE, "../outsider.c": TREE["main.c"].replace(" && defined(GEO_A_SHAPE_H_)", "")})
    move(scratch, "lib/a/shape.h", "lib/b/shape.h", shim=True)
    assert run(scratch, "../outsider.c") == "3 4\n"
    assert not (scratch.root / "lib/a/shape.c").exists()


def test_a_header_may_not_hide_one_from_outside(scratch):
    scratch.write(TREE)
    with pytest.raises(Refusal, match="main.c:1"):
        move(scratch, "lib/a/dims.h", "lib/stdio.h")


@pytest.mark.parametrize(
    ("path", "right", "wrong"),
    [("main.c", b"<b/form.h> ", b"<draw/shape.h> "), ("lib/b/form.c", b"DIMS", b"DIM"), ("main.c", b"%d %d", b"%d")],
)
def test_the_check_catches_a_wrong_edit(scratch, path, right, wrong):
    scratch.write(TREE)
    project = Project.open(scratch.root)
    files = build_relocation(project, "lib/a/shape.h", "lib/b/form.h", shim=False).files
    spoilt = [replace(file, after=file.after.replace(right, wrong)) if file.path == path else file for file in files]
    route = find_route(project, "lib/a/shape.h", "lib/b/form.h")
    with pytest.raises(ProofFailure):
        check_includes(project, project.after(spoilt), route, [file.path for file in files])
