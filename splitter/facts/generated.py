"""Recognising the blocks that an earlier split wrote, so that a module can be split again."""

import ast
from enum import Enum

from splitter.model.units import Unit
from splitter.project.source import Source
from splitter.templates import boilerplate


class Generated(Enum):
    FORWARDER = "forwarder"
    COMPUTED_ALL = "computed __all__"
    SCRIPT_ALIAS = "script alias"
    SCRIPT_PATH = "script path"
    PINNED_NAME = "pinned __name__"


def generated_kind(source: Source, module: str, unit: Unit) -> Generated | None:
    names = set(unit.scan.binds)
    if names & {boilerplate.FORWARDER, boilerplate.COPIES, boilerplate.OWNERS}:
        return Generated.FORWARDER
    if "__name__" in names:
        return Generated.PINNED_NAME
    if not isinstance(unit.node, ast.Assign | ast.If) or unit.entries or (unit.lines > 12 and "__all__" not in names):
        return None
    text = b"".join(source.text(unit.node).split()).replace(b"'", b'"').decode()
    hidden = [
        str(each.value)
        for node in ast.walk(unit.node)
        if isinstance(node, ast.Set)
        for each in node.elts
        if isinstance(each, ast.Constant)
    ]
    if any(text == "".join(boilerplate.computed_all(hidden, owners).split()) for owners in (False, True)):
        return Generated.COMPUTED_ALL
    samples = {
        Generated.FORWARDER: boilerplate.forwarder(True, True).splitlines()[-1],
        Generated.SCRIPT_ALIAS: boilerplate.script_alias(module).partition("_sys")[0],
        Generated.SCRIPT_PATH: boilerplate.script_path(1).partition("_os")[0],
    }
    return next((kind for kind, sample in samples.items() if text.startswith("".join(sample.split()))), None)
