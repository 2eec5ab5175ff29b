"""The manual's commands are run, and its references are held to the program."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import click
import pytest

from splitter.cli import COMMANDS, cli
from splitter.planning.stored import read_plan

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text("utf-8"))


def options_of(name):
    command = cli.get_command(click.Context(cli), name)
    return {flag for parameter in command.params for flag in parameter.opts if flag.startswith("-")}


@pytest.fixture
def example(scratch, monkeypatch):
    shutil.copytree(ROOT / "docs/example", scratch.root, dirs_exist_ok=True)
    scratch.commit()
    monkeypatch.setenv("PATH", os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]))
    return scratch


def test_the_walkthrough_prints_what_it_shows(example):
    receipt = example.python("import checkout")
    transcript = "".join(blocks(ROOT / "docs/walkthrough.md", "console"))
    steps = re.findall(r"(?m)^\$ splitter (.*)\n((?:(?!\$ ).*\n)*)", transcript)
    assert len(steps) == transcript.count("$ ")
    for command, shown in steps:
        printed = example.splitter(*shlex.split(command)).stdout
        pattern = ".*".join(re.escape(part.strip("\n")) for part in shown.split("..."))
        assert re.match(pattern, printed, re.S), f"splitter {command}\n{printed}"
    assert example.python("import checkout") == receipt


def test_the_demo_splits_the_example(example):
    commands = re.findall(r"(?m)^splitter (.*)", (ROOT / "scripts/demo").read_text())
    for command in commands:
        example.splitter(*shlex.split(command))
    assert "shop/models/__init__.py" in example.snapshot()


def test_the_library_example_runs(example):
    (code,) = blocks(ROOT / "docs/commands.md", "python")
    assert "shop/models/__init__.py" in example.python(code)


def test_the_sample_plan_is_one():
    (text,) = blocks(ROOT / "docs/formats.md", "toml")
    assert read_plan(text.encode(), "plan.toml").splits[0].modules[0].entries == {"op_db": ("fft.fft", "fft.ifft#3f2a")}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_in_a_page_exists(page):
    text = page.read_text("utf-8").replace("\\\n", "")
    for name, rest in re.findall(rf"(?m)(?:^|\$ |`)splitter ({'|'.join(COMMANDS)})\b([^`|#\n]*)", text):
        assert set(re.findall(r"(?<!\S)--[a-z-]+", re.sub('".*"', "", rest))) <= {*options_of(name), "--help"}, rest


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        headings = re.findall(r"(?m)^#+ (.*)", path.read_text("utf-8")) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_is_in_the_manual_and_help_has_an_example(scratch, name):
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    assert [flag for flag in options_of(name) if flag not in manual] == []
    assert re.search(rf"Examples?:\n\s+splitter {name}", scratch.splitter(name, "--help").stdout)
