"""Cuts a program down while its verdict stays of the same kind, and writes it out as a case."""

from dataclasses import replace
from pathlib import Path

from tests.fuzz.running import OUTSIDE
from tests.fuzz.trial import judge


def shrink(program, verdict, budget=150):
    """The smallest program found within `budget` trials, and its verdict."""
    position = failures = 0
    while budget and failures < len(candidates := list(_smaller(program))):
        candidate = candidates[position % len(candidates)]
        found = judge(candidate)
        budget -= found.outcome != "invalid"
        # Dropping a definition can leave a command that names nothing, which is a usage error of another kind.
        if (found.outcome, found.kind) == (verdict.outcome, verdict.kind):
            program, verdict, failures = candidate, found, 0
        else:
            position, failures = position % len(candidates) + 1, failures + 1
    return program, verdict


def _without(items, index):
    return (*items[:index], *items[index + 1 :])


def _smaller(program):
    for index, step in enumerate(program.steps):
        simpler = [replace(step, names=_without(step.names, i)) for i in range(len(step.names)) if step.names[1:]]
        simpler += [replace(step, only=None)] if step.only is not None else []
        for name in sorted(step.options.keys() - {"to", "max_lines"}):
            simpler.append(replace(step, options={key: value for key, value in step.options.items() if key != name}))
        if index:
            yield replace(program, steps=_without(program.steps, index))
        for each in simpler:
            yield replace(program, steps=(*program.steps[:index], each, *program.steps[index + 1 :]))
    for index in range(len(program.styles)):
        yield replace(program, styles=_without(program.styles, index))
    for path in program.files:
        if path != program.source and not path.endswith("__init__.py"):
            yield replace(program, files={other: each for other, each in program.files.items() if other != path})
    for path, statements in program.files.items():
        for index in reversed(range(len(statements))):
            yield replace(program, files={**program.files, path: _without(statements, index)})


def as_case(program, verdict):
    """The fault, the commands and the files, with a probe that prints the same before and after a sound change."""
    saved = program.saved()
    lines = [verdict.detail, "", *(f"command: {command}" for command in verdict.commands)]
    lines += [f"path: {program.root}"] if program.root else []
    files = {path: "\n\n".join(statements) for path, statements in program.files.items()}
    prepare = [f"open({path!r}, 'wb').write({data!r})" for path, data in saved.items() if program.styles]
    if any(b"vendor" in data for data in saved.values()):
        lines += ["path: ../site"] if program.root else ["path: .", "path: ../site"]
        vendor = (OUTSIDE / "vendor.py").read_bytes()
        prepare += ["import os", "os.mkdir('../site')", f"open('../site/vendor.py', 'wb').write({vendor!r})"]
    files |= {"prepare.py": "\n".join(prepare)} if prepare else {}
    probe = Path(__file__).with_name("probe.py").read_text("utf-8")
    files["probe.py"] = f"{probe}\n\nProbe(**{vars(verdict.probe)!r}).run({verdict.first!r})"
    files["after.py"] = ""
    return "\n".join([*lines, *(f"-- {path} --\n{text}".rstrip("\n") for path, text in files.items())]) + "\n"
