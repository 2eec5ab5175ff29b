"""Finds where a definition, or a line of an older version, is in the working tree."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from splitter.carry.blocks import Block
from splitter.carry.merging import differences
from splitter.carry.snapshot import Outlines, Snapshot
from splitter.carry.tracing import Trace, Tracer
from splitter.errors import SplitterError, UsageError, suggestion
from splitter.history.repository import Repository, RevisionFiles
from splitter.project import Project

_DEFINED = re.compile(rb"^[ \t]*(?:async[ \t]+)?(?:def|class)[ \t]+(\w+)|^(\w+)[ \t]*[:=]", re.M)


class NotFound(SplitterError):
    kind = "not-found"


@dataclass(frozen=True)
class Place:
    path: str
    line: int
    name: str
    """The definition that holds the line."""
    module: str
    changed: bool = False
    """The old line was itself edited or removed, so this is the nearest one."""
    was: str | None = None
    """`FILE:LINE at REV`, when an older version was asked about."""


def find_name(project: Project, name: str) -> list[Place]:
    now = Snapshot(project, Outlines(), project)
    return [_place(now, block, block.line) for block in _definitions(now, name, "")]


def follow_name(project: Project, repository: Repository, name: str, revision: str) -> list[Place]:
    """Where the definitions that had this name are now, even under another."""
    tracer = _tracer(project, repository, revision)
    olds = _definitions(tracer.old, name, f" at {revision}")
    found = [(old, new) for old in olds if (new := tracer.trace(old.path).counterpart(old))]
    if not found:
        raise NotFound(f"`{name}` was here at {revision}, and is not in the working tree.", olds[0].path, olds[0].line)
    return [_place(tracer.new, new, new.line, was=f"{old.path}:{old.line} at {revision}") for old, new in found]


def follow_line(project: Project, repository: Repository, file: str, line: int, revision: str) -> Place:
    tracer = _tracer(project, repository, revision)
    path = _match_path(project, tracer.old.paths(), file, revision)
    module = tracer.old.module(path)
    if not 1 <= line <= module.source.line_count:
        had = f"this file had {module.source.line_count} lines at {revision}."
        raise UsageError(f"{had} Give the revision that ran with --at.", path, line)
    was = f"{path}:{line} at {revision}"
    text = module.source.line(line)
    offset = module.source.line_starts[line - 1] + len(text) - len(text.lstrip())
    holders = list(_holders(module.root, offset))
    trace = tracer.trace(path)
    for old in reversed(holders):
        # A member or entry that is gone is not to be found in what is left of its container.
        new = trace.counterpart(old) or _same_import(tracer, trace, old)
        if new is None and old.kind in ("comment", "frame"):
            continue
        if new is None:
            message = f"`{old.title}`, which held this line at {revision}, is not in the working tree."
            raise NotFound(message, path, line)
        number, changed = _same_line(old, new, line)
        return _place(tracer.new, new, number, changed, was)
    raise NotFound(f"this line held no code at {revision}.", path, line)


def last_revision_with(project: Project, repository: Repository, file: str) -> str:
    """`HEAD`, or for a file that is gone, the last commit that had it."""
    repository.resolve("HEAD")
    tails = _tails(project, file)
    for tail in tails:
        if repository.entries("HEAD", [tail]):
            return "HEAD"
        if commit := repository.text("rev-list", "--first-parent", "-1", "HEAD", paths=[tail]):
            return repository.resolve(f"{commit}^")[:12]
    return "HEAD"


def _tracer(project: Project, repository: Repository, revision: str) -> Tracer:
    files, outlines = RevisionFiles(repository, revision), Outlines()
    changed = set(repository.names("diff", "--name-only", "--no-renames", "-z", files.commit, "--"))
    differing = [path for path in project.python_paths if path not in files.entries or path in changed]
    old, new = (Snapshot(each, outlines, project) for each in (files, project))
    return Tracer(old, new, {path: path for path in differing}, {})


def _definitions(snapshot: Snapshot, name: str, when: str) -> list[Block]:
    parts = re.split(r"[.:]+", name)
    if not all(part.isidentifier() for part in parts):
        raise UsageError(f"`{name}` is neither a name nor FILE:LINE.")
    paths = [path for path in snapshot.paths() if path.endswith(".py")]
    found = list(_by_dotted_path(snapshot, parts, paths)) or list(_by_search(snapshot, parts, paths))
    if not found:
        known = {b"".join(groups).decode() for path in paths for groups in _DEFINED.findall(snapshot.read(path) or b"")}
        raise NotFound(f"nothing is defined as `{name}`{when}.{suggestion(parts[-1], known - {parts[-1]})}")
    return list(dict.fromkeys(found))


def _by_dotted_path(snapshot: Snapshot, parts: list[str], paths: list[str]) -> Iterator[Block]:
    """A name under a module, which may be given without its packages, and need not still have the name."""
    for cut in range(len(parts) - 1, 0, -1):
        module = ".".join(parts[:cut])
        stem = "/" + module.replace(".", "/")
        for path in (path for path in paths if f"/{path}".endswith((f"{stem}.py", f"{stem}/__init__.py"))):
            meaning = snapshot.meaning(path, parts[cut])
            if block := snapshot.definition(meaning):
                yield from _members(snapshot, block, parts[cut + 1 :])


def _by_search(snapshot: Snapshot, parts: list[str], paths: list[str]) -> Iterator[Block]:
    """Top-level names before methods. Leading parts that name no definition are taken for an old module."""
    for cut in range(len(parts)):
        word = re.compile(rb"\b%b\b" % parts[cut].encode())
        texts = ((path, snapshot.read(path) or b"") for path in paths)
        modules = [
            snapshot.module(path)
            for path, text in texts
            if parts[cut].encode() in text and word.search(text) and snapshot.parses(path)
        ]
        tops = [module.definitions[parts[cut]] for module in modules if parts[cut] in module.definitions]
        tops = [block for block in tops if not block.is_optional_import] or tops
        found = [member for block in tops for member in _members(snapshot, block, parts[cut + 1 :])]
        if not tops and len(parts) == 1:
            classes = (block for module in modules for block in module.blocks if block.is_class)
            found = [member for block in classes for member in block.children if parts[0] in member.names]
        if found or any(block.is_class for block in tops):
            yield from found
            return


def _members(snapshot: Snapshot, block: Block, names: list[str], seen: tuple[Block, ...] = ()) -> Iterator[Block]:
    """The member that some names lead to, which may have moved to a base class."""
    if not names:
        yield block
    elif block.is_class and block not in seen:
        own = next((child for child in block.children if names[0] in child.names), None)
        inherited = (
            found for base in snapshot.bases_of(block) for found in _members(snapshot, base, names, (*seen, block))
        )
        if found := next(_members(snapshot, own, names[1:]) if own else inherited, None):
            yield found


def _tails(project: Project, file: str) -> list[str]:
    """What a path from a traceback may be in this project, the longest first."""
    parts = [part for part in file.replace("\\", "/").split("/") if part not in ("", ".", "..")]
    tails = ["/".join(parts[start:]) for start in range(len(parts))]
    try:
        return [project.relative(file), *tails] if parts else []
    except UsageError:
        return tails


def _match_path(project: Project, paths: list[str], file: str, revision: str) -> str:
    paths = [path for path in paths if path.endswith((".py", ".pyi"))]
    tails = _tails(project, file)
    if tails and tails[0] in paths:
        return tails[0]
    for tail in tails:
        matches = [tail] if tail in paths else [path for path in paths if path.endswith(f"/{tail}")]
        if len(matches) > 1:
            raise UsageError(f"`{file}` could be {' or '.join(matches[:5])}. Give more of its path.")
        if matches:
            return matches[0]
    raise UsageError(f"there was no Python file `{file}` at {revision}.{suggestion(file, paths)}")


def _holders(block: Block, offset: int) -> Iterator[Block]:
    """The blocks around an offset, the outermost first. A blank line goes with what follows it."""
    parts = [*block.children, block.body.tail] if block.body and offset >= block.body.head.end else []
    if child := next((child for child in parts if offset < child.end), None):
        yield child
        yield from _holders(child, offset)


def _same_import(tracer: Tracer, trace: Trace, old: Block) -> Block | None:
    if old.kind != "import":
        return None
    names = {imported.name for imported in tracer.old.module(old.path).imports_in(old)}
    for module in map(tracer.new.module, trace.locations):
        if imported := next((each for each in module.imports if each.name in names), None):
            return module.block_of(imported)
    return None


def _same_line(old: Block, new: Block, line: int) -> tuple[int, bool]:
    """The matching line, and whether it differs."""
    (old_first, before), (new_first, after) = (_numbered(block) for block in (old, new))
    index, shift = max(line - old_first, 0), 0
    for start, end, first, last in differences(before, after):
        if start <= index < end:
            nearest = min(first + index - start, max(last - 1, first))
            return new_first + min(nearest, len(after) - 1), True
        shift = last - end if end <= index else shift
    return new_first + index + shift, False


def _numbered(block: Block) -> tuple[int, list[bytes]]:
    return block.source.line_at(block.start), [line.strip().rstrip(b",") for line in block.raw.splitlines()]


def _place(snapshot: Snapshot, block: Block, line: int, changed: bool = False, was: str | None = None) -> Place:
    return Place(block.path, line, block.title, snapshot.modules.name_of(block.path), changed, was)
