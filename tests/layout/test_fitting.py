import tomllib

import pytest

import splitter
from tests.layout.briefs import klass

LICENCE = "".join(f"# Copyright {year} The Shop\n" for year in range(1990, 2020)) + "\nimport os\n\n\n"
SHAPES = [klass("Shape", lines=9), *(klass(f"{kind}Shape", "Shape", lines=9) for kind in "ABCDEFG")]
READERS = [klass("Reader", lines=8), *(klass(f"{kind}Reader", "Reader", lines=8) for kind in "ABCDEF")]
POOL = klass("ReaderPool", "", "Reader", "AReader", lines=19)


def modules_of(scratch, text, **limits):
    scratch.write({"pyproject.toml": "", "big.py": text})
    with open(splitter.plan(scratch.root / "big.py", **limits).path, "rb") as file:
        return {frozenset(module["names"]) for module in tomllib.load(file)["split"][0]["module"]}


def test_a_module_that_proves_too_long_sheds_a_part_and_the_others_stay(scratch):
    code = "".join([*SHAPES, *READERS, POOL])
    before = modules_of(scratch, code, max_lines=119)
    shapes, readers = (next(each for each in before if name in each) for name in ("Shape", "Reader"))
    shed = frozenset({"ReaderPool"})
    assert shed < readers and len(shapes) == len(SHAPES)
    assert modules_of(scratch, LICENCE + code, max_lines=119) == {shapes, readers - shed, shed}


@pytest.mark.parametrize(("max_lines", "max_bytes"), [(125, 10**6), (90, 10**6), (60, 10**6), (1000, 1900)])
def test_the_limits_are_met_under_a_long_licence(scratch, max_lines, max_bytes):
    modules_of(scratch, LICENCE + "".join([*SHAPES, *READERS, POOL]), max_lines=max_lines, max_bytes=max_bytes)
    splitter.apply(scratch.root / "splitter-plan.toml")
    texts = [path.read_bytes() for path in (scratch.root / "big").glob("*.py") if path.stem != "__init__"]
    assert len(texts) > 1
    assert all(text.count(b"\n") <= max_lines and len(text) <= max_bytes for text in texts)
