"""Judges a use of something from outside the project, by the table of libraries. What isn't listed may do anything."""

import ast
from collections.abc import Iterable
from typing import NamedTuple

from splitter.facts.sites import Action, Site
from splitter.libraries import Behaviour, Column, behaviour_of, is_listed
from splitter.model.library import LOGGING_METHODS, MUTATING_METHODS, VALUE_METHODS, is_standard
from splitter.model.statements import dotted_parts

SEVERITY = {behaviour: rank for rank, behaviour in enumerate(reversed(Behaviour))}


class Verdict(NamedTuple):
    behaviour: Behaviour
    name: str = ""
    """The name from outside the project that gave rise to it, if it could be traced."""


class OutsideUse(NamedTuple):
    """A place where a statement reads the outside world, or may change it."""

    behaviour: Behaviour
    action: Action
    written: str
    """The callee or object as the statement writes it."""
    name: str
    line: int

    @property
    def names(self) -> tuple[str, ...]:
        """What `--allow KIND:NAME` may call it."""
        return tuple(dict.fromkeys(filter(None, (self.written, self.written.rpartition(".")[2], self.name))))

    @property
    def spelling(self) -> str:
        """The use as a message names it."""
        shapes = {Action.CALL: "`{}()`", Action.DECORATE: "`@{}`", Action.DERIVE: "deriving from `{}`"}
        return shapes.get(self.action, "this use of `{}`").format(self.written)


PURE = Verdict(Behaviour.PURE)
UNTRACED = Verdict(Behaviour.UNKNOWN)


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=lambda verdict: SEVERITY[verdict.behaviour], default=PURE)


def judge(site: Site, name: str) -> Verdict:
    """Judges what a site does with something from outside the project."""
    if site.action is Action.DERIVE:
        return PURE if is_standard(name) else Verdict(behaviour_of(name), name)
    maker = behaviour_of(name.rpartition("()")[0]) if "()" in name else None
    is_variable = is_listed(Column.VARIABLES, name.partition("[]")[0])
    if site.action is Action.DECORATE:
        return Verdict(behaviour_of(name.removesuffix("()")), name)
    if site.action is Action.CALL:
        return Verdict(_behaviour_of_call(site, name, maker), name)
    if site.action is Action.CHANGE:
        return PURE if maker is Behaviour.PURE else Verdict(Behaviour.UNKNOWN, name)
    is_fixed = is_listed(Behaviour.PURE, name) or maker is Behaviour.PURE
    has_state = name.endswith("()") and not is_fixed and (maker is Behaviour.UNKNOWN or not is_standard(name))
    if site.action is Action.HAND_ON and has_state:
        return Verdict(Behaviour.UNKNOWN, name)
    if is_standard(name):
        return Verdict(Behaviour.READS, name) if is_variable else PURE
    if is_listed(Behaviour.UNKNOWN, name):
        return Verdict(Behaviour.UNKNOWN, name)
    return PURE if behaviour_of(name) is Behaviour.PURE else Verdict(Behaviour.READS, name)


def _behaviour_of_call(site: Site, name: str, maker: Behaviour | None) -> Behaviour:
    behaviour = behaviour_of(name)
    if behaviour is not Behaviour.UNKNOWN or not is_standard(name) or is_listed(Behaviour.UNKNOWN, name):
        return behaviour
    if _only_reports(site) and name.startswith(("logging.", "warnings.")):
        return Behaviour.PURE
    method = name.rpartition(".")[2]
    is_plain_value = maker is Behaviour.PURE or (maker is Behaviour.READS and method not in MUTATING_METHODS)
    return Behaviour.PURE if is_plain_value and method in VALUE_METHODS else behaviour


def is_harmless_method(site: Site) -> bool:
    """A method of an object that can't be traced is taken for a string's or a container's, if it has such a name."""
    return isinstance(site.node, ast.Attribute) and (site.node.attr in VALUE_METHODS or _only_reports(site))


def _only_reports(site: Site) -> bool:
    """Whether a function logs or warns. Few constructors and decorators would be harmless if that counted."""
    return site.code.node is not None and "".join(dotted_parts(site.node)[-1:]) in LOGGING_METHODS
