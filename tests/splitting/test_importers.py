"""Importers point at the new modules, and keep their style."""

import pytest

from tests.splitting.trial import BIG

SOURCE = "def f():\n    return 1\n\n\ndef stays():\n    return 2\n"

# An importer that sets `R`, and a line that it must have afterwards.
FORMS = {
    "dotted": ("import mill.big\nR = mill.big.f(), mill.big.stays()", "mill.new.f(), mill.big.stays()"),
    "dotted alone": ("import mill.big\nR = mill.big.f()", "R = mill.new.f()"),
    "module alias": ("import mill.big as b\nR = b.f(), b.stays()", "new.f(), b.stays()"),
    "module alone": ("from mill import big\nR = big.f()", "R = new.f()"),
    "new name taken": ("from mill import big\nnew = 5\nR = big.f(), new", "new = 5"),
    "new name taken by a local": ("from mill import big\ndef g(new):\n    return big.f(), new\nR = g(3)", "g(new)"),
    "module name hidden": (
        "from mill import big\nclass K:\n    f = 9\ndef g(big):\n    return big.f\nR = g(K), big.f()",
        "return big.f\n",
    ),
    "module name rebound": ("from mill import big\nclass K:\n    f = int\nA = big.f()\nbig = K\nR = A, big.f()", "K"),
    "in an f-string": ("from mill import big\nR = f'{big.f()} big.f'", "{new.f()} big.f"),
    "in an f-string that shows its text": ("from mill import big\nR = f'{big.f()=}'", "R ="),
    "two aliases": ("from mill.big import f as a, f as b, stays\nR = a(), b(), stays()", "mill.new import f as a"),
    "star": ("from mill.big import *\nR = f(), stays()", "from mill.big import *"),
    "star before": ("from mill.big import *\nfrom mill.big import f as g\nR = f(), g()", "import *"),
    "semicolons": ("A = 1; from mill.big import f, stays; R = f(), stays(), A", "mill.new import f"),
    "one-line if": ("if True: from mill.big import f, stays\nR = f(), stays()", "mill.new import f"),
    "one-line if, not taken": (
        "f = stays = int\nif not f: from mill.big import f, stays\nR = f(), stays()",
        "mill.new import f",
    ),
    "class body": ("class K:\n    from mill.big import f, stays\nR = K.f(), K.stays()", "    from mill.new import f"),
    "backslash": ("from mill.big import stays, \\\n    f\nR = f(), stays()", "from mill.big import stays\n"),
    "pragma": ("from mill.big import f, stays  # noqa: F401\nR = 1", "from mill.new import f  # noqa: F401"),
    "pragma on the bracket": (
        "from mill.big import (  # noqa: F401\n    f,\n    stays,\n)\nR = 1",
        "from mill.new import",
    ),
    "comment above a name": (
        "from mill.big import (\n    stays,\n    # the first\n    f,\n)\nR = f(), stays()",
        "# the first\n    f,",
    ),
    "getattr": ("from mill import big\nR = getattr(big, 'f')(), hasattr(big, 'f')", "R ="),
    "import_module": ("import importlib\nR = importlib.import_module('mill.big').f()", "R ="),
    "quoted annotation": ("from mill import big\ndef g(x: 'big.f'): ...\nR = big.f(), eval('big.stays()')", "R ="),
    "global in a function": (
        "def load():\n    global big\n    from mill import big\nload()\nR = big.f(), big.stays()",
        "R =",
    ),
    "local dotted import": ("def g():\n    import mill.big\n    return mill.big.f()\nR = g()", "    import mill.new"),
    "optional module": (
        "try:\n    from mill import big\nexcept ImportError:\n    big = None\nR = big.f() if big else 0",
        "R =",
    ),
    "split over lines": ("from mill import big\nR = (big\n     .f())", "R ="),
    "text only": ("from mill.big import stays\nR = 'from mill.big import f', stays()  # mill.big.f", "# mill.big.f"),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_import(trial, form):
    importer, wanted = FORMS[form]
    trial.given(f"{SOURCE}--- app.py\n{importer}\n", "app.R")
    trial.move("f")
    assert wanted in trial.read("app.py")


def test_keep_importers(trial):
    trial.given(f"{SOURCE}--- app.py\nfrom mill.big import f\nR = f()\n", "app.R")
    trial.move("f", flags="--keep-importers")
    assert sorted(trial.changed()) == [BIG, "mill/new.py"]


def test_a_name_that_an_importer_passes_on_is_still_there(trial):
    trial.given(
        f"{SOURCE}--- hub.py\nfrom mill import big\nA = big.f()\n--- app.py\nfrom hub import big\nR = big.stays()\n",
        "app.R",
    )
    trial.move("f")


def test_an_importer_gains_no_names_for_its_own_star_importers(trial):
    trial.given(
        f"{SOURCE}--- hub.py\nfrom mill import big\nA = big.f()\n--- app.py\nnew = 7\nfrom hub import *\nR = new, A\n",
        "app.R",
    )
    trial.move("f")


def test_an_importer_relies_on_the_submodule_being_loaded(trial):
    trial.given(f"{SOURCE}--- app.py\nimport mill\nfrom mill.big import f\nR = f(), mill.big.stays()\n", "app.R")
    trial.move("f")


def test_an_importer_relies_on_what_the_source_imports(trial):
    trial.given(
        f"import xml.dom\n{SOURCE}--- app.py\nimport xml\nfrom mill.big import f\nR = f(), xml.dom.XML_NAMESPACE\n",
        "app.R",
    )
    trial.move("f")


def test_an_importer_relies_on_a_subclass_that_stays(trial):
    trial.given(
        """
        class Shape:
            pass

        class Disc(Shape):
            pass
        --- app.py
        from mill.big import Shape
        R = [each.__name__ for each in Shape.__subclasses__()]
        """,
        "app.R",
    )
    trial.move_or_refuse("Shape")


def test_a_package_that_gathers_all(trial):
    trial.given(
        f"""__all__ = ["f", "stays"]\n{SOURCE}--- mill/__init__.py
from . import big
from .big import *
__all__ = list(big.__all__)
""",
        "import mill\nmill.__all__, mill.f()",
    )
    trial.move("f")


def test_an_importer_that_has_the_destination_imported_gets_one_line(trial):
    trial.given(
        f"{SOURCE}--- mill/new.py\nG = 3\n--- app.py\nfrom mill.big import f\nfrom mill.new import G\n\nR = f(), G\n",
        "app.R",
    )
    trial.move("f")
    assert trial.read("app.py").count("from mill.new import") == 1


def test_a_module_of_the_same_name_elsewhere_is_left_alone(trial):
    trial.given(
        f"""{SOURCE}--- mill/sub/__init__.py
--- mill/sub/big.py
def f():
    return 9
--- mill/sub/user.py
from .big import f
from ..big import f as outer
R = f(), outer()
""",
        "from mill.sub import user\nuser.R",
    )
    trial.move("f")
    assert "from .big import f\nfrom ..new import f as outer\n" in trial.read("mill/sub/user.py")


def test_an_importer_that_does_not_parse_keeps_the_old_path(trial):
    trial.given(f"{SOURCE}--- old.py\nfrom mill.big import f\nprint f()\n", "big.f()")
    trial.move("f")
    assert "old.py" not in trial.changed() and "old.py" in trial.said


def test_two_moves_in_a_row_and_back(trial):
    trial.given(f"{SOURCE}--- app.py\nfrom mill.big import f, stays\nR = f(), stays()\n", "app.R, big.f()")
    trial.move("f")
    trial.move("f", "mill/third.py", source="mill/new.py")
    assert "from mill.third import f" in trial.read("app.py")
    trial.move("f", BIG, source="mill/third.py")


def test_an_importer_may_not_be_pointed_at_a_module_that_cannot_come_first(trial):
    visit = "import mill.big\n\ndef visit():\n    return mill.big.ROWS\n"
    trial.given(
        f"from mill.peer import visit\n\nROWS = [1]\n--- mill/peer.py\n{visit}--- app.py\nfrom mill.big import ROWS\n",
        "app.ROWS",
    )
    trial.scratch.commit()
    trial.write(
        {
            "mill/big.py": "from mill.peer import ROWS, visit\n",
            "mill/peer.py": f"{visit}\nROWS = [1]\n",
            "app.py": "from mill.peer import ROWS\n",
        }
    )
    assert "app.py:1: this module now imports mill/peer.py, which fails" in trial.run("verify", 1).stdout


def test_an_importer_keeps_the_old_path_for_a_submodule_that_the_moved_code_does_not_take_along(scratch):
    source = "import shop.log\n\n\ndef count():\n    return len(shop.log.SEEN)\n\n\nimport shop.plugin\n"
    files = {"__init__": "", "log": "SEEN = []\n", "plugin": "from .log import SEEN\n\nSEEN.append(1)\n", "big": source}
    scratch.write({f"shop/{name}.py": text for name, text in files.items()})
    scratch.write({"client.py": "from shop.big import count\n"})
    scratch.splitter("move", "shop/big.py", "count", "--to", "shop/counts.py")
    assert scratch.python("import client; print(client.count())") == "1\n"


def test_an_importer_keeps_the_old_path_if_the_moved_code_changes_what_that_reads_in_another_module(scratch):
    source = "from log import SEEN, record\n\nFIRST = len(SEEN)\n\n\ndef visit():\n    record()\n"
    log = "SEEN = []\n\n\ndef record():\n    SEEN.append(1)\n"
    scratch.write({"big.py": source, "log.py": log, "client.py": "from big import visit\n"})
    scratch.splitter("move", "big.py", "visit", "--to", "visits.py")
    assert scratch.python("import client; client.visit(); import big; print(big.FIRST)") == "0\n"


@pytest.mark.parametrize("more", ["", "from shop.big import (\n    VISITED,\n    SIZE,\n)\n"])
def test_an_importer_does_not_come_to_enter_a_cycle_at_the_destination(scratch, more):
    source = "SIZE = 92\n\n\ndef rate():\n    return 2\n\n\nimport shop.peer\n\nVISITED = shop.peer.visit()\n"
    peer = "from shop.big import rate\n\n\ndef visit():\n    return rate()\n"
    scratch.write({"shop/__init__.py": "", "shop/big.py": source, "shop/peer.py": peer})
    scratch.write({"client.py": f"from shop.big import SIZE\n{more}"})
    scratch.splitter("move", "shop/big.py", "SIZE", "--to", "shop/peer.py", "--late-imports")
    assert scratch.python("import client; print(client.SIZE)") == "92\n"
