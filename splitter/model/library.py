"""Lists facts of the language. What is known about libraries is in `splitter.libraries`."""

import builtins
import re
import sys


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


BUILTINS = frozenset(dir(builtins)) - _words("__name__ __doc__ __package__ __spec__ __loader__ _") | {"WindowsError"}

MODULE_ATTRIBUTES = _words("__name__ __file__ __package__")
"""A unit that reads one of these can move, with the old value pinned."""

MUTATING_METHODS = _words("""
    add append appendleft clear difference_update discard extend extendleft insert intersection_update move_to_end pop
    popitem popleft put register remove reverse setdefault sort subtract update __setitem__ __delitem__ __setattr__
""")
READING_METHODS = _words("""
    copy count decode difference encode endswith escape find findall format fullmatch get getChild index intersection
    issubset issuperset items join joinpath keys lower lstrip match pack partition replace resolve rstrip search split
    splitlines startswith strip sub title translate union unpack upper values _replace _asdict
""")
VALUE_METHODS = frozenset().union(*map(dir, (str, bytes, int, float, list, dict, set, property))) | _words("""
    appendleft extendleft popleft move_to_end most_common _replace _asdict group groups groupdict match fullmatch search
""")
"""The methods of strings, numbers and containers. They touch nothing but their own object."""
LOGGING_METHODS = _words("debug info warn warning error exception critical log")
CALLBACK_TAKERS = _words("map filter sorted min max reduce starmap")

BASE_HOOK = "__mro_entries__"
"""Runs only when its object is given as a base, in a `class` statement or to one of `CLASS_MAKERS`."""
CLASS_MAKERS = _words("new_class resolve_bases make_dataclass create_model")

TYPE_CONSTRUCTORS = _words("""
    Annotated Callable ClassVar Collection Dict FrozenSet Generator Generic Iterable Iterator List Mapping
    MutableMapping Optional Sequence Set Tuple Type Union dict frozenset list set tuple type
""")
TYPE_FUNCTIONS = {"cast": slice(0, 1), "TypeVar": slice(1, None), "NewType": slice(1, 2), "ForwardRef": slice(0, 1)}
"""Which arguments are types, and so may be quoted."""

TEST_HOOKS = _words("""
    pytestmark pytest_generate_tests setup_module teardown_module setup_function teardown_function setUpModule
    tearDownModule
""")
"""Names that a test runner looks up on the module that holds a test."""


def is_standard(module: str) -> bool:
    return module.partition(".")[0] in sys.stdlib_module_names


def is_test_file(path: str) -> bool:
    """Whether pytest or unittest would look into a file of this name."""
    return bool(re.fullmatch(r"test.*\.py|.*_test\.py", path.rpartition("/")[2]))
