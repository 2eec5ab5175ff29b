"""Risks as people read them: those of one kind and one action together, the costliest first."""

import shlex
from collections import defaultdict
from collections.abc import Sequence

from splitter.phrases import some_of
from splitter.project.risks import Risk
from splitter.report.markup import count


def risk_rows(risks: Sequence[Risk]) -> list[str]:
    """One sentence or two for each group, ending with the way out."""
    groups: dict[tuple[str, str, bool], list[Risk]] = defaultdict(list)
    for risk in risks:
        groups[risk.kind, "" if risk.allowed else risk.action, risk.allowed].append(risk)
    return [_row(group) for group in groups.values()]


def _row(group: Sequence[Risk]) -> str:
    first, *others = group
    text = f"{first.path}:{first.line}: {first.cause}"
    if places := list(dict.fromkeys(f"{risk.path}:{risk.line}" for risk in group))[1:]:
        text += f" (likewise {some_of(places, 3)})"
    if first.allowed:
        return f"{text}. Allowed, so splitter takes it on trust that this does no harm."
    if first.action:
        text += f", so {first.action}" + (f" ({count(first.lines, 'line')})" if first.lines else "")
    verb = "waive" if first.action else "silence"
    return f"{text}. To {verb}: --allow {shlex.quote(first.kind if others else first.waiver)}"
