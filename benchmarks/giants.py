"""Splits the giant files of installed packages, and prints their table in docs/performance.md.

    pip install scipy pandas matplotlib sympy sqlalchemy django pygments
    python benchmarks/giants.py [SITE_PACKAGES]

Each package is copied to a scratch repository and never imported. `plan` and `apply` are timed once, as whole
processes. Exits 1 if a file stays over its limit, or takes more than 60 times `ast.parse` or 400 MB.
"""

import sys
import sysconfig
import tempfile
from pathlib import Path

from check import copy_package, tool
from speed import PARSE, Stopwatch, commit

CLASSES, TRUSTING = ["--split-classes"], ["--split-classes", "--allow", "all"]
FILES = {
    "scipy/stats/_continuous_distns.py": (1500, []),
    "pandas/core/frame.py": (3000, CLASSES),
    "sqlalchemy/sql/compiler.py": (1200, CLASSES),
    "matplotlib/axes/_axes.py": (2000, TRUSTING),
    "sympy/polys/polytools.py": (1500, TRUSTING),
    "django/db/models/query.py": (1000, TRUSTING),
    "pygments/lexers/_lasso_builtins.py": (1000, []),
}


def measure(installed, tree, file, limit, options):
    """The file's lines, those of its largest piece, the time over that of a parse, and the peak memory."""
    copy_package(installed / file.partition("/")[0], tree)
    commit(tree)
    watch, others = Stopwatch(), set(tree.rglob("*.py")) - {tree / file}
    for _ in range(3):
        watch.run("parse", tree, sys.executable, "-c", PARSE, file)
    watch.run("plan", tree, tool("splitter"), "plan", file, "--max-lines", str(limit), *options)
    watch.run("apply", tree, tool("splitter"), "apply")
    sizes = [len(path.read_bytes().splitlines()) for path in (installed / file, *set(tree.rglob("*.py")) - others)]
    return sizes[0], max(sizes[1:]), watch.time("plan", "apply") / watch.time("parse"), watch.memory("plan", "apply")


def main():
    installed = Path(sys.argv[1] if sys.argv[1:] else sysconfig.get_path("purelib"))
    print(
        "| File | Options | Lines | Limit | Largest piece | Times `ast.parse` | Memory |\n|---|---|---|---|---|---|---|"
    )
    missed = False
    for file, (limit, options) in FILES.items():
        with tempfile.TemporaryDirectory() as tree:
            lines, largest, ratio, memory = measure(installed, Path(tree), file, limit, options)
        missed |= largest > limit or ratio > 60 or memory > 400
        shown = f"`{' '.join(options)}`" if options else ""
        print(
            f"| `{file}` | {shown} | {lines:,} | {limit:,} | {largest:,} | {ratio:.0f} | {memory:.0f} MB |", flush=True
        )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
