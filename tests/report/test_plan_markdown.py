import re
from dataclasses import replace

from splitter.project.settings import NO_LIMIT
from splitter.report.plan_markdown import plan_markdown
from tests.report.splits import large, marked_up, small


def graph(text):
    return [line.strip() for line in text.split("```mermaid\n")[1].split("```")[0].splitlines()]


def test_the_description_has_sizes_reasons_cuts_and_warnings():
    text = plan_markdown([small()])
    assert "200 lines become 3 files of at most 150 lines: 1 file over the limit of 100 lines" in text
    assert "| `fft.py` | **150** (over) | 1 function, 1 entry | entries under `fft` |" in text
    assert "| `core.py` | `sample_fft_long` | inside the function | one import a call |" in text
    assert "| `op_db` | reads `__file__` |" in text
    assert "> - `fft` is big." in text


def test_a_limit_of_inf_is_left_out():
    assert "all within the limit of 1,000,000 bytes." in plan_markdown([replace(small(), max_lines=NO_LIMIT)])
    assert "at most 150 lines. " in plan_markdown([replace(small(), max_lines=NO_LIMIT, max_bytes=NO_LIMIT)])


def test_the_graph_marks_late_imports():
    expected = ["flowchart LR", 'm0["core.py"]', 'm1["fft.py"]', "m1 --> m0", "m0 -. late .-> m1"]
    assert graph(plan_markdown([small()])) == expected


def test_the_users_text_is_never_markup():
    text = plan_markdown([marked_up()])
    assert all(re.fullmatch(r'm\d\["[\w./#;]+"\]', line) for line in graph(text)[1:3])
    outside_code = re.sub(r"`[^`\n]+`", "", text)
    assert not re.search(r"(?<!\\)<(img|/script)", outside_code)
    first_table = [line for line in text.splitlines() if line.startswith("|")][:4]
    assert {len(re.findall(r"(?<!\\)\|", line)) for line in first_table} == {5}


def test_a_huge_plan_still_fits_a_pull_request():
    text = plan_markdown([large(units=9000, modules=40)])
    assert len(text) < 65_536
    assert "| `part_39.py` |" in text and "too large to draw" in text and "too long for a description" in text
