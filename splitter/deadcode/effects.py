"""Whether making a definition, or importing a module, does anything but bind names."""

import ast
import re
from collections.abc import Iterator

from splitter.deadcode.grades import Grade, Verdict
from splitter.deadcode.modules import Module, Modules, is_definition, is_import
from splitter.model.library import BUILTINS, is_standard
from splitter.model.references import Function, Import
from splitter.model.statements import dotted_parts, is_main_guard, is_string_statement, last_name
from splitter.model.units import Kind, Unit

_INERT_CALLS = re.compile(
    r"(?!.*\.(register|global_enum|setcontext)$)"
    r"(builtins\.(object|int|float|complex|str|bool|len|range|slice|type|property|staticmethod|classmethod|chr|ord)"
    r"|(typing|typing_extensions|abc|dataclasses|enum|collections|decimal|fractions|datetime|math)\.[\w.]+"
    r"|functools\.(partial|wraps|cache|lru_cache|cached_property|total_ordering|singledispatch)"
    r"|operator\.(attrgetter|itemgetter|methodcaller)"
    r"|contextlib\.(async)?contextmanager|re\.(compile|escape)|logging\.getLogger|struct\.Struct|textwrap\.dedent"
    r"|os\.(path\.\w+|getenv|environ\.get)|pathlib\.\w+|threading\.(R?Lock|local)|contextvars\.ContextVar)"
)
_ITERATING_CALLS = re.compile(
    r"builtins\.(bytes|dict|list|set|frozenset|tuple|sorted|min|max|sum|zip|enumerate)"
    r"|collections\.(deque|Counter|OrderedDict)|math\.(fsum|prod)"
)
_ACTING_MODULES = ("readline", "rlcompleter", "site", "this", "antigravity", "encodings")


class Effects:
    def __init__(self, modules: Modules, lists_subclasses: bool) -> None:
        self._modules = modules
        self._lists_subclasses = lists_subclasses
        self._inert: dict[str, bool] = {}

    def of_definition(self, module: Module, unit: Unit) -> Verdict | None:
        """Why a definition may matter though nothing names it."""
        found = None
        pending: list[ast.AST] = list(unit.nodes)
        for node in pending:
            for decorator in getattr(node, "decorator_list", ()):
                callee = decorator.func if isinstance(decorator, ast.Call) else decorator
                is_accessor = node is not unit.node and last_name(callee) in ("setter", "getter", "deleter")
                if not is_accessor and not _INERT_CALLS.fullmatch(self._meaning(module, callee)):
                    return Verdict(Grade.POSSIBLE, f"`@{ast.unparse(callee)}` may register it")
            if isinstance(node, ast.ClassDef) and (base := self._watching_base(module, node, ())):
                return Verdict(Grade.POSSIBLE, f"`{base}` may keep track of its subclasses")
            if not found and self._acts(module, node):
                found = Verdict(Grade.LIKELY, f"line {getattr(node, 'lineno', unit.line)} runs code as it is defined")
            skipped = node.body if isinstance(node, Function) else [node.body] if isinstance(node, ast.Lambda) else []
            pending += [child for child in ast.iter_child_nodes(node) if child not in skipped]
        return found

    def _acts(self, module: Module, node: ast.AST) -> bool:
        match node:
            case ast.Call():
                return self._call_acts(module, node)
            case ast.comprehension(iter=items) | ast.For(iter=items) | ast.Starred(items):
                return _may_be_iterator(items)
            case ast.Assign(targets, value) if any(isinstance(each, ast.Tuple | ast.List) for each in targets):
                return _may_be_iterator(value)
            case ast.Compare(_, [ast.In() | ast.NotIn()], [items]):
                return _may_be_iterator(items)
            case ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store() | ast.Del()):
                return True
            case ast.Subscript(operand) | ast.BinOp(operand, ast.LShift() | ast.RShift()):
                # A `defaultdict` grows when it is read, and `a >> b` is how pipelines are wired.
                may_grow = last_name(operand).isupper() and b"defaultdict" in module.source.data
                return (may_grow or _is_variable(operand)) and not is_standard(self._meaning(module, operand))
        return isinstance(node, ast.NamedExpr | ast.Global | ast.AugAssign | ast.With | ast.Assert | ast.Raise | Import)

    def _call_acts(self, module: Module, call: ast.Call) -> bool:
        meaning = self._meaning(module, call.func)
        on_literal = isinstance(call.func, ast.Attribute) and isinstance(call.func.value, ast.Constant)
        if _ITERATING_CALLS.fullmatch(meaning) or (on_literal and last_name(call) == "join"):
            keys = (keyword.value for keyword in call.keywords if keyword.arg == "key")
            calls_back = any(not _INERT_CALLS.fullmatch(self._meaning(module, key)) for key in keys)
            return calls_back or any(map(_may_be_iterator, call.args))
        makes_class = meaning == "builtins.type" and len(call.args) > 1
        return makes_class or not (on_literal or _INERT_CALLS.fullmatch(meaning))

    @staticmethod
    def _meaning(module: Module, node: ast.expr) -> str:
        """The full name of something from outside the module; else empty."""
        first, *rest = dotted_parts(node) or [""]
        if imported := module.imports.get(first):
            return ".".join(filter(None, [imported[0].bound_module, imported[0].attribute, *rest]))
        return f"builtins.{first}" if first in BUILTINS and first not in module.binders and not rest else ""

    def _watching_base(self, module: Module, node: ast.ClassDef, seen: tuple[ast.ClassDef, ...]) -> str | None:
        """The first base or metaclass that may learn of the class."""
        metaclasses = [keyword.value for keyword in node.keywords if keyword.arg == "metaclass"]
        seen = (*seen, node)
        for written in (*node.bases, *metaclasses):
            base = written.value if isinstance(written, ast.Subscript) else written
            parents = [(home, parent) for home, parent in self._classes(module, base) if parent not in seen]
            if not parents:
                watches = not _is_passive_base(self._meaning(module, base))
            elif written in metaclasses or self._lists_subclasses:
                watches = True
            else:
                watches = any(_has_hook(parent) or self._watching_base(home, parent, seen) for home, parent in parents)
            if watches:
                return ast.unparse(base)
        return None

    def _classes(self, module: Module, node: ast.expr) -> Iterator[tuple[Module, ast.ClassDef]]:
        """The project's classes that an expression may name."""
        first, *rest = dotted_parts(node) or [""]
        for path, name in self._modules.follow_name(module.path, first, rest).symbols:
            if home := self._modules.get(path):
                yield from (
                    (home, one.node) for one in home.binders.get(name, ()) if isinstance(one.node, ast.ClassDef)
                )

    def may_drop_import(self, name: str, path: str | None) -> bool:
        """Whether nothing is lost if a module is no longer loaded. `path` is its file, if it is in the project."""
        return self._is_inert(path) if path else name.partition(".")[0] not in _ACTING_MODULES

    def _is_inert(self, path: str) -> bool:
        if path not in self._inert:
            self._inert[path] = False  # in a cycle, the order of loading matters
            module = self._modules.get(path)
            self._inert[path] = bool(module and all(self._is_quiet(module, unit) for unit in module.units))
        return self._inert[path]

    def _is_quiet(self, module: Module, unit: Unit) -> bool:
        if unit.kind is Kind.IMPORT:
            imports = (one for node in unit.nodes if isinstance(node, Import) for one in module.imported_by(node))
            return all(self.may_drop_import(one.module, self._modules.loaded_by(one, module.path)) for one in imports)
        if is_definition(unit):
            return not self.of_definition(module, unit)
        is_idle = is_import(unit) or is_main_guard(unit.node) or all(map(is_string_statement, unit.nodes))
        return is_idle or unit.kind in (Kind.PREAMBLE, Kind.ENTRY)


def _is_passive_base(meaning: str) -> bool:
    if meaning == "builtins.type" or meaning.startswith("unittest"):
        return False
    return is_standard(meaning) or meaning.startswith("typing_extensions.")


def _has_hook(node: ast.ClassDef) -> bool:
    return any(isinstance(member, Function) and member.name == "__init_subclass__" for member in node.body)


def _is_variable(node: ast.expr) -> bool:
    """By its name, neither a constant nor a class."""
    return isinstance(node, ast.Name | ast.Attribute) and last_name(node).islower()


def _may_be_iterator(node: ast.expr) -> bool:
    """Going through one uses it up. Constants, by their capitals, are taken for collections."""
    return isinstance(node, ast.Name | ast.Attribute) and not last_name(node).isupper()
