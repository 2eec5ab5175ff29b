import os
import sys

import pytest

from tests.scratch import Scratch

pytest.register_assert_rewrite("tests.splitting.trial")


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """An empty project, which is also the working folder. The user's git settings don't reach it."""
    root = tmp_path / "project"
    root.mkdir()
    monkeypatch.chdir(root)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return Scratch(root)


@pytest.fixture
def tools_on_path(monkeypatch):
    """The development environment's ruff, isort and black, whether or not it is activated."""
    monkeypatch.setenv("PATH", os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]]))
    monkeypatch.setenv("RUFF_NO_CACHE", "true")
