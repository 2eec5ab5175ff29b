import os
import sys

import pytest


@pytest.fixture(autouse=True)
def tools_on_path(monkeypatch):
    """The development environment's ruff, isort and black, whether or not it is activated."""
    monkeypatch.setenv("PATH", os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]]))
    monkeypatch.setenv("RUFF_NO_CACHE", "true")
