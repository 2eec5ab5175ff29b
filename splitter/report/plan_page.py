"""A plan as one self-contained HTML page. Its script only adds search and highlighting."""

from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from html import escape
from importlib.resources import files

from splitter.planning.result import Split
from splitter.project.settings import NO_LIMIT
from splitter.report.markup import code_spans, count, printable
from splitter.report.plan_figure import colour, figure
from splitter.report.plan_outline import BINDINGS, Outline, contents, outline
from splitter.report.risks import risk_rows

_SEARCH = """<div class="search" role="search" hidden>
<label for="query">Find a name <kbd>/</kbd></label>
<input id="query" type="search" autocomplete="off" spellcheck="false" placeholder="Where does it go, and why?">
<span id="found" role="status"></span>
<ul id="results" aria-label="Matching names"></ul>
</div>"""
_LEGEND = """<figcaption><span class="key"></span> imports, pointing at what is used
<span class="key late"></span> delayed import
<span class="hint">Point at a file to trace it; open it to see its contents.</span>
</figcaption>"""


def plan_page(splits: Sequence[Split]) -> str:
    outlines = [outline(split) for split in splits]
    style, script = (files(__package__).joinpath(f"plan_page.{kind}").read_text("utf-8") for kind in ("css", "js"))
    digest = b64encode(sha256(script.encode()).digest()).decode()
    subject = _text(outlines[0].split.source) if len(outlines) == 1 else count(len(outlines), "file")
    links = (f'<li><a href="#s{at}">{_code(each.split.source)}</a></li>' for at, each in enumerate(outlines))
    parts = [
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        '<meta http-equiv="Content-Security-Policy" '
        f"content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'\">",
        f"<title>Plan to split {subject}</title>\n<style>{style}</style>\n</head>\n<body>",
        f"<header><h1>Plan to split {subject if len(outlines) != 1 else _file_name(outlines[0])}</h1>",
        f"{_SEARCH}</header>\n<main>",
        f"<nav><ul>{''.join(links)}</ul></nav>" if len(outlines) > 1 else "",
        *(part for at, each in enumerate(outlines) for part in _section(each, f"s{at}")),
        f"</main>\n<script>{script}</script>\n</body>\n</html>\n",
    ]
    return "\n".join(filter(None, parts))


def _text(text: str) -> str:
    return escape(printable(text))


def _code(text: str) -> str:
    return f"<code>{_text(text)}</code>"


def _prose(message: str) -> str:
    return "".join(_code(part) if number % 2 else escape(part) for number, part in enumerate(code_spans(message)))


def _file_name(shown: Outline) -> str:
    return _code(shown.split.source.rpartition("/")[2])


def _section(shown: Outline, key: str) -> Iterator[str]:
    split, prefix = shown.split, f"{key}m"
    yield f'<section id="{key}">\n<h2>{_code(split.source)}</h2>\n<p>{shown.headline}</p>'
    if split.warnings:
        yield f'<div class="warnings"><h3>Warnings</h3>{_list(split.warnings)}</div>'
    yield f'<figure><div class="scroll">{figure(shown, prefix)}</div>{_LEGEND}</figure>'
    yield f"<h3>Files{f' under {_code(shown.folder)}' if shown.folder else ''}</h3>"
    for number in range(len(shown.modules)):
        yield from _module(shown, prefix, number)
    if split.cuts:
        yield "<h3>Imports that are delayed, to avoid an import cycle</h3>"
        rows = (
            f"<tr><td>{_code(shown.name(cut.module))}<td>{_code(cut.name)}"
            f"<td>{_code(shown.name(cut.home)) if cut.home else 'outside the split'}"
            f"<td>{BINDINGS[cut.binding]}<td>{_prose(cut.cost)}"
            for cut in split.cuts
        )
        yield _table(["In", "Name", "From", "Imported", "Cost"], rows)
    if split.risks:
        yield f'<div class="risks"><h3>Risks</h3>{_list(risk_rows(split.risks))}</div>'
    if split.notes:
        yield f"<h3>Notes</h3>{_list(split.notes)}"
    yield "</section>"


def _module(shown: Outline, prefix: str, number: int) -> Iterator[str]:
    module, split = shown.modules[number], shown.split
    size = count(module.lines, "line") + ", over the limit" * shown.is_over(module)
    yield (
        f'<details id="{prefix}{number}" style="{colour(shown, number)}"><summary>'
        f'<code class="path">{_text(shown.name(module.path))}</code>'
        f'<span class="reason">{_prose(module.reason)}</span>'
        f'<span class="size{" over" * shown.is_over(module)}">{size}</span></summary>'
    )
    allowed = "" if split.max_bytes == NO_LIMIT else f" of {split.max_bytes:,}"
    yield f"<p>{_prose(module.summary)} {module.bytes:,}{allowed} bytes; {contents(module) or 'imports'}.</p>"
    uses = [(each.used, each.is_late) for each in shown.dependencies if each.user == number]
    users = [(each.user, each.is_late) for each in shown.dependencies if each.used == number]
    for title, others in (("Imports", uses), ("Imported by", users)):
        links = [
            f'<a href="#{prefix}{other}">{_code(shown.name(shown.modules[other].path))}</a>{" (late)" * is_late}'
            for other, is_late in others
        ]
        if links:
            yield f"<p>{title} {', '.join(links)}.</p>"
    rows = (
        f'<tr data-line="{each.line}"><td>{_code(each.name)}<td>{_text(each.kind)}<td>{each.line:,}<td>{each.lines:,}'
        f"<td>{_prose(each.why)}"
        for each in module.members
    )
    yield _table(["Name", "Kind", "Old line", "Lines", "Why here"], rows) + "</details>"


def _list(messages: Iterable[str]) -> str:
    return f"<ul>{''.join(f'<li>{_prose(message)}</li>' for message in messages)}</ul>"


def _table(titles: Iterable[str], rows: Iterable[str]) -> str:
    head, body = "".join(f"<th>{title}" for title in titles), "\n".join(rows)
    return f'<div class="scroll"><table><thead><tr>{head}<tbody>\n{body}\n</table></div>'
