"""The import statements that meet wants."""

from splitter.analysis.bindings import Presence
from splitter.analysis.references import Reference
from splitter.moving.copying import Copier, needed_origins
from splitter.moving.site import Site
from splitter.moving.spelling import optional, sort_key
from splitter.moving.wants import Binding, Want


def late_imports(site: Site, path: str, wants: dict[Want, list[Reference]], comment: str = "") -> str:
    """The imports that meet some wants, wherever they are written."""
    copier = Copier(site, path)
    for want, references in wants.items():
        if want.home is None:
            copier.add(needed_origins(site, want.name, references))
    copied = "".join(copy.text for copy in copier.copies())
    if comment:
        copied = "".join(
            line.rstrip("\n") + comment + "\n" if line.startswith(("from", "import")) else line
            for line in copied.splitlines(True)
        )
    return copied + shared_imports(site, path, [want for want in wants if want.home], comment)


def shared_imports(
    site: Site, path: str, wants: list[Want], comment: str = "", in_order: list[str] | None = None
) -> str:
    """Imports of what other modules of the change define."""
    text = maybe = ""
    for home in in_order or sorted({want.home or "" for want in wants}, key=lambda home: site.spell(path, home)):
        own = sorted((want for want in wants if want.home == home), key=lambda want: sort_key(want.name))
        certain = []
        for want in own:
            unsure = (
                site.facts.bindings.presence.get(want.name) is Presence.MAYBE and want.binding is not Binding.TYPING
            )
            if want.whole_module:
                text += site.import_module(path, home, comment if want.uses else "  # noqa: F401 (it must run first)")
            elif unsure:
                maybe += optional(site.style.from_import(site.spell(path, home), [want.name]))
            else:
                certain.append(f"{want.original} as {want.name}" if want.original else want.name)
        note = comment or ("  # noqa: F401 (fixtures)" if any(want.is_fixture for want in own) else "")
        text += site.style.from_import(site.spell(path, home), certain, note) if certain else ""
    return text + ("\n" if text and maybe else "") + maybe
