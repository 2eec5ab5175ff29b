"""Times `plan`, `apply`, `move` and `--help` as whole processes, and prints the table in docs/performance.md.

    pip install torch==2.13.0 rope tyedit
    python benchmarks/speed.py [TORCH_FOLDER]

The package, by default the installed torch, is copied to a scratch repository and never imported. The commands take
turns, and each figure is a median. rope and tyedit are left out if they are missing. Exits 1 if a target is missed.
"""

import argparse
import importlib.util
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from check import copy_package, tool

FOLDER = "torch/testing/_internal"
FILE = f"{FOLDER}/common_methods_invocations.py"
CLASS, DESTINATION = "ForeachSampleInput", f"{FOLDER}/foreach_samples.py"
MODULE = "torch/utils/_pytree.py"
IMPORTERS = (300, 3000)
PARSE = "import ast, sys; ast.parse(open(sys.argv[1], 'rb').read())"
EMPTY_CLICK = "import click; click.command()(lambda: None)(['--help'])"
ROPE = f"""
import rope.base.project, rope.refactor.move
project = rope.base.project.Project(".", ropefolder=None, ignore_syntax_errors=True)
source, target = project.get_file({FILE!r}), project.get_file({DESTINATION!r})
target.create()
mover = rope.refactor.move.create_move(project, source, source.read().index("class {CLASS}") + 6)
project.do(mover.get_changes(target))
"""
WITH_BYTECODE = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}
GIT = ["git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]


class Stopwatch:
    def __init__(self):
        self.seconds, self.megabytes = defaultdict(list), defaultdict(list)

    def run(self, name, tree, *command):
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=tree, stdout=subprocess.DEVNULL, env=WITH_BYTECODE)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"{name} failed")
        self.seconds[name].append(time.perf_counter() - start)
        self.megabytes[name].append(usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))

    def time(self, *names):
        return sum(statistics.median(self.seconds[name]) for name in names)

    def memory(self, *names):
        return max(statistics.median(self.megabytes[name]) for name in names)


def commit(tree):
    for arguments in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Start"]):
        subprocess.run([*GIT, *arguments], cwd=tree, check=True)


def reset(tree):
    for arguments in (["reset", "-q", "--hard"], ["clean", "-fdxq"]):
        subprocess.run([*GIT, *arguments], cwd=tree, check=True)


def split(watch, name, tree, file=FILE, limit=2500):
    watch.run(f"{name} plan", tree, tool("splitter"), "plan", file, "--max-lines", str(limit))
    watch.run(f"{name} apply", tree, tool("splitter"), "apply")
    reset(tree)


def with_larger_file(tree, larger):
    """Nine more copies of the definitions and tables, under other names."""
    shutil.copytree(tree, larger)
    text = (tree / FILE).read_text()
    body = text[text.index("\ndef ") :]
    names = {first or second for first, second in re.findall(r"(?m)^(?:def|class) (\w+)|^(\w+)(?::.*)? = ", body)}
    renamed = (
        re.sub(r"(?<![.\w])\w+", lambda m, n=n: f"{m[0]}_{n}" if m[0] in names else m[0], body) for n in range(9)
    )
    (larger / FILE).write_text(text + "".join(renamed))
    commit(larger)


def with_larger_repository(tree, larger):
    """Nine more copies of the package, under other names."""
    shutil.copytree(tree, larger)
    for path in (tree / "torch").rglob("*.py"):
        data = path.read_bytes()
        for number in range(9):
            target = larger / f"torch{number}" / path.relative_to(tree / "torch")
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(
                data.replace(b"torch.", b"torch%d." % number).replace(b"import torch\n", b"import torch%d\n" % number)
            )
    commit(larger)


def with_importers(tree, count):
    """A module of 90 functions, and files that each import two of them."""
    names = [f"{topic}_{number}" for topic in ("price", "stock", "label") for number in range(30)]
    files = {"shop/__init__.py": "", "shop/big.py": "\n\n".join(f"def {name}():\n    return 1\n" for name in names)}
    for number in range(count):
        one, other = names[number % 45], names[45 + number % 45]
        text = f"from shop.big import {one}, {other}\n\n\ndef use_{number}():\n    return {one}() + {other}()\n"
        files[f"shop/user_{number}.py"] = text
    (tree / "shop").mkdir(parents=True)
    for path, text in files.items():
        (tree / path).write_text(text)
    commit(tree)


def measure(package, home, rounds):
    watch, tree = Stopwatch(), home / "tree"
    copy_package(package, tree)
    commit(tree)
    with_larger_file(tree, home / "file")
    with_larger_repository(tree, home / "repository")
    for count in IMPORTERS:
        with_importers(home / str(count), count)
    split(Stopwatch(), "warm-up", tree)
    for number in range(rounds):
        for _ in range(5):
            watch.run("click", tree, sys.executable, "-c", EMPTY_CLICK)
            watch.run("help", tree, tool("splitter"), "--help")
        watch.run("parse", tree, sys.executable, "-c", PARSE, FILE)
        split(watch, "usual", tree)
        watch.run("move", tree, tool("splitter"), "move", FILE, CLASS, "--to", DESTINATION)
        reset(tree)
        watch.run("module", tree, tool("splitter"), "move", MODULE, "--to", MODULE.replace("pytree", "trees"))
        reset(tree)
        for count in IMPORTERS:
            split(watch, str(count), home / str(count), "shop/big.py", 100)
        if Path(tool("tyedit")).exists():
            old, new = (path.removesuffix(".py").replace("/", ".") for path in (FILE, DESTINATION))
            watch.run("tyedit", tree, tool("tyedit"), "move", f"{old}.{CLASS}", new)
            reset(tree)
        if not number:  # These are slow, and far from their limits or have none.
            split(watch, "file", home / "file")
            split(watch, "repository", home / "repository")
            if importlib.util.find_spec("rope"):
                watch.run("rope", tree, sys.executable, "-W", "ignore", "-c", ROPE)
                reset(tree)
    return watch


def rows(watch):
    """What was measured, its value, its ratio, and the most that is allowed."""
    parse, usual = watch.time("parse"), ("usual plan", "usual apply")
    for label, names, target in (
        ("`plan`", ["usual plan"], 5),
        ("`plan` and `apply`, with the proof", usual, 10),
        ("`move` of one class, with the proof", ["move"], 4.5),
        ("The same with tyedit, which proves nothing", ["tyedit"], None),
        ("The same with rope", ["rope"], None),
        ("`move` of a whole module that many import", ["module"], 14),
    ):
        if all(watch.seconds[name] for name in names):
            yield label, f"{watch.time(*names):.2f} s", watch.time(*names) / parse, "`ast.parse`", target
    peak = watch.memory(*usual, "move")
    yield "Peak memory", f"{peak:.0f} MB", peak / watch.memory("parse"), "`ast.parse`", 3
    for name in ("file", "repository"):
        both, label = (f"{name} plan", f"{name} apply"), f"A {name} ten times as large"
        yield f"{label}: time", f"{watch.time(*both):.1f} s", watch.time(*both) / watch.time(*usual), "the usual", 12
        ratio = watch.memory(*both) / watch.memory(*usual)
        yield f"{label}: memory", f"{watch.memory(*both):.0f} MB", ratio, "the usual", 12
    few, many = (watch.time(f"{count} plan", f"{count} apply") for count in IMPORTERS)
    yield "3,000 importers", f"{many:.1f} s", many / few, "300 importers", 10
    ratio = watch.time("help") / watch.time("click")
    yield "`splitter --help`", f"{watch.time('help'):.3f} s", ratio, "an empty click program", 1.5


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("package", nargs="?", type=Path)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    installed = importlib.util.find_spec("torch")
    if not options.package and not installed:
        parser.error("torch is not installed; give its folder")
    with tempfile.TemporaryDirectory() as home:
        watch = measure((options.package or Path(installed.origin).parent).resolve(), Path(home), options.rounds)
    print(f"`ast.parse` takes {watch.time('parse'):.2f} s and {watch.memory('parse'):.0f} MB.\n")
    print("| What | Measured | Times | Of | Target |\n|---|---|---|---|---|")
    missed = False
    for label, value, ratio, base, target in rows(watch):
        is_over = target is not None and ratio > target
        missed |= is_over
        print(f"| {label} | {value} | {ratio:.1f} | {base} | {target or ''}{', missed' if is_over else ''} |")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
