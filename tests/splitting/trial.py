"""Runs splitter on a tiny project, and judges the result by what the code then does."""

import ast
import json
import re
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from textwrap import dedent

from click.testing import CliRunner
from ruff.__main__ import find_ruff_bin

from splitter.cli import cli
from tests.scratch import Scratch

BIG, NEW, PLAN = "mill/big.py", "mill/new.py", "splitter-plan.toml"
RUFF = find_ruff_bin()


def functions(*topics, count=6, body="return {number}"):
    """Four lines each, named `TOPIC_NUMBER`."""
    return "".join(
        f"def {topic}_{number}():\n    {body.format(topic=topic, number=number)}\n\n\n"
        for topic in topics
        for number in range(count)
    )


def plan_of(modules, extra=""):
    text = f'version = 1\n[[split]]\nsource = "{BIG}"\n{extra}'
    for path, names in modules.items():
        text += f"[[split.module]]\npath = {json.dumps(path)}\nnames = {json.dumps(names.split())}\n"
    return text


def defined_in(data):
    """The names that a module's own statements bind, imports aside."""
    names, pending = set(), list(ast.parse(data).body)
    for node in pending:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            names.add(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        else:
            pending += ast.iter_child_nodes(node)
    return names


class Trial:
    def __init__(self, scratch):
        self.scratch, self.root = scratch, scratch.root
        self.read, self.write = scratch.read, scratch.write

    def given(self, text, probe, *, files=None, roots=(".",), sortable=True, site=False, **fill):
        """`text` is mill/big.py, then further files, each under a line `--- PATH`. `$NAME` lines come from `fill`.

        `probe` is code that must print the same afterwards; `big` is imported for it if it starts with `big.`, and a
        lone expression is printed. Without `sortable`, the project itself depends on the order of its imports.
        """
        text = re.sub(r"(?m)^\$(\w+)\n", lambda match: fill[match[1]], dedent(text).lstrip("\n"))
        first, *rest = re.split(r"(?m)^--- (.+)\n", text)
        texts = {"mill/__init__.py": "", BIG: first} if first else {}
        texts |= dict(zip(rest[::2], rest[1::2], strict=True))
        self.write({name: content.encode() for name, content in texts.items()} | (files or {}))
        self.probe, self.roots, self.sortable, self.site = _as_program(probe), roots, sortable, site
        self.start()

    def start(self):
        """Take the project as it is now for the one to compare with."""
        self.before = self.scratch.snapshot()
        self.expected = self.python(self.probe)
        assert self.expected.strip()

    def python(self, code, root=None):
        setup = f"import sys; sys.path[:1] = {list(self.roots)!r}\n"
        flags = ["-B", "-E"] if self.site else ["-B", "-E", "-S"]
        command = [sys.executable, *flags, "-c", setup + code]
        result = subprocess.run(command, cwd=root or self.root, capture_output=True, text=True, errors="replace")
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def run(self, command, exit_code=0):
        result = self.scratch.splitter(*shlex.split(command), exit_code=exit_code)
        assert "could not prove" not in result.output
        return result

    def move(self, names, to=NEW, flags="", source=BIG):
        """Gives the destination's text."""
        self.said = self.run(f"move {source} {names} --to {to} {flags}").output
        return self._moved(names, source, to)

    def move_or_refuse(self, names, to=NEW, flags="", source=BIG, naming=None):
        """For hazards where the design allows either."""
        result = CliRunner().invoke(cli, shlex.split(f"move {source} {names} --to {to} {flags}"))
        self.said = result.output
        if result.exit_code == 0:
            self._moved(names, source, to)
        else:
            assert result.exit_code == 1, self.said
            assert "bug in splitter" not in self.said
            assert re.search(rf"\b{naming or names.split()[0]}\b", self.said) and re.search(r"\.py:\d", self.said)
            assert self.scratch.snapshot() == self.before

    def fails(self, command, *words, exit_code=2):
        """The command says each of `words` in one paragraph, and changes nothing."""
        tree = self.scratch.snapshot()
        result = self.run(command, exit_code)
        self.said = result.stderr
        assert [word for word in words if word not in result.stderr] == [], result.stderr
        assert "\n\n" not in result.stderr.strip() and not result.stdout
        assert self.scratch.snapshot() == tree

    def plan(self, limit=30, flags="", source=BIG):
        result = self.run(f"plan {source} --max-lines {limit} {flags}")
        self.said = result.output
        return result

    def apply(self, flags=""):
        self.said = self.run(f"apply {flags}").output
        self.holds()

    def split(self, limit=30, flags="", source=BIG, fits=True):
        self.plan(limit, flags, source)
        proposal = self.said
        self.apply()
        self.said = proposal + self.said
        assert self.new_files()
        if fits:
            sizes = {path: len(data.splitlines()) for path, data in self.changed().items() if path.endswith(".py")}
            assert max(sizes.values()) <= limit, self.said

    def changed(self):
        return {path: data for path, data in self.scratch.snapshot().items() if self.before.get(path) != data}

    def new_files(self):
        return sorted(path for path in self.changed() if path not in self.before and path.endswith(".py"))

    def home_of(self, name):
        [path] = [path for path, data in self.changed().items() if path.endswith(".py") and name in defined_in(data)]
        return path

    def holds(self):
        """The probe prints the same whichever new module comes first, and after imports are sorted."""
        assert self.python(self.probe) == self.expected
        for module in filter(None, map(self._module_name, self.new_files())):
            assert self.python(f"__import__({module!r})\n{self.probe}").endswith(self.expected), module
        files = self.scratch.snapshot()
        copy = self._copy("sorted", files)
        findings = _sort_and_lint(copy)
        # No new F401 also means that pruning imports would delete nothing that splitter wrote.
        assert not findings or not findings - _sort_and_lint(self._copy("before", self.before))
        if self.sortable and any((copy / path).read_bytes().split() != files[path].split() for path in files):
            assert self.python(self.probe, copy) == self.expected, "after sorting imports"

    def passes_mypy(self, cache):
        command = [sys.executable, "-m", "mypy", "--strict", "--cache-dir", cache, "."]
        self.scratch.run(*command)

    def _moved(self, names, source, to):
        self.holds()
        old = source if (self.root / source).exists() else source.replace(".py", "/__init__.py")
        data = (self.root / to).read_bytes()
        assert set(names.split()) <= defined_in(data) - defined_in((self.root / old).read_bytes())
        return data.decode("utf-8", "replace")

    def _module_name(self, path):
        for root in self.roots:
            prefix = "" if root == "." else f"{root}/"
            if path.startswith(prefix) and not path.endswith("__main__.py"):
                return path.removeprefix(prefix).removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        return None

    def _copy(self, name, files):
        folder = self.root.parent / name
        shutil.rmtree(folder, ignore_errors=True)
        Scratch(folder).write(files)
        return folder


def _sort_and_lint(folder):
    """Sorts the imports, and gives ruff's `F` findings. F403 is left out, since each module repeats a star it needs."""
    options = "--isolated --no-cache --exit-zero --target-version py311 --output-format json"
    rules = "--select F,I001 --ignore F403 --fix --fixable I001"
    result = subprocess.run(
        [RUFF, "check", *options.split(), *rules.split()], cwd=folder, capture_output=True, check=True
    )
    found = (each for each in json.loads(result.stdout) if each["code"] != "I001")
    return Counter(re.sub(r"line \d+", "", each["message"]) for each in found)


def _as_program(probe):
    probe = dedent(probe).strip()
    *setup, last = probe.split("\n")
    if not last.startswith((" ", "print(")):
        last = f"print(ascii(({last})))"
    imports = [
        line
        for name, line in (("app", "import app"), ("big", "import mill.big as big"))
        if re.search(rf"(?<![\w.]){name}\b[.,)]", probe) and not re.search(rf"import .*\b{name}\b", probe)
    ]
    return "\n".join([*imports, *setup, last, ""])
