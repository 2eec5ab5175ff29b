"""Finds code that looks into a class itself, and so would notice that a method is now inherited."""

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

from splitter.mixins.classes import ClassBody
from splitter.mixins.lookup import Definition, Lookup
from splitter.mixins.nodes import (
    last_word,
    receiver,
    receives_class,
)
from splitter.mixins.search import ClassSearch
from splitter.model.references import Function
from splitter.model.scopes import parameters_of
from splitter.model.statements import first_line, string_value
from splitter.model.text_search import statements_at
from splitter.model.walking import children, walk
from splitter.project.source import Source

Role = Literal["class", "classes", "instance", "namespace", "bases", "order"]
"""What an expression holds: the class, a container of it, an instance, its `__dict__`, its bases, or its whole MRO."""

_ATTRIBUTES: dict[str, Role] = {
    "__dict__": "namespace",
    "__bases__": "bases",
    "__base__": "bases",
    "__orig_bases__": "bases",
    "__mro__": "order",
}
_CALLS: dict[str, Role] = {"vars": "namespace", "getmro": "order", "get_original_bases": "bases"}
_CALLS |= {"classify_class_attrs": "namespace"}
_METACLASS_PARAMETERS: dict[str, tuple[Role | None, ...]] = {
    "__new__": (None, None, "bases", "namespace"),
    "__init__": ("class", None, "bases", "namespace"),
}
_SHOWN = {"namespace": "own `__dict__`", "bases": "bases", "order": "MRO"}
_HARMLESS_CLASS_DECORATORS = (
    "attr.",
    "attrs.",
    "dataclasses.",
    "functools.total_ordering",
    "mock.",
    "pytest.mark.",
    "typing.",
    "unittest.",
    "warnings.deprecated",
)
_QUESTIONS = {("getattr", 3), ("hasattr", 2), ("isinstance", 2), ("issubclass", 2)}
"""Functions, with their numbers of arguments, that any class can answer."""
_DEEPEST_CALL = 3
_CLASS_WITH_BASES = re.compile(rb"class[ \t\f]++(?:\\|[\w\x80-\xff]++[ \t\f]*+[(\[\\])|class\\")


class Sighting(NamedTuple):
    method: str | None
    """`None` if it concerns every method."""
    reason: str
    suspicion: tuple[str, int] | None = None
    """The place of code that may not mind the difference after all, so that the user can waive it."""
    by_name: bool = False
    """Only the function's `__qualname__` matters, which a decorator can put back."""


class Readers:
    def __init__(self, lookup: Lookup, owner: ClassBody) -> None:
        self.lookup = lookup
        self.owner = owner
        self.search = ClassSearch(lookup.project)
        self._followed: set[tuple[ast.AST, str, Role]] = set()
        self.names = {owner.name}
        """What the class is called and, once `sightings` has run, the names that modules give it."""
        self.family = {owner.definition}
        """The class and, once `sightings` has run, its subclasses."""

    def sightings(self) -> Iterator[Sighting]:
        ancestors = [found for found in self.lookup.ancestors(self.owner.definition) if isinstance(found, Definition)]
        for source, node in [self.owner.definition, *ancestors]:
            if isinstance(node, ast.ClassDef):
                yield from self._in_class(source, node)
        self._find_aliases()
        for source in self._find_family():
            yield from self._scan(source, source.skim().body, {}, 0)
        yield from self._in_expected_texts()

    def _in_expected_texts(self) -> Iterator[Sighting]:
        """Python's own messages and reprs hold qualified names, and tests quote them."""
        endings = rb"(?:\\?\.<locals>|\\?\(\\?\) (?:missing|takes|got)| of <| at 0x)"
        name, project = self.owner.name.encode(), self.lookup.project
        quoted = re.compile(rb"%b(?<!\w%b)\\?\.([\w\x80-\xff]+)%b" % (name, name, endings))
        for path in project.mentioning(self.owner.name, suffixes=(".py",)):
            for found in quoted.finditer(data := project.read(path) or b""):
                line = data.count(b"\n", 0, found.start()) + 1
                reason = f"{path}:{line} quotes its qualified name"
                yield Sighting(found[1].decode(errors="replace"), reason, by_name=not found[0].endswith(b"<locals>"))

    def _find_aliases(self) -> None:
        new = set(self.names)
        while new:
            found = self.search.aliases(new)
            sources = ((self.lookup.parsed(path), name) for path, name in found if name not in self.names)
            new = {name for source, name in sources if source and self.is_meant(source, ast.Name(name))}
            self.names |= new

    def is_meant(self, source: Source, node: ast.AST) -> bool:
        """Whether one of its names may mean the class. An alias must be seen to."""
        found = self.lookup.resolve(source, node)
        is_unsure = last_word(node) == self.owner.name and not isinstance(found, Definition)
        return found == self.owner.definition or is_unsure

    def _find_family(self) -> list[Source]:
        """Adds the subclasses to `family`, and returns the files that may look into the class."""
        sources: dict[str, Source] = {}
        classes: list[Definition] = []
        names = set(self.names)
        while names:
            # Only subclasses matter of the files that name a subclass, since those inherit as they did.
            paths = self.search.files(names) if not sources else self.search.deriving(names)
            for path in [self.owner.source.path, *paths]:
                if path not in sources and (source := self.lookup.parsed(path)):
                    sources[path] = source
                    lines = (source.line_at(found.start()) for found in _CLASS_WITH_BASES.finditer(source.data))
                    statements = (node for node, _ in statements_at(source, lines))
                    classes += [Definition(source, node) for node in statements if isinstance(node, ast.ClassDef)]
            found = {each for each in classes if self.family.intersection(self.lookup.bases(each))}
            names = {member.node.name for member in found - self.family}
            self.family |= found
        return list(sources.values())

    def _in_class(self, source: Source, node: ast.ClassDef) -> Iterator[Sighting]:
        is_own = node is self.owner.node
        for statement in node.body:
            if isinstance(statement, Function) and (name := receiver(statement)):
                if is_own and statement.name == "__init_subclass__":
                    continue
                role: Role = "class" if receives_class(statement) else "instance"
                yield from self._follow(Definition(source, statement), name, role, 1)
                if is_own and b"__class__" in source.text(statement):
                    yield from self._follow(Definition(source, statement), "__class__", "class", _DEEPEST_CALL)
        for keyword in node.keywords:
            if keyword.arg == "metaclass":
                yield from self._in_metaclass(source, keyword.value)
        for decorator in node.decorator_list if is_own else ():
            yield from self._in_decorator(source, decorator)

    def _in_metaclass(self, source: Source, expression: ast.expr) -> Iterator[Sighting]:
        metaclass = self.lookup.resolve(source, expression)
        lineage = [metaclass, *self.lookup.ancestors(metaclass)] if isinstance(metaclass, Definition) else [metaclass]
        for target in lineage:
            if target in ("abc.ABCMeta", "builtins.type", "builtins.object"):
                continue
            where = f"the metaclass `{ast.unparse(expression)}` ({source.path}:{expression.lineno})"
            place = source.path, expression.lineno
            if not isinstance(target, Definition) or not isinstance(target.node, ast.ClassDef):
                yield Sighting(None, f"{where} may look at the methods of the class itself", place)
                continue
            for method in target.node.body:
                if isinstance(method, Function) and method.name == "__prepare__":
                    yield Sighting(None, f"{where} watches the class body run", place)
                elif isinstance(method, Function):
                    yield from self._in_metaclass_method(target.source, method, where)

    def _in_metaclass_method(self, source: Source, method: Function, where: str) -> Iterator[Sighting]:
        roles = _METACLASS_PARAMETERS.get(method.name, ("class",))
        if method.name in _METACLASS_PARAMETERS and _takes_arguments_apart(method):
            yield Sighting(None, f"{where} may look at the methods of the class itself", (source.path, method.lineno))
        for parameter, role in zip([*method.args.posonlyargs, *method.args.args], roles, strict=False):
            if role:
                yield from self._follow(Definition(source, method), parameter.arg, role, 1)
        if method.name == "__new__":
            # There the class is what a call of `__new__` returns.
            yield from self._scan(source, method.body, {"__new__": "class"}, 1)

    def _in_decorator(self, source: Source, decorator: ast.expr) -> Iterator[Sighting]:
        target = self.lookup.resolve(source, decorator.func if isinstance(decorator, ast.Call) else decorator)
        if isinstance(target, Definition):
            # Any function in it may be the one that is handed the class.
            for function in walk(target.node):
                if isinstance(function, Function):
                    for parameter in parameters_of(function.args)[: 1 if function is target.node else 2]:
                        if parameter.arg != "self":
                            yield from self._follow(Definition(target.source, function), parameter.arg, "class", 1)
        elif not (target or "").startswith(_HARMLESS_CLASS_DECORATORS):
            shown = f"`@{last_word(decorator)}` ({source.path}:{decorator.lineno})"
            yield Sighting(
                None,
                f"the decorator {shown} may look at the methods of the class itself",
                (source.path, decorator.lineno),
            )

    def _follow(self, function: Definition, name: str, role: Role, depth: int) -> Iterator[Sighting]:
        if role == "instance" and not self.search.may_inspect_instances(function.source.text(function.node)):
            return
        if depth <= _DEEPEST_CALL and (function.node, name, role) not in self._followed:
            self._followed.add((function.node, name, role))
            yield from self._scan(function.source, function.node.body, {name: role}, depth)

    def _scan(self, source: Source, body: Sequence[ast.AST], roles: dict[str, Role], depth: int) -> Iterator[Sighting]:
        """Depth 0 is a whole file, where the class goes by its name; deeper, it came as an argument."""
        scope = _Scope(self, source, roles, by_name=depth == 0)
        for node, parent, enclosing in _walk(body, scope.may_concern):
            if depth == 0 and isinstance(node, Function):
                scope.forget(node)
            scope.learn(node)
            place = f"{source.path}:{getattr(node, 'lineno', 0)}"
            if isinstance(node, ast.Name | ast.Attribute | ast.Call):
                role = scope.role(node)
                if role in _SHOWN and not isinstance(getattr(node, "ctx", None), ast.Store):
                    yield from self._looked_into(node, role, parent, enclosing, source.path)
            if isinstance(node, ast.Attribute):
                yield from self._member_used(scope, node, parent, place)
            elif isinstance(node, ast.Call):
                yield from self._called(scope, node, parent, place)
                yield from self._passed_on(scope, node, depth)

    def _looked_into(
        self, node: ast.expr, role: Role, parent: ast.AST | None, enclosing: ast.AST | None, path: str
    ) -> Iterator[Sighting]:
        reason = f"{path}:{node.lineno} reads the class's {_SHOWN[role]}"
        if isinstance(parent, ast.Call) and last_word(parent) in ("__new__", "__init__", "type"):
            return
        if role == "namespace":
            key = _key(node, parent, enclosing)
            if not (isinstance(parent, ast.Subscript) and isinstance(parent.ctx, ast.Store)) or key:
                yield Sighting(key, reason, None if key else (path, node.lineno))
        elif not _visits_each_alike(role, parent, enclosing):
            yield Sighting(None, reason, (path, node.lineno))

    def _member_used(
        self, scope: "_Scope", node: ast.Attribute, parent: ast.AST | None, place: str
    ) -> Iterator[Sighting]:
        if node.attr not in self.owner.members:
            return
        if isinstance(node.ctx, ast.Del) and scope.role(node.value) == "class":
            yield Sighting(node.attr, f"{place} deletes it from the class")
        elif isinstance(parent, ast.Attribute) and parent.attr == "__qualname__" and scope.role(node.value):
            yield Sighting(node.attr, f"{place} reads its `__qualname__`", by_name=True)

    def _called(self, scope: "_Scope", call: ast.Call, parent: ast.AST | None, place: str) -> Iterator[Sighting]:
        word = last_word(call)
        if call.args and scope.role(call.args[0]) == "class":
            name = string_value(call.args[1]) if len(call.args) > 1 else None
            if word == "super":
                attribute = parent.attr if isinstance(parent, ast.Attribute) else None
                yield Sighting(attribute, f"`{ast.unparse(call)}` at {place} would find it in the mixin")
            elif word == "delattr":
                yield Sighting(name, f"{place} deletes attributes of the class")
            elif word in ("getsource", "getsourcelines"):
                yield Sighting(None, f"{place} reads the class's source")
        if word == "delattr" and call.args:
            holder, _, name = (string_value(call.args[0]) or "").rpartition(".")
            if holder.rpartition(".")[2] in self.names:
                yield Sighting(name, f"{place} deletes it from the class")
        if word in ("object", "patch") and any(keyword.arg == "autospec" for keyword in call.keywords):
            for text in filter(None, map(string_value, call.args)):
                method = self.owner.members.get(text.rpartition(".")[2])
                if method and method.decorators:
                    yield Sighting(method.name, f"{place} patches it with `autospec`, which reads the class's own")

    def _passed_on(self, scope: "_Scope", call: ast.Call, depth: int) -> Iterator[Sighting]:
        """Follows the class, or one of its methods, into a function or constructor of the project that is given it."""
        for target, name, value in self._given(scope.source, call, lambda each: self._matters(scope, each)):
            if role := scope.role(value):
                yield from self._follow(target, name, role, depth + 1)
            elif isinstance(value, ast.Attribute) and (place := self._qualified_name_read(target, name, depth + 1)):
                yield Sighting(value.attr, f"{place} reads its `__qualname__`", by_name=True)

    def _matters(self, scope: "_Scope", value: ast.expr) -> bool:
        is_member = isinstance(value, ast.Attribute) and value.attr in self.owner.members and scope.role(value.value)
        return bool(is_member or scope.role(value))

    def _qualified_name_read(self, function: Definition, name: str, depth: int) -> str | None:
        """The place where a function, or one that it calls, reads the `__qualname__` of its parameter."""

        def is_parameter(node: ast.expr) -> bool:
            return isinstance(node, ast.Name) and node.id == name

        for node in walk(function.node) if depth <= _DEEPEST_CALL else ():
            if isinstance(node, ast.Attribute) and node.attr == "__qualname__" and is_parameter(node.value):
                return f"{function.source.path}:{node.lineno}"
            for target, inner, _ in self._given(function.source, node, is_parameter):
                if place := self._qualified_name_read(target, inner, depth + 1):
                    return place
        return None

    def _given(
        self, source: Source, call: ast.AST, matters: Callable[[ast.expr], bool]
    ) -> Iterator[tuple[Definition, str, ast.expr]]:
        """The arguments that matter, each with the project's function that gets it and the parameter's name."""
        if not isinstance(call, ast.Call) or not any(map(matters, [*call.args, *(k.value for k in call.keywords)])):
            return
        target = self.lookup.resolve(source, call.func)
        targets, is_bound = [target], False
        if isinstance(target, Definition) and isinstance(target.node, ast.ClassDef):
            targets, is_bound = [self.lookup.constructor(target)], True
        elif target is None and isinstance(call.func, ast.Attribute):
            targets, is_bound = list(self._methods_named(call.func.attr)), True
        for each in targets:
            if isinstance(each, Definition) and isinstance(each.node, Function):
                names = [parameter.arg for parameter in parameters_of(each.node.args)]
                if is_bound or "classmethod" in map(last_word, each.node.decorator_list):
                    names = names[1:]
                named = [(keyword.arg, keyword.value) for keyword in call.keywords]
                for name, value in [*zip(names, call.args, strict=False), *named]:
                    if name and matters(value):
                        yield each, name, value

    def _methods_named(self, name: str) -> Iterator[Definition]:
        """The methods that a call on an unknown object may mean, of those that look into something."""
        for source in filter(None, map(self.lookup.parsed, self.search.files_with_inspecting_method(name))):
            members = (each for node in source.tree.body if isinstance(node, ast.ClassDef) for each in node.body)
            for member in members:
                if isinstance(member, Function) and member.name == name and receiver(member):
                    yield Definition(source, member)


class _Scope:
    """Which expressions stand for the class, as far as reading from top to bottom tells."""

    def __init__(self, readers: Readers, source: Source, roles: dict[str, Role], by_name: bool) -> None:
        self.readers = readers
        self.source = source
        self.roles = dict(roles)
        self.by_name = by_name

    def learn(self, node: ast.AST) -> None:
        if isinstance(node, ast.Assign) and (role := self.role(node.value)) in ("class", "classes", "instance"):
            self.roles.update({target.id: role for target in node.targets if isinstance(target, ast.Name)})
        elif isinstance(node, ast.alias) and node.name == self.readers.owner.name and node.asname:
            self.roles[node.asname] = "class"
        for loop in [node] if isinstance(node, ast.For) else getattr(node, "generators", ()):
            target = loop.target.elts[-1] if last_word(loop.iter) == "items" and hasattr(loop.target, "elts") else None
            if isinstance(target := target or loop.target, ast.Name) and self._yields_class(loop.iter):
                self.roles[target.id] = "class"

    def may_concern(self, node: ast.stmt) -> bool:
        """A look at the text, which spares reading most statements of most files."""
        words = [*self.readers.names, "__subclasses__", *self.roles]
        text = self.source.data[self.source.line_starts[first_line(node) - 1] : self.source.span(node)[1]]
        if self.by_name and isinstance(node, Function):
            return self.readers.search.may_look_into(text, words)
        return any(word.encode() in text for word in words) or (not isinstance(node, Function) and b"autospec" in text)

    def forget(self, function: Function) -> None:
        for parameter in parameters_of(function.args):
            self.roles.pop(parameter.arg, None)

    def _yields_class(self, values: ast.expr) -> bool:
        match values:
            case ast.Call(ast.Attribute(parent, "__subclasses__")):
                return self._is_parent(parent)
        return self.role(values) == "classes"

    def _is_parent(self, node: ast.expr) -> bool:
        lookup = self.readers.lookup
        return lookup.resolve(self.source, node) in lookup.bases(self.readers.owner.definition)

    def role(self, node: ast.AST, depth: int = 0) -> Role | None:
        if depth > 4:
            return None
        if isinstance(node, ast.Name) and node.id in self.roles:
            return self.roles[node.id]
        if self.by_name and isinstance(node, ast.Name | ast.Attribute) and last_word(node) in self.readers.names:
            return "class" if self.readers.is_meant(self.source, node) else None
        if isinstance(node, ast.List | ast.Tuple | ast.Set | ast.Dict):
            items = node.values if isinstance(node, ast.Dict) else node.elts
            return "classes" if any(self.role(item, depth + 1) == "class" for item in items) else None
        if isinstance(node, ast.Subscript):
            return "class" if self.role(node.value, depth + 1) == "classes" else None
        if isinstance(node, ast.Attribute):
            return self._attribute_role(node.value, node.attr, depth)
        if not isinstance(node, ast.Call):
            return None
        word = last_word(node)
        if word == "__new__" and word in self.roles:
            return "class"
        if word == "getattr" and len(node.args) > 1:
            return self._attribute_role(node.args[0], string_value(node.args[1]) or "", depth)
        if word in ("values", "items") and isinstance(node.func, ast.Attribute):
            return "classes" if self.role(node.func.value, depth + 1) == "classes" else None
        if word == "mro" and isinstance(node.func, ast.Attribute):
            return "order" if self.role(node.func.value, depth + 1) == "class" else None
        if node.args and (word == "type" or word in _CALLS):
            inner = self.role(node.args[0], depth + 1)
            if word == "type":
                return "class" if inner == "instance" else None
            return _CALLS[word] if inner == "class" else None
        return "instance" if self.role(node.func, depth + 1) == "class" else None

    def _attribute_role(self, holder: ast.expr, name: str, depth: int) -> Role | None:
        if name == "__class__":
            return "class" if self.role(holder, depth + 1) == "instance" else None
        return _ATTRIBUTES[name] if name in _ATTRIBUTES and self.role(holder, depth + 1) == "class" else None


def _walk(
    body: Sequence[ast.AST], enters: Callable[[ast.stmt], bool] = lambda statement: True
) -> Iterator[tuple[ast.AST, ast.AST | None, ast.AST | None]]:
    """Nodes in the order of the text, with their parents and grandparents."""
    stack: list[tuple[ast.AST, ast.AST | None, ast.AST | None]] = [(node, None, None) for node in reversed(body)]
    while stack:
        node, parent, enclosing = stack.pop()
        if isinstance(node, ast.stmt) and not enters(node):
            continue
        yield node, parent, enclosing
        stack += [(child, node, parent) for child in reversed(children(node))]


def _key(namespace: ast.expr, parent: ast.AST | None, enclosing: ast.AST | None) -> str | None:
    """The one name that `d["name"]`, `"name" in d` or `d.get("name")` asks for."""
    if isinstance(parent, ast.Subscript) and parent.value is namespace:
        return string_value(parent.slice)
    if isinstance(parent, ast.Compare) and parent.comparators == [namespace]:
        return string_value(parent.left)
    if isinstance(parent, ast.Attribute) and isinstance(enclosing, ast.Call) and enclosing.args:
        return string_value(enclosing.args[0]) if parent.attr in ("get", "pop", "setdefault") else None
    return None


def _visits_each_alike(role: Role, parent: ast.AST | None, enclosing: ast.AST | None) -> bool:
    """A loop that searches each class for attributes finds the same ones with mixins among them."""
    loop = enclosing if isinstance(parent, ast.Call) and last_word(parent) == "reversed" else parent
    body: Sequence[ast.AST]
    if isinstance(loop, ast.For):
        body = loop.body
    elif isinstance(loop, ast.comprehension) and isinstance(enclosing, ast.GeneratorExp):
        body = [enclosing.elt, *loop.ifs]
    else:
        return False
    if not isinstance(loop.target, ast.Name):
        return False
    uses = [use for node, use, _ in _walk(body) if isinstance(node, ast.Name) and node.id == loop.target.id]
    if role == "bases":
        # Only a question that a plain class may answer with no, about something other than its methods.
        return all(
            isinstance(use, ast.Call)
            and (last_word(use), len(use.args)) in _QUESTIONS
            and (last_word(use).startswith("is") or bool(string_value(use.args[1])))
            for use in uses
        )
    searches = ("__dict__", "vars", "getattr", "hasattr", "issubclass")
    return all(isinstance(use, ast.Compare) or (use and last_word(use) in searches) for use in uses)


def _takes_arguments_apart(method: Function) -> bool:
    """Whether it does more with its `*args` than pass them on."""
    name = method.args.vararg and method.args.vararg.arg
    uses = (parent for node, parent, _ in _walk(method.body) if isinstance(node, ast.Name) and node.id == name)
    return any(not isinstance(parent, ast.Starred) for parent in uses)
