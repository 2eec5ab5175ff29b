"""Whether making a definition, or importing a module, does anything but bind names."""

import ast
import re

from splitter.analysis.library import BUILTINS, is_standard
from splitter.analysis.references import Function, Import
from splitter.analysis.statements import dotted_parts, is_main_guard, is_string_statement, last_name
from splitter.analysis.units import Kind, Unit
from splitter.deadcode.grades import Grade, Verdict
from splitter.deadcode.modules import Module, Modules, is_definition, is_import

_INERT_CALLS = re.compile(
    r"builtins\.(object|int|float|complex|str|bytes|bool|len|range|slice|type|property|staticmethod|classmethod|chr|ord)"
    r"|(typing|typing_extensions|abc|dataclasses|enum|collections|decimal|fractions|datetime|operator|math)\.[\w.]+"
    r"|functools\.(partial|wraps|cache|lru_cache|cached_property|total_ordering|singledispatch)"
    r"|contextlib\.(async)?contextmanager|re\.(compile|escape)|logging\.getLogger|struct\.Struct|textwrap\.dedent"
    r"|os\.(path\.\w+|getenv|environ\.get)|pathlib\.\w+|threading\.(R?Lock|local)|contextvars\.ContextVar"
)
_ITERATING_CALLS = re.compile(r"builtins\.(dict|list|set|frozenset|tuple|sorted|min|max|sum|zip|enumerate)")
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
        if isinstance(node, ast.Call):
            meaning = self._meaning(module, node.func)
            if _ITERATING_CALLS.fullmatch(meaning):
                return any(map(_may_be_iterator, node.args))
            on_literal = isinstance(node.func, ast.Attribute) and isinstance(node.func.value, ast.Constant)
            makes_class = meaning == "builtins.type" and len(node.args) > 1
            return makes_class or not (on_literal or _INERT_CALLS.fullmatch(meaning))
        if isinstance(node, ast.comprehension):
            return _may_be_iterator(node.iter)
        if isinstance(node, ast.Attribute | ast.Subscript):
            return not isinstance(node.ctx, ast.Load)
        return isinstance(node, ast.NamedExpr | ast.Global | ast.AugAssign | ast.With | ast.Assert | ast.Raise | Import)

    @staticmethod
    def _meaning(module: Module, node: ast.expr) -> str:
        """The full name of something from outside the module; else empty."""
        first, *rest = dotted_parts(node) or [""]
        if imported := module.imports.get(first):
            return ".".join(filter(None, [imported[0].bound_module, imported[0].attribute, *rest]))
        return f"builtins.{first}" if first in BUILTINS and first not in module.binders and not rest else ""

    def _watching_base(self, module: Module, node: ast.ClassDef, seen: tuple[ast.ClassDef, ...]) -> str | None:
        for base in (*node.bases, *(keyword.value for keyword in node.keywords if keyword.arg == "metaclass")):
            base = base.value if isinstance(base, ast.Subscript) else base
            meaning = self._meaning(module, base)
            first, *rest = dotted_parts(base) or [""]
            symbols = self._modules.follow_name(module.path, first, rest).symbols
            homes = ((self._modules.get(symbol.path), symbol.name) for symbol in symbols)
            classes = [
                (home, unit.node)
                for home, name in homes
                for unit in (home.binders.get(name, ()) if home else ())
                if home and isinstance(unit.node, ast.ClassDef) and unit.node not in (*seen, node)
            ]
            if not classes and meaning != "builtins.type" and not meaning.startswith("unittest"):
                if is_standard(meaning) or meaning.startswith("typing_extensions."):
                    continue
            elif classes and base in node.bases + [getattr(one, "value", None) for one in node.bases]:
                hooks = (
                    getattr(one, "name", "") == "__init_subclass__" for _, parent in classes for one in parent.body
                )
                above = (self._watching_base(home, parent, (*seen, node)) for home, parent in classes)
                if not (self._lists_subclasses or any(hooks) or any(above)):
                    continue
            return ast.unparse(base)
        return None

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


def _may_be_iterator(node: ast.expr) -> bool:
    """Going through one uses it up. Constants, by their capitals, are taken for collections."""
    return isinstance(node, ast.Name | ast.Attribute) and not last_name(node).isupper()
