"""Times `splitter carry` of a ten-commit branch across a split of PyTorch's biggest file, beside `ast.parse`.

    python benchmarks/carry.py [TORCH_FOLDER]

The package, by default the installed torch, is copied to a scratch repository and never imported. Each commit edits a
function and an entry, and adds one of each, with a new import. Whole processes take turns, and the figures are
medians. Exits 1 if a change is lost or the target is missed.
"""

import argparse
import ast
import importlib.util
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from check import copy_package, tool

FILE = "torch/testing/_internal/common_methods_invocations.py"
COMMITS, ROUNDS, TARGET = 10, 3, 30
PARSE = [sys.executable, "-c", "import ast, sys; ast.parse(open(sys.argv[1], 'rb').read())"]


def run(tree, *command):
    return subprocess.run(command, cwd=tree, check=True, stdout=subprocess.PIPE, text=True).stdout


def timed(tree, *command):
    """Wall-clock and CPU time, git's included."""
    cpu, start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
    run(tree, *command)
    return time.perf_counter() - start, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu


def edit(path, number):
    """Make one commit's changes, at a place of their own in the file."""
    text = path.read_text("utf-8")
    body, lines = ast.parse(text).body, text.split("\n")
    functions = [node for node in body if isinstance(node, ast.FunctionDef)]
    table = max(
        (node.value for node in body if isinstance(node, ast.AnnAssign)),
        key=lambda value: len(getattr(value, "elts", ())),
    )
    function, entry = (each[len(each) * number // COMMITS + 3] for each in (functions, table.elts))
    lines[entry.lineno - 1] += f"  # carried_{number}"
    lines.insert(entry.lineno - 1, f"    OpInfo('carried_{number}', sample_inputs_func=sample_carried_{number}),")
    lines[function.end_lineno - 1] += (
        f"\n    assert 'carried_{number}'\n\n\n"
        f"def sample_carried_{number}(*args):\n    yield SampleInput(mean_{number}(args), {function.name})"
    )
    lines.insert(body[0].end_lineno, f"from statistics import fmean as mean_{number}")
    path.write_text("\n".join(lines), "utf-8")


def prepare(package, tree):
    copy_package(package, tree)
    run(tree, "git", "checkout", "-qb", "main")
    run(tree, "git", "commit", "-qm", "Start")
    run(tree, "git", "checkout", "-qb", "edited")
    for number in range(COMMITS):
        edit(tree / FILE, number)
        run(tree, "git", "commit", "-qam", f"Edit {number}")
    run(tree, "git", "checkout", "-q", "main")
    run(tree, tool("splitter"), "plan", FILE, "--max-lines", "2500")
    run(tree, tool("splitter"), "apply")
    run(tree, "git", "add", "torch")
    run(tree, "git", "commit", "-qm", "Split")


def marked_lines(tree, revision):
    """The lines that the commits wrote. Carry also lists their functions in `__all__`, which doesn't count."""
    marked = run(tree, "git", "grep", "-hE", "'carried_|carried_[0-9]+[(]|# carried_", revision, "--", "torch")
    return sorted(line.strip() for line in marked.splitlines())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("package", nargs="?", type=Path)
    found = importlib.util.find_spec("torch")
    package = parser.parse_args().package or (found and Path(found.origin).parent)
    if not package:
        parser.error("install torch, or give its folder")
    for role in ("AUTHOR", "COMMITTER"):
        os.environ.update({f"GIT_{role}_NAME": "benchmark", f"GIT_{role}_EMAIL": "benchmark@example.invalid"})
    with tempfile.TemporaryDirectory() as folder:
        tree = Path(folder)
        prepare(package, tree)
        parses, carries = [], []
        for _ in range(ROUNDS):
            run(tree, "git", "checkout", "-qB", "carried", "edited")
            parses.append(timed(tree, *PARSE, FILE))
            carries.append(timed(tree, tool("splitter"), "carry", "main"))
            count = int(run(tree, "git", "rev-list", "--count", "main..carried"))
            is_on_main = run(tree, "git", "rev-parse", f"carried~{COMMITS}") == run(tree, "git", "rev-parse", "main")
            if count != COMMITS or not is_on_main or marked_lines(tree, "carried") != marked_lines(tree, "edited"):
                sys.exit(f"The branch was not carried whole:\n{run(tree, 'git', 'status', '--short')}")
    ratios = []
    for index, clock in enumerate(("wall", "CPU")):
        parse, carry = (statistics.median(each[index] for each in times) for times in (parses, carries))
        ratios.append(carry / parse)
        print(
            f"{clock:5} ast.parse {parse:.2f} s, carry {carry:.2f} s: {ratios[-1]:.1f} times (target: under {TARGET})"
        )
    return int(ratios[0] >= TARGET)


if __name__ == "__main__":
    sys.exit(main())
