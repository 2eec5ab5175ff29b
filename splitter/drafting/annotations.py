"""Meets the rules about types that a project's linter applies to each file alone, and that a split can set off."""

from collections import defaultdict
from dataclasses import replace

from splitter.drafting.context import MoveContext
from splitter.drafting.requests import ImportRequest, ImportRequests
from splitter.model.library import is_standard
from splitter.model.statements import postpones_annotations
from splitter.project.modules import top_of

_EXEMPT = ("typing", "typing_extensions")
_UNUSED_PRIVATE_TYPE = {
    "TypeVar": "PYI018",
    "ParamSpec": "PYI018",
    "TypeVarTuple": "PYI018",
    "Protocol": "PYI046",
    "TypeAlias": "PYI047",
    "TypedDict": "PYI049",
}


def shared_type_rules(context: MoveContext, path: str) -> list[str]:
    """Lists ruff's rules that would call a private type unused, because all its users are in other modules."""
    if not context.tools.ruff:
        return []
    units = context.units[path]
    elsewhere = context.facts.names_read - {reference.name for unit in units for reference in unit.scan.references}
    shared = (unit for unit in units if unit.label.startswith("_") and unit.label in elsewhere)
    words = {(each.name, *each.attributes)[-1] for unit in shared for each in unit.scan.references}
    codes = {code for word, code in _UNUSED_PRIVATE_TYPE.items() if word in words}
    return sorted(filter(context.tools.enables, codes))


def with_annotation_imports(context: MoveContext, requests: ImportRequests) -> ImportRequests:
    """Marks the requests that ruff's TC001 to TC003 would report, and that nothing needs at run time."""
    found = _annotation_only(context, requests)
    by_module = {
        path: tuple(replace(request, is_for_annotations=True) if request in found else request for request in own)
        for path, own in requests.by_module.items()
    }
    return replace(requests, by_module=by_module)


def _annotation_only(context: MoveContext, requests: ImportRequests) -> set[ImportRequest]:
    facts = context.facts
    if not context.tools.ruff or not postpones_annotations(facts.source.tree):
        return set()
    found: set[ImportRequest] = set()
    for path in context.destinations:
        by_module: dict[str, list[ImportRequest]] = defaultdict(list)
        for request in (request for request in requests.by_module[path] if not request.is_for_checkers):
            origins = facts.bindings.imported.get(request.name, [])
            if request.provider:
                by_module[context.names[request.provider]].append(request)
            elif len(origins) == 1 and not origins[0].guard and origins[0].alias.name != "*":
                by_module[origins[0].module].append(request)
        for module, own in by_module.items():
            # The rules spare a module that is imported at run time anyway.
            if top_of(module) not in _EXEMPT and all(_can_wait(context, each) for each in own):
                found.update(own if context.tools.enables(_rule(context, module)) else ())
    return found


def _can_wait(context: MoveContext, request: ImportRequest) -> bool:
    is_annotation = len(request.annotations) == len(request.uses) > 0 and not request.at_import
    return is_annotation and not any(map(context.facts.is_needed_at_run_time, request.references))


def _rule(context: MoveContext, module: str) -> str:
    if is_standard(module):
        return "TC003"
    return (
        "TC001" if module in context.names.values() or context.project.modules.find(module, context.source) else "TC002"
    )
