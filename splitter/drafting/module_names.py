"""Keeps the `__module__` of moved definitions, by making them under the old `__name__` or setting it afterwards."""

import ast
import posixpath

from splitter.drafting.context import MoveContext
from splitter.drafting.text import Chunk
from splitter.facts.generated import Generated
from splitter.model.references import Function, When
from splitter.model.statements import decorator_names, string_value
from splitter.model.units import Kind, Unit
from splitter.planning.conflicts import Conflict
from splitter.project.modules import lineage
from splitter.templates import boilerplate


def old_name(context: MoveContext) -> str:
    """Gives the `__name__` that the source's code has seen so far."""
    facts = context.facts
    pins = (facts.units[index].node for index, kind in facts.traits.generated.items() if kind is Generated.PINNED_NAME)
    return next(filter(None, (string_value(getattr(node, "value", None)) for node in pins)), facts.module)


def _keeps_every_name(context: MoveContext) -> bool:
    return bool(context.placement.options.keep_module_names or context.facts.traits.keeps_module_names)


def keeps_module_name(context: MoveContext, unit: Unit) -> bool:
    return _keeps_every_name(context) or _needs_old_name(context, unit)


def _needs_old_name(context: MoveContext, unit: Unit) -> bool:
    """Whether something goes by a unit's `__module__`. For a Django model, only its app matters."""
    traits = context.facts.traits
    return unit.index in traits.named_by_module or (unit.index in traits.named_by_app and _leaves_app(context, unit))


def _leaves_app(context: MoveContext, unit: Unit) -> bool:
    app = _app_of(context, context.source) or posixpath.dirname(context.source.removesuffix("/__init__.py"))
    destination = context.path_of(unit.index)
    return not destination.startswith(f"{app}/") or _app_of(context, destination) not in (app, None)


def _app_of(context: MoveContext, path: str) -> str | None:
    """Finds the innermost folder around a file that looks like a Django app."""
    signs = ("apps.py", "models.py", "models/__init__.py", "migrations/__init__.py")
    folders = (folder for folder in lineage(posixpath.dirname(path)) if posixpath.basename(folder) != "models")
    return next((f for f in folders if any(context.project.read(f"{f}/{sign}") is not None for sign in signs)), None)


def follows_module_name(context: MoveContext, unit: Unit) -> bool:
    """Whether `__name__` in a moved test is left to mean its new module, where other code gets the old value."""
    return unit.index in context.facts.traits.follows_module_name and not keeps_module_name(context, unit)


def is_named_as_source(context: MoveContext, path: str) -> bool:
    """Whether one `__name__ = ...` at the top serves the whole of a new module."""
    is_new = path not in context.existing
    return (
        is_new
        and _keeps_every_name(context)
        and not any(needs_real_module(context, unit) for unit in context.units[path])
    )


def check_kept_names(context: MoveContext) -> Conflict | None:
    """Checks that no moved unit resolves annotations early, in a `__module__` that gets the names only afterwards."""
    traits = context.facts.traits
    early = traits.resolving_at_import if _keeps_every_name(context) else set()
    classes = (context.facts.units[index] for index in traits.made_from_annotations)
    early = early | {
        each.index for each in classes if _would_lack_names(context, each) and _is_made_under_old_name(context, each)
    }
    if not (early := early.intersection(context.placement.destination_of)):
        return None
    unit = context.facts.units[min(early)]
    waiver = f", or give `--allow module-name:{unit.label}`" if unit.index in traits.named_by_module else ""
    message = (
        f"`{unit.label}` resolves a class's annotations as it runs. With `__module__` kept they are looked up in "
        f"{context.source}, which wouldn't have their names yet. Leave it where it is{waiver}."
    )
    return Conflict.about(context.facts, unit, message, "resolves annotations that are looked up in this module")


def with_module_names(context: MoveContext, path: str, placed: list[tuple[Chunk, Unit | None]]) -> list[Chunk]:
    """Gives the chunks with the old `__name__` in force around those that need it, or `__module__` set below them."""
    if is_named_as_source(context, path):
        return [chunk for chunk, _ in placed]
    name, own = context.style.quoted(old_name(context)), boilerplate.OWN_NAME
    why = "# What follows keeps its old `__module__`.\n"
    opening = Chunk(context.style.render(f"{why}{own}, __name__ = __name__, {name}\n"))
    closing = Chunk(context.style.render(f"__name__ = {own}\n"))
    chunks: list[Chunk] = []
    is_open = False
    for chunk, unit in placed:
        kept = unit if unit and keeps_module_name(context, unit) else None
        # A plain function has no need to open a stretch, since one line below it does as well.
        under_old_name = bool(
            kept and not needs_real_module(context, kept) and (is_open or not _is_plain_function(kept))
        )
        is_constant = unit and unit.kind is Kind.ASSIGNMENT and not unit.scan.references
        if is_open != under_old_name and not is_constant:
            is_open = under_old_name
            chunks.append(opening if is_open else closing)
        chunks.append(chunk)
        if kept and not is_open and not is_constant:
            lines = (f"{each}.__module__ = {name}\n" for each in _with_members(kept.node, ""))
            chunks.append(Chunk(context.style.render("".join(lines))))
    return [*chunks, closing] if is_open else chunks


def needs_real_module(context: MoveContext, unit: Unit) -> bool:
    """Whether a class must be made under its new module's name, and can get its old `__module__` afterwards."""
    decorated = isinstance(unit.node, ast.ClassDef) and bool(unit.node.decorator_list)
    quoted = decorated and any(reference.when is When.ANNOTATION for reference in unit.scan.references)
    may_lack_names = quoted and context.path_of(unit.index) not in context.inside
    return (may_lack_names or _would_lack_names(context, unit)) and not _is_made_under_old_name(context, unit)


def _would_lack_names(context: MoveContext, unit: Unit) -> bool:
    """Whether a class that looks into the old module as it is made could find that missing, or without its names."""
    needs_all = context.facts.traits.made_from_annotations.get(unit.index)
    if needs_all is None or context.path_of(unit.index) not in context.inside:
        return needs_all is not None
    named = context.facts.links.annotates.get(unit.index, ())
    return needs_all and any(index < unit.index and not context.stays(index) for index in named)


def _is_made_under_old_name(context: MoveContext, unit: Unit) -> bool:
    """Whether a base or a decorator may go by a class's old `__module__` before a line below could set it."""
    node = unit.node
    has_bases = isinstance(node, ast.ClassDef) and bool(node.bases or node.keywords)
    return _needs_old_name(context, unit) and (has_bases or set(decorator_names(node)) != {"dataclass"})


def _with_members(node: ast.AST, prefix: str) -> list[str]:
    """Lists the dotted names of a definition, and of the plain methods and classes in it."""
    assert isinstance(node, Function | ast.ClassDef)
    inner = node.body if isinstance(node, ast.ClassDef) else []
    plain = [
        each
        for each in inner
        if isinstance(each, ast.ClassDef) or isinstance(each, Function) and not each.decorator_list
    ]
    unmangled = (each for each in plain if not each.name.startswith("__") or each.name in ("__init__", "__post_init__"))
    return [prefix + node.name, *(name for each in unmangled for name in _with_members(each, f"{prefix}{node.name}."))]


def _is_plain_function(unit: Unit) -> bool:
    node = unit.node
    nested = (inner for inner in ast.walk(node) if inner is not node)
    is_plain = isinstance(node, Function) and not node.decorator_list
    return is_plain and not any(isinstance(inner, Function | ast.ClassDef | ast.Lambda) for inner in nested)
