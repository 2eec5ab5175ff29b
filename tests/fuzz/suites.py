"""The tests of a generated test module, and the stub of a generated module."""

from tests.fuzz.scope import NOUNS, USES
from tests.fuzz.statements import block


def written_tests(s):
    """Each test returns a number, so that the probe can tell whether it saw the same."""
    statements, fixtures = [], []
    for number in range(s.pick(0, 1, 2)):
        wanted = s.pick("", *fixtures)
        decorator = "@pytest.fixture(autouse=True)" if s.one_in(6) else "@pytest.fixture"
        statements.append(block(f"{decorator}\ndef given{number}({wanted}):", f"return {wanted or 1} + {s.now()}"))
        fixtures.append(f"given{number}")
    s.standard |= {"pytest"} if fixtures else set()
    for number in range(s.random.randint(3, 9)):
        topic, wanted = NOUNS[number // 3], s.pick("", *fixtures)
        used = s.anywhere(*USES)
        result = f"return {wanted or 0} + {s.use(used, '1') if used else 0}"
        method = block(f"def test_it(self{wanted and ', '}{wanted}):", result)
        statements.append(
            s.pick(
                block(f"def test_{topic}_{number}({wanted}):", result),
                block(f"class Test{topic.title()}{number}:", method),
            )
        )
    return statements


def stub_of(s):
    forms = {"function": "def {}(n: int = ...) -> int: ...", "class": "class {}:\n    size: int", "value": "{}: int"}
    own = (each for each in s.symbols.values() if each.is_bound and not each.is_imported and each.kind in forms)
    return [forms[each.kind].format(each.name) for each in own if not s.one_in(5)]
