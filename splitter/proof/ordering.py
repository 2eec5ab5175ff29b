"""Checks that statements which could observe each other still run in their old order, whichever module comes first."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from splitter.project.reach import loaded_by
from splitter.project.risks import RiskKind
from splitter.proof.change import ChangeMap, Pair
from splitter.proof.effects import Call, EffectReader, Effects
from splitter.proof.findings import Finding
from splitter.proof.loading import Loading
from splitter.proof.modules import Item, ParsedModule
from splitter.proof.resolving import END, Side
from splitter.proof.simulation import ImportTrace
from splitter.proof.statements import DEFINITIONS

_WORLD = "the world outside"


class _Step(NamedTuple):
    """A statement or entry, with the state that it depends on and the state that it changes."""

    pair: Pair
    reads: frozenset[Hashable]
    writes: frozenset[Hashable]
    suspects: Call
    """The names under which its unknown calls can be waived."""


class _Inversion(NamedTuple):
    earlier: _Step
    later: _Step
    state: Hashable


def check_order(change: ChangeMap, loading: Loading, reader: EffectReader) -> None:
    for module, pairs in change.pairs_by_module.items():
        if module.path not in change.flows and change.keeps_order(module):
            continue
        pairs = _pair_equals_as_they_run(change, loading, module, pairs)
        effects = {pair: reader.of(pair.old) for pair in pairs}
        if change.before.is_test_file(module.path):  # A runner imports test modules in an order of its own anyway.
            tests = (pair for pair in pairs if isinstance(pair.old.node, DEFINITIONS))
            effects |= {pair: replace(effects[pair], acts=set(), looks=False) for pair in tests}
        if not any(each.acts or each.writes or each.samples for each in effects.values()):
            continue
        traces = dict(_traces(change, loading, module))
        _check_statements(change, effects, traces)
        _check_imports(change, module, effects, traces)
        _check_samples(change, effects, traces)


def _traces(change: ChangeMap, loading: Loading, module: ParsedModule) -> Iterator[tuple[str, ImportTrace]]:
    """Yield how the new code loads from each module, followed by the old path, after which all of it has run."""
    source = change.successors.get(module.path)
    cycles = {finding.symbol for finding in change.findings if finding.kind == "cycle"}
    for entry, trace in sorted(loading.traces.items(), key=lambda found: found[0] != source):
        if not trace.faults.keys() & cycles:
            yield entry, loading.after.then(trace.copy(), source) if source else trace


def _check_statements(change: ChangeMap, effects: dict[Pair, Effects], traces: dict[str, ImportTrace]) -> None:
    """Report what is certain to differ, then what may. What remains after those was waived by the user."""
    allow = change.before.project.settings.allow
    certain = _steps(effects, lambda names: False)
    suspected = _steps(effects, lambda names: not allow.covers(RiskKind.ORDER, *names))
    waived = _steps(effects, lambda names: True) if allow.entries else []
    reported: set[Pair] = set()
    for steps in (certain, suspected, waived):
        for entry, trace in traces.items() if steps else ():
            for inversion in _inversions(steps, trace):
                if inversion.later.pair in reported:
                    continue
                reported.add(inversion.later.pair)
                names = inversion.earlier.suspects or inversion.later.suspects
                if steps is certain:
                    change.findings.append(_finding(inversion, entry))
                elif steps is suspected:
                    change.findings.append(_finding(inversion, entry, f"{RiskKind.ORDER}:{names[0]}"))
                else:
                    change.trust(RiskKind.ORDER, names[0])


def _steps(effects: dict[Pair, Effects], counts: Callable[[Call], bool]) -> list[_Step]:
    """List the statements that touch changing state, with only those unknown calls that `counts` accepts."""
    steps = []
    for pair, each in effects.items():
        own_names = pair.old.module.items[pair.old.index].defines
        acts = sorted(call for call in each.acts if counts((*call, *own_names)))
        writes: set[Hashable] = set(each.writes)
        if acts:
            writes |= {_WORLD, *(() if pair.regrouped else each.hands_over)}
        reads = frozenset([*each.reads, *([_WORLD] if each.looks and not each.acts else [])])
        steps.append(_Step(pair, reads, frozenset(writes), acts[0] if acts else ()))
    written = frozenset().union(*(step.writes for step in steps))
    return [step._replace(reads=step.reads & written) for step in steps if step.writes or step.reads & written]


def _inversions(steps: Sequence[_Step], trace: ImportTrace) -> Iterator[_Inversion]:
    """Yield each step that now runs before an earlier one with which it shares state that either changes."""
    last_write: dict[Hashable, tuple[tuple[int, ...], _Step]] = {}
    last_use: dict[Hashable, tuple[tuple[int, ...], _Step]] = {}
    # Regrouping is consent to reorder the unknown calls of one literal's entries.
    for _, group in groupby(steps, lambda step: step.pair.old.index if step.pair.regrouped else step.pair):
        before_group = last_write.get(_WORLD), last_use.get(_WORLD)
        for step in group:
            if (moment := _moment(trace, step.pair)) is None:
                continue
            for state in sorted(step.reads | step.writes, key=str):
                is_write = state in step.writes
                latest = (
                    before_group[is_write] if state == _WORLD else (last_use if is_write else last_write).get(state)
                )
                if latest and latest[0] > moment:
                    yield _Inversion(latest[1], step, state)
                for table in (last_use, last_write) if is_write else (last_use,):
                    if state not in table or table[state][0] < moment:
                        table[state] = moment, step


def _moment(trace: ImportTrace, pair: Pair) -> tuple[int, ...] | None:
    item = pair.runs_with
    moment = trace.moment(item.path, item.index)
    return moment and (*moment, *pair.rank, END)


def _finding(inversion: _Inversion, entry: str, waiver: str = "") -> Finding:
    earlier, later = inversion.earlier.pair, inversion.later.pair
    when = f" when {entry} is imported first" if earlier.runs_with.path != later.runs_with.path else ""
    if isinstance(inversion.state, tuple):
        reason = f"one of them {'may change' if waiver else 'changes'} `{inversion.state[1]}`, which the other uses"
    else:
        reason = f"`{waiver.partition(':')[2]}` may change something that the other depends on"
    message = (
        f"`{later.old.symbol}` runs before `{earlier.old.symbol}` ({earlier.new.path}:{earlier.new.line}){when}, "
        f"and {reason}"
    )
    return Finding("order", later.old.symbol, later.new.path, later.new.line, message, waiver=waiver)


def _check_imports(
    change: ChangeMap, old: ParsedModule, effects: dict[Pair, Effects], traces: dict[str, ImportTrace]
) -> None:
    """Report a third party's package that is now imported before the set-up statement that it used to follow."""
    first_imports: dict[str, int] = {}
    for item in old.items:
        first_imports |= {name: item.index for name in _packages(change.before, item) if name not in first_imports}
    set_up = [pair for pair, each in effects.items() if each.acts and not pair.old.defines and not pair.evaluated_by]
    for item, package in _added_imports(change, old):
        for pair in (pair for pair in set_up if pair.old.index < first_imports.get(package, 0)):
            moments = ((trace.moment(item.path, item.index), _moment(trace, pair)) for trace in traces.values())
            is_early = any(imported and ready and imported < ready[:2] for imported, ready in moments)
            if is_early and not _is_imported_above(change.before, old, pair.old, package):
                message = f"`{package}` is now imported before `{pair.old.symbol}` ({pair.new.path}:{pair.new.line})"
                names = [name for call in sorted(effects[pair].acts) for name in call]
                change.suspect(Finding("order", package, item.path, item.line, message), RiskKind.ORDER, names)


def _check_samples(change: ChangeMap, effects: dict[Pair, Effects], traces: dict[str, ImportTrace]) -> None:
    """Report a call that now runs before an import that replaces a name which the called function reads."""
    homes = {pair.old: pair.new.module for pair in effects}
    for pair, each in effects.items():
        for function, name in (sample for sample in each.samples if sample[0] in homes):
            were_to_come = sum(item.index > pair.old.index for item in function.module.replacing_imports[name])
            imports = homes[function].replacing_imports.get(name, [])
            for trace in traces.values():
                called, moments = _moment(trace, pair), (trace.moment(item.path, item.index) for item in imports)
                if called and sum(moment > called[:2] for moment in moments if moment) > were_to_come:
                    message = (
                        f"`{pair.old.symbol}` now calls `{function.symbol}` before "
                        f"{imports[-1].path}:{imports[-1].line} has imported the `{name}` that it read"
                    )
                    change.report("order", pair.old.symbol, pair.new.path, pair.new.line, message)


def _added_imports(change: ChangeMap, source: ParsedModule) -> Iterator[tuple[Item, str]]:
    """Yield the imports of third parties' packages in the old path, and those that its destinations gained."""
    paths = {change.successors.get(source.path, ""), *change.flows.get(source.path, ())}
    for module in filter(None, map(change.after.module, sorted(paths))):
        old = change.predecessor(module)
        had = {name for item in old.items for name in _packages(change.before, item)} if old else set()
        found = ((item, name) for item in module.items for name in _packages(change.after, item))
        yield from ((item, name) for item, name in found if old is source or name not in had)


def _packages(side: Side, item: Item) -> list[str]:
    return [package for entry in item.imports if entry.runs and (package := side.third_party(item.path, entry))]


def _is_imported_above(side: Side, module: ParsedModule, statement: Item, package: str) -> bool:
    """Whether one of the project's modules that load before a statement may have imported a package already."""
    entries = (entry for item in module.items[: statement.index] for entry in item.imports)
    paths = {side.find(module.path, entry.level, entry.module or "").path for entry in entries} - {""}
    loaded = {path for start in paths for path in loaded_by(side.project, start)} - {module.path}
    return any(package.encode() in (side.project.read(path) or b"") for path in loaded)


def _pair_equals_as_they_run(
    change: ChangeMap, loading: Loading, module: ParsedModule, pairs: list[Pair]
) -> list[Pair]:
    """Sort statements with one text and one meaning by when they now run, since nothing else tells them apart."""
    alike: dict[bytes, list[int]] = defaultdict(list)
    for position, pair in enumerate(pairs):
        if not pair.evaluated_by and pair.old.defines in ((), ("_",)):
            alike[pair.old.text].append(position)
    source, result = change.successors.get(module.path), list(pairs)
    for positions in alike.values():
        equals = [pairs[position] for position in positions]
        if source and equals[1:] and all(change.reads_the_same(equals[0].old, pair.old) for pair in equals[1:]):
            trace = loading.after.first(source)
            equals.sort(key=lambda pair: _moment(trace, pair) or (END,))
            for position, pair in zip(positions, equals, strict=True):
                result[position] = replace(pair, old=pairs[position].old)
    return result
