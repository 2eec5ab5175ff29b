"""What a type checker must be told about a mixin, whose `self` is no longer the whole class."""

import ast
import builtins
import copy
import re
from collections import defaultdict
from collections.abc import Collection, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from splitter.mixins.classes import ClassBody, Method
from splitter.mixins.lookup import Definition, Lookup, Target
from splitter.mixins.nodes import (
    annotations,
    dotted_name,
    last_word,
    names_in,
    scope_bindings,
)
from splitter.model.references import Function
from splitter.model.scopes import parameters_of
from splitter.model.statements import first_line, nested_statements
from splitter.style.configuration import mypy_settings

_WARNS_OF_ANY = re.compile(rb"^(?:warn_return_any|strict)\s*=\s*true|--strict\b", re.I | re.M)
_CHECKS_EVERYTHING = re.compile(rb"^(?:check_untyped_defs|strict)\s*=\s*true", re.I | re.M)
_IGNORE = re.compile(rb"type:\s*ignore")
_EMPTY_BASES = ("builtins.object", "typing.Generic", "typing.Protocol", "abc.ABC")
_CONSTRUCTORS = ("__init__", "__post_init__", "setUp")
_DECLARABLE = {"property", "setter", "deleter", "staticmethod", "classmethod", "overload", "cached_property"}
_LEFT_OUT = {"abstractmethod", "final", "override"}
_RESULT_TYPES = {"len": "int", "int": "int", "str": "str", "bool": "bool", "float": "float", "repr": "str"}
_BUILTINS = set(dir(builtins))
_WIDTH = 88

# The errors that mypy would report only because it takes `self` for the mixin.
_SELF_AS_ARGUMENT = {"arg-type", "call-overload"}
_CLASS_OF_SELF = {"attr-defined", "call-arg", "return-value"}
_SELF_IN = {
    ast.Assign: {"assignment"},
    ast.Subscript: {"index"},
    ast.BinOp: {"operator"},
    ast.UnaryOp: {"operator"},
    ast.Compare: {"comparison-overlap", "operator"},
    ast.List: {"list-item"},
    ast.Dict: {"dict-item"},
    ast.For: {"attr-defined"},
    ast.comprehension: {"attr-defined"},
}
_SELF_ELSEWHERE = {"arg-type", "assignment", "return-value"}


@dataclass(frozen=True)
class Declarations:
    lines: tuple[str, ...]
    """Attributes and signatures from the rest of the class, without indentation."""
    ignores: Mapping[int, set[str]]
    """For lines that use what can't be declared, mypy's error codes."""


class Types:
    def __init__(self, lookup: Lookup, owner: ClassBody, ancestors: list[Target]) -> None:
        self.lookup = lookup
        self.owner = owner
        self.ancestors = ancestors
        self.globals = lookup.globals_of(owner.source)
        self._declarations: dict[str, tuple[str, ...]] = {}

    @cached_property
    def checked(self) -> bool:
        """Whether a checker may read the bodies of this class's methods."""
        if self.lookup.project.read(self.owner.source.path + "i") is not None:
            return False
        return any(map(self._is_checked, self.owner.methods.values()))

    def _is_checked(self, method: Method) -> bool:
        return self._checks_everything or any(map(annotations, method.defs))

    @cached_property
    def _checks_everything(self) -> bool:
        return bool(_CHECKS_EVERYTHING.search(mypy_settings(self.lookup.project)))

    @cached_property
    def _warns_of_any(self) -> bool:
        return bool(_WARNS_OF_ANY.search(mypy_settings(self.lookup.project)))

    @property
    def runs_mypy(self) -> bool:
        return bool(mypy_settings(self.lookup.project))

    @cached_property
    def inherited(self) -> dict[str, ast.AST]:
        """The members of the ancestors that the project holds."""
        members: dict[str, ast.AST] = {}
        for ancestor in reversed(self.ancestors):
            if isinstance(ancestor, Definition):
                statements = nested_statements(ancestor.node.body, enter_definitions=True)
                targets = (
                    each for node in statements for each in getattr(node, "targets", [getattr(node, "target", None)])
                )
                stores = (node for each in targets for node in getattr(each, "elts", [each]))
                members |= {node.attr: node for node in stores if isinstance(node, ast.Attribute)}
                members |= dict(scope_bindings(ancestor.node.body))
        return members

    @cached_property
    def generic_base(self) -> ast.Subscript | None:
        """`Generic[T]`, which a mixin can repeat without a change to the order of the bases."""
        bases = self.owner.node.bases
        is_generic = bases and self.lookup.resolve(self.owner.source, bases[-1]) == "typing.Generic"
        return bases[-1] if is_generic and isinstance(bases[-1], ast.Subscript) else None

    @cached_property
    def _variables(self) -> set[str]:
        """The class's type variables."""
        subscripts = [base.slice for base in self.owner.node.bases if isinstance(base, ast.Subscript)]
        found = {name for name in names_in(*subscripts) if self._may_be_variable(name)}
        return found | {parameter.name for parameter in getattr(self.owner.node, "type_params", ())}

    def _may_be_variable(self, name: str) -> bool:
        target = self.lookup.resolve(self.owner.source, ast.Name(name))
        return target is None or target == "typing.AnyStr"

    @cached_property
    def _unshared_variables(self) -> set[str]:
        """Those that a mixin can't have too."""
        has_parameters = bool(getattr(self.owner.node, "type_params", ()))
        return set() if self.generic_base or has_parameters else self._variables

    def pinned(self) -> Iterator[tuple[str, str]]:
        """Methods whose move would change the types that the rest of the project sees."""
        for method in self.owner.methods.values() if self.checked else ():
            hinted = _hinted_names(method)
            if "final" in method.decorators:
                yield method.name, "it is final, so the other mixins could not declare it"
            if shared := hinted & self._unshared_variables:
                yield method.name, f"its types use `{min(shared)}`, which only the class's bases bind"
            if shared := _signature_names(method) & set(self.owner.other_bindings) - set(self.globals) - _BUILTINS:
                yield method.name, f"its types use `{min(shared)}` from the class body"
            if self._has_excused_heading(method) and self._may_inherit(method.name):
                yield method.name, "its `type: ignore` would not cover the override, which moves to the class line"
            for line, _ in self._own_errors(method) if self.runs_mypy else ():
                if not self._has_room_for_comment(line, method):
                    yield method.name, f"mypy would object to line {line}, which has no room for a `type: ignore`"
            for name in sorted(method.stored):
                if not self._may_store(method, name):
                    yield method.name, f"it assigns `self.{name}`, whose type is inferred; annotate that attribute"

    def _may_store(self, method: Method, name: str) -> bool:
        """To assign an undeclared attribute in a base class defines it there, for the whole class."""
        first_method, first_statement = self._first_stores[name]
        is_member = name in self.owner.other_bindings or name in self.owner.members
        if not is_member and not self._is_checked(method) and not self._is_checked(first_method):
            return True  # its type is unknown either way
        defines = first_method is method and not is_member
        if defines and self._may_inherit(name):
            return False
        if self._declaration(name):
            return True
        is_alone = sum(name in other.stored for other in self.owner.methods.values()) == 1
        needs_no_self = isinstance(first_statement, ast.Assign) and set(method.selves).isdisjoint(
            ast.walk(first_statement.value)
        )
        return defines and is_alone and needs_no_self

    def _may_inherit(self, name: str) -> bool:
        if name in self.inherited:
            return True
        opaque = [base for base in self.ancestors if not isinstance(base, Definition) and base not in _EMPTY_BASES]
        first = self._first_stores.get(name)
        return bool(opaque) and not (first and first[0].name in _CONSTRUCTORS)

    def _has_excused_heading(self, method: Method) -> bool:
        headings = (self.owner.text(first_line(node), node.body[0].lineno) for node in method.defs)
        return any(_IGNORE.search(heading) for heading in headings)

    def is_loose(self, method: Method) -> bool:
        """Whether a type checker would object to the method in a mixin."""
        return self.checked and bool(self._own_errors(method))

    def declarations(self, names: Collection[str]) -> Declarations:
        if not self.checked:
            return Declarations((), {})
        methods = [self.owner.methods[name] for name in names]
        checked = list(filter(self._is_checked, methods))
        wanted = set().union(*(method.used for method in checked), *(method.stored for method in methods))
        own = {name for method in methods for name in (method.name, *method.aliases)}
        wanted -= own.union(dir(object))
        # An annotated assignment declares its attribute wherever it goes.
        wanted -= {
            name
            for name, (method, store) in self._first_stores.items()
            if method in methods and name not in self.owner.other_bindings and name not in self.owner.members
            if isinstance(store, ast.AnnAssign) or not self._declaration(name)
        }
        ordered = sorted(wanted, key=lambda name: (name in self.owner.methods, name))
        lines = [line for name in ordered for line in self._declaration(name)]
        undeclared = {name for name in wanted if not self._declaration(name)}
        ignores: dict[int, set[str]] = defaultdict(set)
        for method in checked if self.runs_mypy else ():
            for line, codes in self._errors(method, undeclared):
                ignores[line] |= codes
        return Declarations(tuple(lines), ignores)

    def _errors(self, method: Method, undeclared: Container[str]) -> list[tuple[int, set[str]]]:
        """The lines at which mypy may object that `self` is only the mixin, each with the codes."""
        if not self._is_checked(method):
            return []
        found = [(node.lineno, {"attr-defined"}) for node in method.attributes if node.attr in undeclared]
        found += [(node.lineno, {"misc"}) for node in method.nodes if isinstance(node, ast.Name) and node.id == "super"]
        if any((parameters_of(node.args) or [ast.arg("")])[0].annotation for node in method.defs if method.selves):
            found += [(node.lineno, {"misc"}) for node in method.defs]
        else:
            found += [(node.lineno, codes) for node in method.selves if (codes := _errors_for_self(method, node))]
        for line, _ in found.copy() if self._warns_of_any else ():
            results = (node for node in method.nodes if isinstance(node, ast.Return) and node.value)
            found += [
                (node.lineno, {"no-any-return"})
                for node in results
                if node.lineno <= line <= (node.end_lineno or 0)
                or (line < node.lineno and isinstance(node.value, ast.Name))
            ]
        return found + [(node.lineno, {"misc"}) for node in method.defs if "override" in method.decorators]

    def _own_errors(self, method: Method) -> list[tuple[int, set[str]]]:
        """Those that it has in any mixin, unless the rest of that mixin happens to define what it uses."""
        return self._errors(
            method, {name for name in method.used if not self._declaration(name)} - set(dir(object)) - {method.name}
        )

    def _has_room_for_comment(self, line: int, method: Method) -> bool:
        strings = (node for node in method.nodes if isinstance(node, ast.Constant | ast.JoinedStr))
        text = self.owner.source.line(line).rstrip()
        is_in_string = any(node.lineno <= line < (node.end_lineno or 0) for node in strings)
        return b"#" not in text and not text.endswith(b"\\") and not is_in_string

    # One declaration

    def _declaration(self, name: str) -> tuple[str, ...]:
        """Empty where the type can't be read off the source."""
        if name not in self._declarations:
            if name in self._shadowable or name in self.owner.members.keys() - self.owner.methods.keys():
                lines: list[str] = []
            elif name in self.owner.methods:
                lines = self._signatures(self.owner.methods[name])
            else:
                hint = self._attribute_type(name)
                lines = [f"{name}: {self._written(hint)}"] if hint and self._is_portable(hint) else []
            self._declarations[name] = tuple(lines)
        return self._declarations[name]

    @cached_property
    def _shadowable(self) -> set[str]:
        """Names in types, which a declaration of the same name would hide."""
        hints = [node.annotation for node in self.owner.other_statements if isinstance(node, ast.AnnAssign)]
        return set().union(_type_names(*hints), *map(_hinted_names, self.owner.methods.values()), ("list",))

    def _is_portable(self, hint: ast.expr) -> bool:
        names = _type_names(hint)
        visible = all(name in self.globals or name in _BUILTINS or name in self._variables for name in names)
        special = {last_word(node) for node in ast.walk(hint)} & {"Final", "InitVar", "TypeAlias"}
        is_bare = not isinstance(hint, ast.Subscript) and last_word(hint) == "ClassVar"
        return visible and not special and not is_bare and not names & self._unshared_variables

    def _signatures(self, method: Method) -> list[str]:
        hints = [hint for node in method.defs for hint in annotations(node)]
        if method.decorators - _DECLARABLE - _LEFT_OUT or "final" in method.decorators:
            return []
        if self._has_excused_heading(method) or not all(map(self._is_portable, hints)):
            return []
        return [line for node in method.defs for line in self._signature(node)]

    def _signature(self, node: Function) -> Iterator[str]:
        yield from (f"@{ast.unparse(part)}" for part in node.decorator_list if last_word(part) not in _LEFT_OUT)
        given = copy.copy(node.args)
        for field in ("posonlyargs", "args", "kwonlyargs"):
            setattr(given, field, [self._parameter(parameter) for parameter in getattr(given, field)])
        given.vararg, given.kwarg = (part and self._parameter(part) for part in (given.vararg, given.kwarg))
        given.defaults = [ast.Constant(...) for _ in given.defaults]
        given.kw_defaults = [value and ast.Constant(...) for value in given.kw_defaults]
        # Without its `yield`, an async generator would be taken for a coroutine.
        is_coroutine = isinstance(node, ast.AsyncFunctionDef) and not _yields(node)
        own = ", ".join(self.owner.source.text(part).decode() for part in getattr(node, "type_params", ()))
        opening = f"{'async ' * is_coroutine}def {node.name}{f'[{own}]' if own else ''}("
        closing = f") -> {self._written(node.returns)}: ..." if node.returns else "): ..."
        listed = re.sub(r"(: [^=]*?)=\.\.\.", r"\1 = ...", ast.unparse(given))
        if len(opening + listed + closing) + 8 <= _WIDTH:
            yield opening + listed + closing
        else:
            yield from (opening, f"\t{listed}", closing)

    def _parameter(self, parameter: ast.arg) -> ast.arg:
        return ast.arg(parameter.arg, parameter.annotation and ast.Name(self._written(parameter.annotation)))

    def _written(self, hint: ast.expr) -> str:
        """Quoted, unless that is needless: the names may be defined below the mixin."""
        text = ast.unparse(hint)
        if isinstance(hint, ast.Constant) and isinstance(hint.value, str):
            text = hint.value
        elif "annotations" in self.globals or not names_in(hint) & set(self.globals):
            return text
        return repr(text) if '"' in text or "\\" in text or "\n" in text else f'"{text}"'

    @cached_property
    def _first_stores(self) -> dict[str, tuple[Method, ast.AST]]:
        """A checker takes an attribute's type from the first assignment to it."""
        stores = [
            (node.lineno, node.col_offset, node.attr, method, method.parents[node])
            for method in self.owner.methods.values()
            for node in method.attributes
            if isinstance(node.ctx, ast.Store)
        ]
        stores.sort(key=lambda store: store[:2], reverse=True)
        return {name: (method, statement) for _, _, name, method, statement in stores}

    def _attribute_type(self, name: str) -> ast.expr | None:
        method, statement = self._first_stores.get(name, (None, None))
        if name in self.owner.other_bindings:
            method, statement = None, self.owner.other_bindings[name]
        if isinstance(statement, ast.AnnAssign):
            return statement.annotation
        if (
            not isinstance(statement, ast.Assign)
            or (method and not self._is_checked(method))
            or self._may_inherit(name)
        ):
            return None
        if b"type:" in self.owner.text(statement.lineno, statement.end_lineno or statement.lineno):
            return None
        if method and isinstance(statement.value, ast.Name):
            return _parameter_type(method, statement)
        hint = self._value_type(statement.value)
        return ast.parse(hint, mode="eval").body if hint else None

    def _value_type(self, value: ast.expr) -> str | None:
        if isinstance(value, ast.UnaryOp) and isinstance(value.op, ast.USub):
            value = value.operand
        if isinstance(value, ast.Constant):
            return type(value.value).__name__ if isinstance(value.value, int | float | str | bytes) else None
        if isinstance(value, ast.JoinedStr):
            return "str"
        if isinstance(value, ast.List | ast.Set | ast.Dict):
            columns: list[Sequence[ast.expr | None]]
            columns = [value.keys, value.values] if isinstance(value, ast.Dict) else [value.elts]
            kinds = [{part and self._value_type(part) for part in column} for column in columns]
            if all(len(kind) == 1 and None not in kind for kind in kinds):
                return f"{type(value).__name__.lower()}[{', '.join(str(min(kind, key=str)) for kind in kinds)}]"
        if isinstance(value, ast.Call):
            target = self.lookup.resolve(self.owner.source, value.func)
            if isinstance(target, str):
                return _RESULT_TYPES.get(target.removeprefix("builtins."))
            if target and self._is_plain_class(target) and not isinstance(value.func, ast.Subscript):
                return dotted_name(value.func)
        return None

    def _is_plain_class(self, target: Definition) -> bool:
        """Whether a class is neither generic nor made by a `__new__` that may return something else."""
        return all(
            isinstance(found, Definition)
            and isinstance(found.node, ast.ClassDef)
            and not getattr(found.node, "type_params", ())
            and not any(isinstance(base, ast.Subscript) for base in found.node.bases)
            and "__new__" not in dict(scope_bindings(found.node.body))
            for found in (target, *self.lookup.ancestors(target))
        )


def _errors_for_self(method: Method, use: ast.Name) -> set[str]:
    parent = method.parents[use]
    if isinstance(parent, ast.Attribute) and parent.attr != "__class__":
        return set()
    if isinstance(parent, ast.Attribute) or (isinstance(parent, ast.Call) and last_word(parent) == "type"):
        is_name = getattr(method.parents[parent], "attr", "") in ("__name__", "__qualname__")
        return set() if is_name else _CLASS_OF_SELF
    if isinstance(parent, ast.Return):
        returns_self = all(function.returns and last_word(function.returns) == "Self" for function in method.defs)
        return set() if returns_self else {"return-value"}
    if isinstance(parent, ast.keyword) or (isinstance(parent, ast.Call) and use in parent.args):
        takes_any = last_word(parent) in ("getattr", "setattr", "hasattr", "id", "repr", "str", "super")
        return set() if takes_any else _SELF_AS_ARGUMENT
    return set() if isinstance(parent, ast.FormattedValue) else _SELF_IN.get(type(parent), _SELF_ELSEWHERE)


def _parameter_type(method: Method, statement: ast.Assign) -> ast.expr | None:
    """Gives the type of `x` in `self.x = x`, where nothing above can have narrowed or rebound the parameter."""
    function, name = method.defs[-1], dotted_name(statement.value)
    if statement not in function.body:
        return None
    above = function.body[: function.body.index(statement)]
    if name in names_in(*(part for part in above if not isinstance(part, ast.Assign | ast.Expr))):
        return None
    if name in dict(scope_bindings(above)):
        return None
    plain = [*function.args.posonlyargs, *function.args.args, *function.args.kwonlyargs]
    return next((parameter.annotation for parameter in plain if parameter.arg == name), None)


def _type_names(*hints: ast.AST) -> set[str]:
    """The names in annotations, quoted or not."""
    names, stack = set(), list(hints)
    while stack:
        node = stack.pop()
        if isinstance(node, ast.Name):
            names.add(node.id)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            names.update(re.findall(r"(?<![\w.'\"])[^\W\d]\w*", node.value))
        elif isinstance(node, ast.Subscript) and last_word(node) == "Literal":
            stack.append(node.value)
        else:
            stack += ast.iter_child_nodes(node)
    return names


def _signature_names(method: Method) -> set[str]:
    return _type_names(*(hint for node in method.defs for hint in annotations(node)))


def _hinted_names(method: Method) -> set[str]:
    inner = (node.annotation for node in method.nodes if isinstance(node, ast.AnnAssign))
    return _signature_names(method) | _type_names(*inner)


def _yields(function: Function) -> bool:
    stack: list[ast.AST] = list(function.body)
    while stack:
        node = stack.pop()
        if isinstance(node, ast.Yield):
            return True
        stack += () if isinstance(node, Function | ast.Lambda) else ast.iter_child_nodes(node)
    return False
