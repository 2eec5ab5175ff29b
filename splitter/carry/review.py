"""Warns where carried code asks for a precaution that the split didn't take, since it was made without that code.

The branch's own version of each split file is analysed as `plan` would, and compared with the result by the proof.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from splitter.carry.collection import is_test
from splitter.carry.demands import Demands, first_few
from splitter.carry.snapshot import Snapshot
from splitter.carry.tracing import Tracer
from splitter.errors import SplitterError
from splitter.project.modules import leaf_of, packages_above

_BIGGEST_FILE_ALWAYS_READ = 200_000
_HEADING = re.compile(rb"(?m)^(?:async def |def |class )?\w+")
_MORE_THAN_PLAIN_CODE = re.compile(
    rb"\b__(?:name|file|package|module|spec|path|doc|dict|all|globals|annotations)__\b|sys\.modules|>>>"
    rb"|\b(?:globals?|locals|vars|dir|eval|exec|reload|runpy|inspect|get_data|getmembers|DocTestSuite|testmod)\b"
    rb"|^(?!def |async def |import |from .* import [\w(])[\w@]"
)
"""A line that the analysis of a bigger file waits for, since that takes longer than the whole carry."""


def review(base: Snapshot, upstream: Snapshot, tracer: Tracer, changed: Sequence[str]) -> Iterator[str]:
    """`tracer` leads from the branch's tip to the result; `changed` are the files that the branch changed."""
    tip = tracer.old
    added = {path: _added_lines(base, tip, path) for path in changed}
    texts = {path: tip.read(path) or b"" for path in changed}
    for path in (path for path in tip.paths() if path.endswith(".py") and path in tracer.differing):
        word = leaf_of(tip.modules.name_of(path)).encode()
        lines = [line for file in changed if file == path or word in texts[file] for line in added[file]]
        if not lines or not _may_be_split(base.read(path) or b"", upstream.read(path) or b""):
            continue
        is_worth_it = len(tip.read(path) or b"") < _BIGGEST_FILE_ALWAYS_READ
        if (is_worth_it or any(map(_MORE_THAN_PLAIN_CODE.search, lines))) and tracer.is_split(path):
            with suppress(SplitterError):  # A version that doesn't parse has been refused, or was never carried.
                warnings = [*_unmet_demands(base, tracer, path), *_new_findings(base, upstream, tracer, path)]
                yield from first_few(path, warnings)


def _may_be_split(before: bytes, after: bytes) -> bool:
    """Whether a file has lost a name or half of its text, which is quicker to tell than where that went."""
    return 2 * len(after) < len(before) or not set(_HEADING.findall(before)) <= set(_HEADING.findall(after))


def _added_lines(base: Snapshot, tip: Snapshot, path: str) -> set[bytes]:
    return set((tip.read(path) or b"").splitlines()) - set((base.read(path) or b"").splitlines())


def _unmet_demands(base: Snapshot, tracer: Tracer, path: str) -> list[str]:
    """Leaves out what held before the branch too: the split has waived that, or has met it in another way."""
    now = Demands(tracer.old, path, tracer)
    missed = list(now.missed_imports(base.read(path) or b""))
    if not (unmet := {key: warning for key, warning in (*now.all(), *now.doubts()) if warning}):
        return missed
    before = Demands(base, path, tracer)
    known = {key for key, _ in (*before.all(), *before.doubts())}
    return [*(warning for key, warning in unmet.items() if key not in known), *missed]


def _new_findings(base: Snapshot, upstream: Snapshot, tracer: Tracer, path: str) -> list[str]:
    """Has the proof compare the tip's file with its new modules, less what it finds without the branch."""
    from splitter.proof import Finding, compare

    files = [path, *tracer.trace(path).locations]
    files += [each for each in tracer.differing if tracer.old.read(each) is None and _is_among(each, files)]

    def matters(finding: Finding) -> bool:
        """Leaves out what upstream brings, such as an edit, and the names that a tidy split drops."""
        module, name = tracer.old.module(path), finding.symbol
        is_public = not (name.startswith("_") or module.importing(name) or is_test(module, name))
        return finding.kind in ("resolves", "cycle", "order", "syntax") or (finding.kind == "lost" and is_public)

    def findings(before: Snapshot, after: Snapshot) -> dict[tuple[str, str], str]:
        found = filter(matters, compare(before.project, after.project, files).findings)
        return {(each.kind, each.symbol): f"{each.path}:{each.line}: {each.message}." for each in found}

    now = findings(tracer.old, tracer.new)
    known = findings(base, upstream) if now else {}
    return [message for key, message in now.items() if key not in known]


def _is_among(path: str, files: Sequence[str]) -> bool:
    """Whether a new file lies in a package of these, or is one, as a module that was split in turn is."""
    packages = {file for each in files for file in packages_above(each)}
    return path in packages or any(path.startswith(each.removesuffix("__init__.py")) for each in files)
