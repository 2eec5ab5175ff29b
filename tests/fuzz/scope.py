"""The names of a module being generated, and integer expressions over them that are safe to run."""

from dataclasses import dataclass, field

NOUNS = ["order", "price", "stock", "route", "token", "shape", "batch", "user"]
_VERBS = ["load", "parse", "check", "render", "count", "merge", "find"]
_ROLES = ["Reader", "Store", "View", "Rule", "Node"]
_MEASURES = ["LIMIT", "SIZE", "RATE", "STEP", "BASE"]

# How a symbol of each kind gives an integer. `@` is its name, and `#` how much deeper calls may go.
USES = {
    "value": ["@"],
    "function": ["@(#)"],
    "class": ["@().total(#)", "@().total(#)", "@.size"],
    "list": ["len(@)"],
    "dict": ["len(@)"],
    "box": ["@.count", "@.bump()"],
    "app": [],
    "model": [],
}


@dataclass
class Symbol:
    name: str
    kind: str
    uses: list[str]
    needs: set[str] = field(default_factory=set)
    """The names that its code reads when it is called."""
    is_bound: bool = False
    is_imported: bool = False


class Scope:
    def __init__(self, random):
        self.random = random
        self.symbols = {}
        self.features = set()
        self.standard = set()
        """Modules from outside the project that the code needs."""
        self.current = None
        """The symbol whose statement is being written."""

    def pick(self, *choices):
        return self.random.choice(choices)

    def one_in(self, count):
        return self.random.randrange(count) == count - 1

    def sometimes(self, feature, count=3):
        return feature in self.features and self.one_in(count)

    def number(self):
        return self.random.randint(1, 99)

    def new_name(self, kind):
        noun = self.pick(*NOUNS)
        if kind in ("class", "base"):
            name = noun.title() + self.pick(*_ROLES)
        elif kind in ("function", "decorator"):
            name = noun if self.sometimes("shadowing", 8) else f"{self.pick(*_VERBS)}_{noun}"
        else:
            name = f"{noun.upper()}_{self.pick(*_MEASURES)}" if kind == "value" else f"{noun}_{kind}"
        name = f"_{name}" if self.one_in(7) else name
        return f"{name}{len(self.symbols)}" if name in self.symbols else name

    def declare(self, kind, name=None, uses=None, **facts):
        name = name or self.new_name(kind)
        self.symbols[name] = Symbol(name, kind, uses or USES.get(kind, []), **facts)
        return self.symbols[name]

    def is_ready(self, symbol):
        """Whether its code can run now, while the module is still loading."""
        reached = [symbol.name]
        for name in reached:
            reached += sorted(self.symbols[name].needs - set(reached))
        return all(self.symbols[name].is_bound for name in reached)

    def bound(self, *kinds, own=False):
        """A symbol that can be used now, or `None`."""
        found = [each for each in self.symbols.values() if each.kind in kinds and not (own and each.is_imported)]
        found = [each for each in found if self.is_ready(each)]
        return self.need(self.pick(*found)) if found else None

    def anywhere(self, *kinds, own=False):
        """A symbol from above or below, for code that runs later; or `None`."""
        found = [each for each in self.symbols.values() if each.kind in kinds and not (own and each.is_imported)]
        found = [each for each in found if each.is_bound or "forward" in self.features]
        return self.need(self.pick(*found)) if found else None

    def need(self, symbol):
        if self.current:
            self.current.needs.add(symbol.name)
        return symbol

    def use(self, symbol, depth, spelling=None):
        return self.pick(*symbol.uses).replace("@", spelling or symbol.name).replace("#", depth)

    def now(self):
        """An expression that runs at import time."""
        kinds = USES if "import-time calls" in self.features else ["value"]
        symbol = None if self.one_in(3) else self.bound(*kinds)
        return f"{self.use(symbol, '1')} + {self.number()}" if symbol else str(self.number())

    def later(self):
        """An expression for a body that has the depth `n`."""
        terms = [str(self.number())]
        for _ in range(self.pick(0, 1, 1, 2)):
            if symbol := self.anywhere(*USES):
                term = self.use(symbol, "n - 1")
                terms.append(f"({term} if n else 0)" if "n - 1" in term else term)
        return " + ".join(terms)
