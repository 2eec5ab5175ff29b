"""Warns where carried code asks for a precaution that the split didn't take, since it was made without that code.

The branch's own version of each split file is analysed as `plan` would, and the findings are held against the result.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from splitter.carry.demands import Demands, first_few
from splitter.carry.snapshot import Snapshot
from splitter.carry.tracing import Tracer
from splitter.errors import SplitterError
from splitter.project.modules import leaf_of

_BIGGEST_FILE_ALWAYS_READ = 200_000
_MORE_THAN_PLAIN_CODE = re.compile(
    rb"\b__(?:name|file|package|module|spec|path|doc|dict|all|globals|annotations)__\b|sys\.modules|>>>"
    rb"|\b(?:globals?|locals|vars|dir|eval|exec|reload|runpy|inspect|get_data|getmembers|DocTestSuite|testmod)\b"
    rb"|^(?!def |async def |import |from .* import [\w(])[\w@]"
)
"""A line that the analysis of a bigger file waits for, since that takes longer than the whole carry."""


def review(base: Snapshot, tracer: Tracer, changed: Sequence[str]) -> Iterator[str]:
    """`tracer` leads from the branch's tip to the result; `changed` are the files that the branch changed."""
    tip = tracer.old
    added = {path: _added_lines(base, tip, path) for path in changed}
    texts = {path: tip.read(path) or b"" for path in changed}
    for path in (path for path in tip.paths() if path.endswith(".py") and path in tracer.differing):
        word = leaf_of(tip.modules.name_of(path)).encode()
        lines = [line for file in changed if file == path or word in texts[file] for line in added[file]]
        size, size_now = (len(each.read(path) or b"") for each in (tip, tracer.new))
        if not lines or base.read(path) is None or size_now >= size:
            continue
        is_worth_it = size < _BIGGEST_FILE_ALWAYS_READ
        if (is_worth_it or any(map(_MORE_THAN_PLAIN_CODE.search, lines))) and tracer.is_split(path):
            with suppress(SplitterError):  # A version that doesn't parse has been refused, or was never carried.
                yield from _new_warnings(base, tracer, path)


def _added_lines(base: Snapshot, tip: Snapshot, path: str) -> set[bytes]:
    return set((tip.read(path) or b"").splitlines()) - set((base.read(path) or b"").splitlines())


def _new_warnings(base: Snapshot, tracer: Tracer, path: str) -> list[str]:
    """Leaves out what held before the branch too: the split has waived that, or has met it in another way."""
    now = Demands(tracer.old, path, tracer)
    if not (unmet := {key: warning for key, warning in (*now.all(), *now.doubts()) if warning}):
        return []
    before = Demands(base, path, tracer)
    known = {key for key, _ in (*before.all(), *before.doubts())}
    return first_few(path, (warning for key, warning in unmet.items() if key not in known))
