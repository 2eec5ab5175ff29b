"""The files in `config/`, and the pre-commit hook, as their users run them."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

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


def test_pytorch_allows_a_megabyte(scratch):
    source = "torch/testing/_internal/common_methods_invocations.py"
    scratch.write({"splitter.toml": example("config/pytorch.toml"), "third_party/a.c": b"x" * 2_000_000})
    scratch.write({"torch/full.py": b"\n" * 1_000_000, "torch/over.cpp": b"\n" * 1_000_001})
    scratch.write({source: lines(2501), "torch/testing/_internal/opinfo/core.py": lines(2500)})
    assert found(scratch) == ["torch/over.cpp:1 bytes", f"{source}:1 lines"]


def test_pytorch_splits_its_operators_by_topic_and_then_passes(scratch):
    folder = "torch/testing/_internal"
    text = "class OpInfo:\n    def __init__(self, name, sample):\n        self.name, self.sample = name, sample\n\n\n"
    names = [(topic, number) for number in range(40) for topic in ("linalg", "fft", "special")]
    text += "".join(f"def sample_{topic}_{number}():\n    return {number}\n\n\n" for topic, number in names)
    notes = "        # a note\n" * 30
    rows = (f'    OpInfo(\n{notes}        "{topic}.op{n}", sample_{topic}_{n}\n    ),\n' for topic, n in names)
    text += f"op_db = [\n{''.join(rows)}]\n"
    scratch.write(dict.fromkeys(["torch/__init__.py", "torch/testing/__init__.py", f"{folder}/__init__.py"], ""))
    scratch.write({"splitter.toml": example("config/pytorch.toml"), f"{folder}/common_methods_invocations.py": text})
    probe = """
        from torch.testing._internal.common_methods_invocations import op_db
        print(sorted((op.name, op.sample()) for op in op_db))
    """
    before = scratch.python(probe)
    command = scratch.splitter("check", exit_code=1).stdout.partition("run: splitter ")[2].splitlines()[0]
    scratch.splitter(*command.split())
    scratch.splitter("apply")
    assert "class OpInfo" in scratch.read(f"{folder}/opinfo/core.py")
    assert '"fft.op7"' in scratch.read(f"{folder}/opinfo/definitions/fft.py")
    assert scratch.python(probe) == before and found(scratch) == []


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
        assert (result.returncode, "new.py" in result.stdout + result.stderr) == (status, bool(status)), result.stderr
