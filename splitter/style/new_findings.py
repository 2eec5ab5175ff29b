"""Silences what the project's ruff finds in the modules of a split, and did not find in the source."""

from collections import Counter
from collections.abc import Iterator, Sequence, Set

from splitter.model.text_search import all_imports
from splitter.project import Project
from splitter.project.source import Edit, Source
from splitter.rewrite.import_edits import comment_edit, comment_on, has_own_lines
from splitter.rewrite.rendering import with_noqa
from splitter.style.configuration import project_style
from splitter.style.files import ChangedFile, between
from splitter.style.tools import Diagnostic, Tools

_NEVER_SILENCED = {"", "invalid-syntax", "E902", "E999", "F821", "F822", "F823", "I001", "RUF100"}
"""These tell of a fault in the change, or of a comment, and a suppression would only hide it."""


def silence_new_findings(
    files: Sequence[ChangedFile], tools: Tools, before: Project, origins: Set[str]
) -> list[ChangedFile]:
    """Adds `noqa` to a generated import that a rule reports. Moved text stays as it is, so its file gets the comment.

    Some rules judge a line by its surroundings: a loop variable may hide what was a function and is now an import.
    `origins` are the files that were split.
    """
    drafted = [file for file in files if file.is_drafted]
    found = tools.diagnostics(drafted, heed_noqa=True)
    if not any(each.code not in _NEVER_SILENCED for own in found.values() for each in own):
        return list(files)
    sources = [drafted[0]._replace(source=before.source(path), style=project_style(before, path)) for path in origins]
    earlier = Tools(before).diagnostics(sources, heed_noqa=True)
    known = {_key(file.source, each) for file in sources for each in earlier.get(file.path, ())}
    # A rule that the source broke may fire on other text now, as when an import is wrapped anew.
    more = Counter(each.code for own in found.values() for each in own)
    more -= Counter(each.code for own in earlier.values() for each in own)
    silenced = []
    for file in files:
        own = (each for each in found.get(file.path, ()) if each.code in more.keys() - _NEVER_SILENCED)
        silenced.append(file.edited(list(_edits(file, [each for each in own if _key(file.source, each) not in known]))))
    return silenced


def _key(source: Source, finding: Diagnostic) -> tuple[str, bytes]:
    return finding.code, between(source, finding.line - 1, finding.line).strip()


def _edits(file: ChangedFile, findings: list[Diagnostic]) -> Iterator[Edit]:
    source = file.source
    imports = (node for node in (all_imports(source) if findings else ()) if has_own_lines(source, node))
    generated = {
        line
        for node in imports
        if file.wrote(node) and b"\\" not in source.text(node)
        for line in range(node.lineno, (node.end_lineno or node.lineno) + 1)
    }
    if codes := sorted({each.code for each in findings if each.line not in generated}):
        start = _end_of_header(source)
        yield Edit(start, start, f"# ruff: noqa: {', '.join(codes)}".encode() + source.newline)
    for line in sorted({each.line for each in findings} & generated):
        codes = sorted({each.code for each in findings if each.line == line})
        yield comment_edit(source, line, with_noqa(comment_on(source, line), *codes))


def _end_of_header(source: Source) -> int:
    """Where a comment for the whole file goes: below the shebang, the encoding and the licence."""
    first = source.tree.body[0]
    decorators = getattr(first, "decorator_list", [])
    return source.line_starts[(decorators[0].lineno if decorators else first.lineno) - 1]
