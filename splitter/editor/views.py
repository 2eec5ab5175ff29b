"""What the page shows, as JSON. The page only ever sets these strings as text, the picture apart."""

import posixpath
import re
from collections import defaultdict

from splitter.api.editing import Arrangement, PlanEditor
from splitter.api.original_lines import OriginalLines
from splitter.api.outcome import Outcome
from splitter.planning.blocks import staying_units
from splitter.planning.result import Module
from splitter.project.risks import Risk
from splitter.project.settings import NO_LIMIT
from splitter.report.markup import printable
from splitter.report.plan_figure import figure
from splitter.report.plan_outline import outline

Json = dict[str, object]


def state(editor: PlanEditor, at: int) -> Json:
    now = editor.current.arrangements[at]
    split, stored, folder = now.described, now.stored, editor.folder(at)
    fixed = staying_units(now.facts)
    units: dict[str, list[Json]] = defaultdict(list)
    for unit in now.facts.units:
        if fixed.get(unit.index) != "":
            row = {"id": unit.index, "name": printable(unit.label), "kind": unit.kind.value, "lines": unit.lines}
            units[now.path_of(unit.index)].append({**row, "fixed": unit.index in fixed})
    drafted = {module.path: module for module in split.modules}

    def card(path: str, name: str, summary: str, module: Module | None) -> Json:
        lines = (
            module.lines
            if module
            else sum(now.facts.units[i].lines for i, p in now.placement.destination_of.items() if p == path)
        )
        return {
            "path": path,
            "name": printable(name),
            "summary": summary,
            "reason": module.reason if module else "",
            "lines": lines,
            "over": lines > split.max_lines or bool(module and module.bytes > split.max_bytes),
            "units": units[path],
        }

    cards = [
        card(m.path, posixpath.relpath(m.path, folder or "."), m.summary, drafted.get(m.path)) for m in stored.modules
    ]
    remainder = card(
        now.facts.path, posixpath.basename(split.remainder.path), "", None if now.problem else split.remainder
    )
    return {
        "plan": editor.path.name,
        "sources": [printable(each.facts.path) for each in editor.current.arrangements],
        "split": at,
        "folder": printable(folder),
        "headline": "" if now.problem else outline(split).headline,
        "limit": None if split.max_lines == NO_LIMIT else split.max_lines,
        "modules": [*cards, {**remainder, "old": True}],
        "late": [
            {"name": cut.name, "in": cut.module, "from": cut.home, "cost": cut.cost, "free": cut.binding == "typing"}
            for cut in split.cuts
        ],
        "risks": [_risk(editor, risk) for risk in editor.risks(at)],
        "problem": now.problem,
        "warnings": [] if now.problem else split.warnings,
        "notes": split.notes,
        "tidy": stored.tidy,
        "dropped": split.dropped,
        "saved": editor.is_saved,
        "stale": editor.changed_on_disk(),
        "revision": len(editor.done),
        "last": editor.current.title,
        "cameAlong": editor.current.came_along,
        "next": editor.undone[-1].title if editor.undone else "",
    }


def _risk(editor: PlanEditor, risk: Risk) -> Json:
    return {
        "waiver": risk.waiver,
        "kind": risk.kind.value,
        "place": printable(f"{risk.path}:{risk.line}"),
        "cause": risk.cause,
        "action": risk.action,
        "lines": risk.lines,
        "allowed": risk.allowed,
        "bySettings": editor.is_allowed_by_settings(risk),
    }


def details(editor: PlanEditor, at: int, index: int) -> Json:
    """One unit's code, why it is where it is, and what it has to do with the others."""
    now = editor.current.arrangements[at]
    facts, links = now.facts, now.facts.links
    unit = facts.units[index]
    line = OriginalLines(editor.project.source(facts.path), facts.source).line(unit.line)
    modules = (now.described.remainder, *now.described.modules)
    whys = (each.why for module in modules for each in module.members if (each.name, each.line) == (unit.label, line))

    def used_by(user: int) -> set[int]:
        needs = {other for other in links.needs.get(user, ()) if (user, other) not in links.ordered}
        used = {*needs, *links.calls.get(user, ()), *links.annotates.get(user, ())}
        return used - {user, *facts.units[user].entries}

    return {
        "line": line,
        "firstLine": line - (unit.line - facts.source.line_at(unit.start)),
        "code": [printable(row.decode()) for row in facts.source.data[unit.start : unit.end].splitlines()],
        "why": next(whys, ""),
        "uses": sorted(used_by(index)),
        "usedBy": [each.index for each in facts.units if index in used_by(each.index)],
        "tiedTo": sorted({one for tie in links.ties if index in tie[:2] for one in tie[:2]} - {index}),
    }


def picture(arrangement: Arrangement) -> Json:
    """The figure of the plan's page, whose text is escaped, with the module of each of its rows."""
    shown = outline(arrangement.described)
    paths = [*(module.path for module in arrangement.described.modules), arrangement.facts.path]
    return {"svg": figure(shown, ""), "paths": paths}


def preview(outcome: Outcome) -> Json:
    files = []
    for patch in re.split(r"(?m)^(?=diff --git )", outcome.diff.decode(errors="replace"))[1:]:
        head, _, hunks = patch.partition("\n@@")
        rows = (
            [printable(row.removesuffix("\r")) for row in f"@@{hunks}".removesuffix("\n").split("\n")] if hunks else []
        )
        name = printable(re.split(r' "?b/', head.partition("\n")[0])[-1].removesuffix('"'))
        files.append({"path": name, "rows": rows})
    return {"files": files, "notes": outcome.notes}
