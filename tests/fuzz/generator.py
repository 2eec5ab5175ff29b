"""Small valid projects: a module to split, what it imports, what imports it, and the commands to try."""

from tests.fuzz import applications, classes  # noqa: F401  Both add to `WRITERS`.
from tests.fuzz.program import Program, Step
from tests.fuzz.scope import USES, Scope
from tests.fuzz.statements import WRITERS, block
from tests.fuzz.suites import stub_of, written_tests

# Each program has a few features only. With all at once, nearly every move would be refused.
_FEATURES = [*(name for name in WRITERS if name != "plain"), "defaults", "postponed", "__all__", "script", "cycle"]
_FEATURES += ["star", "support", "support", "outside writes", "plugin", "import-time calls", "import-time calls", "del"]
_FEATURES += ["exit handlers", "set-up", "registries", "registries", "tests", "tests", "stub", "regroup"]
_FEATURES += ["tidy", "tidy", "tidy"]
# A test runner decides the order of test files, so what a test sees must not depend on the others.
_FOR_TESTS = {"tests", "tidy", "forward", "support", "postponed", "defaults", "formatting", "conditions", "nesting"}
_FOR_TESTS |= {"typing", "shadowing", "scattered imports", "rebinding", "set-up", "large classes"}

_LAYOUTS = [
    ("", "shop/", "big.py"),
    ("", "shop/", "big.py"),
    ("", "", "big.py"),
    ("", "shop/", "__init__.py"),
    ("src/", "shop/", "big.py"),
]

_SUPPORT = (
    "OFFSET = 7",
    "SEEN = []",
    block("def scale(n=1):", "return n * OFFSET"),
    block("def record(n=1):", "SEEN.append(n)", "return len(SEEN)"),
    block("def enrol(item):", "SEEN.append(item.__name__)", "return item"),
    block("class Plugin:", block("def __init_subclass__(cls):", "SEEN.append(cls.__name__)")),
)
_SUPPORTED = [
    ("OFFSET", "value", None),
    ("SEEN", "list", None),
    ("scale", "function", None),
    ("record", "function", None),
    ("enrol", "decorator", ["@"]),
    ("enrol", "registrar", ["@"]),
    ("Plugin", "base", None),
]


def generate(random, features=()):
    return _Generator(random, features).program()


class _Generator:
    def __init__(self, random, features):
        self.s = s = Scope(random)
        s.features = set(random.sample(_FEATURES, random.randint(1, 6))) | ({"forward"} if not s.one_in(4) else set())
        s.features |= set(features)
        if "tests" in s.features:
            s.features &= _FOR_TESTS
        if "regroup" in s.features:  # Regrouping is consent to reorder calls that splitter can't read.
            s.features = s.features - {"set-up", "registries", "printing"} | {"tables"}
        if s.features & {"hidden state", "indirection"}:
            s.features |= {"import-time calls", s.pick("mutation", "global")}
        self.root, folder, name = s.pick(*_LAYOUTS)
        name = "test_big.py" if "tests" in s.features else name
        self.folder, self.source = self.root + folder, self.root + folder + name
        self.package = folder.replace("/", ".")
        self.stem = "" if name == "__init__.py" else name.removesuffix(".py")
        self.module = (self.package + self.stem).rstrip(".")
        self.files = {f"{self.folder}__init__.py": []} if folder else {}

    def program(self):
        s = self.s
        self.files[self.source] = self._source()
        if "stub" in s.features:
            self.files[f"{self.source}i"] = stub_of(s)
        for number in range(0 if "tests" in s.features else s.pick(0, 1, 1, 2)):
            inside = bool(self.package) and not s.one_in(3)
            self.files[f"{self.folder if inside else self.root}client{number}.py"] = self._importer(inside)
        if self.package and self.stem == "big" and s.one_in(4):
            offered = s.pick("*", self._own(*USES).name)
            self.files[f"{self.folder}__init__.py"] = [f"from {self._path_to(self.stem)} import {offered}"]
        needs_plan = s.features & {"tests", "regroup", "large classes"} and not s.one_in(5)
        steps = [self._plan() if needs_plan or s.one_in(2) else self._move()]
        if steps[0].command == "move" and s.one_in(4):
            steps.append(self._move())
        if s.one_in(6):
            steps.append(Step("plan", options={"max_lines": s.pick(8, 15)}, on_largest=True))
        styles = [each for each in ("tabs", "crlf", "bom", "tight", "unterminated") if s.sometimes("formatting")]
        files = {path: tuple(statements) for path, statements in self.files.items()}
        return Program(files, self.source, self.root, tuple(steps), tuple(styles))

    def _path_to(self, stem, inside=True):
        return f".{stem}" if self.package and inside and self.s.one_in(2) else (self.package + stem).rstrip(".")

    def _import_module(self, stem, inside=True):
        """A statement that imports a module, and what the module is then called."""
        dotted = (self.package + stem).rstrip(".")
        forms = [(f"import {dotted}", dotted), (f"import {dotted} as {stem}_module", f"{stem}_module")]
        if self.package and stem:
            forms.append((f"from {self._path_to('', inside)} import {stem}", stem))
        return self.s.pick(*forms)

    def _own(self, *kinds):
        own = [each for each in self.s.symbols.values() if not each.is_imported and each.is_bound]
        return self.s.pick(*[each for each in own if each.kind in kinds] or [e for e in own if e.kind in USES])

    def _source(self):
        s = self.s
        imports = self._import_support() if s.features & {"support", "star", "plugin"} else []
        writers = [each for feature in ["plain", *sorted(s.features)] for each in WRITERS.get(feature, ())]
        chosen = [WRITERS["plain"][0], *(s.pick(*writers) for _ in range(s.random.randint(3, 13)))]
        chosen += [WRITERS[feature][0] for feature in ("tables", "large classes") if feature in s.features]
        s.random.shuffle(chosen)
        large = [i for i, (writer, kind) in enumerate(chosen) if kind == "table" or writer is classes.large_class]
        slots = [(w, kind and s.declare(kind)) for i, (w, kind) in enumerate(chosen) if i not in large[1:]]
        body = []
        for writer, symbol in slots:
            s.current = symbol
            written = writer(s, symbol and symbol.name) or []
            body += [self._commented(text) for text in ([written] if isinstance(written, str) else written)]
            if symbol:
                symbol.is_bound = True
        s.current = None
        if "tests" in s.features:
            body += written_tests(s)
        if "del" in s.features:
            self._add_deleted_helper(body)
        if "plugin" in s.features:
            self._add_plugin(body)
        if "cycle" in s.features:
            self._add_cycle(imports, body)
        if "__all__" in s.features:
            listed = sorted({self._own(*USES).name for _ in range(3)})
            body.insert(s.pick(0, len(body)), f"__all__ = {listed[:2]}")
            body += [s.pick(f"__all__ += {listed[2:]}", f"__all__.extend({listed[2:]})")] if listed[2:] else []
        if "script" in s.features:
            body.append(block('if __name__ == "__main__":', f"print({s.use(self._own('function'), '2')})"))
        if "exit handlers" in s.features:  # Its functions then get no imports of their own.
            s.standard.add("atexit")
        head = ['"""The shop."""'] if s.one_in(2) else []
        head += ["from __future__ import annotations"] if "postponed" in s.features else []
        return [*head, *(f"import {name}" for name in sorted(s.standard)), *imports, *body]

    def _commented(self, text):
        if not self.s.sometimes("formatting"):
            return text
        return self.s.pick(f"# About this.\n{text}", f"# ---- Section ----\n\n{text}", f"{text}\n    # Afterthought.")

    def _import_support(self):
        s = self.s
        self.files[f"{self.folder}support.py"] = _SUPPORT
        style = "star" if "star" in s.features else s.pick("names", "aliases", "module")
        statement, owner = self._import_module("support")
        spellings = {"aliases": "{}_", "module": f"{owner}.{{}}"}
        taken = {name: (kind, uses) for name, kind, uses in s.random.sample(_SUPPORTED, 5)}
        taken = {"OFFSET": ("value", None), "scale": ("function", None)} if "tests" in s.features else taken
        for name, (kind, uses) in taken.items():
            s.declare(kind, spellings.get(style, "{}").format(name), uses, is_bound=True, is_imported=True)
        listed = {"star": ["*"], "names": taken, "aliases": [f"{name} as {name}_" for name in taken]}
        return [f"from {self._path_to('support')} import {', '.join(listed[style])}" if style in listed else statement]

    def _add_deleted_helper(self, body):
        """A name that statements here and there read, and that the module then deletes."""
        s = self.s
        binding, use = s.pick(
            ("def helper(n=1):\n    return n + 2", "helper(1)"),
            ("helper = [3]", s.pick("helper[0]", "helper.append(1) or len(helper)")),
            ("import operator as helper", "helper.add(1, 2)"),
            ("from operator import add as helper", "helper(1, 2)"),
        )
        statements = [binding]
        for number in range(s.random.randint(1, 4)):
            name = f"helped_{number}"
            value = (f"{name} = {use}", "value")
            text, kind = s.pick(value, (block(f"def {name}(n=1, extra={use}):", "return n + extra"), "function"))
            statements.append(text)
            s.declare(kind, name, is_bound=True)
        statements.append("del helper")
        places = sorted(s.random.randint(0, len(body)) for _ in statements)
        for place, statement in reversed(list(zip(places, statements, strict=True))):
            body.insert(place, statement)

    def _add_plugin(self, body):
        """A module that registers something when the source imports it, part of the way down."""
        s = self.s
        acts = ["SEEN.append(0)", "RANK = record(0)", "@enrol\ndef extra(n=1): return n", "class Extra(Plugin): pass"]
        taking = f"from {self._path_to('support')} import SEEN, Plugin, enrol, record"
        self.files[f"{self.folder}plugin.py"] = [taking, s.pick(*acts)]
        body.insert(s.random.randint(0, len(body)), self._import_module("plugin")[0])

    def _add_cycle(self, imports, body):
        """A module that the source imports, and that imports the source."""
        s = self.s
        used = self._own(*USES)
        taking = f"from {self._path_to(self.stem)} import {used.name}"
        statement, owner = self._import_module(self.stem)
        style = s.pick("foot", "module", "function")
        self.files[f"{self.folder}peer.py"] = {
            "foot": [taking, block("def visit(n=1):", f"return {s.use(used, '0')}")],
            "module": [statement, block("def visit(n=1):", f"return {s.use(used, '0', f'{owner}.{used.name}')}")],
            "function": [block("def visit(n=1):", taking, f"return {s.use(used, '0')}")],
        }[style]
        statement, owner = s.pick(self._import_module("peer"), (f"from {self._path_to('peer')} import visit", ""))
        visit = f"{owner}.visit".lstrip(".")
        body.insert(s.random.randint(0, len(body)), block("def call_peer(n=1):", f"return {visit}(n) + 1"))
        (body if style == "foot" else imports).append(statement)
        body += [f"VISITED = {visit}(1)"] if s.one_in(3) else []
        s.declare("function", "call_peer", is_bound=True)

    def _importer(self, inside):
        statements = []
        for number in range(self.s.random.randint(1, 3)):
            write = self._outside_write if self.s.sometimes("outside writes", 2) else self._outside_read
            statements += write(f"def use_{number}(n=1):", inside)
        return statements

    def _outside_read(self, head, inside):
        s = self.s
        used, other = self._own(*USES), self._own(*USES)
        origin = f"from {self._path_to(self.stem, inside)} import"
        statement, owner = self._import_module(self.stem, inside)
        forms = [
            (f"{origin} {used.name}", used.name),
            (f"{origin} {used.name} as taken_{used.name}", f"taken_{used.name}"),
            (f"{origin} (\n    {used.name},  # needed\n    {other.name},\n)", used.name),
            (f"{origin} {other.name}, {used.name}; ready = 1", used.name),
            (f"try:\n    {origin} {used.name}\nexcept ImportError:\n    {used.name} = None", used.name),
            (statement, f"{owner}.{used.name}"),
            (statement, f'getattr({owner}, "{used.name}")'),
            (f"{origin} *", used.name),
        ]
        statement, spelling = s.pick(*forms)
        result = f"return {s.use(used, '1', spelling)}"
        if "*" not in statement and s.one_in(4):
            return [block(head, statement, result)]
        return [statement, block(head, result)]

    def _outside_write(self, head, inside):
        s = self.s
        written, reader = self._own("value", "function"), self._own("function", "class")
        statement, owner = self._import_module(self.stem, inside)
        value = "1000" if written.kind == "value" else "lambda n=1: 1000"
        result = f"return {s.use(reader, '2', f'{owner}.{reader.name}')}"
        patches = [
            f'patch("{self.module}.{written.name}", {value})',
            f'patch.object({owner}, "{written.name}", {value})',
        ]
        return s.pick(
            [statement, block(head, f"{owner}.{written.name} = {value}", result)],
            [statement, block(head, f'setattr({owner}, "{written.name}", {value})', result)],
            [statement, f"{owner}.{written.name} = {value}", block(head, result)],
            *([statement, "from unittest import mock", block(head, block(f"with mock.{p}:", result))] for p in patches),
        )

    def _flags(self, *names):
        return {name: True for name in names if self.s.one_in(5)} | self._switched_on(tidy="tidy")

    def _switched_on(self, **features):
        return {option: True for option, feature in features.items() if feature in self.s.features}

    def _move(self):
        s = self.s
        names = tuple({self._own(*USES, "decorator", "base").name: None for _ in range(s.pick(1, 1, 2, 3))})
        inside = f"{self.folder}{self.stem}/part.py" if self.stem else f"{self.folder}parts/part.py"
        destination = s.pick(f"{self.folder}part.py", f"{self.folder}part.py", inside, self._existing)
        destination = destination if isinstance(destination, str) else destination()
        options = {"to": destination, **self._flags("keep_module_names", "keep_importers")}
        return Step("move", names, options | ({"late_imports": True} if s.one_in(3) else {}))

    def _existing(self):
        others = [path for path in self.files if path != self.source and path.startswith(self.folder)]
        others = [path for path in others if path.endswith(".py")]
        if others and self.s.one_in(2):
            return self.s.pick(*others)
        self.files[f"{self.folder}existing.py"] = ["import math", block("def floor(n=1):", "return math.floor(n)")]
        return f"{self.folder}existing.py"

    def _plan(self):
        s = self.s
        options = {"max_lines": s.pick(10, 15, 25, 40), **self._flags("keep_module_names", "keep_importers")}
        options |= self._switched_on(regroup="regroup", split_classes="large classes")
        if s.one_in(4):
            options["into"] = f"{self.folder}pieces"
        return Step("plan", options=options, only=s.number() if s.one_in(4) else None)
