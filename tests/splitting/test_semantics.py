"""What a move can break, inside the source."""

import pytest

# The source, the name to move, and the probe.
HANDLED = {
    "counter with its only users": ("n = 0\ndef f():\n    global n\n    n += 1\n    return n", "f", "big.f(), big.f()"),
    "shared container": ("S = []\ndef f():\n    S.append(1)\ndef g():\n    return S", "f", "big.f(), big.g(), big.S"),
    "sentinel": ("M = object()\ndef f(x=M):\n    return x\ndef g():\n    return f() is M", "f", "big.g()"),
    "constant built in steps": (
        "T = [1]\nX = 0\nT += [2]\nT = tuple(T)\ndef f():\n    return T",
        "f",
        "big.f(), big.T",
    ),
    "filled by a loop": ("T = {}\nfor i in range(3):\n    T[i] = i\ndef f():\n    return T", "f", "big.f(), big.i"),
    "loop variable deleted": ("T = {}\nfor i in 'ab':\n    T[i] = 1\ndel i\ndef f():\n    return T", "f", "big.f()"),
    "two loops share a variable": (
        "A, B = [], []\nfor i in 'ab':\n    A.append(i)\nC = []\nfor i in 'cd':\n    C.append(i)\n"
        "def f():\n    return A",
        "f",
        "big.f(), big.C, big.i",
    ),
    "filled by a call": (
        "T = {}\ndef fill():\n    T['a'] = 1\nfill()\ndef f():\n    return T",
        "f",
        "big.f()",
    ),
    "unpacked": ("A, (B, *C) = 1, (2, 3)\ndef f():\n    return B", "f", "big.f(), big.A, big.C"),
    "chained": ("A = B = []\ndef f():\n    return A", "f", "big.f() is big.B"),
    "walrus": ("A = [last := i for i in range(3)]\ndef f():\n    return last", "f", "big.f(), big.A"),
    "with target": ("import io\nwith io.StringIO('a') as s:\n    T = s.read()\ndef f():\n    return T", "f", "big.f()"),
    "match capture": ("match (1, 2):\n    case (a, b):\n        pass\ndef f():\n    return a", "f", "big.f(), big.b"),
    "class pattern": (
        "class P:\n    X = 1\ndef f(v):\n    match v:\n        case P.X: return 1\n        case P(): return 2",
        "f",
        "big.f(1), big.f(big.P())",
    ),
    "mangled global": ("_K__x = 4\nclass K:\n    def m(self):\n        return __x", "K", "big.K().m()"),
    "comprehension in a class": ("n = 2\nclass K:\n    n = 5\n    v = [n for _ in range(n)]", "K", "big.K.v"),
    "wrapped afterwards": ("def f():\n    return 1\ndef w(g):\n    return lambda: g() + 1\nf = w(f)", "f", "big.f()"),
    "redefined with the old one kept": (
        "def f():\n    return 1\nold = f\ndef f():\n    return old() + 1",
        "f",
        "big.f(), big.old()",
    ),
    "value read between two bindings": (
        "N = 1\ndef f(x=N):\n    return x, N\nN = 2\ndef g(x=N):\n    return x",
        "f",
        "big.f(), big.g(), big.N",
    ),
    "builtin read before it is hidden": (
        "A = len('ab')\ndef len(x):\n    return 9",
        "len",
        "big.A, big.len(1)",
    ),
    "builtin saved before it is hidden": (
        "_open = open\ndef open():\n    return _open.__name__, _open.__module__",
        "open",
        "big.open()",
    ),
    "setattr completes": ("class K: ...\nfor n in 'ab':\n    setattr(K, n, n)", "K", "big.K.a"),
    "method attached later": ("class K: ...\ndef m(self):\n    return 3\nK.m = m", "K", "big.K().m()"),
    "virtual subclass": (
        "import abc\nclass K(abc.ABC): ...\nK.register(int)\ndef f():\n    return isinstance(1, K)",
        "f",
        "big.f()",
    ),
    "function attribute": ("def f():\n    return f.n\nX = 1\nf.n = X", "f", "big.f()"),
    "mutual recursion": ("def f(n):\n    return n and g(n - 1)\ndef g(n):\n    return f(n)", "f", "big.f(3)"),
    "name in a function": ("def f():\n    return __name__", "f", "big.f()"),
    "name in an f-string": ("def f():\n    return f'{__name__}.x', f\"{__name__!r}\"", "f", "big.f()"),
    "method of the name": ("def f():\n    return __name__.split('.')[0], __name__.upper.__name__", "f", "big.f()"),
    "name in a class body": ("class K:\n    tag = __name__ + '.K'", "K", "big.K.tag"),
    "package": ("def f():\n    return __package__", "f", "big.f()"),
    "bare annotation": ("x: int\ndef f():\n    return 1\ny: str = 'a'", "f", "big.f(), big.y"),
    "enum and named tuple": (
        "import collections, enum\nE = enum.Enum('E', 'a b')\nP = collections.namedtuple('P', 'x')\n"
        "def f():\n    return E.a, P(1)",
        "f",
        "import pickle\npickle.loads(pickle.dumps(big.f()))",
    ),
    "quoted bound": (
        "import typing\nT = typing.TypeVar('T', bound='K')\nclass K: ...\ndef f(x: T) -> T:\n    return x",
        "f",
        "big.f(1), big.T",
    ),
    "quoted alias resolved": (
        "import typing\nclass K: ...\nA = typing.Optional['K']\ndef f(x: A): ...\nH = typing.get_type_hints(f)",
        "f",
        "import typing\ntyping.get_type_hints(big.f)['x'].__args__[0] is big.K",
    ),
    "postponed annotation resolved": (
        "from __future__ import annotations\nimport typing\ndef f(x: K): ...\nclass K: ...\n"
        "def g():\n    return typing.get_type_hints(f)",
        "f",
        "big.g()['x'] is big.K",
    ),
    "postponed InitVar": (
        "from __future__ import annotations\nimport dataclasses as d\n@d.dataclass\nclass K:\n    a: d.InitVar[int]",
        "K",
        "big.d.fields(big.K)",
    ),
    "subclass hook, last entry": (
        "class B:\n    ALL = []\n    def __init_subclass__(c):\n        B.ALL.append(c.__name__)\n"
        "class X(B): ...\nclass Y(B): ...",
        "X",
        "big.B.ALL",
    ),
    "registry that the moved code reads": (
        "R = {}\ndef reg(g):\n    R[g.__name__] = g\n    return g\n@reg\ndef a(): ...\ndef f():\n    return list(R)\n"
        "@reg\ndef b(): ...",
        "f",
        "big.f()",
    ),
    "all computed from dir": (
        "def f(): ...\ndef g(): ...\n__all__ = [n for n in dir() if not n.startswith('_')]",
        "f",
        "big.__all__",
    ),
    "all filled by a decorator": (
        "__all__ = []\ndef pub(g):\n    __all__.append(g.__name__)\n    return g\n@pub\ndef g(): ...\ndef f(): ...",
        "f",
        "big.__all__, big.f()",
    ),
    "dispatcher stays": (
        "def on_a():\n    return 1\ndef run(n):\n    return globals()[n]()",
        "on_a",
        "big.run('on_a')",
    ),
    "main guard": ("def f():\n    return 1\nif __name__ == '__main__':\n    print(f())", "f", "big.f()"),
    "async and lambda": ("N = 2\nh = lambda: N\nasync def f():\n    return h()", "f", "big.f.__name__, big.h()"),
    "unicode name": ("\ufb01x = 1\ndef f():\n    return fix", "f", "big.f(), big.fix"),
}

HANDLED_OR_REFUSED = {
    "rebound and read from outside": ("n = 0\ndef f():\n    global n\n    n += 1", "f", "big.f(), big.n"),
    "made by global": ("def f():\n    global n\n    n = 1\ndef g():\n    return n", "f", "big.f(), big.g(), big.n"),
    "writer stays": (
        "n = 0\ndef w():\n    global n\n    n = 5\ndef f():\n    return n",
        "f",
        "big.w(), big.f(), big.n",
    ),
    "deleted by a function": (
        "n = 0\ndef f():\n    global n\n    del n",
        "f",
        "big.f(), hasattr(big, 'n')",
    ),
    "replaces itself": (
        "def f():\n    global f\n    f = lambda: 2\n    return 1\ndef g():\n    return f()",
        "f",
        "big.g(), big.g(), big.f()",
    ),
    "lazy global import": (
        "def f():\n    global math\n    import math\ndef g():\n    return math.pi",
        "f",
        "big.f(), big.g()",
    ),
    "written through globals": (
        "n = 0\ndef w():\n    globals()['n'] = 4\ndef f():\n    return n",
        "f",
        "big.w(), big.f()",
    ),
    "made through globals": ("globals().update(A=1)\ndef f():\n    return A", "f", "big.f()"),
    "made by exec": ("exec('A = 1')\ndef f():\n    return A", "f", "big.f()"),
    "made by an enum": (
        "import enum\n@enum.global_enum\nclass E(enum.IntEnum):\n    A = 1\ndef f():\n    return int(A)",
        "f",
        "big.f(), int(big.A)",
    ),
    "eval": ("A = 1\ndef f():\n    return eval('A')", "f", "big.f()"),
    "own module": ("import sys\nA = 1\ndef f():\n    return getattr(sys.modules[__name__], 'A')", "f", "big.f()"),
    "written through own module": (
        "import sys\nn = 0\ndef w():\n    setattr(sys.modules[__name__], 'n', 3)\ndef f():\n    return n",
        "f",
        "big.w(), big.f()",
    ),
    "written through an alias of itself": (
        "import sys\nthis = sys.modules[__name__]\nn = 0\ndef w():\n    this.n = 3\ndef f():\n    return n",
        "f",
        "big.w(), big.f()",
    ),
    "frame": ("import sys\nA = 1\ndef f():\n    return sys._getframe().f_globals['A']", "f", "big.f()"),
    "docstring": ('"""Usage."""\ndef f():\n    return __doc__', "f", "big.f()"),
    "spec": ("def f():\n    return __spec__.name", "f", "big.f()"),
    "file name": ("import os\ndef f():\n    return os.path.basename(__file__)", "f", "big.f()"),
    "vars": ("A = 1\nT = '%(A)s' % vars()\ndef f():\n    return T", "f", "big.f()"),
    "all filled by the moved code": (
        "__all__ = []\ndef pub(g):\n    __all__.append(g.__name__)\n    return g\n@pub\ndef g(): ...\n"
        "@pub\ndef f(): ...",
        "f",
        "big.__all__",
    ),
    "numbered in order": (
        "import itertools\nc = itertools.count()\nA = next(c)\nB = next(c)\nC = next(c)",
        "B",
        "big.A, big.B, big.C",
    ),
    "snapshot before a change": ("L = [1]\nA = len(L)\nL.append(2)\nB = len(L)", "B", "big.A, big.B"),
    "snapshot after a change": ("L = [1]\nA = len(L)\nL.append(2)\nB = len(L)", "A", "big.A, big.B"),
    "environment set above": ("import os\nos.environ['MILL'] = '1'\nA = os.getenv('MILL')", "A", "big.A"),
    "environment set below": ("import os\nA = os.getenv('MILL')\nos.environ['MILL'] = '1'\nB = 1", "A", "big.A"),
    "seeded random": ("import random\nrandom.seed(1)\nA = random.random()\nB = random.random()", "B", "big.A, big.B"),
    "library patched above": ("import math\nmath.pi = 3\nA = math.pi * 2", "A", "big.A"),
    "decimal context": (
        "import decimal\ndecimal.getcontext().prec = 2\nA = decimal.Decimal(1) / 3",
        "A",
        "big.A",
    ),
    "printed in order": ("def p(x):\n    print(x)\nA = p(1)\nB = p(2)", "B", "big.A"),
    "order of subclasses": (
        "class B: ...\nclass X(B): ...\nclass Y(B): ...\ndef g():\n    return [c.__name__ for c in B.__subclasses__()]",
        "Y",
        "big.g()",
    ),
    "metaclass registry": (
        "R = []\nclass M(type):\n    def __init__(c, *a):\n        R.append(c.__name__)\n"
        "class X(metaclass=M): ...\nclass Y(X): ...\nclass Z(X): ...",
        "Z",
        "big.R",
    ),
    "own classes found by module": (
        "class X: ...\nclass Y: ...\n"
        "def g():\n    return [n for n, v in globals().items() if getattr(v, '__module__', 0) == __name__]",
        "X",
        "sorted(big.g())",
    ),
    "probes for a name": ("try:\n    A\nexcept NameError:\n    B = 0\nelse:\n    B = 1\nA = 1", "A", "big.B"),
    "bound in one arm only": (
        "import sys\nif not sys.argv:\n    A = 1\ndef f():\n    return sys.argv or A",
        "f",
        "big.f()",
    ),
    "module hook": (
        "def __getattr__(n):\n    if n == 'old':\n        return 1\n    raise AttributeError(n)",
        "__getattr__",
        "big.old",
    ),
}


@pytest.mark.parametrize("case", HANDLED)
def test_handled(trial, case):
    source, name, probe = HANDLED[case]
    trial.given(f"{source}\n", probe)
    trial.move(name)


@pytest.mark.parametrize("case", HANDLED_OR_REFUSED)
def test_handled_or_refused(trial, case):
    source, name, probe = HANDLED_OR_REFUSED[case]
    trial.given(f"{source}\n", probe)
    trial.move_or_refuse(name)
