"""A test module is split, and each test is still collected once, with its fixtures."""

import sys

import pytest

from tests.splitting.trial import functions


def outcomes(trial, *command):
    """Each test's name and result, whichever module holds it."""
    lines = trial.scratch.run("sh", "-c", '"$@" 2>&1', "-", sys.executable, "-B", *command).splitlines()
    found = [line.partition("::")[2] for line in lines if line.startswith(("PASSED", "XFAIL"))]
    return sorted(found + [line.split()[0] for line in lines if line.endswith("... ok")])


def test_pytest_collects_each_test_once(trial, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    trial.given(
        """--- tests/test_big.py
import pytest

pytestmark = pytest.mark.parametrize("size", [1, 2])
STATE = []


@pytest.fixture(autouse=True)
def clean():
    STATE[:] = ["ready"]


@pytest.fixture
def base():
    return 1


@pytest.fixture(name="store")
def make_store(base):
    return base + 1


$tests
@pytest.mark.usefixtures("store")
class TestBase:
    def test_shared(self, size, request):
        assert request.getfixturevalue("base") == 1


class TestChild(TestBase):
    pass
""",
        "1",
        tests=functions("test_read", "test_write", count=10, body="assert STATE and store == 2").replace(
            "()", "(store, size)"
        ),
        roots=["tests"],
        site=True,
    )
    command = ("-m", "pytest", "-q", "-rA", "-p", "no:cacheprovider")
    before = outcomes(trial, *command)
    trial.split(65, source="tests/test_big.py")
    assert outcomes(trial, *command) == before and len(before) == 44


def test_unittest_collects_each_test_once(trial):
    cases = "".join(
        f"class Test{topic.title()}(Base):\n"
        + "".join(f"    def test_{topic}_{n}(self):\n        assert READY == [1]\n\n" for n in range(8))
        + "\n"
        for topic in ("read", "write", "audit")
    )
    trial.given(
        """
        --- test_big.py
        import unittest

        READY = []


        def setUpModule():
            READY.append(1)


        def tearDownModule():
            READY.clear()


        class Base(unittest.TestCase):
            def common(self):
                assert READY


        $cases
        if __name__ == "__main__":
            unittest.main()
        """,
        "1",
        cases=cases,
    )
    commands = [("-S", "-m", "unittest", "-v"), ("-S", "test_big.py", "-v")]
    before = [outcomes(trial, *command) for command in commands]
    trial.split(55, source="test_big.py")
    assert [outcomes(trial, *command) for command in commands] == before and len(before[0]) == 24


def test_one_test_moves_with_what_pytest_finds_for_it(trial, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    trial.given(
        """
        --- test_big.py
        import pytest

        from helpers import *

        @pytest.fixture
        def size():
            return 2

        class Checks:
            def test_size(self, size):
                assert size == 2

        class TestBox(Checks):
            def test_double(self, double):
                assert double == 4

            def test_starred(self, starred):
                assert starred

        def test_stays(size):
            assert size == 2
        --- helpers.py
        import pytest

        @pytest.fixture
        def starred():
            return True
        --- conftest.py
        import pytest

        @pytest.fixture
        def size():
            return 1

        @pytest.fixture
        def double(size):
            return size * 2
        """,
        "1",
        site=True,
    )
    trial.move("TestBox", "test_box.py", source="test_big.py")
    assert len(outcomes(trial, "-m", "pytest", "-q", "-rA", "-p", "no:cacheprovider")) == 4


def test_a_fixture_that_only_conftest_asks_for_stays_in_force(trial, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    fixture = "import pytest\n@pytest.fixture\ndef size():\n    return {}\n"
    trial.given(
        f"--- test_big.py\n{fixture.format(2)}def test_double(double):\n    assert double == 4\n"
        f"--- conftest.py\n{fixture.format(1)}@pytest.fixture\ndef double(size):\n    return size * 2\n",
        "1",
        site=True,
    )
    trial.move("test_double", "test_box.py", source="test_big.py")
    assert len(outcomes(trial, "-m", "pytest", "-q", "-rA", "-p", "no:cacheprovider")) == 1


def test_a_skip_of_the_whole_module_covers_the_moved_tests(trial):
    trial.given(
        "--- test_big.py\nimport sys, unittest\nif 'unittest' in sys.argv[0]:\n    raise unittest.SkipTest('no')\n"
        "class TestBox(unittest.TestCase):\n    def test_it(self):\n        assert False\n",
        "1",
    )
    trial.move_or_refuse("TestBox", "test_box.py", source="test_big.py")
    assert outcomes(trial, "-S", "-m", "unittest", "-v") == []


def cases(*topics, base="unittest.TestCase"):
    tests = "".join(f"    def test_{{0}}_{number}(self):\n        pass\n\n" for number in range(4))
    return "".join(f"class {topic.title()}Tests({base}):\n{tests.format(topic)}\n" for topic in topics)


SHARED_TESTS = "--- tests/shared.py\nimport unittest\n\nSEEN = []\n\n" + cases("lock")
SHAPES = {
    "under a condition": "if True:\n    class Extra(unittest.TestCase):\n        def test_extra(self): pass\n",
    "inherited from another module": "from tests import shared\n\nclass Inherits(shared.LockTests):\n    size = 1\n",
    "assigned": "class Borrows(unittest.TestCase):\n    test_borrowed = lambda self: None\n",
    "with a variable of its own": (
        "class Sets(unittest.TestCase):\n    def test_sets(self):\n        global _left\n        _left = 1\n"
    ),
    "staying, and reading a name that exec binds": (
        "class Runs(unittest.TestCase):\n    def test_runs(self):\n"
        "        exec('global made; ma' + 'de = 1')\n        made\n"
    ),
    "with an effect that a staying statement follows": (
        "from tests.shared import SEEN\n\n"
        "class Notes(unittest.TestCase):\n    first = SEEN.append(1)\n    def test_notes(self): pass\n\n"
        "SEEN.append(__name__)\n"
    ),
}


def split_and_collect(trial, source, files="", limit=45):
    main = '\nif __name__ == "__main__":\n    unittest.main()\n'
    trial.given(f"--- tests/test_big.py\nimport unittest\n\n{source}{main}--- tests/__init__.py\n{files}", "1")
    command = ("-m", "unittest", "-v")
    before = outcomes(trial, *command)
    trial.split(limit, source="tests/test_big.py", fits=False)
    assert outcomes(trial, *command) == before and before


@pytest.mark.parametrize("shape", SHAPES)
def test_unittest_collects_each_shape_of_test_once(trial, shape):
    split_and_collect(trial, f"{SHAPES[shape]}\n{cases('read', 'write', 'parse', 'audit')}", SHARED_TESTS, limit=30)


def test_a_base_that_has_the_librarys_name_is_no_test(trial):
    base = "class TestCase(unittest.TestCase):\n    size = 1\n\n"
    split_and_collect(trial, base + cases("read", "write", "parse", "audit", base="TestCase"))
    assert len({trial.home_of(f"{topic}Tests") for topic in ("Read", "Write", "Parse", "Audit")}) > 1


def test_tests_still_reach_a_star_import(trial):
    split_and_collect(trial, cases("read", "write", "parse", "audit"), "from .test_big import *\n")


def test_a_test_that_a_star_import_takes_cannot_move_to_a_test_module(trial):
    trial.given(
        f"--- tests/test_big.py\nimport unittest\n\n{cases('read')}--- tests/__init__.py\nfrom .test_big import *\n",
        "1",
    )
    trial.fails("move tests/test_big.py ReadTests --to tests/test_read.py", "tests/__init__.py", exit_code=1)


SELF_AWARE = {
    "eval of a text in a table": (
        "from fractions import Fraction\n\nTEXTS = ['Fraction(1, 2) + HALF']\nHALF = 0.5\n",
        "assert all(eval(text) == 1 for text in TEXTS)",
    ),
    "its own name": ("class Helper: ...\n", "assert repr(Helper) == f\"<class '{__name__}.Helper'>\""),
    "a local class": ("", "assert type('Local', (), {}).__module__ == __name__"),
    "its globals": (
        "import typing\n\nclass Node: ...\n",
        "assert typing.ForwardRef('Node')._evaluate(globals(), {}, frozenset())",
    ),
}


@pytest.mark.parametrize("shape", SELF_AWARE)
def test_a_test_that_looks_at_its_own_module_moves(trial, shape):
    above, check = SELF_AWARE[shape]
    own = f"class OwnTests(unittest.TestCase):\n    def test_own(self):\n        {check}\n\n"
    trial.given(
        f"--- test_big.py\nimport unittest\n{above}\n{own}if __name__ == '__main__':\n    unittest.main()\n", "1"
    )
    trial.run("move test_big.py OwnTests --to test_own.py")
    assert outcomes(trial, "-S", "-m", "unittest", "-v") == ["test_own"]


def test_a_large_family_of_test_classes_is_parted_and_collected_once(trial):
    filler = "".join(f"    size_{number} = 1\n" for number in range(320))
    family = cases("base") + cases("read", "write", "parse", base="BaseTests").replace(
        "):\n    def", f"):\n{filler}    def"
    )
    split_and_collect(trial, family, limit=400)
    assert trial.home_of("ReadTests") != trial.home_of("WriteTests")


PYTEST_TESTS = "def check(value):\n    assert value == 1\n\n\n" + functions("test_read", "test_write", body="check(1)")
PYTEST_SETUPS = {
    "python_files": ("check_big.py", "--- pytest.ini\n[pytest]\npython_files = check_*.py\n"),
    "python_files names one file": ("tests.py", "--- setup.cfg\n[tool:pytest]\npython_files = tests.py\n"),
    "collect_ignore": ("test_big.py", "--- unit/conftest.py\ncollect_ignore = ['test_big.py']\n"),
    "an option to ignore it": ("test_big.py", "--- tox.ini\n[pytest]\naddopts = --ignore=unit/test_big.py\n"),
    "importlib mode": ("test_big.py", "--- pytest.ini\n[pytest]\naddopts = --import-mode=importlib\n"),
    "data named after it": (
        "test_big.py",
        "--- unit/golden/test_big/a.txt\n--- unit/conftest.py\nimport pytest\n@pytest.fixture(autouse=True)\n"
        "def golden(request):\n    assert request.path.stem in ('test_big', 'test_other')\n",
    ),
}


@pytest.mark.parametrize("setup", PYTEST_SETUPS)
def test_pytest_runs_the_same_tests_under_its_settings(trial, monkeypatch, setup):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    name, files = PYTEST_SETUPS[setup]
    trial.given(f"--- unit/{name}\n{PYTEST_TESTS}--- unit/test_other.py\ndef test_other(): ...\n{files}", "1")
    command = ("-m", "pytest", "-q", "-rA", "-p", "no:cacheprovider")
    before = outcomes(trial, *command)
    trial.plan(40, source=f"unit/{name}")
    trial.run("apply")
    assert trial.new_files() and outcomes(trial, *command) == before and before


def test_a_shared_helper_with_an_assert_goes_where_pytest_rewrites_it(trial):
    trial.given(f"--- test_big.py\n{PYTEST_TESTS}", "1")
    trial.split(35, source="test_big.py")
    assert trial.home_of("check").startswith("test_")


@pytest.mark.parametrize("there", ["pytestmark = []", "@pytest.fixture(autouse=True)\ndef offline(): ..."])
def test_a_test_does_not_move_under_other_hooks(trial, there):
    trial.given(
        f"--- test_big.py\ndef test_a(): ...\ndef test_b(): ...\n--- test_new.py\nimport pytest\n{there}\n", "1"
    )
    trial.fails("move test_big.py test_a --to test_new.py", "test_new.py:", "--allow location:test_a", exit_code=1)


@pytest.mark.parametrize("set_up", ["os.environ['MODE'] = 'on'", "_ = os.environ.setdefault('MODE', 'on')"])
def test_each_new_file_runs_the_set_up_by_itself(trial, monkeypatch, set_up):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    tests = functions("test_read", "test_write", body="assert os.environ['MODE']")
    trial.given(f"--- tests/test_big.py\nimport os\n\n{set_up}\n\n\n{tests}", "1", roots=["tests"], site=True)
    trial.split(40, source="tests/test_big.py")
    for path in (trial.home_of("test_read_0"), trial.home_of("test_write_0")):
        assert "6 passed" in trial.scratch.run(sys.executable, "-B", "-m", "pytest", "-p", "no:cacheprovider", path)


def test_an_emptied_module_that_alone_loads_a_submodule_is_kept(trial):
    tests = functions("test_read", "test_write")
    trial.given(f"--- mill/extra.py\n--- test_big.py\nimport mill.extra\n\n\n{tests}", "1")
    trial.split(40, "--tidy", source="test_big.py")
    assert "import mill.extra" in trial.read("test_big.py")
