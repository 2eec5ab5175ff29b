"""A plan as a pull-request description, with a Mermaid graph."""

from collections.abc import Iterator, Sequence

from splitter.planning.result import Split
from splitter.report.markup import code, count, fitted, printable, prose, table
from splitter.report.plan_outline import BINDINGS, Outline, contents, outline
from splitter.report.risks import risk_rows

_MOST_EDGES = 400  # Mermaid refuses a graph with more than 500
_MOST_ROWS = 150


def plan_markdown(splits: Sequence[Split]) -> str:
    if not splits:
        return "There is nothing to split.\n"
    outlines = [outline(split) for split in splits]
    blocks = [block for each in outlines for block in _describe(each)]
    blocks.append("To review, run `splitter verify BASE..HEAD`: it shows whether the change only moved code.")
    # The lists of names come last, as they are the first thing to do without.
    blocks += map(_names, outlines)
    return fitted(blocks, "The rest is too long for a description; `splitter plan --html FILE` shows all of it.") + "\n"


def _describe(shown: Outline) -> Iterator[str]:
    split = shown.split
    yield f"## Split {code(split.source)}"
    yield shown.headline + (f" Paths below are under {code(shown.folder + '/')}." if shown.folder else "")
    if split.warnings:
        yield "> [!WARNING]\n" + "\n".join(f"> - {prose(warning)}" for warning in split.warnings)
    rows = [
        [
            code(shown.name(module.path)) + " (old path)" * (module is split.remainder),
            f"**{module.lines:,}** (over)" if shown.is_over(module) else f"{module.lines:,}",
            contents(module),
            prose(module.reason),
        ]
        for module in shown.modules
    ]
    yield _table("| File | Lines | Holds | Why |\n|---|--:|---|---|", rows)
    yield from _graph(shown)
    if split.cuts:
        yield "### Imports that are delayed, to avoid an import cycle"
        rows = [
            [code(shown.name(cut.module)), code(cut.name), BINDINGS[cut.binding], prose(cut.cost)] for cut in split.cuts
        ]
        yield _table("| In | Name | Imported | Cost |\n|---|---|---|---|", rows)
    if staying := [[code(member.name), prose(member.why)] for member in split.remainder.members if member.why]:
        yield "### What stays"
        yield _table("| Name | Why |\n|---|---|", staying)
    if split.dropped:
        yield "### No longer at the old path"
        yield ", ".join(map(code, split.dropped))
    if split.risks:
        yield "### Risks"
        yield "\n".join(f"- {prose(row)}" for row in risk_rows(split.risks))
    if split.notes:
        yield "### Notes"
        yield "\n".join(f"- {prose(note)}" for note in split.notes)


def _table(head: str, rows: Sequence[Sequence[str]]) -> str:
    more = f"\n\nAnd {count(len(rows) - _MOST_ROWS, 'more row')}." if len(rows) > _MOST_ROWS else ""
    return table(head, rows[:_MOST_ROWS]) + more


def _graph(shown: Outline) -> Iterator[str]:
    """Draws the imports between the modules, without the old path's, whose arrows would only hide the others."""
    last = len(shown.modules) - 1
    edges = [each for each in shown.dependencies if each.user != last or each.is_late] or list(shown.dependencies)
    if max(len(edges), last) > _MOST_EDGES:
        yield f"The graph of {count(len(edges), 'import')} is too large to draw here."
        return
    nodes = sorted({*range(last), *(end for each in edges for end in (each.user, each.used))})
    lines = [f'    m{node}["{_label(shown.name(shown.modules[node].path))}"]' for node in nodes]
    lines += [f"    m{each.user} {'-. late .->' if each.is_late else '-->'} m{each.used}" for each in edges]
    if lines:
        yield "\n".join(["```mermaid", "flowchart LR", *lines, "```"])


def _label(text: str) -> str:
    """Mermaid reads `__init__` as Markdown, so underscores at the edge of a word are escaped as well."""
    text = printable(text)

    def is_plain(at: int) -> bool:
        inner = text[at] == "_" and text[at - 1 : at].isalnum() and text[at + 1 : at + 2].isalnum()
        return inner or text[at].isalnum() or text[at] in "./"

    return "".join(each if is_plain(at) else f"#{ord(each)};" for at, each in enumerate(text))


def _names(shown: Outline) -> str:
    listed = [
        f"- {code(shown.name(module.path))}: {', '.join(code(member.name) for member in module.members)}"
        for module in shown.split.modules
    ]
    return "\n".join(
        [
            "<details><summary>What goes where</summary>\n",
            f"From {code(shown.split.source)}:\n",
            *listed,
            "\n</details>",
        ]
    )
