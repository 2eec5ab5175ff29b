"""Finds the units that must keep their order, because one changes state that the other changes or reads."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Set

from splitter.facts.state import OUTSIDE, OWN, PROJECT, Effects, State
from splitter.libraries import Behaviour


def conflicts(effects: Mapping[int, Effects], only_stores: bool = False) -> Iterator[tuple[int, int, State]]:
    """Yields `(earlier, later, state)`. Pairs that follow from others are left out, so there are few."""
    changes = {unit: each.stores if only_stores else each.changes for unit, each in effects.items()}
    written: set[State] = set().union(*changes.values())
    under: dict[State, set[State]] = defaultdict(set)
    for state in written:
        for prefix in _prefixes(state):
            under[prefix].add(state)
    related: dict[State, set[State]] = {}
    last_writer: dict[State, int] = {}
    readers: dict[State, list[int]] = defaultdict(list)
    for unit, each in sorted(effects.items()) if written else ():
        states = each.reads | changes[unit]
        for state in states.difference(related):
            related[state] = under.get(state, set()) | written.intersection(_prefixes(state))
        touched: set[State] = set().union(*map(related.__getitem__, states))
        # The outside world comes last, since any other state is a better reason to give.
        for state in sorted(touched, key=lambda state: (state == OUTSIDE, state)):
            earlier = [last_writer[state]] if state in last_writer else []
            if state in changes[unit]:
                earlier += readers.pop(state, [])
                last_writer[state] = unit
            else:
                readers[state].append(unit)
            yield from ((other, unit, state) for other in earlier)


def entries_in_fixed_order(effects: Mapping[int, Effects], entries: range) -> set[int]:
    """Gives the entries that visibly share state with an earlier one, and so may not be regrouped ahead of it."""
    own = {index: effects[index] for index in entries if index in effects}
    return {later for _, later, _ in conflicts(own, only_stores=True)}


def can_be_regrouped(effects: Mapping[int, Effects], entries: range) -> bool:
    """Whether most of a literal's entries may change places."""
    return 2 * len(entries_in_fixed_order(effects, entries)) < len(entries)


def shared_object(ours: Effects, theirs: Effects) -> str | None:
    """Names an object of the project that one of two modules' units changes, and the other changes or reads."""

    def names(states: Set[State]) -> set[str]:
        return {state[1] for state in states if state[0] in (OWN, PROJECT)}

    changed = names(ours.writes) & names(theirs.reads | theirs.writes) | names(ours.reads) & names(theirs.writes)
    return min(changed | ours.rebinds & theirs.taken | ours.taken & theirs.rebinds, default=None)


def shared_state(ours: Effects, theirs: Effects) -> str | None:
    """Describes what makes the order of two modules' units matter, if anything does.

    Modules load in whatever order their importers choose, so an unread decorator or base class is not taken to change
    what another module's constants read. A set-up statement is.
    """
    if name := shared_object(ours, theirs):
        return f"`{name}`"
    sets_up = any(one.sets_up and other.touches_outside for one, other in ((ours, theirs), (theirs, ours)))
    return describe(OUTSIDE, ours, theirs) if sets_up or (ours.changes_outside and theirs.changes_outside) else None


def describe(state: State, *sharers: Effects) -> str:
    """Words a state to follow "both touch". A suspicion comes with the option that waives it."""
    if state != OUTSIDE:
        return f"`{'.'.join(state[1:] if state[0] in (OWN, PROJECT) else state)}`"
    suspects = (each for each in sharers if OUTSIDE in each.suspected)
    unknown = [use for each in suspects for use in each.outside if use.behaviour is Behaviour.UNKNOWN]
    if not unknown or any(OUTSIDE in each.writes for each in sharers):
        return "the state of the process"
    names = {use.written for use in unknown}
    waiver = f"order:{unknown[0].written}" if len(names) == 1 else "order"
    return f"whatever {unknown[0].spelling} may change (`--allow {waiver}` waives this)"


def _prefixes(state: State) -> list[State]:
    return [state[:end] for end in range(1, len(state) + 1)]
