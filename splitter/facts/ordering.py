"""Which units must keep their order, because one changes state that the other changes or reads."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from splitter.facts.state import OWN, PROJECT, WORLD, Effects, State


def conflicts(effects: Mapping[int, Effects]) -> Iterator[tuple[int, int, str]]:
    """`(earlier, later, state)`. Pairs that follow from others are left out, so there are few."""
    written = {state for each in effects.values() for state in each.writes}
    under: dict[State, set[State]] = defaultdict(set)
    for state in written:
        for prefix in _prefixes(state):
            under[prefix].add(state)
    related: dict[State, set[State]] = {}
    last_writer: dict[State, int] = {}
    readers: dict[State, list[int]] = defaultdict(list)
    for unit, each in sorted(effects.items()):
        touched: set[State] = set()
        for state in each.reads | each.writes if written else ():
            if state not in related:
                related[state] = under.get(state, set()) | written.intersection(_prefixes(state))
            touched |= related[state]
        for state in sorted(touched):
            earlier = [last_writer[state]] if state in last_writer else []
            if state in each.writes:
                earlier += readers.pop(state, [])
                last_writer[state] = unit
            else:
                readers[state].append(unit)
            yield from ((other, unit, describe(state)) for other in earlier)


def shared_state(ours: Effects, theirs: Effects) -> str | None:
    """An object of the project that one of two modules' units changes, and the other changes or reads."""

    def names(states: set[State]) -> set[str]:
        return {state[1] for state in states if state[0] in (OWN, PROJECT)}

    changed = names(ours.writes) & names(theirs.reads | theirs.writes) | names(ours.reads) & names(theirs.writes)
    return min(changed, default=None)


def describe(state: State) -> str:
    if state == (WORLD,):
        return "the world outside"
    return f"`{'.'.join(state[1:] if state[0] in (OWN, PROJECT) else state)}`"


def _prefixes(state: State) -> list[State]:
    return [state[:end] for end in range(1, len(state) + 1)]
