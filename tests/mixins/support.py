import sys

from splitter.mixins import propose_mixins
from splitter.mixins.extraction import extract_mixins
from splitter.planning.stored import Mixin
from splitter.project import Project

PATH = "store.py"


def filler(verbs=("load", "save", "audit"), count=12, heading="(self)", body="return {number}"):
    """Methods that make a class long."""
    return "".join(
        f"\n    def {verb}_{number}{heading}:\n        {body.format(number=number)}\n"
        for verb in verbs
        for number in range(count)
    )


def extract(scratch, **methods):
    """Write the given mixins of `Store` into the file."""
    mixins = [Mixin("Store", name, tuple(names.split()), "Some methods.") for name, names in methods.items()]
    scratch.write({PATH: extract_mixins(Project.open(), PATH, mixins)})


def split(scratch, max_lines):
    """Write the proposed mixins into the file."""
    project = Project.open()
    mixins, kept = propose_mixins(project, PATH, max_lines)
    scratch.write({PATH: extract_mixins(project, PATH, mixins)})
    return mixins, kept


def check(scratch, target=PATH):
    """Strict mypy and pyflakes' rules both pass."""
    scratch.run(sys.executable, "-m", "mypy", "--strict", "--cache-dir", scratch.root.parent / "mypy", target)
    scratch.run(sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "--select=F", target)
