"""Finds what goes by the `__module__` of the module's definitions, which changes when they move."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property

from splitter import libraries
from splitter.facts.callers import Callees
from splitter.facts.escapes import kept_as_values
from splitter.facts.file_index import index_of
from splitter.facts.findings import Precaution
from splitter.facts.handovers import Code, Handover, definitions_in
from splitter.facts.module import ModuleFacts
from splitter.facts.places import is_settings, line_of, listings_of, other_files_holding
from splitter.facts.tasks import (
    files_by_module,
    is_queue,
    pin_task_factories,
    reads_module,
    tasks_from_variables,
    tasks_made_by,
)
from splitter.libraries import Column
from splitter.model.bindings import Presence
from splitter.model.definitions import Definition
from splitter.model.library import is_standard
from splitter.model.references import Function, Use
from splitter.model.statements import last_name, string_value
from splitter.model.units import Kind, Unit
from splitter.project import Project
from splitter.project.modules import leaf_of
from splitter.project.risks import Risk, RiskKind
from splitter.project.source import Source

_ONLY_SHOW = re.compile(r"debug|info|warn\w*|error|exception|critical|log|print|fail|skip\w*|_?deprecat\w*")
_DESCRIBE = {"__repr__", "__str__", "__reduce__", "__reduce_ex__", "deconstruct"}
_LOOKS_MODULE_UP = re.compile(rb"modules(?:\[|\.get\()|import_module\(|__import__\(|getmodule\(|__globals__")
_COMPARED = rb"__module__(?:[\"', \w]*\))?\s*[=!]=\s*"
_SIGNS = {
    "compares `__module__` with the module's name": (
        b"__module__",
        rb"(?:%b|__module__(?: not)? in [^\n]*?|__module__\.startswith\(\(?)[\"']MODULE[\"']" % _COMPARED,
    ),
    "chooses the modules that pickles may name": (b"def find_class(", rb"[\"']MODULE(?:\.[A-Z]\w*)?[\"']"),
    "checks `__all__`, which is done by `__module__`": (b"__all__(", rb"__all__\(\s*\w+,"),
}
"""What a file does, with a word that is quick to look for, and a pattern."""
_SIGNS_OF_SORTING = {
    "compares `__module__`": (
        b"__module__",
        _COMPARED + rb"(?:OWN?__name__|[a-z_.]*name\b)|OWN?__name__ *[=!]= *\w+\.__module__",
    ),
    "asks which module defines something": (b"getmodule(", rb"getmodule\(\w+\)\s*(is|==|!=)"),
}
"""These count only in a file that has the module's members at hand."""
_SIGNS_IN_SOURCE = {
    "filters its own warnings by module": (b"module=__name__", rb"warnings\(.*module=__name__"),
    "tells its own frames by `__name__`": (b"f_globals", rb"f_globals.*__name__.*(?:[=!]=|startswith\()\s*__name__"),
}
_MODULE_PATTERN = re.compile(rb"""module *= *r?["']([^"'\n]+)["']""")
_MOST_BYTES_SEARCHED = 1_000_000
_MOST_READERS = 12
"""Where more files read some `__module__`, few of them will meet this module's definitions."""
_CLASS_OF_INSTANCE = re.compile(rb"\btype\(\w[\w.]*\)|\.__class__\b")
_KEEPS = "such definitions keep their `__module__`"


def with_module_names(project: Project, facts: ModuleFacts, callees: Callees) -> ModuleFacts:
    """Adds which definitions keep their `__module__`, and warnings of the other code that may read it."""
    if facts.is_renamed:
        return facts.adding(keeps_module_names=f"{facts.path} pins its `__name__`")
    facts = facts.adding(pin_task_factories(facts, callees.handovers))
    if risk := next(_dependence_of_all(project, facts), None):
        facts = facts.adding([Precaution(risk)])
        if not facts.allow.covers(risk.kind, *risk.names):
            return facts.adding(keeps_module_names=f"{risk.path}:{risk.line} {risk.cause.removeprefix('this ')}")
    reader = _Consumers(project, facts, callees)
    definitions = [unit for unit in facts.code if definitions_in(unit)]
    found = {unit.index: risk for unit in definitions if (risk := reader.most_serious(unit))}
    # Where the old name is seen to be expected, its change is no mere suspicion.
    certain = {index for index, risk in found.items() if risk.action and reader.is_expected(facts.units[index])}
    found = {index: risk for index, risk in found.items() if index not in certain}
    kept = certain | {
        index for index, risk in found.items() if risk.action and not facts.allow.covers(risk.kind, *risk.names)
    }
    return facts.adding(
        [*(Precaution(risk, about=frozenset([index])) for index, risk in found.items()), *_warn_of_script(facts, kept)],
        named_by_module=kept,
        named_by_app=frozenset(unit.index for unit in definitions if reader.is_django_model(unit)),
    )


def _warn_of_script(facts: ModuleFacts, kept: set[int]) -> Iterator[Precaution]:
    if kept and facts.traits.is_script and not facts.traits.tests:
        unit = facts.units[min(kept)]
        cause = f"once `{unit.label}` has moved, its `__module__` is `{facts.module}` in the script too, not `__main__`"
        risk = Risk(RiskKind.MODULE_NAME, ("__main__",), facts.path, unit.line, cause)
        yield Precaution(risk, about=frozenset(kept))


def _dependence_of_all(project: Project, facts: ModuleFacts) -> Iterator[Risk]:
    """Finds code that tells the module's own definitions from those that it imports."""

    def risk(path: str, line: int, what: str) -> Risk:
        action = "moved code keeps its `__module__`"
        return Risk(RiskKind.MODULE_NAME, (facts.module,), path, line, f"this {what}", action)

    sources = [facts.source, *(importer.source for importer in facts.outside.importers)]
    for source in sources if b">>> " in facts.source.data else ():
        may_run = any(word in source.data for word in (b"DocTest", b"testmod", b"run_doctest"))
        if may_run and (found := re.search(rb"DocTestSuite|testmod|DocTestFinder|run_doctest", source.data)):
            yield risk(source.path, source.line_at(found.start()), "runs doctests, which are found by `__module__`")
    yield from (risk(*place, "filters warnings by module") for place in _warning_filters(project, facts.module))
    listers = (each.source for each in facts.outside.importers if each.listing or each.passes_on)
    sorting = {facts.source, *listers, *map(project.source, _loaders(project, facts))}
    for source in dict.fromkeys([*sources, *sorted(sorting, key=lambda each: each.path)]):
        signs = {**_SIGNS, **(_SIGNS_OF_SORTING if source in sorting else {})}
        signs |= _SIGNS_IN_SOURCE if source is facts.source else {}
        for what, (word, sign) in signs.items():
            pattern = sign.replace(b"MODULE", re.escape(facts.module.encode()))
            if source is not facts.source:  # There, a bare `__name__` is that file's own.
                pattern = pattern.replace(b"OWN?", rb"\w+\.")
            if word in source.data and (found := re.search(pattern.replace(b"OWN?", rb"(?:\w+\.)?"), source.data)):
                yield risk(source.path, source.line_at(found.start()), what)


def _warning_filters(project: Project, module: str) -> Iterator[tuple[str, int]]:
    """Finds the calls whose pattern for a warning's module matches this one, and not those beside it."""
    neighbour = f"{module.removesuffix(leaf_of(module))}other"
    for path in project.mentioning(leaf_of(module)):
        data = project.read(path) or b""
        for found in _MODULE_PATTERN.finditer(data) if b"filterwarnings" in data else ():
            with suppress(re.error):
                pattern = re.compile(found[1].replace(b"\\\\", b"\\"))
                if pattern.match(module.encode()) and not pattern.match(neighbour.encode()):
                    yield path, line_of(data, found.start())


def find_names_in_examples(project: Project, facts: ModuleFacts) -> dict[int, set[str]]:
    """Gives each unit the module's names that its doctests use, where pytest runs those of every module."""
    if b">>> " not in facts.source.data or not any(other_files_holding(project, "--doctest-modules")):
        return {}
    found = {}
    for unit in facts.code:
        examples = b"\n".join(
            re.findall(rb"(?m)^\s*(?:>>>|\.\.\.) (.*)", facts.source.data[unit.start : unit.end])
        ).decode()
        code = re.sub(r"""#.*|"[^"\n]*"|'[^'\n]*'""", "", examples)
        bound = set(re.findall(r"\w+", " ".join(re.findall(r"(?m)(?:\bimport .*|^\w+(?= *=[^=]))", code))))
        used = (
            set(re.findall(r"(?<![\w.])\w+\b(?!=)", code))
            - bound
            - {*unit.scan.binds, *(ref.name for ref in unit.scan.references)}
        )
        if names := {name for name in used if facts.bindings.presence.get(name) is Presence.CERTAIN}:
            found[unit.index] = names
    return found


def _loaders(project: Project, facts: ModuleFacts) -> list[str]:
    """Finds the files that may import the module by a computed name."""
    listed = [listing.path for listing in listings_of(project, facts) if listing.path]
    in_code = (node.value for importer in facts.outside.importers for node in importer.strings)
    mention = re.compile(rb"(?<![\w.])%b(?![\w.:/])" % re.escape(facts.module.encode()))
    in_settings = (data for path, data in other_files_holding(project, facts.module) if is_settings(path))
    if (
        not listed
        and facts.module not in in_code
        and not ("." in facts.module and any(map(mention.search, in_settings)))
    ):
        return []
    root, files = project.modules.root_of(facts.path), project.mentioning("import_module(", suffixes=(".py",))
    near = (path for path in files if project.modules.root_of(path) == root and not facts.is_test_file(path))
    return [
        *listed,
        *(path for path in near if b"getmembers" in (data := project.read(path) or b"") or b"vars(" in data),
    ]


class _Consumers:
    """Finds, for one definition, the code that goes by its `__module__`."""

    def __init__(self, project: Project, facts: ModuleFacts, callees: Callees) -> None:
        self.project, self.facts, self.callees, self.handovers = project, facts, callees, callees.handovers
        users = [(facts.source, None), *((each.source, each.taken) for each in facts.outside.importers)]
        self.users = [(source, taken) for source, taken in users if b"__module__" in source.data]
        self.printed: dict[str, tuple[str, int]] = {}
        """Definitions whose old dotted name is expected as output, in a doctest, a repr or a test's traceback."""
        self.in_strings: dict[str, tuple[str, int]] = {}
        """Definitions whose old dotted name is a string in code or settings, other than a patch's target."""
        self._find_dotted_names()
        self._reads_in = cache(lambda source: b"__module__" in source.data or b"getmodule" in source.data)
        self.reads = cache(_reads_of_module)
        self.may_be_read = (
            len(facts.source.data) + sum(len(each.source.data) for each in facts.outside.importers)
            < _MOST_BYTES_SEARCHED
        )
        """Whether there is little enough code to look at every call that is passed a definition."""

    def _find_dotted_names(self) -> None:
        facts = self.facts
        name = re.escape(facts.module.encode())
        printed = re.compile(
            rb"(?m)<class \\?'%b\.(\w+)|<(?:function )?%b\.(\w+) |^[ \t]*%b\.(\w+)(?::.*)?\r?$" % ((name,) * 3)
        )
        shown = re.compile(
            rb"""<%b\.(\w+) object |(?:["']|\\n|\n *)%b\.([A-Z]\w*): (?![^"'\n]*,\r?\n)""" % (name, name)
        )
        mention = re.compile(rb"(?<![\w.])%b\.(\w+)(?![\w.])" % name)
        python = ((each.path, each.data) for each in (facts.source, *(each.source for each in facts.outside.importers)))
        for path, data in (*python, *other_files_holding(self.project, f"{facts.module}.")):
            if f"{facts.module}.".encode() not in data:
                continue
            may_print = b"<class " in data or b">>>" in data
            for found in printed.finditer(data) if may_print else ():
                if found[1] or b">>>" in data[max(found.start() - 600, 0) : found.start()]:
                    word = (found[1] or found[2] or found[3]).decode()
                    self.printed.setdefault(word, (path, line_of(data, found.start())))
            for found in shown.finditer(data) if facts.is_test_file(path) else ():
                self.printed.setdefault((found[1] or found[2]).decode(), (path, line_of(data, found.end())))
            for found in mention.finditer(data) if is_settings(path) and not path.endswith("pyproject.toml") else ():
                self.in_strings.setdefault(found[1].decode(), (path, line_of(data, found.start())))
        # An ORM finds a class by any tail of its dotted name. A full stop after it ends a message.
        leaf = re.escape(facts.module.rpartition(".")[2].encode())
        tail = rb"""["'](?:\w+\.)*%b\.([A-Z]\w*)(?:["']|\.(?!["'](?!\s*\+)))""" % leaf
        for found in re.finditer(tail, facts.source.data) if re.search(leaf + rb"\.[A-Z]", facts.source.data) else ():
            self.in_strings.setdefault(found[1].decode(), (facts.path, facts.source.line_at(found.start())))
        for importer in facts.outside.importers:
            targets = {*importer.patch_strings, *(write.node for write in importer.writes)}
            for node in (each for each in importer.strings if each not in targets):
                self.in_strings.setdefault(
                    str(node.value).removeprefix(f"{facts.module}."), (importer.path, node.lineno)
                )

    def is_django_model(self, unit: Unit) -> bool:
        names = (name for each in self.handovers.at_definition(unit) for name in each.foreign)
        return any(libraries.is_listed(Column.NEEDS_PACKAGE, name) for name in names)

    def is_expected(self, unit: Unit) -> bool:
        """Whether a doctest shows the old name, or a string holds the name under which a task queue files it."""
        names = (name for each in self.handovers.at_definition(unit) for name in each.foreign)
        return unit.label in self.printed or (unit.label in self.in_strings and any(map(reads_module, names)))

    def most_serious(self, unit: Unit) -> Risk | None:
        """Gives the first reason to keep the `__module__`, or else the first warning."""
        label = unit.label
        for path, line, cause in self._reasons_to_keep(unit):
            return Risk(RiskKind.MODULE_NAME, (label,), path, line, cause, _KEEPS)
        for path, line in self._other_reads(unit):
            cause = f"this may read the `__module__` of `{label}`, which changes unless you give --keep-module-names"
            return Risk(RiskKind.MODULE_NAME, (label,), path, line, cause)
        return None

    def _reasons_to_keep(self, unit: Unit) -> Iterator[tuple[str, int, str]]:
        label = unit.label
        if label in self.printed:
            yield *self.printed[label], f"this expects `{self.facts.module}.{label}` as output"
        own = self.handovers.at_definition(unit)
        for handover in (
            *own,
            *(each for _, each in self.handovers.on_methods(unit) if each.code or files_by_module(each)),
        ):
            yield from self._known_consumers(label, handover)
        for code in self._methods(unit):
            for node in self.reads(code.node):
                if _is_about_self(node) and _LOOKS_MODULE_UP.search(code.source.text(code.node)):
                    yield code.source.path, node.lineno, f"this looks the module of `{label}` up by its `__module__`"
        for source in (each for each in self._files_using(unit) if f"{label}.__module__".encode() in each.data):
            if found := re.search(rb"\b%b\.__module__(?! *=[^=])" % re.escape(label.encode()), source.data):
                yield source.path, source.line_at(found.start()), f"this reads `{label}.__module__`"
        passed = self.handovers.as_argument(unit) if label in self.in_strings or self.may_be_read else []
        for handover in passed:
            if is_queue(handover):
                yield (
                    handover.path,
                    handover.line,
                    f"`{last_name(handover.receiver)}` files `{label}` by its `__module__`",
                )
        if unit.kind is Kind.FUNCTION and self._task_from_variable and label in self._kept_as_values:
            yield self.facts.path, self._task_from_variable, f"this may file `{label}` by its `__module__`"
        if label in self.in_strings and (
            any(self._may_read(unit, each) for each in (*own, *passed)) or any(self._other_reads(unit))
        ):
            yield (
                *self.in_strings[label],
                f"this string may be compared with a name made from the `__module__` of `{label}`",
            )

    def _known_consumers(self, label: str, handover: Handover) -> Iterator[tuple[str, int, str]]:
        for each in (handover, *tasks_made_by(self.handovers, handover)):
            if files_by_module(each):
                yield each.path, each.line, f"`{last_name(each.receiver)}` files `{label}` by its `__module__`"
        for code in (each for each in handover.code if self._reads_in(each.source)):
            for node in self.reads(code.node):
                yield code.source.path, node.lineno, f"this reads the `__module__` of `{label}` as that is defined"

    def _may_read(self, unit: Unit, handover: Handover) -> bool:
        """Whether code that can't be read gets the definition, or a library may name it, as Django does a view."""
        names = (name for name in handover.foreign if _is_third_party(name))
        return any(
            not libraries.is_known(name)
            or (handover.use is Use.ARGUMENT and unit.kind is Kind.FUNCTION)
            or (handover.use is Use.INHERIT and not libraries.is_listed(Column.NEEDS_PACKAGE, name))
            for name in names
        )

    def _other_reads(self, unit: Unit) -> Iterator[tuple[str, int]]:
        for code in self._methods(unit):
            yield from ((code.source.path, node.lineno) for node in self.reads(code.node) if _is_about_self(node))
        for handover in self.handovers.as_argument(unit) if unit.label in self.in_strings or self.may_be_read else ():
            yield from ((code.source.path, node.lineno) for code in handover.code for node in self.reads(code.node))
        for source in self._files_using(unit):
            if source is not self.facts.source:
                parts = (
                    node
                    for node, _ in index_of(self.project, source.path).nodes(unit.label)
                    if isinstance(node, Function | ast.Assign | ast.Expr)
                )
                subjects = (node for part in parts for node in self.reads(part) if not _is_about_self(node))
                defined = self.facts.bindings.defined
                yield from (
                    (source.path, n.lineno) for n in subjects if last_name(getattr(n, "value", None)) not in defined
                )
        yield from self._distant_reads(unit)

    def _files_using(self, unit: Unit) -> Iterator[Source]:
        """The files with a `__module__` in them that have the definition at hand."""
        return (source for source, taken in self.users if taken is None or unit.label in taken)

    def _methods(self, unit: Unit) -> Iterator[Code]:
        return self.callees.methods_of(unit, (b"__module__", b"getmodule"))

    def _distant_reads(self, unit: Unit) -> Iterator[tuple[str, int]]:
        """Finds the reads of any object's `__module__` that may meet a definition, wherever in the project they are."""
        for path, line, takes_instances in self._reads_of_any_object:
            is_handed_over = any(each.code for each in self.handovers.at_definition(unit))
            is_class = unit.kind is Kind.CLASS and (takes_instances or self._has_base_in_project(unit))
            if is_class or (not takes_instances and (is_handed_over or unit.label in self._kept_as_values)):
                yield path, line

    def _has_base_in_project(self, unit: Unit) -> bool:
        definition = self.handovers.index.local(self.facts.path, unit.label)
        return isinstance(definition, Definition) and len(self.handovers.index.family(definition)) > 1

    @cached_property
    def _task_from_variable(self) -> int | None:
        return next(tasks_from_variables(self.facts, self.handovers), None)

    @cached_property
    def _kept_as_values(self) -> set[str]:
        return kept_as_values(self.facts, {node.name for unit in self.facts.code for node in definitions_in(unit)})

    @cached_property
    def _reads_of_any_object(self) -> list[tuple[str, int, bool]]:
        """Each read whose subject is a variable, with whether that is the class of some instance."""
        project, facts = self.project, self.facts
        root, files = project.modules.root_of(facts.path), project.mentioning("__module__", suffixes=(".py",))
        near = [path for path in files if not facts.is_test_file(path) and project.modules.root_of(path) == root]
        found = []
        for path in near if len(near) <= _MOST_READERS and self.may_be_read else ():
            index = index_of(project, path)
            functions = (node for node, outer in index.nodes("__module__") if isinstance(node, Function) and not outer)
            for function in functions:
                of_instance = bool(_CLASS_OF_INSTANCE.search(project.source(path).text(function)))
                reads = (node for node in self.reads(function) if not _is_about_self(node))
                found += [(path, node.lineno, of_instance) for node in reads if _is_of_variable(node, function)]
        return found


def _is_third_party(name: str) -> bool:
    return not is_standard(name)


def _is_about_self(read: ast.expr) -> bool:
    return any(isinstance(node, ast.Name) and node.id in ("self", "cls") for node in ast.walk(read))


def _is_of_variable(read: ast.expr, function: Function) -> bool:
    """Whether a read's subject comes from a parameter or a local variable."""
    local = {each.arg for each in ast.walk(function.args) if isinstance(each, ast.arg)}
    local |= {each.id for each in ast.walk(function) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}
    return any(isinstance(node, ast.Name) and node.id in local for node in ast.walk(read))


def _reads_of_module(tree: ast.AST) -> list[ast.expr]:
    """Finds where code reads a `__module__`, other than to copy it, to show it, or to have it imported again."""
    found: list[ast.expr] = []
    pending = [tree]
    for node in pending:
        match node:
            case ast.Raise() | ast.Assign([ast.Attribute(attr="__module__") | ast.Name("__module__")]):
                continue
            case ast.Assign([ast.Subscript(slice=ast.Constant("__module__"))]) | ast.keyword("__module__" | "module"):
                continue
            case ast.FunctionDef(name) if name in _DESCRIBE:
                continue
            case ast.Call() if _ONLY_SHOW.fullmatch(last_name(node)):
                continue
            case ast.Compare(_, _, [ast.Constant("builtins" | "typing" | "__builtin__" | None)]):
                continue
            case ast.Attribute(attr="__module__", ctx=ast.Load()):
                found.append(node)
            case ast.Call(args=[_, *rest]) if last_name(node) == "getmodule" or (
                last_name(node) == "getattr" and "__module__" in map(string_value, rest)
            ):
                found.append(node)
        pending += ast.iter_child_nodes(node)
    return found
