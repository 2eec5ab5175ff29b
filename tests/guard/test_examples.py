"""The files in `config/`, and the pre-commit hook, as their users run them."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from splitter.project import Project
from tests.guard.helpers import found, lines

REPOSITORY = Path(__file__).parents[2]


def example(name):
    return (REPOSITORY / name).read_bytes()


def test_paddle_lists_the_includes_that_are_left_and_allows_no_more(scratch):
    scratch.write(
        {
            "splitter.toml": example("config/paddle.toml"),
            "paddle/fluid/platform/place.h": '#include "paddle/pten/core/dim.h"\n',
            "paddle/utils/any.h": '#include "../fluid/platform/place.h"\n',
            "paddle/pten/core/dim.h": '// #include "paddle/fluid/platform/place.h"\n#include <vector>\n',
            "paddle/pten/core/tensor.cu": """
                #include "paddle/fluid/platform/place.h"
                #include <paddle/utils/any.h>
                #include "paddle/fluid/platform/made_by_protoc.pb.h"
                #if 0
                #include "paddle/fluid/platform/place.h"
                #endif
            """,
        }
    )
    assert found(scratch) == [f"paddle/pten/core/tensor.cu:{line} forbid" for line in (1, 2, 3)]
    scratch.splitter("check", "--update-baseline")
    scratch.write({"paddle/pten/core/dim.h": '#include "paddle/fluid/platform/place.h"\n'})
    assert found(scratch) == ["paddle/pten/core/dim.h:1 forbid"]


def test_pytorch_allows_a_megabyte_and_lays_out_opinfo(scratch):
    source = "torch/testing/_internal/common_methods_invocations.py"
    scratch.write({"splitter.toml": example("config/pytorch.toml"), "third_party/a.c": b"x" * 2_000_000})
    scratch.write({"torch/full.py": b"\n" * 1_000_000, "torch/over.cpp": b"\n" * 1_000_001})
    scratch.write({source: lines(2501), "torch/testing/_internal/opinfo/core.py": lines(2500)})
    assert found(scratch) == ["torch/over.cpp:1 bytes", f"{source}:1 lines"]
    settings = Project.open().settings
    assert (settings.into, settings.regroup) == ("torch/testing/_internal/opinfo", True)


@pytest.mark.parametrize("name", ["config/github-actions.yml", "config/gitlab-ci.yml", ".pre-commit-hooks.yaml"])
def test_the_command_passes_a_harmless_change_and_stops_an_offender(scratch, name):
    [command] = re.findall(r"(?m)^ *(?:- run:|-|entry:) (splitter check .*)", example(name).decode())
    scratch.write({"old.py": lines(1001)})
    scratch.commit()
    scratch.git("update-ref", "refs/remotes/origin/main", "HEAD")
    env = {**os.environ, "GITHUB_BASE_REF": "main", "CI_MERGE_REQUEST_DIFF_BASE_SHA": scratch.git("rev-parse", "HEAD")}
    for text, status in ((b"\0", 0), (lines(1001), 1)):
        scratch.write({"new.py": text})
        scratch.commit()
        script = f'"$0" -m {command}' + (" new.py" if "pre-commit" in name else "")
        result = subprocess.run(["sh", "-c", script, sys.executable], env=env, capture_output=True, text=True)
        assert (result.returncode, "new.py" in result.stdout) == (status, bool(status)), result.stderr
