"""Finds the tasks of a queue such as Celery, which names each after the module that defines it."""

import ast
import re
from collections.abc import Iterator

from splitter.facts.findings import Precaution, pin
from splitter.facts.handovers import Handover, Handovers
from splitter.facts.module import ModuleFacts
from splitter.libraries import Column, is_listed
from splitter.model.library import is_standard
from splitter.model.references import Function, Use
from splitter.model.statements import decorator_names, last_name
from splitter.model.units import Kind
from splitter.project.risks import Risk, RiskKind

_DECORATORS = {"task", "shared_task", "periodic_task", "actor", "job"}
"""Names under which task queues, known or not, file a function by its `__module__`."""
_MAY_MAKE_A_TASK = re.compile(rb"(?:task|actor|job)\b")
_MAKES_A_TASK = re.compile(rb"(?m)^[^@\n]*(?:\.task|shared_task)\(")
_INNER_DECORATOR = re.compile(rb"@(?<=[ \t]@)[\w.]*(?:task|actor|job)\b")


def reads_module(name: str) -> bool:
    return is_listed(Column.READS_MODULE, name) and not is_listed(Column.NEEDS_PACKAGE, name)


def is_queue(handover: Handover) -> bool:
    """Whether a call is known to go by the `__module__` of its argument, as `app.task(bind=True)(send)` does."""
    has_options = isinstance(getattr(handover.receiver, "func", None), ast.Call)
    return any(reads_module(name.removesuffix("()") if has_options else name) for name in handover.foreign)


def tasks_from_variables(facts: ModuleFacts, handovers: Handovers) -> Iterator[int]:
    """Yields the lines that make a task of whatever function a variable holds, as a loop over several does."""
    data, defined = facts.source.data, facts.bindings.defined
    mentioning = (unit for unit in facts.code if data.find(b"task(", unit.start, unit.end) >= 0)
    for unit in (unit for unit in mentioning if _MAKES_A_TASK.search(data, unit.start, unit.end)):
        for call in (node for node in ast.walk(unit.node) if isinstance(node, ast.Call) and node.args):
            given = facts.units[defined[name][-1]].kind if (name := last_name(call.args[0])) in defined else None
            if name and given is not Kind.FUNCTION and is_queue(handovers.of(facts.path, call, Use.ARGUMENT)):
                yield call.lineno


def files_by_module(handover: Handover) -> bool:
    """Whether a decorator or base is known to go by `__module__`, or has a queue's name and can't be read."""
    keywords = (each for each in getattr(handover.receiver, "keywords", ()) if each.arg in ("name", "actor_name"))
    is_named = any(ast.unparse(each.value) != "None" for each in keywords)
    if is_named and not any(name.startswith("huey.") for name in handover.foreign):
        return False
    is_unread = not all(map(is_standard, handover.foreign)) or not (handover.foreign or handover.code)
    looks_like_one = last_name(handover.receiver) in _DECORATORS and handover.use is Use.DECORATE and is_unread
    return looks_like_one or any(map(reads_module, handover.foreign))


def tasks_made_by(handovers: Handovers, handover: Handover) -> Iterator[Handover]:
    """Yields the places where a decorator of the project may turn to a queue."""
    for code in handover.code if handover.use is Use.DECORATE else ():
        for node in ast.walk(code.node) if _MAY_MAKE_A_TASK.search(code.source.text(code.node)) else ():
            decorators: list[ast.expr] = getattr(node, "decorator_list", [])
            bare = [each for each in decorators if not isinstance(each, ast.Call)]
            yield from _queues(handovers, code.source.path, [node] if isinstance(node, ast.Call) else bare)


def pin_task_factories(facts: ModuleFacts, handovers: Handovers) -> Iterator[Precaution]:
    """Keeps the functions that define tasks when they are called, by which time no old `__name__` is in force."""
    data = facts.source.data
    for unit in facts.code if not facts.traits.tests and _INNER_DECORATOR.search(data) else ():
        nodes = ast.walk(unit.node) if _INNER_DECORATOR.search(data, unit.start, unit.end) else ()
        inner = (each for node in nodes if isinstance(node, Function) for part in node.body for each in ast.walk(part))
        for task in (each for each in inner if isinstance(each, Function) and "wraps" not in decorator_names(each)):
            if any(map(files_by_module, _queues(handovers, facts.path, task.decorator_list))):
                cause = f"`{unit.label}` defines the task `{task.name}`, which is named after its module"
                risk = Risk(RiskKind.MODULE_NAME, (unit.label,), facts.path, task.lineno, cause, "such code stays")
                yield Precaution(risk, (pin(unit.index, f"defines the task `{task.name}`, named after this module"),))
                break


def _queues(handovers: Handovers, path: str, receivers: list[ast.expr]) -> Iterator[Handover]:
    """Picks the receivers that are a listed queue's, or have the form `app.task`. A bare `task` may be anything."""
    for receiver in (each for each in receivers if last_name(each).rpartition("_")[2] in _DECORATORS):
        found = handovers.of(path, receiver, Use.DECORATE)
        if any(map(reads_module, found.foreign)) or isinstance(getattr(receiver, "func", receiver), ast.Attribute):
            yield found
