"""Habits of real projects, each of which a move must survive."""

import pytest

from tests.splitting.trial import BIG, NEW

# A project from which `f` must move, and the probe.
MOVES = {
    "version": ("__version__ = '1'\ndef f():\n    return __version__", "big.f(), big.__version__"),
    "version as a default": ("__version__ = '1'\ndef f(v=__version__):\n    return v", "big.f(), big.__version__"),
    "gettext": ("from gettext import gettext as _\ndef f():\n    return _('a')\nfor _i in (): pass", "big.f()"),
    "gettext and a throwaway": ("_ = str\ndef f():\n    return _(1)\ndef g():\n    a, _ = 1, 2", "big.f()"),
    "compatibility alias": (
        "try:\n    text = unicode\nexcept NameError:\n    text = str\ndef f():\n    return text",
        "big.f()",
    ),
    "builtin rebound": (
        "try:\n    range = xrange\nexcept NameError:\n    pass\ndef f():\n    return range(2)",
        "big.f()",
    ),
    "accelerator": (
        "def f(a, b):\n    return 'slow'\ntry:\n    from operator import add as f\nexcept ImportError:\n    pass",
        "big.f(1, 2)",
    ),
    "accelerated helper": (
        "def add(a, b):\n    return 'slow'\ndef f():\n    return add(1, 2)\ntry:\n    from operator import add\n"
        "except ImportError:\n    pass",
        "big.f()",
    ),
    "error kept": (
        "try:\n    import absent\nexcept ImportError as e:\n    WHY = e\ndef f():\n    return WHY.name",
        "big.f()",
    ),
    "optional import that only the source uses": (
        "try:\n    import math\nexcept ImportError:\n    HAVE = False\nelse:\n    HAVE = True\n"
        "def f():\n    return HAVE\ndef g():\n    return math.pi",
        "big.f(), big.g()",
    ),
    "helper deleted": (
        "def deco(g):\n    return g\n@deco\ndef f(): ...\n@deco\ndef g(): ...\ndel deco",
        "big.f(), big.g()",
    ),
    "several deleted": ("a = b = 1\nc = 2\ndef f(x=a): return x\nG = c\ndel a, c", "big.f(), big.G, hasattr(big, 'c')"),
    "assertion": ("T = [1]\nU = [2]\nassert len(T) == len(U)\ndef f():\n    return T", "big.f()"),
    "type comment": ("from typing import List\ndef f():\n    # type: () -> List[int]\n    return []", "big.f()"),
    "home-made guard": (
        "MYPY = False\nif MYPY:\n    from absent import T\ndef f(x: 'T' = 1):\n    return x",
        "big.f(), big.MYPY",
    ),
    "guard through an alias": (
        "import typing as t\nif t.TYPE_CHECKING:\n    from absent import T\n    A = list[T]\n"
        "def f(x: 'A' = 1):\n    return x",
        "big.f()",
    ),
    "defined by platform": (
        "import sys\nif sys.platform == 'none':\n    def f(): return 1\n    def only(): ...\nelse:\n"
        "    def f(): return 2",
        "big.f(), hasattr(big, 'only')",
    ),
    "all extended by platform": (
        "import sys\n__all__ = []\nif sys.argv:\n    def f(): return 1\n    __all__.append('f')",
        "big.f(), big.__all__",
    ),
    "all as a tuple with another's": (
        "from . import rates\nfrom .rates import *\n__all__ = ('f', *rates.__all__)\ndef f():\n    return LOW\n"
        "--- mill/rates.py\n__all__ = ['LOW']\nLOW = 1",
        "big.f(), big.__all__",
    ),
    "star that leaves a name out": (
        "from .a import *\nfrom .b import *\ndef f():\n    return X\n--- mill/a.py\nX = 1\n"
        "--- mill/b.py\n__all__ = []\nX = 2",
        "big.f()",
    ),
    "star through a star": (
        "from .a import *\ndef f():\n    return X, os.sep\n--- mill/a.py\nfrom .b import *\n"
        "--- mill/b.py\nimport os\nX = 2",
        "big.f()",
    ),
    "local settings": (
        "X = 1\ntry:\n    from .local import *\nexcept ImportError:\n    pass\ndef f():\n    return X\n"
        "--- mill/local.py\nX = 2",
        "big.f()",
    ),
    "copy of a name that is rebound elsewhere": (
        "from mill import state\nfrom mill.state import n\nstate.bump()\ndef f():\n    return n\n"
        "--- mill/state.py\nn = 0\ndef bump():\n    global n\n    n += 1",
        "big.f(), big.n",
    ),
    "lazy attribute cached": (
        "def f():\n    return 1\ndef __getattr__(n):\n    if n != 'old':\n        raise AttributeError(n)\n"
        "    globals()[n] = f\n    return f",
        "big.old()",
    ),
    "hook beside a rebound global": (
        "n = 0\ndef f():\n    global n\n    n += 1\ndef __getattr__(name):\n    if name == 'old':\n        return n\n"
        "    raise AttributeError(name)",
        "big.f(), big.old, big.n",
    ),
    "callable module": (
        "import sys\nn = 0\ndef f():\n    global n\n    n += 1\nclass M(type(sys)):\n    def __call__(self):\n"
        "        return n\n"
        "sys.modules[__name__].__class__ = M",
        "big.f(), big(), big.n",
    ),
    "rebound global read by an importer": (
        "n = 0\ndef f():\n    global n\n    n += 1\n"
        "--- app.py\nimport mill.big\nmill.big.f()\nfrom mill.big import n\nR = n, mill.big.n",
        "app.R",
    ),
    "configured logger": (
        "import logging\nlog = logging.getLogger(__name__)\nlog.setLevel(5)\ndef f():\n    return log.level\n"
        "--- app.py\nfrom mill.big import f\nR = f()",
        "app.R",
    ),
    "library configured below": (
        "import mimetypes\ndef f():\n    return mimetypes.guess_type('a.mill')\nmimetypes.add_type('a/b', '.mill')\n"
        "--- app.py\nfrom mill.big import f\nR = f()",
        "app.R",
    ),
    "registered by an assignment": (
        "from mill.table import add\nHANDLE = add('a')\ndef f(): ...\n"
        "--- mill/table.py\nT = []\ndef add(x):\n    T.append(x)\n"
        "--- app.py\nfrom mill.big import f\nfrom mill.table import T\nR = T, f()",
        "app.R",
    ),
    "subclass of another module's base": (
        "from mill.base import B\nclass K(B): ...\ndef f(): ...\n--- mill/base.py\nclass B:\n    @classmethod\n"
        "    def kinds(cls):\n        return len(cls.__subclasses__())\n"
        "--- app.py\nfrom mill.base import B\nfrom mill.big import f\nR = B.kinds(), f()",
        "app.R",
    ),
    "case of another module's generic": (
        "from mill.show import show\n@show.register\ndef _(x: int):\n    return 'int'\ndef f(): ...\n"
        "--- mill/show.py\nimport functools\n@functools.singledispatch\ndef show(x):\n    return 'any'\n"
        "--- app.py\nfrom mill.big import f\nfrom mill.show import show\nR = show(1), f()",
        "app.R",
    ),
    "source imports a plugin below": (
        "from mill.table import T\ndef f():\n    return T\nimport mill.plugin  # noqa\n--- mill/table.py\nT = []\n"
        "--- mill/plugin.py\nfrom mill.table import T\nT.append(1)\n--- app.py\nfrom mill.big import f\nR = f()",
        "app.R",
    ),
    "source imports a plugin at second hand": (
        "from mill.table import T\nfrom mill.tools import tool\ndef f():\n    return T\ndef g():\n    return tool\n"
        "--- mill/table.py\nT = []\n--- mill/tools.py\nimport mill.plugin  # noqa\ntool = 1\n"
        "--- mill/plugin.py\nfrom mill.table import T\nT.append(1)\n--- app.py\nfrom mill.big import f\nR = f()",
        "app.R",
    ),
    "name put into builtins": (
        "import builtins\nbuiltins.SIZE = 3\ndef f():\n    return SIZE\n--- app.py\nfrom mill.big import f\nR = f()",
        "app.R",
    ),
    "name put in from outside": (
        "def f():\n    return SIZE\n--- app.py\nfrom mill import big\nbig.SIZE = 3\nR = big.f()",
        "app.R",
    ),
    "modules that import each other whole": (
        "import mill.peer\nA = 1\ndef f():\n    return mill.peer.g()\n--- mill/peer.py\nimport mill.big\ndef g():\n"
        "    return mill.big.A\ndef h():\n    return mill.big.f()",
        "import mill.peer\nmill.peer.h()",
    ),
    "destination reached through a third": (
        "from mill.peer import g\ndef f():\n    return g()\n"
        "--- mill/peer.py\nfrom mill.new import N\ndef g():\n    return N\n"
        "--- mill/new.py\nN = 1",
        "import mill.new\nbig.f()",
    ),
    "destination imports it for checkers only": (
        "from decimal import Decimal\ndef f():\n    return Decimal(1)\n"
        "--- mill/new.py\nfrom typing import TYPE_CHECKING\n"
        "if TYPE_CHECKING:\n    from decimal import Decimal\n    from mill.big import f\n"
        "def g(x: 'Decimal', y: 'f'): ...",
        "big.f()",
    ),
    "destination is star-imported": (
        "import math\ndef f():\n    return math.pi\n--- mill/new.py\nN = 1\n"
        "--- app.py\nmath = f = 5\nfrom mill.new import *\nR = math, f, N",
        "app.R, big.f()",
    ),
    "destination has all": ("def f(): ...\n--- mill/new.py\n__all__ = ['N']\nN = 1", "big.f()"),
    "destination has the same constant": ("N = 1\ndef f():\n    return N\n--- mill/new.py\nN = 1", "big.f(), big.N"),
    "destination has the same type variable": (
        "from typing import TypeVar\nT = TypeVar('T')\ndef f(x: T) -> T:\n    return x\n"
        "--- mill/new.py\nfrom typing import TypeVar\nT = TypeVar('T')",
        "big.f(1)",
    ),
    "destination binds the module's name otherwise": (
        "import datetime\ndef f():\n    return datetime.MINYEAR\n"
        "--- mill/new.py\nfrom datetime import datetime\nG = datetime.min",
        "from mill import new\nbig.f(), new.G",
    ),
    "warning filtered by module": (
        "import warnings\nwarnings.filterwarnings('error', module=__name__)\ndef f():\n    try:\n"
        "        warnings.warn('a')\n"
        "    except Warning:\n        return 'raised'",
        "big.f()",
    ),
    "module's doc formatted": ('"""Has %s."""\ndef f(): ...\n__doc__ %= f.__name__', "big.__doc__"),
    "function's doc shared": ("def g():\n    'Doc.'\ndef f(): ...\nf.__doc__ = g.__doc__", "big.f.__doc__"),
    "public module set on all": (
        "def f(): ...\ndef g(): ...\nfor each in (f, g):\n    each.__module__ = 'mill'\n"
        "--- app.py\nfrom mill.big import f\nR = f.__module__",
        "app.R",
    ),
}
MAY_REFUSE = {
    "accelerator",
    "all extended by platform",
    "destination reached through a third",
    "local settings",
    "destination is star-imported",
    "destination has the same constant",
    "destination has the same type variable",
    "destination binds the module's name otherwise",
    "warning filtered by module",
    "callable module",
}


@pytest.mark.parametrize("case", MOVES)
def test_a_move_survives(trial, case):
    project, probe = MOVES[case]
    trial.given(f"{project}\n", probe, sortable="star" not in case and "rebound" not in case)
    trial.move_or_refuse("f") if case in MAY_REFUSE else trial.move("f")


def test_a_name_in_a_type_comment_is_imported(trial):
    trial.given(MOVES["type comment"][0] + "\n", "big.f()")
    assert "import List" in trial.move("f")


def test_a_stub_that_imports_the_name_follows(trial):
    trial.given("class K: ...\n--- mill/user.pyi\nfrom .big import K as K\n", "big.K.__name__")
    trial.move("K")
    assert trial.read("mill/user.pyi") == "from .new import K as K\n"


def test_a_registered_function_moves_with_its_table_elsewhere(trial):
    trial.given(
        "from mill.table import route\n\n@route\ndef f(): ...\n\n@route\ndef g(): ...\n"
        "--- mill/table.py\nT = {}\ndef route(view):\n    T[view.__name__] = view\n    return view\n"
        "--- app.py\nfrom mill.big import f\nfrom mill.table import T\nR = list(T), f()\n",
        "app.R",
    )
    trial.move("f")


def test_a_fixture_moves_out_of_conftest(trial):
    conftest = "import pytest\n\n@pytest.fixture\ndef f():\n    return 1\n\ndef pytest_configure(config): ...\n"
    trial.given(
        f"--- conftest.py\n{conftest}", "import conftest\nsorted(n for n in dir(conftest) if n[0] != '_')", site=True
    )
    trial.move("f", "fixtures.py", source="conftest.py")


def test_a_generated_file_is_refused_unless_forced(trial):
    trial.given("# Code generated by tool.py. DO NOT EDIT.\ndef f(): ...\n", "big.f()")
    trial.fails(f"move {BIG} f --to {NEW}", "generated", "--force", exit_code=1)
    trial.move("f", flags="--force")


def test_a_source_that_lists_its_names_gains_none(trial):
    trial.given("def f(): ...\n__all__ = [n for n in dir() if not n.startswith('_')]\n", "big.__all__")
    trial.move_or_refuse("f", "mill/big/new.py")


@pytest.mark.parametrize("case", ["accelerated helper", "home-made guard"])
def test_late_imports_leave_no_unused_import(trial, case):
    trial.given(MOVES[case][0] + "\n", MOVES[case][1])
    trial.move("f", flags="--late-imports")


def test_a_mangled_global_is_imported_late(trial):
    trial.given("_K__x = 4\nclass K:\n    def m(self):\n        return __x\n", "big.K().m()")
    trial.move_or_refuse("K", flags="--late-imports")
