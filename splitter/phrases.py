"""Small pieces of English that messages share."""

from collections.abc import Iterable, Sequence


def some_of(items: Sequence[str], most: int) -> str:
    """`a, b and 3 more`."""
    shown = ", ".join(items[:most])
    return f"{shown} and {len(items) - most:,} more" if len(items) > most else shown


def quoted(names: Iterable[str]) -> list[str]:
    return [f"`{name}`" for name in names]
