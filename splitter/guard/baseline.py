"""The offenders that a project puts up with: they may shrink, but not grow."""

import json
import os
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from splitter.guard.findings import Finding
from splitter.project import Project
from splitter.project.tables import Document, Table

VERSION = 1
_HEADER = f"""\
# Offenders that `splitter check` puts up with. They may shrink, and this file follows; they may not grow.
# `splitter check --update-baseline` writes it afresh, which also settles a merge conflict.
version = {VERSION}
"""
_SAMPLES = 8
_SAMPLE_DIGITS = 6
_FILE_SUBJECTS = ("forbid", "layers", "cycle")
_RECORDED = ("lines", "bytes", *_FILE_SUBJECTS, "placement", "old-import")


class Offence(NamedTuple):
    path: str
    rule: str
    subject: str


class Entry(NamedTuple):
    size: int
    """The lines or bytes allowed; 0 for other rules."""
    sketch: str
    """Hashes of a few of the file's lines, by which it is known again after a rename, with or without git."""


Baseline = dict[Offence, Entry]


@dataclass(frozen=True)
class Sifted:
    remaining: list[Finding]
    allowed: int
    tightened: Baseline


def read_baseline(project: Project) -> Baseline:
    path = project.settings.baseline
    if (data := project.read(path)) is None:
        return {}
    document = Document(data, path)
    Table(document, (), None).require_version(VERSION)
    baseline: Baseline = {}
    top = Table(document, (), ("version", "offenders"))
    for row in top.tables("offenders", ("path", "rule", "subject", "size", "sketch")):
        offence = Offence(row.text("path").replace("\\", "/"), row.text("rule"), row.text("subject", ""))
        if offence.rule not in _RECORDED:
            raise row.wrong_type("rule", f"one of {', '.join(_RECORDED)}")
        entry = Entry(row.number("size") if offence.rule in ("lines", "bytes") else 0, row.text("sketch", ""))
        baseline[offence] = min(entry, baseline.get(offence, entry))  # a union merge may keep both sides
    return baseline


def render(baseline: Baseline) -> bytes:
    """One line an offence, with a blank one between: git calls changes to neighbouring lines a conflict."""
    rows = []
    for offence, entry in sorted(baseline.items()):
        fields = {**offence._asdict(), **entry._asdict()}
        pairs = (f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in fields.items() if value)
        rows.append(f"  {{ {', '.join(pairs)} }},\n\n".replace("\x7f", "\\u007f"))
    return _storable(f"{_HEADER}\noffenders = [\n\n{''.join(rows)}]\n").encode()


def record(project: Project, findings: Iterable[Finding], old: Baseline) -> Baseline:
    """Entries for the errors among `findings`. Those that have not changed stay as they were."""
    sketches: dict[str, str] = {}
    baseline = {}
    for finding in findings:
        if finding.severity == "error" and finding.rule in _RECORDED:
            offence, size = _offence(finding), finding.size or 0
            if offence in old and old[offence].size == size:
                baseline[offence] = old[offence]
                continue
            if finding.path not in sketches:
                sketches[finding.path] = "".join(sorted(_line_hashes(project, finding.path))[:_SAMPLES])
            baseline[offence] = Entry(size, sketches[finding.path])
    return baseline


def sift(project: Project, baseline: Baseline, findings: Sequence[Finding], seen: Callable[[Offence], bool]) -> Sifted:
    """Take out the findings that the baseline allows. `seen` tells whether this check would have found an offence."""
    errors = [finding for finding in findings if finding.severity == "error"]
    recorded_as = _match(project, baseline, errors)
    remaining, allowed = [], []
    for finding in findings:
        old = recorded_as.get(_offence(finding)) if finding.severity == "error" else None
        if old is None:
            remaining.append(finding)
        elif (finding.size or 0) > baseline[old].size:
            grown = f" It has grown: the baseline allows {baseline[old].size:,}."
            remaining.append(replace(finding, message=finding.message + grown))
        else:
            allowed.append(finding)
    matched = set(recorded_as.values())
    unseen = {offence: entry for offence, entry in baseline.items() if offence not in matched and not seen(offence)}
    return Sifted(remaining, len(allowed), unseen | record(project, allowed, baseline))


def _match(project: Project, baseline: Baseline, errors: Sequence[Finding]) -> dict[Offence, Offence]:
    """The entry that each offence has, under its own name or one from before a rename. An entry serves once."""
    offences = dict.fromkeys(map(_offence, errors))
    matches = {offence: offence for offence in offences if offence in baseline}
    unknown = [offence for offence in offences if offence not in matches]
    if not unknown:
        return matches
    present = set(map(_storable, project.paths()))
    spare: dict[str, list[Offence]] = defaultdict(list)
    for old in baseline:
        if old not in matches:
            spare[old.path].append(old)
    gone = {path: [baseline[old].sketch for old in olds] for path, olds in spare.items() if path not in present}
    old_names = _old_names(project, sorted({offence.path for offence in unknown}), gone)

    def same_subject(old: Offence, new: Offence) -> bool:
        return old.subject == new.subject

    def subject_is_gone(old: Offence, new: Offence) -> bool:
        return old.rule in _FILE_SUBJECTS and old.subject not in present

    for fits in (same_subject, subject_is_gone):
        for offence in (offence for offence in unknown if offence not in matches):
            entries = spare[old_names.get(offence.path, offence.path)]
            if entry := next((old for old in entries if old.rule == offence.rule and fits(old, offence)), None):
                matches[offence] = entry
                entries.remove(entry)
    return matches


def _old_names(project: Project, paths: Sequence[str], gone: dict[str, list[str]]) -> dict[str, str]:
    """Pairs files with those that are gone, the most alike first. A third of the sampled lines must be left."""
    scored = []
    for path in paths if gone else ():
        hashes = _line_hashes(project, path)
        for old, sketches in gone.items():
            share = max(_share(sketch, hashes) for sketch in sketches)
            if share >= 1 / 3:
                scored.append((-share, os.path.basename(old) != os.path.basename(path), path, old))
    pairs: dict[str, str] = {}
    for _, _, path, old in sorted(scored):
        if path not in pairs and old not in pairs.values():
            pairs[path] = old
    return pairs


def _share(sketch: str, hashes: set[str]) -> float:
    samples = [sketch[start : start + _SAMPLE_DIGITS] for start in range(0, len(sketch), _SAMPLE_DIGITS)]
    return sum(sample in hashes for sample in samples) / max(len(samples), 1)


def _line_hashes(project: Project, path: str) -> set[str]:
    lines = set(map(bytes.strip, (project.read(path) or b"").splitlines()))
    telling = {line for line in lines if len(line) > 3} or lines
    return {f"{zlib.crc32(line) >> 8:0{_SAMPLE_DIGITS}x}" for line in telling}


def _offence(finding: Finding) -> Offence:
    return Offence(_storable(finding.path), finding.rule, _storable(finding.subject))


def _storable(text: str) -> str:
    """TOML has no way to hold the bytes of a file name that is not UTF-8."""
    return text.encode("utf-8", "replace").decode()
