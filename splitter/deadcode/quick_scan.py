"""Looks quickly for dead code in a file that is about to be split, leaving out whatever takes time to settle."""

import re
from collections.abc import Iterable

from splitter.analyze import analyze
from splitter.deadcode.conventions import is_found_by_name, is_public, looks_itself_up
from splitter.deadcode.grades import Grade, Reachability
from splitter.deadcode.mentions import words_in
from splitter.deadcode.modules import ScannedModule, ScannedModules, is_definition, stem_of
from splitter.facts.importer import Importer
from splitter.facts.module import ModuleFacts
from splitter.model.exports import declared_all
from splitter.model.references import AT_IMPORT, Use
from splitter.model.resolver import Symbol
from splitter.model.units import Unit
from splitter.project import Project

_MAY_NAME_CODE = (".toml", ".cfg", ".ini", ".yaml", ".yml", ".json", ".txt", ".md", ".rst")


def unused_in(project: Project, path: str) -> list[tuple[str, int]]:
    """The name and line of the definitions that nothing reaches, and that no user of the module mentions."""
    facts = analyze(project, path)
    module = ScannedModules(project).get(path, facts.units)
    if (
        not module
        or looks_itself_up(module)
        or any(_may_look_up(one, stem_of(path)) for one in facts.outside.importers)
    ):
        return []
    names = {name for name, units in module.binders.items() if all(map(is_definition, units))}
    reach = _reach(module, names)

    def keep(kept: Iterable[str]) -> set[str]:
        for name in kept:
            reach.keep(Symbol(path, name))
        return {name for name in names if reach.grade(Symbol(path, name)) is Grade.CERTAIN}

    dead = keep(_asked_for(facts, module, names))
    dead = keep([name for name in dead if any(_may_act(facts, unit) for unit in module.binders[name])])
    while mentioned := _mentioned_by_live_code(module, dead):
        dead = keep(mentioned)
    # Only a file that names the module can get at its names.
    stem = stem_of(path)
    for file in (*project.mentioning(stem), *project.mentioning(stem, suffixes=_MAY_NAME_CODE)) if dead else ():
        if file != path and (found := words_in(project.read(file) or b"", {name.encode() for name in dead})):
            dead = keep(word.decode() for word in found)
    lines = {name: getattr(module.binders[name][0].node, "lineno", 1) for name in sorted(dead)}
    return sorted(lines.items(), key=lambda pair: pair[1])


def _reach(module: ScannedModule, names: set[str]) -> Reachability:
    reach = Reachability()
    for unit in module.units:
        binds = (unit if unit.literal is None else module.units[unit.literal]).scan.binds.keys()
        for used in names & {*binds, *unit.names_read}:
            if binds and binds <= names:
                for user in binds:
                    reach.link(Symbol(module.path, user), Symbol(module.path, used))
            else:
                reach.keep(Symbol(module.path, used))
    return reach


def _asked_for(facts: ModuleFacts, module: ScannedModule, names: set[str]) -> set[str]:
    taken = {name for importer in facts.outside.importers for name in importer.taken}
    listed = declared_all(module.source.tree.body) if "__all__" in module.binders else []
    public = {name for name in names if not name.startswith("_")}
    visible = {name for name in public if is_public(module, name, bool(facts.outside.importers), "*" in taken)}
    by_name = {name for name in names if is_found_by_name(module, name)}
    return taken | visible | by_name | (public if listed is None else set(listed))


def _may_act(facts: ModuleFacts, unit: Unit) -> bool:
    """Whether a definition calls, decorates, derives or changes anything as it is made."""
    parts = [unit, *(facts.units[index] for index in unit.entries)]
    uses = (reference.use for part in parts for reference in part.scan.bodies[AT_IMPORT].references)
    return any(use is not Use.READ for use in uses) or any(
        part.index in facts.traits.has_side_effects for part in parts
    )


def _may_look_up(importer: Importer, stem: str) -> bool:
    """Whether it holds the module itself, and has a way to read names that it doesn't write out."""
    holds = importer.reads or any(stem in alias.name for pairs in importer.aliases.values() for _, alias in pairs)
    return bool(holds and re.search(rb"getattr|getmembers|vars\(|__dict__", importer.source.data))


def _mentioned_by_live_code(module: ScannedModule, dead: set[str]) -> set[str]:
    """Dead names that stand in a string or a comment of the rest of the file."""
    spans = sorted({(unit.start, unit.end) for name in dead for unit in module.binders[name]})
    starts, ends = [0, *(end for _, end in spans)], [*(start for start, _ in spans), None]
    live = b"".join(module.source.data[start:end] for start, end in zip(starts, ends, strict=True))
    return {word.decode() for word in words_in(live, {name.encode() for name in dead})}
