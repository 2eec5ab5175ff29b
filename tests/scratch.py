"""A throwaway project that tests fill, run splitter in, and run the code of."""

import os
import subprocess
import sys
from textwrap import dedent

from click.testing import CliRunner

from splitter.cli import cli


class Scratch:
    def __init__(self, root):
        self.root = root

    def write(self, files):
        """Text is dedented and loses its leading newlines; bytes are written as they are."""
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else dedent(content).lstrip("\n").encode())

    def read(self, name):
        return (self.root / name).read_text("utf-8")

    def snapshot(self):
        """Every file outside dot-folders, with its bytes."""
        relative = (path.relative_to(self.root) for path in self.root.rglob("*") if path.is_file())
        return {
            path.as_posix(): (self.root / path).read_bytes()
            for path in relative
            if not any(part.startswith(".") for part in path.parts[:-1])
        }

    def splitter(self, *args, exit_code=0):
        """Run the command in this process. The result has `stdout` and `stderr`."""
        result = CliRunner().invoke(cli, list(map(str, args)), catch_exceptions=False)
        assert "a bug in splitter" not in result.output, result.output
        assert result.exit_code == exit_code, result.output
        return result

    def python(self, code, path="."):
        """What `code` prints in a fresh interpreter."""
        env = {**os.environ, "PYTHONPATH": path, "PYTHONHASHSEED": "0"}
        return self.run(sys.executable, "-B", "-c", dedent(code), env=env)

    def git(self, *args):
        return self.run("git", *args).strip()

    def commit(self, message="Start"):
        """Commit everything, making the repository first if there is none."""
        if not (self.root / ".git").exists():
            self.git("init", "-q", "-b", "main")
            self.git("config", "user.name", "Test")
            self.git("config", "user.email", "test@example.invalid")
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)

    def run(self, *command, env=None):
        result = subprocess.run(command, cwd=self.root, env=env, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout
