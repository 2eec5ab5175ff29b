"""Files with one rule a line: `CODEOWNERS`, `.gitattributes` and `MANIFEST.in`."""

import posixpath
import re

from splitter.manifests.document import ListedName, Setting, SettingsFile, decoded
from splitter.manifests.new_files import FILE_GLOB, GITIGNORE, GLOB, Dialect, NewFiles, inside
from splitter.manifests.tools import follow_list

_LINE = re.compile(rb"^[ \t]*((?:\\ |[^\s#])+)([^#\r\n]*?)(?=[ \t]*(?:#|\r|$))", re.M)
_SECTION = re.compile(rb"^(?=\^?\[[^\]\n]{2,}\](?:\[\d+\])?(?:\s|$))", re.M)


def scan_lines(data: bytes) -> list[Setting]:
    """Reads each line as a setting: its first word is the name, and the others are its entries."""
    found = []
    for line in _LINE.finditer(data):
        words = re.compile(rb"\S+").finditer(data, *line.span(2))
        entries = tuple(ListedName(decoded(word[0]), word.span(), word.span(), b" ") for word in words)
        name = ListedName(decoded(line[1]), line.span(1), (line.start(1), line.end()), b"\n")
        found.append(Setting((name.text,), name, entries, line.span(2), "words"))
    return found


def follow_attributes(document: SettingsFile, files: NewFiles) -> None:
    dialect = Dialect(_has_attributes, "/**")
    for rule in reversed(document.settings):
        document.understood.append(rule.name.text)
        document.replace_entry(rule.name, files.follow_patterns([rule.name.text], document.folder, dialect)[0])


def _has_attributes(pattern: str, path: str) -> bool:
    """Whether a `.gitattributes` pattern matches a file. One that matches a folder says nothing of its files."""
    return FILE_GLOB.matches(pattern.lstrip("/"), path if "/" in pattern else posixpath.basename(path))


def follow_owners(document: SettingsFile, files: NewFiles) -> None:
    """Updates a CODEOWNERS file, section by section, since each of GitLab's has its own owners for a file."""
    sections = [SettingsFile(document.path, text, scan_lines) for text in _SECTION.split(document.data)]
    for section in sections:
        section.newline, section.understood = document.newline, document.understood
        _follow_section(section, files)
    document.data = b"".join(section.data for section in sections)


def _follow_section(document: SettingsFile, files: NewFiles) -> None:
    """Gives new files their origins' owners. The last matching rule decides, so a new one goes below any rival."""
    base = re.sub(r"(^|/)(\.github|\.gitlab|docs)$", "", document.folder)

    def deciding(path: str) -> Setting | None:
        relative = inside(path, base) or ""
        return next((rule for rule in reversed(document.settings) if _owns(rule.name.text, relative)), None)

    owners = {origin: rule for origin in files.of if (rule := deciding(origin))}
    for rule in reversed(document.settings):
        document.understood.append(rule.name.text)
        names_a_file = any(rule.name.text.endswith(posixpath.basename(origin)) for origin in files.of)
        followed = files.follow_patterns([rule.name.text], base, Dialect(_owns, "/"))[0]
        document.replace_entry(rule.name, followed if names_a_file else files.moved_pattern(rule.name.text, base))
    for origin, old in owners.items():
        for new_file in files.of[origin]:
            new = deciding(new_file)
            if not inside(new_file, base) or (new and new.texts == old.texts):
                continue
            is_by_folder = not old.name.text.endswith(posixpath.basename(origin))
            if new and is_by_folder and new.name.text.strip("*/") and not _owns(new.name.text, origin):
                now, was = " ".join(new.texts) or "nobody", " ".join(old.texts) or "nobody"
                files.notes.append(f"{document.path}: {new_file} belongs to {now}; {origin} belonged to {was}.")
                continue
            same = [rule for rule in document.settings if rule.texts == old.texts and rule.value <= old.value]
            last = max([*same[-1:], *filter(None, [new])] or document.settings, key=lambda rule: rule.value)
            pattern = files.pattern_for(origin, new_file, base, GITIGNORE, like="/").replace(" ", "\\ ")
            document.insert_after(last.name, [" ".join([pattern, *old.texts]).encode(errors="surrogateescape")])


def _owns(pattern: str, path: str) -> bool:
    """Whether a CODEOWNERS pattern matches: as in `.gitignore`, except that `folder/*` leaves out subfolders."""
    if _SECTION.match(pattern.encode(errors="surrogateescape")):
        return False
    return FILE_GLOB.matches(pattern.lstrip("/"), path) if pattern.endswith("/*") else GITIGNORE.matches(pattern, path)


def follow_manifest(document: SettingsFile, files: NewFiles) -> None:
    for command in reversed(document.settings):
        word = command.name.text
        if word in ("include", "exclude"):
            texts = files.follow_patterns(command.texts, document.folder, FILE_GLOB)
            if any(texts):
                follow_list(document, command, files, document.folder, FILE_GLOB)
            else:
                document.replace_entry(command.name, [])
        elif word in ("graft", "prune", "recursive-include", "recursive-exclude") and command.entries:
            folder, *names = command.texts
            followed = files.moved_pattern(folder, document.folder)
            patterns = [f"{kept.rstrip('/')}/**/{name}" for kept in followed for name in names or ["*"]]
            groups = files.follow_patterns(patterns, document.folder, GLOB._replace(folder=None))
            added = [text for group in groups for text in group if "*" not in text]
            verb = "include" if word in ("graft", "recursive-include") else "exclude"
            document.understood += command.texts
            document.insert_after(command.name, [f"{verb} {text}".encode() for text in dict.fromkeys(added)])
            document.replace_entry(command.entries[0]._replace(whole=command.name.whole, separator=b"\n"), followed)
