"""The result reads like a maintainer's work."""

import pytest

from tests.splitting.trial import BIG, functions


@pytest.mark.parametrize(
    "source",
    [
        "import io\nwith io.StringIO('a') as s:\n    T = s.read()",
        "T = {}\nfor i in range(3):\n    T[i] = i",
        "T = {}\nfor i in ('a', 'b'):\n    T[i] = i",
    ],
)
def test_a_name_that_is_plainly_bound_is_imported_back_plainly(trial, source):
    trial.given(f"{source}\n\n\ndef f():\n    return T\n", "big.f()")
    trial.move("f")
    assert "try:" not in trial.read(BIG)


def test_a_deleted_name_is_not_said_to_be_imported_back(trial):
    trial.given("import math\nPI = math.pi\ndel math\n", "big.PI")
    trial.move("PI")
    assert "math" not in trial.said


def test_a_pinned_file_name_leads_to_the_old_file(trial):
    trial.given("import os\n\n\ndef f():\n    return os.path.basename(__file__)\n", "big.f()")
    assert '(__file__, "..", "big.py")' in trial.move("f")


def test_the_folder_of_the_file_needs_no_pin_in_a_sibling(trial):
    source = "import os\nfrom pathlib import Path\n\nA = os.path.dirname(__file__)\nB = Path(__file__).parent\n"
    trial.given(source, "big.A[-4:], big.B.name")
    text = trial.move("A B")
    assert "A = os.path.dirname(__file__)\nB = Path(__file__).parent\n" in text


def test_tidy_drops_the_comment_that_ends_a_block_of_imports(trial):
    block = "try:\n    import math\nexcept ImportError:\n    math = None\n    # Not on every platform.\n\n\n"
    trial.given(block + functions("read", "write", body="return math.pi"), "big.read_0()")
    trial.split(40, "--tidy")


def test_tidy_keeps_a_name_that_its_destination_tries_to_import(scratch):
    user = """
        def use():
            try:
                from big import _find
            except ImportError:
                _find = None
            return _find()
    """
    scratch.write({"big.py": "def _find():\n    return 3\n", "user.py": user})
    scratch.splitter("move", "big.py", "_find", "--to", "user.py", "--tidy")
    assert scratch.python("import user; print(user.use())") == "3\n"


def test_a_module_with_its_own_type_checking_flag_is_split_like_any_other(trial):
    header = "from __future__ import annotations\n\nTYPE_CHECKING = False\n"
    header += "if TYPE_CHECKING:\n    from decimal import Decimal\n"
    trial.given(f"{header}\n\n{functions('read', 'write')}def write_sum(x: Decimal): ...\n", "big.write_sum(1)")
    trial.split(40)
    texts = [trial.read(path) for path in trial.new_files()]
    assert sum("import Decimal" in text for text in texts) == 1 and not any("    pass" in text for text in texts)


def test_a_test_that_moves_to_a_plain_module_is_still_collected(scratch):
    scratch.write({"test_big.py": "def test_read(): ...\n\n\ndef test_write(): ...\n"})
    scratch.splitter("move", "test_big.py", "test_read", "--to", "reading.py", "--tidy")
    assert "2 passed" in scratch.python("import pytest; pytest.main(['-q', '-p', 'no:cacheprovider'])")


def test_a_destination_drops_an_import_with_its_noqa_from_a_block_of_code(trial):
    block = (
        "import typing\n\nif typing.TYPE_CHECKING:\n    from mill.big import f  # noqa: F401\n\n    class Shape: ...\n"
    )
    trial.given(f"__all__ = ['f']\n\n\ndef f(): ...\n--- mill/new.py\n{block}", "big.f()")
    assert "noqa" not in trial.move("f")


def test_late_imports_are_not_advised_to_someone_who_has_allowed_them(trial):
    source = "from mill.base import Base\n\n\nclass f(Base): ...\n"
    others = "--- mill/base.py\nimport mill.new\n\n\nclass Base: ...\n--- mill/new.py\nSIZE = 1\n"
    trial.given(source + others, "big.f.__name__")
    trial.fails("move mill/big.py f --to mill/new.py --late-imports", "import cycle", exit_code=1)
    assert "--late-imports" not in trial.said


@pytest.mark.parametrize(
    "user",
    [
        "--- app.py\nfrom mill import big\nCONTEXT = {'tools': big}\n--- page.html\n{{ tools._f() }}\n",
        "--- saved.pkl\ncmill.big\n_f\n.",
    ],
)
def test_tidy_keeps_a_name_that_a_template_or_a_pickle_takes(trial, user):
    trial.given(f"def _f(): ...\n\ndef g(): ...\n{user}", "big._f()")
    trial.move("_f", flags="--tidy")


def test_tidy_keeps_an_import_that_django_looks_up(trial):
    source = "from os import getcwd as handler404\n\ndef f():\n    return handler404\n"
    trial.given(f"{source}--- settings.py\nROOT_URLCONF = 'mill.big'\n", "big.handler404")
    trial.move("f", flags="--tidy")
