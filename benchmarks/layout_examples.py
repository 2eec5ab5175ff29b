"""Modules whose right layout is known: those that maintainers split by hand, and packages joined into one file."""

import ast
import random
import re
import subprocess
import sys
import tomllib
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from splitter.analyze import analyze
from splitter.model.graphs import find_cycle, topological_order
from splitter.planning.brief import Brief
from splitter.planning.destinations import choose_folder
from splitter.planning.proposing import Proposer, Request, Sizing
from splitter.project import Project

DEFINITION = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
JOINED_LINES = range(900, 7000)
MOST_PER_PROJECT = 8
NEW_RUN, STRAY_RUN = 0.3, 0.5
"""A file that grew over the years isn't sorted by topic: the chances that a run of statements ends, and strays."""


@dataclass(frozen=True)
class Example:
    name: str
    project: str
    brief: Brief
    modules: dict[str, str]
    """Each function and class, with the file that its maintainers put it in."""
    is_joined: bool


def read_brief(root: Path, path: str, max_lines: int) -> Brief:
    (root / "pyproject.toml").touch()
    project = Project.open(root / path)
    facts = analyze(project, path)
    request = Request(max_lines, 10**7, choose_folder(project, facts).folder)
    return Proposer(project, facts, request, ()).brief(Sizing(max_lines, request.max_bytes))


def definitions(path: Path) -> list[str]:
    return [node.name for node in ast.parse(path.read_bytes()).body if isinstance(node, DEFINITION)]


def unpacked(requirement: str, pip_options: list[str], cache: Path) -> Path:
    folder = cache / requirement.replace("==", "-")
    if not folder.exists():
        pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--only-binary", ":all:", "-d", str(folder)]
        subprocess.run([*pip, *pip_options, requirement], check=True)
        with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
            wheel.extractall(folder, [name for name in wheel.namelist() if name.endswith(".py")])
    return folder


def hand_splits(listing: Path, cache: Path) -> Iterator[Example]:
    """Reads the splits of a TOML file, and downloads the release before and after each."""
    for name, split in tomllib.loads(listing.read_text()).items():
        before, after = (unpacked(split[release], split.get("pip", []), cache) for release in ("before", "after"))
        package = after / split["package"]
        files = [
            path
            for path in sorted(package.rglob("*.py"))
            if not re.search(r"[/_]tests?/", str(path)[len(str(package)) :])
        ]
        later = {each: path.relative_to(package).as_posix() for path in files for each in definitions(path)}
        # Maintainers change case and underscores as they split.
        renamed = {each.replace("_", "").lower(): module for each, module in later.items()}
        modules = {
            each: module
            for each in definitions(before / split["file"])
            if (module := later.get(each) or renamed.get(each.replace("_", "").lower()))
        }
        brief = read_brief(before, split["file"], split["max-lines"])
        yield Example(name, split["before"].partition("==")[0].lower(), brief, modules, is_joined=False)


def joined_packages(top: Path, scratch: Path) -> Iterator[Example]:
    """Makes an example of each folder of a fair size in an installed package."""
    suitable = []
    for folder in sorted(path.parent for path in top.rglob("__init__.py")):
        files = [path for path in sorted(folder.glob("*.py")) if path.stem != "__main__"]
        sizes = [path.read_bytes().count(b"\n") for path in files]
        is_own = not re.search(r"test|vendor|locale", str(folder.relative_to(top.parent)))
        if is_own and sum(sizes) in JOINED_LINES and sum(size > 20 for size in sizes) > 2:
            suitable.append((folder, files, max(sizes)))
    for folder, files, largest in random.Random(0).sample(suitable, min(len(suitable), MOST_PER_PROJECT)):
        name = ".".join(folder.relative_to(top.parent).parts)
        text, modules = joined(name, files)
        if len(modules) >= 15 and len(set(modules.values())) > 2:
            (scratch / name / "whole").mkdir(parents=True, exist_ok=True)
            (scratch / name / f"whole/{folder.name}.py").write_text(text)
            (scratch / name / "whole/__init__.py").touch()
            brief = read_brief(scratch / name, f"whole/{folder.name}.py", round(1.1 * largest))
            yield Example(name, top.name, brief, modules, is_joined=True)


def joined(package: str, files: list[Path]) -> tuple[str, dict[str, str]]:
    """Writes a package's imports, definitions and constants as one file. Also gives each definition's module."""
    chance, siblings = random.Random(package), {path.stem for path in files}
    imports: dict[str, None] = {}
    texts: dict[str, str] = {}
    reads: dict[str, set[str]] = {}
    places: dict[str, float] = {}
    modules: dict[str, str] = {}
    for path in files:
        source = path.read_text()
        for module in re.findall(rf"(?m)^from (?:\.|{package}) import (.*)", source):
            for word in siblings.intersection(re.findall(r"\w+", module)):
                source = re.sub(rf"(?<![\w.]){word}\.(?=\w)", "", source)
        lines = source.split("\n")
        place = usual_place = chance.random()
        for node in ast.parse(source).body:
            if isinstance(node, ast.Import | ast.ImportFrom):
                text = ast.unparse(node)
                if not re.match(rf"from (\.\w* |{package}\b|__future__)|.*\*", text):
                    imports[re.sub(r"^from \.+", "from outer.", text).replace(". import", " import")] = None
                continue
            target = node.targets[0] if isinstance(node, ast.Assign) else getattr(node, "target", None)
            name = node.name if isinstance(node, DEFINITION) else getattr(target, "id", "")
            if not name or name in texts or name.startswith("__") or isinstance(node, ast.For | ast.AugAssign):
                continue
            if chance.random() < NEW_RUN:
                place = chance.random() if chance.random() < STRAY_RUN else usual_place
            first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
            texts[name], places[name] = "\n".join(lines[first - 1 : node.end_lineno]), place
            reads[name] = set(read_at_import(node)) - {name}
            if isinstance(node, DEFINITION):
                modules[name] = path.name
    needs = {name: sorted(used & texts.keys()) for name, used in reads.items()}
    if find_cycle(needs):
        return "", {}
    rank = {name: (places[name], number) for number, name in enumerate(texts)}
    parts = ["from __future__ import annotations", *imports, *map(texts.get, topological_order(needs, rank.get))]
    return "\n\n\n".join(parts) + "\n", modules


def read_at_import(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
        yield node.id
    is_function = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda)
    for field, value in ast.iter_fields(node):
        if field not in ("annotation", "returns") and not (is_function and field == "body"):
            for child in value if isinstance(value, list) else [value]:
                if isinstance(child, ast.AST):
                    yield from read_at_import(child)
