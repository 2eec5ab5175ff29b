"""Recognises the blocks that an earlier split wrote, so that a module can be split again."""

import ast
import re
from enum import Enum

from splitter.model.statements import string_value
from splitter.model.units import Unit
from splitter.project.source import Source
from splitter.templates import boilerplate


class Generated(Enum):
    FORWARDER = "forwarder"
    COMPUTED_ALL = "computed __all__"
    MORE_NAMES = "computed addition to __all__"
    REEXPORTED = "tuple of re-exports"
    SCRIPT_ALIAS = "script alias"
    SCRIPT_PATH = "script path"
    PINNED_NAME = "pinned __name__"


def generated_kind(source: Source, module: str, unit: Unit) -> Generated | None:
    names, node = set(unit.scan.binds), unit.node
    if names & {boilerplate.FORWARDER, boilerplate.COPIES, boilerplate.OWNERS}:
        return Generated.FORWARDER
    if "__name__" in names:
        return Generated.PINNED_NAME
    if names == {boilerplate.REEXPORTED} and isinstance(node, ast.Assign) and isinstance(node.value, ast.Tuple):
        return Generated.REEXPORTED if all(isinstance(each, ast.Name) for each in node.value.elts) else None
    if names == {"__all__"} and isinstance(getattr(node, "value", None), ast.ListComp):
        forms = {Generated.COMPUTED_ALL: boilerplate.computed_all, Generated.MORE_NAMES: boilerplate.more_names}
        texts = (
            (kind, form(hidden_submodules(unit), owners)) for kind, form in forms.items() for owners in (False, True)
        )
        return next((kind for kind, text in texts if ast.dump(node) == ast.dump(ast.parse(text).body[0])), None)
    if not isinstance(node, ast.Assign | ast.If) or unit.entries or unit.lines > 12:
        return None
    text = re.sub(r"#.*|\s", "", source.text(node).decode()).replace("'", '"')
    samples = {
        Generated.FORWARDER: boilerplate.forwarder(True, True).splitlines()[-1],
        Generated.SCRIPT_ALIAS: boilerplate.script_alias(module).partition("_sys")[0],
        Generated.SCRIPT_PATH: boilerplate.script_path(1).partition("_os")[0],
    }
    own_folder = Generated.SCRIPT_PATH, boilerplate.own_folder_path().partition("_os")[0]
    return next(
        (kind for kind, sample in (*samples.items(), own_folder) if text.startswith(re.sub(r"#.*|\s", "", sample))),
        None,
    )


def hidden_submodules(unit: Unit) -> list[str]:
    """Lists the names that a computed `__all__` leaves out."""
    sets = (node for node in ast.walk(unit.node) if isinstance(node, ast.Set))
    return [name for node in sets for element in node.elts if (name := string_value(element))]
