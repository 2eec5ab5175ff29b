"""The import statements that meet wants."""

from splitter.drafting.context import MoveContext
from splitter.drafting.copying import Copier, needed_origins
from splitter.drafting.requests import ImportPosition, ImportRequest
from splitter.model.bindings import Presence
from splitter.model.references import Reference
from splitter.rewrite.rendering import optional, sort_key


def late_imports(
    context: MoveContext, path: str, requests: dict[ImportRequest, list[Reference]], comment: str = ""
) -> str:
    """The imports that meet some wants, wherever they are written."""
    copier = Copier(context, path)
    for request, references in requests.items():
        if request.home is None:
            copier.add(needed_origins(context, request.name, references))
    copied = "".join(copy.text for copy in copier.copies())
    if comment:
        copied = "".join(
            line.rstrip("\n") + comment + "\n" if line.startswith(("from", "import")) else line
            for line in copied.splitlines(True)
        )
    return copied + shared_imports(context, path, [request for request in requests if request.home], comment)


def shared_imports(
    context: MoveContext, path: str, requests: list[ImportRequest], comment: str = "", in_order: list[str] | None = None
) -> str:
    """Imports of what other modules of the change define."""
    text = maybe = ""
    for home in in_order or sorted(
        {request.home or "" for request in requests}, key=lambda home: context.spell(path, home)
    ):
        own = sorted(
            (request for request in requests if request.home == home), key=lambda request: sort_key(request.name)
        )
        certain = []
        for request in own:
            unsure = (
                context.facts.bindings.presence.get(request.name) is Presence.MAYBE
                and request.binding is not ImportPosition.TYPING
            )
            if request.whole_module:
                text += context.import_module(
                    path, home, comment if request.uses else "  # noqa: F401 (it must run first)"
                )
            elif unsure:
                maybe += optional(context.style.from_import(context.spell(path, home), [request.name]))
            else:
                certain.append(f"{request.original} as {request.name}" if request.original else request.name)
        note = comment or ("  # noqa: F401 (fixtures)" if any(request.is_fixture for request in own) else "")
        text += context.style.from_import(context.spell(path, home), certain, note) if certain else ""
    return text + ("\n" if text and maybe else "") + maybe
