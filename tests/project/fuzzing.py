"""Seeded property tests: quick by default, and as long as SPLITTER_FUZZ_EXAMPLES asks."""

import os

from hypothesis import HealthCheck, settings


def fuzzed(quick):
    examples = int(os.environ.get("SPLITTER_FUZZ_EXAMPLES", quick))
    return settings(
        max_examples=examples, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
    )
