"""A mixin as a plan stores it. It stands apart so that reading a plan doesn't load the code that proposes them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Mixin:
    """Methods of `owner` that become a base class of it."""

    owner: str
    name: str
    methods: tuple[str, ...]
    reason: str
