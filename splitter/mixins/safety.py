"""Which methods must stay in their class, and why."""

import ast
import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from splitter.mixins.cache import cached_sightings
from splitter.mixins.classes import ClassBody, Method
from splitter.mixins.decorators import Purity
from splitter.mixins.lookup import Definition, Lookup
from splitter.mixins.nodes import (
    annotations,
    defaults,
    is_dunder,
    is_mangled,
    last_word,
    names_in,
    scope_bindings,
)
from splitter.mixins.readers import Readers, Sighting
from splitter.mixins.typed import Types
from splitter.model.library import BUILTINS, is_standard
from splitter.model.references import Function, Import
from splitter.model.scopes import parameters_of
from splitter.project import Project, once_per_project
from splitter.project.risks import Risk, RiskKind

_OWN_HOOKS = {
    *("__new__", "__init__", "__post_init__", "__del__", "__init_subclass__", "__class_getitem__", "__subclasshook__"),
    *("__getattr__", "__getattribute__", "__setattr__", "__delattr__", "__eq__", "__hash__"),
}
_NO_PLAIN_BASES = ("typing.NamedTuple", "typing.TypedDict", "typing.Protocol")
_BUILT_FROM_BODY = ("enum.", "ctypes.")
_STORE = rb"\.%(name)b *[-+*|]?=(?!=)|global [\w, ]*\b%(name)b\b"
_ACCESSORS = ("setter", "getter", "deleter")
_PLAIN_DECORATORS = {"property", "staticmethod", "classmethod", "overload", *_ACCESSORS}


def safety_of(project: Project, path: str, node: ast.ClassDef) -> "Safety":
    """Returns the one `Safety` of a class, which serves to propose mixins, to make them and to report on them."""
    return project.remembered((Safety, node), lambda: Safety(Lookup(project), ClassBody(project.source(path), node)))


@once_per_project
def search_project(project: Project, path: str, node: ast.ClassDef) -> list[Sighting]:
    """Searches the other files for code that looks into a class."""
    return list(safety_of(project, path, node).of_project())


class Safety:
    def __init__(self, lookup: Lookup, owner: ClassBody) -> None:
        self.lookup = lookup
        self.owner = owner
        self.ancestors = lookup.ancestors(owner.definition)
        self.types = Types(lookup, owner, self.ancestors)
        self._purity = Purity(lookup)

    @cached_property
    def pinned(self) -> dict[str, str]:
        """The methods that can go to no mixin, each with the first reason found."""
        return self._reasons(each for each in self._obstacles if not self._is_waived(each))

    @property
    def never_moved(self) -> dict[str, str]:
        """Those of them that no `--allow` would free."""
        return self._reasons(each for each in self._obstacles if not each.suspicion)

    @cached_property
    def named(self) -> set[str]:
        """The methods that leave only under a decorator that keeps their qualified name."""
        if self.types.checked:  # The decorator would hide their types.
            return set()
        methods = (self.owner.members.get(each.method or "") for each in self._sightings if each.by_name)
        # The decorator keeps `__module__` too, by which doctest would take them for another module's.
        return {method.name for method in methods if method and not _has_doctests(method)}

    @cached_property
    def _obstacles(self) -> list[Sighting]:
        mended = {name for name, method in self.owner.members.items() if method.name in self.named}
        return [each for each in self._sightings if not (each.by_name and each.method in mended)]

    def _reasons(self, sightings: Iterable[Sighting]) -> dict[str, str]:
        reasons: dict[str, str] = {}
        for name, reason, *_ in sightings:
            if name is None:
                return dict.fromkeys(self.owner.methods, reason)
            if method := self.owner.members.get(name):
                reasons.setdefault(method.name, reason if name == method.name else f"it is also `{name}`, and {reason}")
        return reasons

    def _is_waived(self, sighting: Sighting) -> bool:
        names = [self.owner.name, *([f"{self.owner.name}.{sighting.method}"] if sighting.method else [])]
        return bool(sighting.suspicion) and self.lookup.project.settings.allow.covers(RiskKind.MIXIN, *names)

    def risks(self, moved: Collection[str]) -> Iterator[Risk]:
        """The suspicions that keep methods in the class, those that were waived, and what a move changes anyway."""
        owner = self.owner
        certain = {each.method for each in self._obstacles if not each.suspicion}
        concerned: dict[Sighting, list[Method]] = defaultdict(list)
        for each in self._obstacles if None not in certain else ():
            methods = [owner.members[each.method]] if each.method in owner.members else []
            concerned[each] += owner.methods.values() if each.method is None else methods
        for sighting, methods in concerned.items():
            is_waived = self._is_waived(sighting)
            methods = [each for each in methods if (each.name in moved if is_waived else each.name not in certain)]
            if sighting.suspicion and methods:
                cause = sighting.reason.removeprefix("{}:{} ".format(*sighting.suspicion))
                cause = cause if sighting.reason == cause else f"this {cause}"
                action = f"{'that method stays' if sighting.method else 'all methods stay'} in `{owner.name}`"
                lines = sum(method.size for method in methods)
                yield Risk(RiskKind.MIXIN, (owner.name,), *sighting.suspicion, cause, action, lines, is_waived)
        if tested := [each for each in owner.methods.values() if each.name in moved and _has_doctests(each)]:
            cause = f"the doctests of moved methods, such as `{tested[0].name}`, will run in their mixin's module"
            is_waived = self.lookup.project.settings.allow.covers(RiskKind.MIXIN, owner.name)
            yield Risk(RiskKind.MIXIN, (owner.name,), owner.source.path, tested[0].line, cause, allowed=is_waived)

    @cached_property
    def mangling(self) -> dict[str, str]:
        """The methods whose meaning depends on the name of their class, each with the reason."""
        found = {method.name: _private_name(method) for method in self.owner.methods.values()}
        return {
            method: f"it uses the private name `{name}`, which Python joins to the name of its class"
            for method, name in found.items()
            if name
        }

    def mangles_alike(self, mixin_name: str) -> bool:
        """Whether a mixin mangles private names as its class does. Leading underscores don't count."""
        return mixin_name.lstrip("_") == self.owner.name.lstrip("_")

    @cached_property
    def _sightings(self) -> list[Sighting]:
        return list(dict.fromkeys(self._look()))

    def _look(self) -> Iterator[Sighting]:
        project = self.lookup.project
        yield from self._of_heading()
        yield from self._of_class_body()
        for method in self.owner.methods.values():
            yield from (Sighting(method.name, reason) for reason in self._of_method(method))
            place = self.owner.source.path, method.line
            yield from (Sighting(method.name, reason, place) for reason in self._suspicions_of(method))
            yield from self._of_super(method.nodes, method.name)
        yield from cached_sightings(
            project, self.owner, lambda: search_project(project, self.owner.source.path, self.owner.node)
        )
        yield from (Sighting(name, reason) for name, reason in self.types.pinned())

    def of_project(self) -> Iterator[Sighting]:
        readers = Readers(self.lookup, self.owner)
        yield from readers.sightings()
        yield from self._of_subclasses(readers)

    def _of_heading(self) -> Iterator[Sighting]:
        owner = self.owner
        if len(self.lookup.globals_of(owner.source)[owner.name]) > 1:
            yield Sighting(None, f"`{owner.name}` is bound more than once in the module")
        for base, target in zip(owner.node.bases, self.lookup.bases(owner.definition), strict=True):
            if target in _NO_PLAIN_BASES:
                yield Sighting(None, f"a `{last_word(base)}` can't have a plain base class")
            elif isinstance(base, ast.Call | ast.Starred | ast.IfExp) and last_word(base) != "namedtuple":
                yield Sighting(None, f"the base `{ast.unparse(base)}` is computed, and may not accept another")
        if any(keyword.arg is None for keyword in owner.node.keywords):
            yield Sighting(None, "its metaclass may be computed")
        for target in self.ancestors:
            if isinstance(target, str) and target.startswith(_BUILT_FROM_BODY):
                yield Sighting(None, f"`{target}` builds the class from its own body and bases")

    def _of_class_body(self) -> Iterator[Sighting]:
        """What runs while the class is defined sees only the names of its own body."""
        owner = self.owner
        bound: set[str] = set()
        others = set(owner.other_statements)
        for statement in owner.node.body:
            reader = statement.name if isinstance(statement, Function) else None
            for node in _run_with_class(statement) if reader or statement in others else ():
                if isinstance(node, ast.Lambda) or (isinstance(node, Function) and not reader):
                    yield from self._of_super(list(ast.walk(node)), None)
                elif isinstance(node, ast.Call) and last_word(node) in ("locals", "vars", "dir", "exec", "eval"):
                    if not node.args or last_word(node) in ("exec", "eval"):
                        yield Sighting(None, f"the class body calls `{last_word(node)}` on line {node.lineno}")
                elif isinstance(node, ast.Name) and node.id in bound and node.id != reader:
                    yield Sighting(node.id, f"the class body uses it on line {node.lineno}")
                    if reader:
                        yield Sighting(reader, f"its heading uses `{node.id}` from the class body")
            bound.update(name for name, _ in scope_bindings([statement]))
        for name, binder in owner.other_bindings.items():
            yield Sighting(name, f"the class body also binds it on line {getattr(binder, 'lineno', 0)}")

    def _of_method(self, method: Method) -> Iterator[str]:
        node = self.owner.node
        names = {method.name, *method.aliases}
        if names & _OWN_HOOKS:
            yield "it says how the class and its instances are made, compared or looked into"
        for decorator in node.decorator_list if any(map(is_dunder, names)) else ():
            if self._may_write_methods(decorator, names):
                yield f"`@{last_word(decorator)}` may write its own in the class"
        if "__class__" in method.names:
            yield "it uses `__class__`, which would be the mixin"
        if any(name.startswith("abstract") for name in method.decorators):
            yield "it is abstract, which a plain base class would not enforce"
        if "cached_property" in method.decorators and any(last_word(d) != "dataclass" for d in node.decorator_list):
            yield "the class's decorator may rebuild its cached properties"
        if re.search(
            rb"qualname|<locals>", b"".join(self.owner.text(*span) for span in method.spans)
        ) and _reads_own_qualified_name(method):
            yield "it reads a qualified name, which would hold the mixin's"
        parameters = {parameter.name for parameter in getattr(node, "type_params", ())}
        if parameters and (shared := _run_time_names(method) & parameters):
            yield f"it uses the class's type parameter `{min(shared)}` as a value"

    def _may_write_methods(self, decorator: ast.expr, names: set[str]) -> bool:
        """A decorator of the project that calls nothing of note sets only the attributes that it spells out."""
        target = self.lookup.resolve(
            self.owner.source, decorator.func if isinstance(decorator, ast.Call) else decorator
        )
        nodes = list(ast.walk(target.node)) if isinstance(target, Definition) else []
        return not nodes or any(
            getattr(node, "attr", None) in names
            or (isinstance(node, ast.Call) and last_word(node) not in ("cast", "isinstance"))
            for node in nodes
        )

    def _suspicions_of(self, method: Method) -> Iterator[str]:
        source = self.owner.source
        for function in method.defs:
            for decorator in function.decorator_list:
                if last_word(decorator) not in _ACCESSORS and not self._purity.of_decorator(source, decorator):
                    yield f"`@{last_word(decorator)}` may depend on when, or in which class, it is applied"
            if not all(self._purity.of_value(source, value) for value in defaults(function)):
                yield f"a default value of `{method.name}` comes from a call, which would run earlier"
            if called := self._called_after_a_change(function):
                yield f"a default value of `{method.name}` calls `{called}`, whose result the class body may change"
            if read := self._changed_in_class_body(function) | self._assigned_elsewhere(function):
                yield f"the heading of `{method.name}` reads `{min(read)}`, which the class body may change first"
            if read := self._sampled_by(function):
                yield f"a default value of `{method.name}` comes from `{min(read)}`, which would be read earlier"
        if method.decorators - _PLAIN_DECORATORS and self._unread_base:
            yield f"`{method.name}` is decorated, and the third party's base {self._unread_base} may collect it"
        if not ast.get_docstring(method.defs[0]) and self._inherits_docstring(method.name):
            yield f"`inspect.getdoc` would no longer find the docstring that `{method.name}` inherits"

    def _sampled_by(self, function: Function) -> set[str]:
        """The globals from whose contents a default is worked out, as in `len(SEEN)` or `PATH[-1]`."""
        nodes = [node for value in defaults(function) for node in ast.walk(value)]
        arguments = (each for node in nodes if isinstance(node, ast.Call) for each in node.args)
        read = names_in(*arguments, *(node for node in nodes if isinstance(node, ast.Subscript)))
        # A name that nothing binds, and that is no builtin, comes from `import *`.
        return read - (BUILTINS - self.lookup.globals_of(self.owner.source).keys())

    def _changed_in_class_body(self, function: Function) -> set[str]:
        """The module's variables that a heading reads, below a call in the class body that runs the module's code."""
        if function.lineno <= self._first_own_call:
            return set()
        table = self.lookup.globals_of(self.owner.source)
        read = names_in(*function.decorator_list, *defaults(function))
        return {name for name in read if any(map(_may_change, table.get(name, ())))}

    def _assigned_elsewhere(self, function: Function) -> set[str]:
        """The attributes that a default reads, below a call into a module whose code assigns one of that name."""
        read = {
            node.attr for value in defaults(function) for node in ast.walk(value) if isinstance(node, ast.Attribute)
        }
        earlier = (call for call in (self._acting_calls if read else ()) if call.lineno < function.lineno)
        called = (self.lookup.resolve(self.owner.source, call.func) for call in earlier)
        texts = {target.source.data for target in called if isinstance(target, Definition)}
        stores = {name: re.compile(_STORE % {b"name": re.escape(name.encode())}) for name in read}
        return {name for name, store in stores.items() if any(map(store.search, texts))}

    def _called_after_a_change(self, function: Function) -> str | None:
        """The project's code that a default calls, below a call in the class body that may change what that reads."""
        calls = (node for value in defaults(function) for node in ast.walk(value) if isinstance(node, ast.Call))
        own = (call for call in calls if self._runs_project_code(call))
        late = (call for call in own if any(each.lineno < function.lineno for each in self._acting_calls))
        return next(map(last_word, late), None)

    def _runs_project_code(self, call: ast.Call) -> bool:
        """Whether a call is of the project's function, or of its class that does more than hold the arguments."""
        target = self.lookup.resolve(self.owner.source, call.func)
        if not isinstance(target, Definition):
            return False
        family = [each.node for each in (target, *self.lookup.ancestors(target)) if isinstance(each, Definition)]
        return not all(map(_is_plain_record, family))

    @cached_property
    def _acting_calls(self) -> list[ast.Call]:
        """The calls that run with the class body, and may change something."""
        calls = (node for each in self.owner.node.body for node in _run_with_class(each) if isinstance(node, ast.Call))
        return [call for call in calls if not self._purity.of_value(self.owner.source, call)]

    @cached_property
    def _first_own_call(self) -> float:
        """The first line of the class body with a call that may act, and that names what the module defines."""
        table = self.lookup.globals_of(self.owner.source)
        own = {name for name, binders in table.items() if not all(isinstance(each, Import) for each in binders)}
        return min((call.lineno for call in self._acting_calls if names_in(call) & own), default=math.inf)

    @cached_property
    def _unread_base(self) -> str | None:
        outside = (base for base in self.ancestors if isinstance(base, str) and not is_standard(base))
        return next((f"`{base}`" for base in outside), None)

    def _inherits_docstring(self, name: str) -> bool:
        inherited = self.types.inherited.get(name)
        return isinstance(inherited, Function) and bool(ast.get_docstring(inherited)) and self._reads_docstrings

    @cached_property
    def _reads_docstrings(self) -> bool:
        return any(
            self.owner.name.encode() in (self.lookup.project.read(path) or b"")
            for path in self.lookup.project.mentioning("getdoc(")
        )

    def _of_super(self, nodes: list[ast.AST], user: str | None) -> Iterator[Sighting]:
        """From its own mixin, `super().same_name` still skips to the old bases. Other names must not be in the way."""
        calls = {node for node in nodes if isinstance(node, ast.Call) and _is_plain_super(node)}
        for node in nodes if calls else ():
            name = None
            if isinstance(node, ast.Attribute) and node.value in calls:
                call, name = node.value, node.attr
            elif isinstance(node, ast.Call) and len(node.args) > 1 and node.args[0] in calls:
                call, name = node.args[0], getattr(node.args[1], "value", None)
            if isinstance(name, str):
                calls.discard(call)
                if name != user:
                    yield Sighting(name, f"`super().{name}` on line {call.lineno} would find it in the mixin")
        if calls:
            line = min(call.lineno for call in calls)
            yield Sighting(None, f"`super()` on line {line} is asked for a name that can't be told")

    def _of_subclasses(self, readers: Readers) -> Iterator[Sighting]:
        """Finds subclasses that put a class between the owner and its mixins, as `D(A, Owner, H)` does with `A(H)`."""
        for member in sorted(readers.family, key=lambda member: (member.source.path, member.node.lineno)):
            bases = self.lookup.bases(member)
            for index in (index for index, base in enumerate(bases) if base in readers.family):
                earlier = [other for other in bases[:index] if isinstance(other, Definition)]
                shared = {found for other in earlier for found in self.lookup.ancestors(other)}
                if shared.intersection(bases[index + 1 :]) - {*self.ancestors, "builtins.object"}:
                    subclass = f"`{member.node.name}` ({member.source.path})"
                    yield Sighting(None, f"another base of {subclass} would come before the mixin")


def _is_plain_record(node: ast.AST) -> bool:
    """Whether a class has no constructor, and no decorator or metaclass that could give it one."""
    if not isinstance(node, ast.ClassDef) or node.decorator_list or node.keywords:
        return False
    return not any(name in ("__new__", "__init__") for name, _ in scope_bindings(node.body))


def _has_doctests(method: Method) -> bool:
    return any(">>> " in (ast.get_docstring(function, clean=False) or "") for function in method.defs)


def _is_plain_super(call: ast.Call) -> bool:
    return isinstance(call.func, ast.Name) and call.func.id == "super" and not call.args


def _may_change(binder: ast.AST) -> bool:
    """Whether a statement binds a variable, or a class, which may hold one."""
    return not isinstance(binder, Import | Function)


def _run_with_class(statement: ast.stmt) -> Iterator[ast.AST]:
    stack: list[ast.AST] = [statement]
    while stack:
        node = stack.pop()
        yield node
        if isinstance(node, Function):
            stack += [*node.decorator_list, *defaults(node), *annotations(node)]
        else:
            stack += ast.iter_child_nodes(node)


def _reads_own_qualified_name(method: Method) -> bool:
    """That of its code, or of something defined inside it."""
    attributes = {node.attr for node in method.nodes if isinstance(node, ast.Attribute)}
    expects_one = any("<locals>" in str(node.value) for node in method.nodes if isinstance(node, ast.Constant))
    inner = sum(isinstance(node, Function | ast.ClassDef | ast.Lambda) for node in method.nodes) - len(method.defs)
    return "co_qualname" in attributes or (inner > 0 and ("__qualname__" in attributes or expects_one))


def _run_time_names(method: Method) -> set[str]:
    hints = {part for node in method.nodes if isinstance(node, ast.AnnAssign) for part in ast.walk(node.annotation)}
    used = (node for function in method.defs for part in function.body for node in ast.walk(part))
    in_defaults = names_in(*(value for function in method.defs for value in defaults(function)))
    return in_defaults | {node.id for node in used if isinstance(node, ast.Name) and node not in hints}


def _private_name(method: Method) -> str | None:
    """A mangled name that means something outside the method. Its own variables may be mangled either way."""
    variables = set(filter(is_mangled, method.names))
    if variables:
        functions = (node for node in method.nodes if isinstance(node, Function | ast.Lambda))
        variables -= {name for function in method.defs for name, _ in scope_bindings(function.body)}
        variables -= {parameter.arg for function in functions for parameter in parameters_of(function.args)}
    names = [method.name, *method.aliases, *sorted(variables)]
    for node in method.nodes:
        if isinstance(node, ast.Attribute):
            names.append(node.attr)
        elif isinstance(node, ast.Global):
            names += node.names
        elif isinstance(node, ast.alias):
            names.append(node.name)
        elif isinstance(node, ast.ImportFrom):
            names.append(node.module or "")
    return next(filter(is_mangled, names), None)
