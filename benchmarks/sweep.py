"""Plan and apply every big module of real code bases, one at a time, and see that nothing breaks.

    python benchmarks/sweep.py [--no-tests | --quick] [--allow KIND] [--run] [--only TEXT] [stdlib | NAME==VERSION ...]

Each split is made in a scratch copy. Afterwards every new module is imported first, in an interpreter of its own, the
old path must have the same names, ruff must find no more `F` faults, and the module's tests must pass as they did.
A split reaches the limit if each file has at most 1,000 lines, or no more than the module's largest definition, or
holds one definition and its imports. The sweep passes if 85% of the modules reach it, or 91% with `--allow all`.
"""

import argparse
import ast
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from queue import Queue

CORPORA = ["stdlib", "networkx==3.6.1", "django==5.2.7"]
BIG, LIMIT = 1500, 1000
NEEDED_BY_TESTS = {"networkx": ["numpy", "scipy", "matplotlib"]}
TESTS_BY_ANOTHER_NAME = {"http.client": "test_httplib", "xml.etree.ElementTree": "test_xml_etree"}
LIBRARY = f"lib/python{sysconfig.get_python_version()}"
GIT = ["git", "-c", "user.name=sweep", "-c", "user.email=sweep@example.invalid"]
PREAMBLE = "import sys\nif 'django' in sys.argv[1]:\n import django.conf as c; c.settings.configure()\n"
NAMES = PREAMBLE + "import importlib; m = [importlib.import_module(n) for n in sys.argv[1:]][-1]; print(*dir(m))"
UNITTEST = """
import sys, unittest, test.support
test.support.use_resources, test.support.verbose = [], 0
class Result(unittest.TestResult):
    def addSuccess(self, test):
        print("\\nPASSED", test.id(), file=sys.__stdout__)
if __name__ == "__main__":
    result = unittest.defaultTestLoader.loadTestsFromName(sys.argv[1]).run(Result())
    sys.exit(not result.wasSuccessful())
"""
NEEDS_A_SCREEN_OR_NETWORK = re.compile(r"tk|ttk|idle|turtle|net$|nntp")


@dataclass(frozen=True)
class Result:
    path: str
    verdict: str
    """`reached`, `over`, `refused`, `crashed` or `broke`."""
    detail: str = ""
    tests: int = 0


def run(command: list[str], tree: Path, timeout: int = 600) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command,
            cwd=tree,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout,
        )
    except subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(command, 124, "", "timed out")


def own_interpreter(tree: Path) -> Path | None:
    """The interpreter that takes the scratch copy for its standard library, if that is what the copy is."""
    own = tree.parents[1] / "bin" / "python"
    return own if own.exists() else None


def python(tree: Path, *args: str) -> subprocess.CompletedProcess[str]:
    """An interpreter that finds the scratch copy first, even for modules that it has frozen."""
    cache = f"pycache_prefix={tree}.compiled"
    own = own_interpreter(tree)
    interpreter = [str(own)] if own else ["env", f"PYTHONPATH={tree}:{tree.parents[2] / 'needed'}", sys.executable]
    return run([*interpreter, "-X", "frozen_modules=off", "-X", cache, *args], tree)


def last_line(result: subprocess.CompletedProcess[str]) -> str:
    return ((result.stderr.strip() or result.stdout.strip()).splitlines() or [""])[-1][:300]


def fetch(corpus: str, tree: Path, with_tests: bool) -> None:
    if corpus == "stdlib":
        unwanted = shutil.ignore_patterns("site-packages", "__pycache__", "config-3*")
        shutil.copytree(sysconfig.get_path("stdlib"), tree, ignore=unwanted)
        # An interpreter beside the copy takes it for its own library, and so do those that its tests start.
        (tree.parents[1] / "bin").mkdir()
        shutil.copy(os.path.realpath(sys.executable), tree.parents[1] / "bin" / "python")
    else:
        install = [sys.executable, "-m", "pip", "install", "-q", "--no-compile", "--target"]
        subprocess.run([*install, tree, corpus], check=True)
        if with_tests and (needed := NEEDED_BY_TESTS.get(corpus.partition("==")[0])):
            subprocess.run([*install, tree.parents[2] / "needed", *needed], check=True)
    for arguments in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Start"]):
        run([*GIT, *arguments], tree)


def big_modules(corpus: str, tree: Path) -> list[str]:
    top = tree if corpus == "stdlib" else tree / corpus.partition("==")[0]
    paths = (path.relative_to(tree) for path in top.rglob("*.py") if path.read_bytes().count(b"\n") > BIG)
    return sorted(path.as_posix() for path in paths if not {"test", "tests", "idle_test"} & set(path.parts))


def module_name(path: str) -> str:
    return path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def test_command(tree: Path, path: str) -> list[str]:
    """The arguments that run a module's tests; none if it has none that can run here."""
    parts = [part.removeprefix("_py") for part in module_name(path).split(".")]
    beside = Path(path).parent / "tests" / f"test_{parts[-1].removeprefix('nx_')}.py"
    if (tree / beside).exists():
        return ["-m", "pytest", "-q", "-rpfE", "-p", "no:cacheprovider", str(beside)]
    usual = [f"test_{parts[0]}.test_{parts[-1]}", f"test_{'_'.join(parts)}", f"test_{parts[0]}", f"test_{parts[-1]}"]
    for name in filter(None, [TESTS_BY_ANOTHER_NAME.get(module_name(path)), *usual]):
        exists = any((tree / "test" / (name.replace(".", "/") + end)).exists() for end in (".py", ""))
        if exists and not NEEDS_A_SCREEN_OR_NETWORK.search(name):
            return ["-c", UNITTEST, f"test.{name}"]
    return []


def run_tests(tree: Path, command: list[str]) -> tuple[set[str], bool]:
    """The tests that pass, and whether none fails."""
    result = python(tree, *command)
    return set(re.findall(r"(?m)^PASSED (.+)", result.stdout)), not result.returncode


def restore(tree: Path) -> None:
    run([*GIT, "reset", "-q", "--hard"], tree)
    run([*GIT, "clean", "-fdxq"], tree)


def f_findings(tree: Path, paths: list[str]) -> Counter[str]:
    command = [
        sys.executable,
        "-I",
        "-m",
        "ruff",
        "check",
        "--isolated",
        "--no-cache",
        "--select=F",
        "--output-format=json",
    ]
    return Counter(finding["code"] for finding in json.loads(run([*command, *paths], tree).stdout))


def largest_definition(source: bytes) -> int:
    body = ast.parse(source).body
    return max((node.end_lineno or 0) - node.lineno + 1 for node in body)


def holds_one_definition(source: bytes) -> bool:
    """Whether a module has nothing else but its docstring, imports and a pinned `__name__`."""
    return sum(not is_frame(node) for node in ast.parse(source).body) == 1


def is_frame(node: ast.stmt) -> bool:
    if isinstance(node, ast.If | ast.Try):
        inner = (each for each in ast.walk(node) if isinstance(each, ast.stmt) and not hasattr(each, "body"))
        return all(
            isinstance(each, ast.Pass) or is_frame(each) or ast.unparse(each).endswith(" = None") for each in inner
        )
    return ast.unparse(node).startswith(("import ", "from ", "'", '"', "__name__ =", "_own_name, __name__ ="))


def try_module(tree: Path, path: str, options: argparse.Namespace) -> Result:
    name, source = module_name(path), (tree / path).read_bytes()
    exported, findings = python(tree, "-c", NAMES, name), f_findings(tree, [path])
    waivers = [f"--allow={kind}" for kind in options.allow]
    running = ["--run", "--python", str(own_interpreter(tree) or sys.executable)] if options.run else []
    for arguments in (["plan", path, "--max-lines", str(LIMIT), "--force", *waivers], ["apply", *running]):
        result = run([sys.executable, "-I", "-m", "splitter", *arguments], tree)
        if result.returncode:
            said = next((line for line in result.stderr.splitlines() if line.startswith(("refused", "error"))), "")
            return Result(path, "refused" if said.startswith("refused") else "crashed", said[:400] or last_line(result))
        if arguments[0] == "plan":
            warnings = [line for line in result.stdout.splitlines() if "limit" in line]
    added = run([*GIT, "ls-files", "--others", "--exclude-standard", "*.py"], tree).stdout.split()
    files = [each for each in (path, *added) if (tree / each).exists()]
    for file in files[: 1 if options.quick else None] if not exported.returncode else ():
        now = python(tree, "-c", NAMES, module_name(file), name)
        if lost := now.returncode or set(exported.stdout.split()) - set(now.stdout.split()) - {"__annotations__"}:
            return Result(path, "broke", f"{file} first: {last_line(now) if now.returncode else lost}")
    if more := f_findings(tree, files) - findings:
        return Result(path, "broke", f"new ruff findings: {dict(more)}")
    largest = max((tree / file).read_bytes().count(b"\n") for file in files)
    texts = [(tree / file).read_bytes() for file in files]
    reached = all(
        text.count(b"\n") <= max(LIMIT, largest_definition(source)) or holds_one_definition(text) for text in texts
    )
    command = test_command(tree, path) if not options.no_tests else []
    passed, all_passed = run_tests(tree, command) if command else (set(), True)
    if not all_passed:  # Only then is it worth seeing what passes without the split.
        restore(tree)
        if failing := sorted(run_tests(tree, command)[0] - passed):
            return Result(path, "broke", f"{len(failing)} tests no longer pass: {failing[:3]}")
    detail = f"{len(files)} files, largest {largest}" + ("" if reached else f"; {' '.join(warnings)[:300]}")
    return Result(path, "reached" if reached else "over", detail, len(passed))


def sweep(corpus: str, folder: Path, options: argparse.Namespace) -> list[Result]:
    trees: Queue[Path] = Queue()
    fetch(corpus, folder / "0" / LIBRARY, not options.no_tests)
    paths = [path for path in big_modules(corpus, folder / "0" / LIBRARY) if re.search(options.only, path)]
    for number in range(options.jobs):
        trees.put((shutil.copytree(folder / "0", folder / str(number)) if number else folder / "0") / LIBRARY)

    def one(path: str) -> Result:
        tree = trees.get()
        try:
            result = try_module(tree, path, options)
        finally:
            restore(tree)
            trees.put(tree)
        print(
            f"{result.verdict:8}{path}: {result.detail}" + (f"; {result.tests} tests" if result.tests else ""),
            flush=True,
        )
        return result

    with ThreadPoolExecutor(options.jobs) as pool:
        return list(pool.map(one, paths))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpora", nargs="*", default=CORPORA)
    parser.add_argument("--no-tests", action="store_true", help="only import the new modules")
    parser.add_argument("--quick", action="store_true", help="run no tests, and import only one module of each split")
    parser.add_argument("--allow", action="append", default=[], metavar="KIND", help="passed on to `splitter plan`")
    parser.add_argument("--run", action="store_true", help="passed on to `splitter apply`")
    parser.add_argument("--jobs", type=int, default=os.cpu_count() or 1)
    parser.add_argument("--only", default="", help="a regular expression for the paths to try")
    options = parser.parse_args()
    options.no_tests |= options.quick
    everything: list[Result] = []
    for corpus in options.corpora:
        with tempfile.TemporaryDirectory() as scratch:
            results = sweep(corpus, Path(scratch).resolve(), options)
        tested = [result.tests for result in results if result.tests]
        tally = dict(Counter(result.verdict for result in results))
        print(f"{corpus}: {len(results)} modules, {tally}; {sum(tested)} tests of {len(tested)} modules\n", flush=True)
        everything += results
    verdicts = Counter(result.verdict for result in everything)
    failed = verdicts["broke"] + verdicts["crashed"]
    print(f"{verdicts['reached']} of {len(everything)} reached the limit; {failed} failed")
    return int(failed > 0 or verdicts["reached"] < (0.91 if "all" in options.allow else 0.85) * len(everything))


if __name__ == "__main__":
    sys.exit(main())
