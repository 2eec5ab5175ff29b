"""Measure what `--run` costs, against the imports that it must make, on sound splits of real modules.

    python benchmarks/running.py [--keep DIR] [NAME ...]

Each package is installed in a scratch folder and split. The imports that `--run` must make are those of each changed
module, first in a fresh process: twice before the change and once after it. They are timed with warm bytecode. The cost
of `--run` is what it adds to `splitter verify`. All times are processor times, child processes included.
Exits 1 if a split raises an alarm, or if the cost is more than three times that of the imports.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

MOST = 3
MODULES = {
    "marshmallow": ("marshmallow==4.4.0", "marshmallow/fields.py", 600),
    "requests": ("requests==2.34.2", "requests/utils.py", 400),
    "werkzeug": ("werkzeug==3.1.9", "werkzeug/http.py", 500),
    "httpx": ("httpx[cli]==0.29.0", "httpx/_client.py", 800),
    "click": ("click==8.5.1", "click/core.py", 1000),
    "tornado": ("tornado==6.6.2", "tornado/web.py", 2100),
}
GIT = ["git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]
SPLITTER = [sys.executable, "-I", "-m", "splitter"]


def run(command: list[str], tree: Path) -> str:
    env = {**os.environ, "PYTHONPATH": str(tree.with_name("needed")), "PYTHONDONTWRITEBYTECODE": ""}
    result = subprocess.run(command, cwd=tree, env=env, capture_output=True, text=True)
    if result.returncode:
        raise RuntimeError(f"`{' '.join(command[-4:])}` failed:\n{result.stdout[-3000:]}{result.stderr[-3000:]}")
    return result.stdout


def seconds(command: list[str], tree: Path) -> float:
    """The least processor time of two runs, the first of which warms the caches."""
    times = []
    for _ in range(2):
        start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        run(command, tree)
        times.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start)
    return min(times)


def import_seconds(paths: list[str], tree: Path) -> float:
    names = [path[:-3].removesuffix("/__init__").replace("/", ".") for path in paths if (tree / path).exists()]
    return sum(seconds([sys.executable, "-c", f"import {name}"], tree) for name in names)


def measure(name: str, tree: Path) -> float:
    requirement, source, limit = MODULES[name]
    needed = tree.with_name("needed")
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--target", needed, requirement], check=True)
    tree.mkdir()
    (needed / name).rename(tree / name)
    (tree / ".gitignore").write_text("__pycache__\nsplitter-plan.toml\n")
    for arguments in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Start"]):
        run([*GIT, *arguments], tree)
    run([*SPLITTER, "plan", source, "--max-lines", str(limit)], tree)
    run([*SPLITTER, "apply"], tree)
    run([*GIT, "add", "-A"], tree)
    changed = run([*GIT, "diff", "--cached", "--name-only", "--no-renames", "--", "*.py"], tree).split()
    imports = import_seconds(changed, tree)
    cost = seconds([*SPLITTER, "verify", "--run", "--python", sys.executable], tree)
    cost -= seconds([*SPLITTER, "verify"], tree)
    run([*GIT, "stash", "-q"], tree)
    imports += 2 * import_seconds(changed, tree)
    run([*GIT, "stash", "pop", "-q"], tree)
    print(
        f"{name:12}{len(changed):3} files   imports {imports:.2f} s   --run {cost:.2f} s   {cost / imports:.1f} times"
    )
    return cost / imports


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", default=list(MODULES))
    parser.add_argument("--keep", type=Path, help="work in this folder, and leave the trees there")
    options = parser.parse_args()
    failed = False
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.names:
            try:
                failed |= measure(name, Path(options.keep or scratch).resolve() / name / "tree") > MOST
            except RuntimeError as error:
                print(f"{name:12}{error}")
                failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
