"""Setting up a repository, and reading how it stands."""

import re

from tests.writing.sample import picture


def authors(scratch, path):
    """Each line of a file that isn't blank, with the author that plain blame gives it."""
    rows = re.findall(r"^author (.*)\n(?:[^\t].*\n)*\t(.*)", scratch.git("blame", "--line-porcelain", path), re.M)
    return [(author, line) for author, line in rows if line.strip()]


def commit_as(scratch, author, files):
    scratch.write(files)
    scratch.git("add", "-A")
    scratch.git("commit", "-qm", f"By {author}", f"--author={author} <{author}@example.invalid>")


def standing(repo):
    return picture(repo.root), repo.git("status", "--porcelain=2", "--branch")


def hook(repo, name, script):
    repo.write({f".git/hooks/{name}": f"#!/bin/sh\n{script}\n"})
    (repo.root / ".git/hooks" / name).chmod(0o755)
