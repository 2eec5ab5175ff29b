"""The front door of import rewriting: the project's other files follow the code to its new homes."""

from splitter.moving.forwarding import Forwarding
from splitter.moving.importers import ImporterEditor, NewHomes
from splitter.moving.pieces import Wiring
from splitter.project.source import Edit


def follow_moved_names(wiring: Wiring, forwarding: Forwarding) -> tuple[dict[str, list[Edit]], list[str]]:
    """The edits for each importer, and a note for each reason that some were left at the old path."""
    site = wiring.site
    homes = NewHomes(wiring, forwarding)
    edits: dict[str, list[Edit]] = {}
    kept: dict[str, list[str]] = {}
    for importer in site.facts.outside.importers:
        if importer.path == site.source or site.project.settings.excludes(importer.path):
            continue
        editor = ImporterEditor(homes, importer)
        if found := editor.edits():
            edits[importer.path] = found
        if editor.kept_because:
            kept.setdefault(editor.kept_because, []).append(importer.path)
    notes = [
        f"{paths[0]}{f' and {len(paths) - 1} more files' if paths[1:] else ''} still import{'' if paths[1:] else 's'} "
        f"from {site.facts.module}, because {reason}."
        for reason, paths in kept.items()
    ]
    return edits, notes
