import sys

import pytest

import splitter


@pytest.fixture
def by_hand(scratch):
    """Commits the old files, writes the new ones, and returns what `verify --run` has to say beyond the proof."""

    def by_hand(old, new, **options):
        scratch.write({"shop/__init__.py": "", **old})
        scratch.commit()
        scratch.write({path: text for path, text in new.items() if text is not None})
        for path in (path for path, text in new.items() if text is None):
            (scratch.root / path).unlink()
        comparison = splitter.verify(run=True, **{"python": sys.executable, **options})
        found = [f"{each.path}:{each.line}: {each.message}" for each in comparison.findings if each.kind == "run"]
        return "\n".join(found), "\n".join(comparison.notes)

    return by_hand
