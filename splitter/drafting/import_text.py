"""Writes the import statements that meet requests."""

from collections.abc import Sequence

from splitter.drafting.context import MoveContext
from splitter.drafting.copying import Copier
from splitter.drafting.optional_imports import optional_imports
from splitter.drafting.requests import ImportRequest
from splitter.model.bindings import Presence
from splitter.model.needed_imports import needed_origins
from splitter.model.references import Reference
from splitter.rewrite.rendering import sort_key


def late_imports(
    context: MoveContext,
    path: str,
    requests: dict[ImportRequest, list[Reference]],
    comment: str = "",
    for_checkers: bool = False,
) -> str:
    """Writes the imports for some requests that are not met at the top of their module."""
    copier = Copier(context, path)
    for request, references in requests.items():
        if request.provider is None:
            copier.add(needed_origins(context.facts.bindings, request.name, references))
    copied = "".join(copy.text for copy in copier.copies())
    if comment:
        copied = "".join(
            line.rstrip("\n") + comment + "\n" if line.startswith(("from", "import")) else line
            for line in copied.splitlines(True)
        )
    shared = [request for request in requests if request.provider]
    return copied + shared_imports(context, path, shared, comment, for_checkers=for_checkers)


def shared_imports(
    context: MoveContext,
    path: str,
    requests: list[ImportRequest],
    comment: str = "",
    in_order: Sequence[str] = (),
    for_checkers: bool = False,
) -> str:
    """Writes the imports of what other modules of the change define."""
    text = maybe = ""
    providers = {request.provider or "" for request in requests}
    for provider in in_order or sorted(providers, key=lambda each: context.module_text(path, each)):
        own = sorted((each for each in requests if each.provider == provider), key=lambda each: sort_key(each.name))
        if whole := [request for request in own if request.whole_module]:
            is_read = any(request.uses for request in whole)
            text += context.import_module(path, provider, comment if is_read else "  # noqa: F401 (must run first)")
        module, certain, attempted = context.module_text(path, provider), [], {}
        for request in (request for request in own if not request.whole_module):
            theirs = request.original or context.local_name(provider, request.name)
            ours = context.local_name(path, request.name)
            clause = ours if ours == theirs else f"{theirs} as {ours}"
            if context.facts.bindings.presence.get(request.name) is Presence.MAYBE and not for_checkers:
                attempted[request.name] = clause
            else:
                certain.append(clause)
        maybe += optional_imports(context, module, attempted)
        note = comment or ("  # noqa: F401 (fixtures)" if any(request.is_fixture for request in own) else "")
        text += context.style.from_import(module, certain, note) if certain else ""
    return text + ("\n" if text and maybe else "") + maybe
