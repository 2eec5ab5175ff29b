"""Plan a split of each big test module of the standard library, and count those that stay over the limit.

    python benchmarks/big_tests.py [--only TEXT]

Nothing is applied. As in sweep.py, a split reaches the limit if each file has at most 1,000 lines, or no more than the
module's largest definition, or holds one definition and its imports.
"""

import argparse
import re
import shutil
import sys
import sysconfig
import tempfile
from pathlib import Path

import splitter
from splitter.errors import SplitterError

BIG, LIMIT = 1500, 1000
MOST_OVER = 0.1


def problem_with(file: Path, plan_file: Path) -> str | None:
    try:
        [split] = splitter.plan(file, max_lines=LIMIT, force=True, output=plan_file).splits
    except SplitterError as error:
        return f"refused: {error}"
    modules = [split.remainder, *split.modules]
    largest = max(member.lines for module in modules for member in module.members)
    for module in modules:
        code = [member for member in module.members if member.kind not in ("import", "preamble")]
        if module.lines > max(LIMIT, largest) and len(code) > 1:
            biggest = max(code, key=lambda member: member.lines)
            return f"{module.path} has {module.lines} lines; `{biggest.name}` has {biggest.lines}: {biggest.why}"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", default="", help="a regular expression for the paths to try")
    only = parser.parse_args().only
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch).resolve() / "lib"
        unwanted = shutil.ignore_patterns("site-packages", "__pycache__", "config-*", "*.so")
        shutil.copytree(sysconfig.get_path("stdlib"), tree, ignore=unwanted)
        (tree / "splitter.toml").touch()
        tests = (file for file in sorted(tree.glob("test/**/test*.py")) if re.search(only, file.as_posix()))
        files = [file for file in tests if file.read_bytes().count(b"\n") > BIG]
        over = 0
        for file in files:
            if problem := problem_with(file, tree / "splitter-plan.toml"):
                over += 1
                print(f"{file.relative_to(tree)}: {problem}", flush=True)
    print(f"{over} of {len(files)} test modules stay over the limit")
    return int(over >= MOST_OVER * len(files))


if __name__ == "__main__":
    sys.exit(main())
