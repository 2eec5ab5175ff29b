"""Split oversized modules. The names in `__all__` are the public interface; every submodule is private."""

import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from splitter.api.applying import apply
    from splitter.api.checking import check
    from splitter.api.moving import move
    from splitter.api.outcome import Outcome
    from splitter.api.planning import plan
    from splitter.api.verifying import verify
    from splitter.errors import ProofFailure, Refusal, SplitterError, UsageError
    from splitter.guard.findings import CheckResult
    from splitter.planning.result import Plan
    from splitter.proof import Comparison

__all__ = [
    "CheckResult",
    "Comparison",
    "Outcome",
    "Plan",
    "ProofFailure",
    "Refusal",
    "SplitterError",
    "UsageError",
    "apply",
    "check",
    "move",
    "plan",
    "verify",
]

# Loaded on first use, so that `--help` and a size check don't pay for the parsers.
_HOMES = {
    "apply": "api.applying",
    "check": "api.checking",
    "move": "api.moving",
    "plan": "api.planning",
    "verify": "api.verifying",
    "CheckResult": "guard.findings",
    "Comparison": "proof",
    "Outcome": "api.outcome",
    "Plan": "planning.result",
    **dict.fromkeys(["ProofFailure", "Refusal", "SplitterError", "UsageError"], "errors"),
}


class _Package(ModuleType):
    def __getattr__(self, name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'splitter' has no attribute {name!r}")
        return getattr(import_module(f"splitter.{_HOMES[name]}"), name)

    def __setattr__(self, name: str, value: object) -> None:
        # Importing the submodule `splitter.move` must not hide the function of that name.
        if not (name in _HOMES and isinstance(value, ModuleType)):
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *_HOMES})


sys.modules[__name__].__class__ = _Package
