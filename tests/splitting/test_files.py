"""Bytes, headers and project layouts."""

import os

import pytest

from tests.splitting.trial import BIG, NEW, functions

TEXT = 'import math\n\n\n# About f.\ndef f():\n    return """é\n""", math.pi\n\n\ndef stays():\n    return "ü"\n'
APP = "from mill.big import f, stays\n\nR = f(), stays()\n"
SAVED = {
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "cr": TEXT.replace("\n", "\r").encode(),
    "mixed": TEXT.replace("\n", "\r\n", 5).encode(),
    "bom": TEXT.encode("utf-8-sig"),
    "no final newline": TEXT.rstrip().encode(),
    "cp1252 on the second line": f"#!/usr/bin/env python\n# vim: set fileencoding=cp1252 :\n{TEXT}".encode("cp1252"),
    "coding after a licence line": f"# Copyright Zoë\n# coding: latin-1\n{TEXT}".encode("latin-1"),
    "shift-jis": ("# coding: shift_jis\n" + TEXT.replace("é", "表").replace("ü", "能")).encode("shift_jis"),
    "form feeds": TEXT.replace("\n\n\n", "\n\n\f\n").replace("def stays", "\fdef stays").encode(),
    "trailing spaces": TEXT.replace("\n", "  \n").encode(),
    "continued last line": f"{TEXT}X = 1 \\\n\n".encode(),
}


@pytest.mark.parametrize(
    ("form", "to"), [*((form, NEW) for form in SAVED), *((form, "mill/big/new.py") for form in ("crlf", "shift-jis"))]
)
def test_a_source_as_people_save_it(trial, form, to):
    data = SAVED[form]
    trial.given(f"X\n--- app.py\n{APP}", "app.R", files={BIG: data}, sortable=False)
    trial.move("f", to)
    assert data[data.index(b"# About") : data.index(b"math.pi")] in trial.changed()[to]
    for path in trial.changed().keys() - {"app.py"} if form in ("crlf", "cr") else ():
        assert b"\n" not in trial.changed()[path].replace(b"\r\n", b"")


@pytest.mark.parametrize(
    ("source", "destination"),
    [("crlf", b"G = 1\n"), ("bom", b"G = 1\r\n"), ("coding after a licence line", "G = '€'\n".encode())],
)
def test_the_destination_is_saved_another_way(trial, source, destination):
    trial.given("X\n", "from mill import new\nbig.f(), new.G", files={BIG: SAVED[source], NEW: destination})
    trial.move("f")
    data = trial.changed()[NEW]
    assert data.count(b"\r\n") == (data.count(b"\n") if b"\r" in destination else 0)


def test_the_destinations_encoding_cannot_hold_the_text(trial):
    trial.given("def f():\n    return '表'\n", "big.f()", files={NEW: b"# coding: latin-1\nG = '\xe9'\n"})
    trial.move_or_refuse("f")


def test_an_importer_in_another_encoding(trial):
    app = "# coding: latin-1\nfrom mill.big import (\n    f,  # café\n    stays,\n)\nR = 'é', f(), stays()\n"
    trial.given(TEXT, "app.R", files={"app.py": app.encode("latin-1")})
    trial.move("f")
    assert b"import f  # caf\xe9" in trial.changed()["app.py"]


@pytest.mark.parametrize(
    "destination",
    ["", "# Only a comment", '"""Only a docstring."""', "#!/bin/python\n", "if __name__ == '__main__':\n    pass\n"],
)
def test_a_nearly_empty_destination(trial, destination):
    trial.given(TEXT, "from mill import new\nbig.f(), new.__doc__ or 'about'", files={NEW: destination.encode()})
    if not destination:
        trial.probe, trial.expected = "import mill.big; print(1)", "1\n"
    assert trial.move("f").startswith(destination if destination[:1] in '#"' else "import math")


@pytest.mark.parametrize(
    "header",
    [
        "# ruff: noqa: E501\n",
        "# flake8: noqa\n",
        "# pylint: disable=invalid-name\n",
        "# pyright: strict\n",
        "# type: ignore\n",
        "# SPDX-License-Identifier: MIT\n",
        "# Copyright 2020 Mill.\n#\n# Licensed under the terms\n# of the licence.\n",
    ],
)
def test_headers_are_in_both_files(trial, header):
    top = f'"""Doc."""\n{header}\nimport math\n\n\ndef f():' if "lint" in header else f"{header}def f():"
    trial.given(f"{top}\n    return 1\n\n\ndef stays():\n    return 2\n", "big.f(), big.__doc__")
    assert trial.move("f").count(header) == trial.read(BIG).count(header) == 1


def test_formatting_stays_switched_off(trial):
    trial.given("A = 0\n\n# fmt: off\nB = [1,  2]\n\nC = [3,  4]\n\nD = [5,  6]\n# fmt: on\n\nE = 0\n", "big.C")
    assert "# fmt: off" in trial.move("C")
    assert "# fmt: off" in trial.read(BIG)


def test_comments_go_with_what_they_describe(trial):
    trial.given(
        '''
        #: The first.
        A = 1
        """More on A."""

        # ---- Section ----

        #: The second.
        B = 2  # two
               # and more on two
        """More on B."""

        C = 3
        # The end.
        ''',
        "big.A, big.B, big.C",
    )
    text = trial.move("B")
    assert '#: The second.\nB = 2  # two\n       # and more on two\n"""More on B."""\n' in text
    assert "More on A" not in text and "Section" not in text and "The end" not in text


def test_file_modes(trial):
    trial.given(f"#!/usr/bin/env python\n{TEXT}--- app.py\n{APP}", "app.R")
    (trial.root / BIG).chmod(0o755)
    (trial.root / "app.py").chmod(0o750)
    assert "#!" not in trial.move("f")
    assert [(trial.root / path).stat().st_mode & 0o777 for path in (BIG, "app.py")] == [0o755, 0o750]
    assert not os.access(trial.root / NEW, os.X_OK)


def test_out_of_a_packages_init(trial):
    trial.given(
        f"--- mill/__init__.py\n{TEXT}--- mill/user.py\nfrom . import f\nR = f()\n"
        "--- app.py\nimport mill\nR = mill.f()\n",
        "names = {}\nexec('from mill import *', names)\nimport mill.user\napp.R, sorted(names), mill.user.f()",
    )
    trial.move("f", source="mill/__init__.py")


def test_into_the_packages_init(trial):
    trial.given(f"{TEXT}--- mill/__init__.py\nfrom .big import f, stays\n\n__all__ = ['f', 'stays']\n", "big.f()")
    trial.move("f", "mill/__init__.py")


def test_into_a_package_whose_init_imports_the_source(trial):
    trial.given(f"{TEXT}--- mill/sub/__init__.py\nfrom mill.big import stays\nS = stays()\n", "big.f()")
    trial.move_or_refuse("f", "mill/sub/new.py")
    trial.python("import mill.sub")


def test_a_function_named_like_its_new_module(trial):
    trial.given(
        f"{TEXT}--- mill/__init__.py\nfrom .big import f\n--- app.py\nfrom mill import big\nR = big.f()\n",
        "import mill\nmill.f(), app.R",
    )
    trial.move_or_refuse("f", "mill/f.py")


@pytest.mark.parametrize("name", ["math", "string", "class", "my-file", "con", "Big"])
def test_a_destination_that_cannot_be_a_module_here(trial, name):
    trial.given(f"--- big.py\n{TEXT}", "import big, string\nbig.f(), string.digits")
    trial.fails(f"move big.py f --to {name}.py", f"{name}.py", exit_code=1)


def test_a_destination_that_git_ignores(trial):
    trial.given(f"{TEXT}--- .gitignore\nbuild/\n", "big.f()")
    trial.scratch.commit()
    trial.fails(f"move {BIG} f --to mill/build/new.py", "ignore", exit_code=1)


def test_a_destination_that_hides_a_module_or_data_folder(trial):
    trial.given(f"{TEXT}--- mill/tax.py\nRATE = 1\n", "from mill import tax\nbig.f(), tax.RATE")
    trial.move_or_refuse("f", "mill/tax/new.py")


def test_a_source_that_becomes_a_package_finds_its_files(trial):
    trial.given(
        """
        import importlib
        import os
        import pkgutil

        HERE = os.path.dirname(__file__)

        def f():
            return 1

        def stays():
            rates = importlib.import_module(".rates", __package__)
            return os.path.exists(HERE + "/rates.py"), rates.LOW, pkgutil.get_data(__name__, "rates.py")
        --- mill/rates.py
        LOW = 1
        """,
        "big.stays()",
    )
    trial.move_or_refuse("f", "mill/big/new.py", naming="(f|stays|HERE)")


def test_a_subfolder_of_a_script_folder(trial):
    trial.given(
        "--- tools/big.py\nfrom rates import LOW\n\ndef f():\n    return LOW\n--- tools/rates.py\nLOW = 1\n"
        "--- tools/run.py\nimport big\nR = big.f()\n",
        "import run\nrun.R",
        roots=["tools"],
    )
    trial.move("f", "tools/parts/new.py", source="tools/big.py")
    assert "tools/__init__.py" not in trial.changed()


def test_an_importer_that_extends_the_path(trial):
    trial.given(
        f"--- lib/big.py\n{TEXT}--- bin/run.py\nimport sys\nsys.path.insert(0, 'lib')\nfrom big import f\nR = f()\n",
        "import runpy\nrunpy.run_path('bin/run.py')['R']",
        roots=["lib"],
    )
    trial.move("f", "lib/new.py", source="lib/big.py")


def test_a_namespace_package_under_src(trial):
    trial.given(
        f"--- pyproject.toml\n--- src/acme/mill/__init__.py\n--- src/acme/mill/big.py\n{TEXT}",
        "from acme.mill import big\nbig.f()",
        roots=["src"],
    )
    trial.move("f", "src/acme/mill/new.py", source="src/acme/mill/big.py")
    assert sorted(trial.changed()) == ["src/acme/mill/big.py", "src/acme/mill/new.py"]


def test_the_root_can_be_given(trial):
    trial.given(f"--- code/acme/big.py\n{TEXT}", "from acme import big\nbig.f()", roots=["code"])
    trial.move("f", "code/acme/new.py", "--root code", source="code/acme/big.py")


def test_a_lone_file_in_a_namespace_folder(trial):
    trial.given(f"--- acme/big.py\n{TEXT}--- app.py\nfrom acme.big import stays\nR = stays()\n", "app.R")
    trial.move("f", "acme/new.py", source="acme/big.py")


def test_a_file_loaded_by_its_path(trial):
    trial.given(f"--- conf/big.py\n{TEXT}--- app.py\nimport runpy\nR = runpy.run_path('conf/big.py')['f']()\n", "app.R")
    trial.move_or_refuse("f", "conf/new.py", source="conf/big.py")


def test_a_folder_of_plugins_gains_no_plugin(trial):
    trial.given(
        "$code\n--- app.py\nimport pkgutil, mill\nR = [each.name for each in pkgutil.iter_modules(mill.__path__)]\n",
        "app.R",
        code=functions("read", "write"),
    )
    trial.split()


def test_from_a_subfolder(trial, monkeypatch):
    trial.given(f"{TEXT}--- app.py\n{APP}", "app.R")
    monkeypatch.chdir("mill")
    trial.run("move big.py f --to new.py")
    trial.holds()
    assert "mill.new" in trial.read("app.py")


def test_offsets_count_bytes(trial):
    trial.given(
        'é = "日本"; größe = 2; X = 3\ndef f():\n    return "ü", größe, __name__\n'
        '--- app.py\nfrom mill import big\nS = "日本"; from mill.big import é, größe; R = "é", big.f(), größe, é\n',
        "app.R",
    )
    trial.move("f")


def test_copies_and_environments_are_left_alone(trial):
    importer = "from mill.big import f\n"
    trial.given(
        f"{TEXT}--- env/pyvenv.cfg\n--- env/lib/site-packages/user.py\n{importer}--- vendor/user.py\n{importer}"
        f"--- splitter.toml\nexclude = ['vendor/**']\n--- other/pyproject.toml\n--- other/mill/__init__.py\n"
        f"--- other/mill/big.py\ndef f(): ...\n--- other/user.py\n{importer}",
        "big.f()",
    )
    trial.move("f")
    assert sorted(trial.changed()) == [BIG, NEW]


def test_a_linked_importer_does_not_block_the_work(trial):
    trial.given(f"{TEXT}--- app.py\n{APP}", "import alias\napp.R, alias.R", files={"alias.py": APP.encode()})
    (trial.root / "alias.py").unlink()
    (trial.root / "alias.py").symlink_to("app.py")
    trial.move("f")
    assert (trial.root / "alias.py").is_symlink()


def test_a_script_inside_a_package_that_imports_its_neighbour_by_bare_name(trial):
    trial.given(
        f"{TEXT}--- mill/run.py\nfrom big import f\nprint(ascii(f()))\n",
        "import subprocess\nsubprocess.check_output([sys.executable, '-SBE', 'mill/run.py'])",
    )
    trial.move_or_refuse("f")
