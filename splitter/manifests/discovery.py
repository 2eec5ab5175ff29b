"""Build tools that find a project's code by its name, and must be told of any that lands elsewhere."""

import posixpath
import re
import tomllib

from splitter.manifests.document import Setting, SettingsFile, decoded
from splitter.manifests.new_files import NewFiles, joined, top_part


def follow_discovery(document: SettingsFile, files: NewFiles, backend: str) -> None:
    """Lists new top-level modules for Hatch, Poetry, Flit and uv, which ship only the one with the project's name."""
    told = r"hatch\.build\.(targets\.wheel\.)?(packages|include|only-include)|poetry\.packages.*"
    if any(re.fullmatch(told, ".".join(setting.key)) for setting in document.settings):
        return
    keys = ("flit.module.name", "flit.metadata.module", "uv.build-backend.module-name", "project.name", "poetry.name")
    named = next((found for key in keys if (found := document.find(*key.split("."))) and found.entries), None)
    if not named:
        return
    name = re.sub(r"[-.]", "_", named.texts[0]).lower() if named.key[-2] in ("project", "poetry") else named.texts[0]
    shipped = name.partition(".")[0]
    for root in ("", "src"):
        base = joined(document.folder, root)
        origins = [path for path in files.of if top_part(path, base).removesuffix(".py") == shipped]
        paths = [path for origin in origins for path in (origin, *files.of[origin]) if path not in files.gone]
        tops = sorted({top_part(path, base) for path in paths} - {""})
        if any(top.removesuffix(".py") != shipped for top in tops):
            _list_tops(document, files, backend, named, [posixpath.join(root, top) for top in tops])


def _list_tops(document: SettingsFile, files: NewFiles, backend: str, named: Setting, paths: list[str]) -> None:
    if backend in ("poetry", "hatchling"):
        document.understood += paths
    if backend == "poetry":
        parts = (posixpath.split(path) for path in paths)
        listed = ", ".join(f'{{ include = "{top}"' + (f', from = "{root}" }}' if root else " }") for root, top in parts)
        add_to_table(document, files, "tool.poetry", f"packages = [{listed}]".encode())
    elif backend == "hatchling":
        add_to_table(document, files, "tool.hatch.build.targets.wheel", b"packages = " + document.listed(paths))
    elif len(paths) == 1 and named.key[-2] not in ("project", "poetry"):
        document.replace_entry(named.entries[0], [posixpath.basename(paths[0]).removesuffix(".py")])
    else:
        files.notes.append(
            f"{document.where(named.value[0])}: {backend} ships only `{named.texts[0]}`, but the code is now in "
            f"{', '.join(paths)}. Keep it in one package of that name, or the wheel will lack some of it."
        )


def add_to_table(document: SettingsFile, files: NewFiles, table: str, line: bytes) -> None:
    """Put a line first in a TOML table, which is made if it is not there."""
    if header := re.search(rb"^([ \t]*)\[%b\][^\r\n]*" % re.escape(table.encode()), document.data, re.M):
        data = document.data[: header.end()] + document.newline + header[1] + line + document.data[header.end() :]
    else:
        data = document.newline.join([document.data.rstrip(), b"", f"[{table}]".encode(), line, b""])
    try:
        tomllib.loads(data.decode("utf-8-sig"))
    except (ValueError, RecursionError):
        # A table that was written inline or with dotted keys can't have a header too.
        advice = f"Add `{decoded(line)}` to `{table}`, or the wheel will lack some code."
        files.notes.append(f"{document.path}: splitter can't add a setting to this file as it is written. {advice}")
    else:
        document.data = data
