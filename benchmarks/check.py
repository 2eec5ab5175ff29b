"""Times `splitter check` beside a bare script and import-linter, and compares its imports with grimp's.

    pip install import-linter
    python benchmarks/check.py [PACKAGE_FOLDER]

The package, by default the installed torch, is copied to a scratch repository and never imported. Whole processes
take turns, and the table gives each one's median. Exits 1 if a target is missed or a difference is unexplained.
"""

import argparse
import ast
import importlib.util
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from splitter.guard.cache import ImportCache
from splitter.guard.graph import DependencyGraph
from splitter.project import Project
from splitter.project.modules import dotted

BARE_SCRIPT = """
import os, sys
for folder, _, names in os.walk(sys.argv[1]):
    for name in names:
        with open(os.path.join(folder, name), "rb") as file:
            if (lines := file.read().count(b"\\n")) > 1000:
                print(folder, name, lines)
"""
LAYERS = ["_inductor", "fx", "nn"]


def tool(name):
    return str(Path(sys.executable).with_name(name))


def copy_package(package, tree):
    for path in package.rglob("*.py"):
        target = tree / path.relative_to(package.parent)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, target)
    subprocess.run(["git", "init", "-q"], cwd=tree, check=True)
    subprocess.run(["git", "add", "."], cwd=tree, check=True)


def seconds(command, tree):
    """Wall-clock and CPU time."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    result = subprocess.run(command, cwd=tree, capture_output=True, text=True)
    wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    if (
        result.returncode not in (0, 1)
        or result.stderr
        or not any(word in result.stdout for word in (".py", "Checked", "kept"))
    ):
        sys.exit(f"{command[0]} did not do the job:\n{result.stdout}{result.stderr}")
    return wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def race(title, ours, theirs, allowed, tree, rounds, caches=()):
    """Prints one row. `caches` are emptied before every run."""
    times = ([], [])
    for _ in range(rounds + 1):
        for command, found in zip((ours, theirs), times, strict=True):
            for cache in caches:
                shutil.rmtree(cache, ignore_errors=True)
            found.append(seconds(command, tree))
    (wall, cpu), (other_wall, other_cpu) = (map(statistics.median, zip(*found[1:], strict=True)) for found in times)
    ratio = wall / other_wall
    print(f"| {title} | {wall:.2f} ({cpu:.2f}) | {other_wall:.2f} ({other_cpu:.2f}) | {ratio:.2f} | {allowed} |")
    return ratio <= allowed


def write_rules(tree, package, layers):
    names = [f"{package}.{layer}" for layer in layers]
    (tree / "splitter.toml").write_text(f"max-lines = inf\nmax-bytes = inf\n[[layers]]\norder = {names}\n")
    contract = "[importlinter:contract:1]\nname = layers\ntype = layers\nlayers =\n  " + "\n  ".join(names)
    (tree / ".importlinter").write_text(f"[importlinter]\nroot_package = {package}\n{contract}\n")


def compare_with_grimp(tree, package):
    import grimp

    sys.path.insert(0, str(tree))
    graph = grimp.build_graph(package, cache_dir=None)
    theirs = {
        (importer, imported)
        for importer in graph.modules
        for imported in graph.find_modules_directly_imported_by(importer)
    }
    project = Project.open(tree)
    our_graph = DependencyGraph(project, ImportCache(tree), contexts=False)
    ours = {
        (dotted(path, ""), dotted(edge.link.target, ""))
        for path in project.python_paths
        for edge in our_graph.edges(path)
    }
    print(f"\nDirect imports: splitter {len(ours):,}, grimp {len(theirs):,}, both {len(ours & theirs):,}.")
    reasons = Counter()
    for importer, imported in sorted(ours ^ theirs):
        reason = explain(importer, imported, (importer, imported) in ours, graph.modules, our_graph)
        reasons[reason or f"UNEXPLAINED: {importer} -> {imported}"] += 1
    for reason, count in reasons.most_common():
        print(f"{count:6,}  {reason}")
    return not any(reason.startswith("UNEXPLAINED") for reason in reasons)


def explain(importer, imported, only_ours, known_to_grimp, graph):
    if not only_ours:
        return "grimp only: a module that imports itself" if importer == imported else None
    if importer not in known_to_grimp or imported not in known_to_grimp:
        return "splitter only: grimp skips a file in a folder without __init__.py"
    if imported in missing_below(importer, graph):
        return "splitter only: a module that is not in the tree, such as a compiled one, counts as its package"
    return None


def missing_below(importer, graph):
    """The packages under which a module imports, by an absolute name, something that has no file."""
    modules = graph.project.modules
    path = modules.find(importer, "__main__.py")
    names = set()
    for node in ast.walk(graph.project.source(path).tree):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names.add(importlib.util.resolve_name("." * node.level + (node.module or ""), modules.package_of(path)))
    found = set()
    for name in names:
        if not modules.find(name, path):
            while name and not modules.find(name, path):
                name = name.rpartition(".")[0]
            found.add(name)
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("package", nargs="?", type=Path)
    parser.add_argument("--layers", nargs="+", default=LAYERS, help="subpackages, highest first")
    parser.add_argument("--rounds", type=int, default=7)
    args = parser.parse_args()
    installed = importlib.util.find_spec("torch")
    if not args.package and not installed:
        parser.error("install torch, or name a package's folder")
    package = (args.package or Path(installed.origin).parent).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch, "tree").resolve()
        os.environ["XDG_CACHE_HOME"] = str(Path(scratch, "cache"))
        # Installed programs have their bytecode; an editable one gets it in the first round, which is not counted.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(Path(scratch, "bytecode"))
        caches = [Path(scratch, "cache"), tree / ".import_linter_cache"]
        copy_package(package, tree)
        print(f"{len(list(tree.rglob('*.py'))):,} modules; seconds of wall clock (and of CPU)\n")
        print("| Check | splitter | The other | Ratio | At most |\n|---|---|---|---|---|")
        ours, linter = [tool("splitter"), "check"], [tool("lint-imports")]
        bare = [sys.executable, "-c", BARE_SCRIPT, package.name]
        met = [race("Sizes, beside a bare script", ours, bare, 3, tree, args.rounds)]
        # Nothing imports the new module, so the second rule holds, but only a search of every chain shows it.
        (tree / package.name / "unimported.py").touch()
        for verdict, layers in (("broken", args.layers), ("kept", ["unimported", args.layers[-1]])):
            write_rules(tree, package.name, layers)
            for state, emptied in (("cold", caches), ("warm", ())):
                title = f"Layers {verdict}, {state}, beside import-linter"
                met.append(race(title, ours, linter, 1, tree, args.rounds, emptied))
        met.append(compare_with_grimp(tree, package.name))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
