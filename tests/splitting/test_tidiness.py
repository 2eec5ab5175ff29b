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
