"""A plan as a tree for the terminal."""

import posixpath
from collections import Counter, defaultdict

from click import style

from splitter.planning.result import Module, Plan, Split

_WIDTH = 110


def plan_text(plan: Plan, plan_file: str, apply_command: str) -> str:
    sections = [_split_text(split) for split in plan.splits]
    if any(split.modules for split in plan.splits):
        sections.append(f"The plan is in {plan_file}; edit it as you like. Next:\n  {style(apply_command, bold=True)}")
    return "\n\n".join(sections)


def _split_text(split: Split) -> str:
    files = sorted((split.remainder, *split.modules), key=lambda module: module.path.split("/"))
    title = f"{style(split.source, bold=True)}: {split.lines:,} lines"
    if split.modules:
        title += f" -> {len(files)} files, the largest {max(module.lines for module in files):,} lines"
    paragraphs = [title, _tree(split, files) if split.modules else ""]
    staying = {member.name: member for member in reversed(split.remainder.members) if member.why}
    rows = [f"{m.name} ({split.source}:{m.line}) {m.why}" for m in sorted(staying.values(), key=lambda m: m.line)]
    paragraphs.append(_section("Must stay", rows))
    alike = defaultdict(list)
    for cut in split.cuts:
        alike[posixpath.basename(cut.module), cut.cost].append(cut.name)
    cuts = [f"{module} uses {', '.join(names)}: {cost}" for (module, cost), names in alike.items()]
    paragraphs += [_section("Bound late, to untie cycles", cuts), _section("Notes", list(split.notes))]
    paragraphs.append("\n".join(f"{style('warning', fg='yellow', bold=True)}: {text}" for text in split.warnings))
    return "\n\n".join(filter(None, paragraphs))


def _section(title: str, rows: list[str], most: int = 40) -> str:
    shown = rows[:most] + ([f"... and {len(rows) - most} more; --format json lists all"] if rows[most:] else [])
    return f"{style(title, bold=True)}:\n" + "\n".join(f"  {row}" for row in shown) if rows else ""


def _tree(split: Split, files: list[Module]) -> str:
    top = posixpath.commonpath([posixpath.dirname(module.path) for module in files])
    names = [posixpath.relpath(module.path, top or ".") for module in files]
    width = max(map(len, names))
    lines = [f"{top or '.'}/"]
    for module, name in zip(files, names, strict=True):
        branch, trunk = ("└──", "   ") if module is files[-1] else ("├──", "│  ")
        is_over = module.lines > split.max_lines or module.bytes > split.max_bytes
        size = style(f"{module.lines:>6,} lines", fg="red" if is_over else "green")
        lines.append(f"{branch} {name:<{width}} {size}  {module.reason}")
        if contents := _contents(module):
            lines.append(f"{trunk}   {style(contents, dim=True)}")
    return "\n".join(lines)


def _contents(module: Module) -> str:
    entries = Counter(member.name.partition("[")[0] for member in module.members if member.kind == "entry")
    named = [member for member in module.members if member.kind in ("class", "function", "assignment")]
    names = list(dict.fromkeys(m.name for m in sorted(named, key=lambda m: -m.lines) if m.name.isidentifier()))
    parts = [f"{count:,} entries of {name}" for name, count in entries.items() if name not in names]
    while names and len(", ".join([*parts, names[0]])) < _WIDTH - 20:
        parts.append(names.pop(0))
    return ", ".join(parts) + (f" and {len(names)} more" if names else "")
