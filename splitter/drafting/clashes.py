"""Finds the names that would change their meaning once the moved code and its destination share a module."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from splitter.drafting.already_bound import AlreadyBound
from splitter.drafting.existing import ExistingModule
from splitter.drafting.lookalikes import lookalike_conflict
from splitter.drafting.new_modules import NewModule
from splitter.model.library import BUILTINS
from splitter.model.references import When
from splitter.model.statements import is_type_checking
from splitter.model.units import Unit
from splitter.planning.conflicts import Conflict
from splitter.project.modules import leaf_of, parent_of


class _Clash(NamedTuple):
    name: str
    unit: Unit
    """The moved unit that brings the name, or reads it."""
    problem: str
    way_out: str = ""


def check_clashes(module: ExistingModule, moved: NewModule, already_bound: AlreadyBound) -> Conflict | None:
    if not (clash := next(_Clashes(module, moved, already_bound).find(), None)):
        return None
    if conflict := lookalike_conflict(module, clash.name, clash.unit):
        return conflict
    way_out = clash.way_out or f"Remove or rename that `{clash.name}`"
    problem = f"`{clash.unit.label}` can't move to {module.path}: {clash.problem}."
    return Conflict.about(
        module.context.facts, clash.unit, f"{problem} {way_out} first, or choose another destination."
    )


class _Clashes:
    def __init__(self, module: ExistingModule, moved: NewModule, already_bound: AlreadyBound) -> None:
        self.module, self.moved = module, moved
        self.context, self.path = module.context, module.path
        self.ours, self.theirs = self.context.facts.bindings, module.bindings
        self.requests = moved.import_plan.requests.of[self.path]
        self.first = self.context.units[self.path][0]
        new = {
            request.name: request.uses[0][0] if request.uses else self.first for request in moved.requests
        } | module.arriving
        new |= {name: self.requests[name].uses[0][0] for name in already_bound.renamed}
        self.aliased = self.context.renamings.get(self.path, {}).keys()
        self.new = {name: unit for name, unit in new.items() if name not in {*already_bound.repeated, *self.aliased}}
        """The names that the destination gains."""
        self.read_at = module.read_at

    def find(self) -> Iterator[_Clash]:
        yield from self._in_its_imports_of_them()
        yield from self._through_star_imports()
        yield from self._with_its_names()
        yield from self._in_what_the_moved_code_reads()
        yield from self._with_patches()
        yield from self._with_submodules()
        yield from self._with_its_variables()

    def _in_its_imports_of_them(self) -> Iterator[_Clash]:
        module = self.module
        for name, origin in module.own_now:
            if origin.guard and not is_type_checking(origin.guard):
                unit = module.arriving[module.imported_name(origin)]
                yield _Clash(name, unit, f"{module.place(name)} has a fallback for `{name}`")
            if len(self.theirs.binders[name]) > 1 and origin.alias.name != "*" and name in self.theirs.imported:
                unit = module.arriving[module.imported_name(origin)]
                yield _Clash(name, unit, f"{module.place(name)} is one of several imports of `{name}`")
            if origin.alias.name == "*" and name in BUILTINS:
                problem = f"{module.place(name)} could hide the builtin `{name}` too early"
                yield _Clash(name, module.arriving[name], problem, "Import by name there")
        for name, origin in module.from_source:
            original = module.imported_name(origin)
            if (
                original in self.ours.rebinders
                and self.context.path_defining(original) == self.path
                and not origin.guard
            ):
                problem = f"{module.place(name)} has a copy of `{original}`, which would then follow the variable"
                yield _Clash(name, module.arriving.get(original, self.first), problem)
        for name, original in module.renamed().items():
            if name in self.new or original in self.ours.rebinders or len(self.theirs.imported.get(name, ())) != 1:
                yield _Clash(name, module.arriving[original], f"{module.place(name)} imports it as `{name}`")

    def _through_star_imports(self) -> Iterator[_Clash]:
        """Finds the new public names that would replace another module's own, through `import *`."""
        if "__all__" in self.theirs.binders:
            return
        project = self.context.project
        fresh = sorted(name for name in self.new.keys() - self.theirs.presence.keys() if not name.startswith("_"))
        stars = (origin for origin in self.ours.origins() if origin.alias.name == "*")
        gains_marker = self.moved.typing_block and not any(
            "TYPE_CHECKING" in each.presence for each in (self.ours, self.theirs)
        )
        if gains_marker and any(origin.module == self.context.names[self.path] for origin in stars):
            problem = "it needs `TYPE_CHECKING`, which the source would take from it with `*`"
            yield _Clash("TYPE_CHECKING", self.first, problem, "Give it an `__all__`")
        for path in project.mentioning(f"{leaf_of(self.context.names[self.path])} import *"):
            for name in fresh if path != self.context.source else ():
                binds = rf"(?m)^((def|class) +{name}\b|{name} *=|(from|import) .* {name}\b)"
                if re.search(binds.encode(), project.read(path) or b""):
                    yield _Clash(name, self.new[name], f"{path} imports `*` from it, and has a `{name}` of its own")

    def _with_its_names(self) -> Iterator[_Clash]:
        for name, unit in self.new.items():
            if name not in self.theirs.presence:
                if name in self.read_at:
                    yield _Clash(name, unit, f"`{name}` means something else at {self.path}:{self.read_at[name]}")
            elif name not in dict(self.module.own_now) and not self._is_imported_alike(name):
                yield _Clash(
                    name, unit, f"{self.module.place(name)} has a `{name}` of its own", self._way_out(name, unit)
                )

    def _way_out(self, name: str, unit: Unit) -> str:
        placement = self.context.placement
        could_stay = (
            unit.index in placement.came_along and name in unit.scan.binds and not placement.options.late_imports
        )
        return f"Use `--late-imports` to leave this `{name}` behind, rename one of the two" if could_stay else ""

    def _is_imported_alike(self, name: str) -> bool:
        ours, theirs = ({each.meaning for each in side.imported.get(name, ())} for side in (self.ours, self.theirs))
        return bool(ours) and ours == theirs

    def _in_what_the_moved_code_reads(self) -> Iterator[_Clash]:
        context, place = self.context, self.module.place
        for request in self.moved.requests:
            origins = self.ours.imported.get(request.name, []) if request.provider is None else []
            is_own = origins and parent_of(origins[-1].target) == context.names[self.path]
            if is_own and not context.project.modules.find(origins[-1].target, self.path):
                problem = f"`{request.name}` is its `{origins[-1].alias.name}` under another name"
                yield _Clash(request.name, self.new[request.name], problem)
        for name in sorted(
            self.requests.keys() & self.ours.imported.keys() & self.theirs.imported.keys() - self.aliased
        ):
            is_optional = any(isinstance(each.guard, ast.Try) for each in self.ours.imported[name])
            if is_optional and not any(each.guard for each in self.theirs.imported[name]):
                yield _Clash(name, self.first, f"the source can do without `{name}`, and {place(name)} can't")
            if self.module.has_fallback(name) and not any(each.guard for each in self.ours.imported[name]):
                yield _Clash(name, self.first, f"{place(name)} has a fallback for `{name}`")
        for name in sorted(
            self.moved.import_plan.requests.unknown[self.path] & self.theirs.presence.keys() - self.aliased
        ):
            reader = next(unit for unit in context.units[self.path] if name in (r.name for r in unit.scan.references))
            yield _Clash(name, reader, f"{place(name)} binds `{name}`, which the moved code doesn't mean by it")

    def _with_patches(self) -> Iterator[_Clash]:
        """Finds the patches that, to reach the moved code, would replace a binding that the destination had."""
        references = (each for unit in self.context.units[self.path] for each in unit.scan.references)
        called_for = {reference.name for reference in references if reference.when is When.CALL}
        had = self.moved.met | (called_for & dict(self.module.own_now).keys())
        for name in sorted(self.context.facts.outside.writes_by_name().keys() & had):
            if name in self.read_at or self.path.endswith("__init__.py"):
                reached = f"{self.path}:{self.read_at[name]}" if name in self.read_at else self.module.place(name)
                yield _Clash(
                    name, self.first, f"`{name}` is patched in the source, and the patch would reach {reached}"
                )

    def _with_submodules(self) -> Iterator[_Clash]:
        """Finds the new names of a package that importing one of its modules would replace."""
        package, modules = self.context.names[self.path], self.context.project.modules
        for name, unit in self.new.items() if self.path.endswith("__init__.py") else ():
            meanings = {origin.meaning for origin in self.ours.imported.get(name, ())}
            file = modules.find(f"{package}.{name}", self.path)
            if file and meanings != {f"{package}.{name}"} and name not in self.theirs.presence:
                yield _Clash(name, unit, f"`{name}` there also means the module {file}", "Rename one of the two")

    def _with_its_variables(self) -> Iterator[_Clash]:
        """Finds the copies that the source took of a variable, where the moved code would follow the variable."""
        for name in sorted(self.requests.keys() & self.ours.imported.keys() & self.theirs.rebinders.keys()):
            if name not in self.aliased:
                line = self.module.units[self.theirs.rebinders[name][0]].line
                problem = f"it reads a copy of `{name}`, and would follow the changes that {self.path}:{line} makes"
                reader = next((unit for unit, _ in self.requests[name].uses), self.first)
                yield _Clash(name, reader, problem, f"Have it read `{name}` on the module")
