"""A plan as a tree for the terminal."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Sequence

from click import style

from splitter.phrases import some_of
from splitter.planning.result import Module, Plan, Split
from splitter.report.markup import count, printable
from splitter.report.plan_outline import Outline, outline
from splitter.report.risks import risk_rows

_CONTENTS_WIDTH = 90
_MOST_ROWS = 40
_MOST_DROPPED = 200


def plan_text(plan: Plan, plan_file: str, apply_command: str) -> str:
    sections = [_split_text(split) for split in plan.splits]
    if any(split.modules for split in plan.splits):
        sections.append(f"The plan is in {plan_file}; edit it as you like. Next:\n  {style(apply_command, bold=True)}")
        if any(split.risks for split in plan.splits):
            sections.append(
                "There are risks. `splitter apply --run` also imports the code before and after, and compares."
            )
    return "\n\n".join(sections)


def _split_text(split: Split) -> str:
    title = f"{style(printable(split.source), bold=True)}: {count(split.lines, 'line')}"
    warning = style("warning", fg="yellow", bold=True)
    paragraphs = [
        title + _layout(outline(split)) if split.modules else title,
        _section("Must stay", _staying(split)),
        _section("Imports that are delayed, to avoid an import cycle", _cuts(split)),
        _section("No longer at the old path", [some_of(split.dropped, _MOST_DROPPED)] if split.dropped else []),
        _section("Risks", risk_rows(split.risks)),
        _section("Notes", split.notes),
        "\n".join(f"{warning}: {printable(text)}" for text in split.warnings),
    ]
    return "\n\n".join(filter(None, paragraphs))


def _staying(split: Split) -> list[str]:
    first_of_name = {member.name: member for member in reversed(split.remainder.members) if member.why}
    members = sorted(first_of_name.values(), key=lambda member: member.line)
    return [f"{member.name} ({split.source}:{member.line}) {member.why}" for member in members]


def _cuts(split: Split) -> list[str]:
    alike = defaultdict(list)
    for cut in split.cuts:
        alike[posixpath.basename(cut.module), cut.cost].append(cut.name)
    return [f"{module} uses {', '.join(names)}: {cost}" for (module, cost), names in alike.items()]


def _section(title: str, rows: Sequence[str]) -> str:
    lines = [f"  {printable(row)}" for row in rows[:_MOST_ROWS]]
    if len(rows) > _MOST_ROWS:
        lines.append(f"  ... and {len(rows) - _MOST_ROWS} more; --format json lists all")
    return "\n".join([f"{style(title, bold=True)}:", *lines]) if rows else ""


def _layout(shown: Outline) -> str:
    """The end of the title, and the tree of files."""
    files = sorted(shown.modules, key=lambda module: module.path.split("/"))
    names = [printable(shown.name(module.path)) for module in files]
    width, largest = max(map(len, names)), max(module.lines for module in files)
    lines = [f" -> {len(files)} files, the largest {count(largest, 'line')}", "", f"{printable(shown.folder) or '.'}/"]
    for module, name in zip(files, names, strict=True):
        branch, trunk = ("└──", "   ") if module is files[-1] else ("├──", "│  ")
        size = style(f"{module.lines:>6,} lines", fg="red" if shown.is_over(module) else "green")
        lines.append(f"{branch} {name:<{width}} {size}  {printable(module.reason)}")
        others = module.other_names and f"Other names: {', '.join(module.other_names)}"
        lines += [f"{trunk}   {style(printable(row), dim=True)}" for row in (_contents(module), others) if row]
    return "\n".join(lines)


def _contents(module: Module) -> str:
    entries = Counter(member.name.partition("[")[0] for member in module.members if member.kind == "entry")
    named = [member for member in module.members if member.kind not in ("entry", "import", "preamble")]
    names = list(dict.fromkeys(m.name for m in sorted(named, key=lambda m: -m.lines) if m.name.isidentifier()))
    parts = [f"{count(number, 'entry')} of {name}" for name, number in entries.items() if name not in names]
    while names and len(", ".join([*parts, names[0]])) < _CONTENTS_WIDTH:
        parts.append(names.pop(0))
    return ", ".join(parts) + (f" and {len(names)} more" if names else "")
