"""What is read from a project's settings, with no tool run."""

import pytest

from splitter.project import Project
from splitter.style import project_style

HOOKS = "repos:\n- repo: x\n  hooks:\n  - id: {}\n    args: [{}]\n  - id: other\n    args: [--line-length=50]\n"


def style_of(scratch, files, path="pkg/a.py"):
    scratch.write({"splitter.toml": "", **files})
    return project_style(Project.open(scratch.root), path)


@pytest.mark.parametrize(
    ("files", "length", "formatter", "sorter"),
    [
        ({}, None, None, None),
        ({"pyproject.toml": "[tool.ruff"}, None, None, None),
        ({"pyproject.toml": "[tool.ruff]\nline-length = 100\nlint.select = ['E']"}, 100, "ruff", None),
        ({"pyproject.toml": "[tool.black]\nline_length = 99\n[tool.isort]\n[tool.ruff]"}, 99, "black", "isort"),
        ({"ruff.toml": "line-length = 70", "pkg/ruff.toml": "extend = '../ruff.toml'"}, 70, "ruff", "ruff"),
        ({"setup.cfg": "[flake8]\nmax-line-length = 110  # wide\n"}, 110, None, None),
        ({"tox.ini": "[flake8]\n[isort]\nprofile = black\n"}, 79, None, "isort"),
        ({".pre-commit-config.yaml": HOOKS.format("black", '"-l", "95"')}, 95, "black", None),
        ({".pre-commit-config.yaml": HOOKS.format("isort", "--profile, black")}, 88, None, "isort"),
    ],
)
def test_tools_and_line_length(scratch, files, length, formatter, sorter):
    style = style_of(scratch, files)
    names = [tool and tool.name for tool in (style.formatter, style.sorter)]
    assert [style.line_length, *names] == [length, formatter, sorter]


def test_the_most_exact_selector_decides(scratch):
    settings = """
        [lint]
        select = ["E", "F", "PL", "TCH003"]
        ignore = ["E4", "TC"]
        per-file-ignores = { "pkg/**/*.py" = ["F403"], "!tests/*" = ["F811"], "b.py" = ["F401"] }
    """
    style = style_of(scratch, {"ruff.toml": settings})
    codes = ["E402", "E501", "ERA001", "F401", "F403", "F811", "PLC0415", "TC002", "TC003"]
    assert list(filter(style.enables, codes)) == ["E501", "F401", "PLC0415", "TC003"]


def test_flake8_ignores(scratch):
    settings = "[flake8]\nextend-ignore = E402\nper-file-ignores =\n  pkg/a.py, b.py: F401, F403\n  c.py:F811\n"
    style = style_of(scratch, {".flake8": settings})
    assert list(filter(style.flake8_enables, ["E402", "F401", "F403", "F811"])) == ["F811"]
