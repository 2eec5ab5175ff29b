"""New text for every file that a move of C or C++ files concerns."""

import os
import posixpath
import re
from collections.abc import Iterator

from splitter.errors import Refusal
from splitter.manifests.new_files import inside
from splitter.project import Project
from splitter.project.changes import FileChange
from splitter.project.includes import C_SUFFIXES, HEADER_SUFFIXES, Include, Included, scan_includes
from splitter.project.source import Edit, splice
from splitter.relocation.route import Route, way_from

_GUARD = re.compile(
    rb"^[ \t]*#[ \t]*(?:ifndef[ \t]+|if[ \t]*![ \t]*defined[ \t(]+)(\w+)[^\n]*\s*#[ \t]*define[ \t]+\1\b", re.M
)


def concerned_files(project: Project, route: Route) -> list[str]:
    """The C and C++ files that move, or hold the old or the new name of one that does."""
    names = {posixpath.basename(path) for pair in route.files.items() for path in pair}
    moved = [path for path in route.files if path.endswith(C_SUFFIXES)]
    return list(dict.fromkeys([*moved, *project.mentioning(*names, suffixes=C_SUFFIXES)]))


def live_includes(data: bytes) -> list[Include]:
    """Those that a compiler reads or looks for. `#if 0` is a way of commenting out."""

    def is_probed(include: Include) -> bool:
        return bool(re.search(rb"__has_include\w*\s*\(\s*.\Z", data[max(include.start - 40, 0) : include.start]))

    return [include for include in scan_includes(data) if include.active or is_probed(include)]


class HeaderMove:
    def __init__(self, project: Project, route: Route, cmake: dict[str, bytes]) -> None:
        """`cmake` holds the CMake files' new text, since an include root may be among what moves."""
        self._project = project
        self._route = route
        gone = (FileChange(old, b"", None) for old in route.files)
        made = (FileChange(new, None, project.read(old)) for old, new in route.files.items())
        builds = (FileChange(route.moved(path), None, text) for path, text in cmake.items())
        self._later = project.after([*gone, *made, *builds])
        self.notes: list[str] = []

    def edited(self) -> dict[str, bytes]:
        """The new bytes of each file that changes, by its old path."""
        guards = dict(self._renamed_guards())
        guarded = self._project.mentioning(*map(bytes.decode, guards), suffixes=C_SUFFIXES) if guards else []
        texts = {}
        for path in dict.fromkeys([*concerned_files(self._project, self._route), *guarded]):
            data = self._project.read(path) or b""
            text = _with_guards(splice(data, self._follow_includes(path, data)), guards)
            if text != data:
                texts[path] = text
        return texts

    def _follow_includes(self, path: str, data: bytes) -> Iterator[Edit]:
        index, includes = self._project.includes, live_includes(data)
        resolved = [(include, index.candidates(include, path)) for include in includes]
        roots = [found[0].root for _, found in resolved if len(found) == 1 and found[0].root is not None]
        for include, found in resolved:
            if len(found) == 1:
                yield from self._follow(path, include, found[0], roots)
            elif any(one.path in self._route.files for one in found):
                raise Refusal(
                    f"`{include.name}` could be {' or '.join(one.path for one in found)}. "
                    "Name the folders that the compiler searches in the setting `include-roots`.",
                    path,
                    include.line,
                )
            elif not found:
                self._check_outsider(path, include)

    def _check_outsider(self, path: str, include: Include) -> None:
        new_path = self._route.moved(path)
        found = self._later.includes.resolve(include, new_path)
        # Under a root that is only likely, a compiler may never look.
        if found and (found.root is None or found.root in self._later.includes.declared_roots):
            message = f"`{include.name}` is from outside the project, but would mean {found.path}. Rename it."
            raise Refusal(message, path, include.line)
        if not include.angled and "/" not in include.name and posixpath.dirname(new_path) != posixpath.dirname(path):
            self.notes.append(
                f"{new_path}:{include.line}: `{include.name}` is not in the tree. See that it is still found."
            )

    def _follow(self, path: str, include: Include, was: Included, roots_in_use: list[str]) -> Iterator[Edit]:
        new_path, target = self._route.moved(path), self._route.moved(was.path)
        if new_path == path and target == was.path and self._later.includes.resolve(include, path) == was:
            return
        if was.root and self._route.moved(was.root) in self._later.includes.declared_roots:
            was = Included(was.path, self._route.moved(was.root))
        for name, angled, root in self._spellings(include, was, new_path, roots_in_use):
            now = self._later.includes.resolve(Include(name, 0, 0, include.line, angled), new_path)
            if now and now.path == target and now.root in (root, None):
                if (name, angled) != (include.name, include.angled):
                    yield Edit(include.start - 1, include.end + 1, os.fsencode(f"<{name}>" if angled else f'"{name}"'))
                return
        raise Refusal(f"no form of `{include.name}` would find {target}. Choose another name.", path, include.line)

    def _spellings(
        self, include: Include, was: Included, includer: str, roots_in_use: list[str]
    ) -> Iterator[tuple[str, bool, str | None]]:
        """The best first. Only a root that this file is known to be compiled with is safe to lean on."""
        target, folder = self._route.moved(was.path), posixpath.dirname(includer)
        relative = way_from(folder, target)
        yield include.name, include.angled, was.root
        if was.root is None and not relative.startswith("../"):
            yield relative, False, None
        own = [] if was.root is None else [was.root]
        climbs = was.root is None and include.name.startswith("../")
        for root in [] if climbs else [*own, *roots_in_use, *self._project.settings.include_roots]:
            if name := inside(target, root):
                yield name, include.angled, root
        yield relative, False, None

    def _renamed_guards(self) -> Iterator[tuple[bytes, bytes]]:
        for old, new in self._route.files.items():
            found = _GUARD.search(self._project.read(old) or b"") if old.endswith(HEADER_SUFFIXES) else None
            guard = _guard_for(found[1].decode(), old, new) if found else None
            if not found or not guard or guard.encode() == found[1]:
                continue
            defines = re.compile(rb"#[ \t]*define[ \t]+(%b|%b)\b" % (found[1], guard.encode()))
            holders = self._project.mentioning(found[1].decode(), guard, suffixes=C_SUFFIXES)
            rivals = (path for path in holders if path != old and defines.search(self._project.read(path) or b""))
            if rival := next(rivals, None):
                self.notes.append(
                    f"{new}: its include guard keeps its name, since {rival} defines the old or the new one."
                )
            else:
                yield found[1], guard.encode()


def _with_guards(data: bytes, guards: dict[bytes, bytes]) -> bytes:
    present = [guard for guard in guards if guard in data]
    return re.sub(rb"\b(%b)\b" % b"|".join(present), lambda found: guards[found[0]], data) if present else data


def _guard_for(guard: str, old: str, new: str) -> str | None:
    """The guard that is made of the new path as this one is of the old; `None` if it is not."""

    def as_macro(parts: list[str]) -> str:
        return re.sub(r"[^A-Za-z0-9]", "_", "/".join(parts)).upper()

    for old_parts, new_parts in (
        (old.split("/"), new.split("/")),
        (posixpath.splitext(old)[0].split("/"), posixpath.splitext(new)[0].split("/")),
    ):
        for dropped in range(len(old_parts)):
            found = re.fullmatch(
                rf"(.*_|){as_macro(old_parts[dropped:])}(_*|_H_*|_INCLUDED?_*|_GUARD_*)", guard.upper()
            )
            if not found:
                continue
            if 0 < dropped == len(old_parts) - 1:  # it is made of the file's name alone
                kept = new_parts[-1:]
            elif old_parts[:dropped] == new_parts[:dropped] and len(new_parts) > dropped:  # from the same root
                kept = new_parts[dropped:]
            else:
                kept = new_parts[dropped - len(old_parts) :]
            middle = as_macro(kept).lower() if guard.islower() else as_macro(kept)
            renamed = guard[: found.end(1)] + middle + guard[found.start(2) :]
            return None if renamed[0].isdigit() else renamed
    return None
