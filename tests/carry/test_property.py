"""Edit, split, carry gives the same definitions, and the same behaviour, as edit, then split."""

import ast
import os
import random
import sys

import pytest

SEEDS = range(int(os.environ.get("SPLITTER_CARRY_SEEDS", "5")))
TOPICS = ("parse", "render", "store")
LIBRARY = {"math": "math.floor({})", "operator": "operator.neg({})", "statistics": "statistics.median([{}])"}
PROBE = """
    import importlib, pkgutil, shop
    for found in reversed(list(pkgutil.walk_packages(shop.__path__, "shop."))):
        importlib.import_module(found.name)
    from shop import big, user
    names = sorted(name for name in vars(big) if name.startswith(("parse_", "render_", "store_")))
    names = [name for name in names if callable(getattr(big, name)) and name[-1].isdigit()]
    print([(name, getattr(big, name)(3)) for name in names], [(key, run(1)) for key, run in big.TABLE], user.RESULT)
"""


class Program:
    """Functions that call older ones, wherever those stand in the file; a table of them; and an importer."""

    def __init__(self, rng):
        self.rng, self.count = rng, 0
        self.functions, self.order, self.table = {}, [], []
        for _ in range(12):
            self.add_function()
        for _ in range(34):
            self.add_entry()
        self.used = rng.sample(self.order, 2)

    def fresh(self):
        self.count += 1
        return f"{self.rng.choice(TOPICS)}_{self.count}"

    def body(self, older):
        callee = self.rng.choice([None, *older])
        return [callee, self.rng.choice([None, *list(LIBRARY)[: 1 + (self.count > 40) * 2]]), self.rng.randrange(99)]

    def add_function(self):
        name = self.fresh()
        self.functions[name] = self.body(list(self.functions))
        self.order.insert(self.rng.randint(0, len(self.order)), name)

    def edit_function(self):
        names = list(self.functions)
        index = self.rng.randrange(len(names))
        self.functions[names[index]] = self.body(names[:index])

    def replace_function(self, old, new):
        for body in self.functions.values():
            body[0] = new if body[0] == old else body[0]
        self.functions = {
            new if name == old else name: body for name, body in self.functions.items() if new or name != old
        }
        self.order, self.used = (
            [new if name == old else name for name in names if new or name != old] for names in (self.order, self.used)
        )
        self.table = [(key, new if name == old else name) for key, name in self.table if new or name != old]

    def rename_function(self):
        self.replace_function(self.rng.choice(self.order), self.fresh())

    def delete_function(self):
        self.replace_function(self.rng.choice([name for name in self.order if name not in self.used]), None)

    def move_function(self):
        self.order.insert(self.rng.randrange(len(self.order)), self.order.pop(self.rng.randrange(len(self.order))))

    def add_entry(self):
        self.table.insert(self.rng.randint(0, len(self.table)), (self.fresh(), self.rng.choice(self.order)))

    def edit_entry(self):
        index = self.rng.randrange(len(self.table))
        self.table[index] = self.table[index][0], self.rng.choice(self.order)

    def delete_entry(self):
        del self.table[self.rng.randrange(len(self.table))]

    def change_importer(self):
        self.used = self.rng.sample(self.order, 2)

    def change(self):
        edits = [self.add_function, self.edit_function, self.rename_function, self.delete_function, self.move_function]
        self.rng.choice([*edits, self.add_entry, self.edit_entry, self.delete_entry, self.change_importer])()

    def files(self):
        parts = [
            "".join(f"import {name}\n" for name in LIBRARY if any(name in body for body in self.functions.values()))
        ]
        for name in self.order:
            callee, library, number = self.functions[name]
            value = LIBRARY.get(library, "{}").format(f"{callee}(x)" if callee else "x")
            parts.append(f"# About {name}.\ndef {name}(x):\n    y = {value}\n    y *= 2\n    return y + {number}\n")
        parts.append("TABLE = [\n" + "".join(f'    ("{key}", {name}),\n' for key, name in self.table) + "]\n")
        user = f"from shop.big import {', '.join(self.used)}\n\nRESULT = {self.used[0]}({self.used[1]}(1))\n"
        return {"shop/big.py": "\n\n".join(filter(None, parts)), "shop/user.py": user}


def split(repo, tidy):
    repo.splitter("plan", "shop/big.py", "--max-lines", "45", *["--tidy"] * tidy)
    repo.splitter("apply")
    (repo.root / "splitter-plan.toml").unlink(missing_ok=True)
    repo.commit("Split")


def definitions(repo):
    """Each function with its comment, wherever it is. Where imports are bound depends on the layout."""
    found = []
    for path in repo.root.glob("shop/**/*.py"):
        text = path.read_text()
        for node in ast.parse(text).body:
            if isinstance(node, ast.FunctionDef) and node.args.args:
                node.body = [each for each in node.body if not isinstance(each, ast.Import | ast.ImportFrom)]
                found.append((text.splitlines()[node.lineno - 2], ast.unparse(node)))
    return sorted(found)


@pytest.mark.parametrize("seed", SEEDS)
def test_carrying_commutes_with_splitting(repo, seed):
    program = Program(random.Random(seed))
    repo.start(program.files())
    split(repo, tidy=seed % 2)
    repo.branch()
    for _ in range(3):
        for _ in range(3):
            program.change()
        repo.write(program.files())
        repo.commit("Edit")
    behaviour = repo.python(PROBE)
    repo.branch("edited-then-split", "topic")
    split(repo, tidy=seed % 2)
    expected = definitions(repo)

    repo.splitter("carry", "main", "topic")
    repo.run(sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "--select=F", "shop")
    assert len(list(repo.root.glob("shop/**/*.py"))) > 4
    assert definitions(repo) == expected
    assert repo.python(PROBE) == behaviour

    carried = repo.git("rev-list", "--reverse", "main..topic").split()
    repo.branch("picked-back")
    for commit in carried:
        repo.splitter("carry", "--pick", commit)
    assert definitions(repo) == expected
    assert repo.python(PROBE) == behaviour
