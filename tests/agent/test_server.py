"""The MCP server, through the SDK's client, and the outline that an agent starts from."""

import asyncio
import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters

REPOSITORY = Path(__file__).parents[2]
SOURCE = '''
    RATE = 2
    count = 0


    def price(net):
        """Adds the tax.

        More words.
        """
        return net * RATE


    def bump():
        global count
        count += 1


    def stock():
        return 7
'''
PROBE = "from shop.big import *; print(price(2), stock())"


def talk(scratch, calls, *flags):
    """The names of the tools, and for each call whether it failed and its text."""

    async def session():
        arguments = ["-m", "splitter", "mcp", *flags]
        server = StdioServerParameters(command=sys.executable, args=arguments, cwd=scratch.root, env=dict(os.environ))
        async with Client(server) as client:
            names = {tool.name for tool in (await client.list_tools()).tools}
            results = [await client.call_tool(name, given) for name, given in calls]
            return names, [(result.is_error, result.content[0].text) for result in results]

    return asyncio.run(session())


def test_an_agent_splits_a_module_and_takes_a_move_back(scratch):
    scratch.write({"shop/__init__.py": "", "shop/big.py": SOURCE})
    scratch.commit()
    before = scratch.python(PROBE)
    names, answers = talk(
        scratch,
        [
            ("outline", {"file": "shop/big.py"}),
            ("plan", {"file": "shop/big.py", "layout": {"prices": ["pri*", "RATE"], "stocks": ["stock"]}}),
            ("apply", {}),
            ("verify", {}),
            ("check", {}),
            ("move", {"source": "shop/big/stocks.py", "names": ["stock"], "to": "shop/depot.py"}),
            ("undo", {}),
        ],
    )
    assert names == {"outline", "plan", "apply", "move", "verify", "check", "undo"}
    assert not any(failed for failed, _ in answers), answers
    assert "def price" in scratch.read("shop/big/prices.py") and not (scratch.root / "shop/depot.py").exists()
    assert scratch.python(PROBE) == before


def test_the_server_stays_in_the_project_and_runs_nothing_unasked(scratch):
    mark = scratch.root.parent / "ran"
    scratch.write({"big.py": f"open({str(mark)!r}, 'w')\n\n\ndef a():\n    pass\n", "splitter.toml": "run = true"})
    scratch.write({"../outside.py": "A = 1\n"})
    (scratch.root / "link.py").symlink_to("../outside.py")
    move = {"source": "big.py", "names": ["a"], "to": "small.py"}
    _, answers = talk(
        scratch,
        [
            ("outline", {"file": "../outside.py"}),
            ("outline", {"file": "link.py"}),
            ("move", {**move, "test": f"touch {mark}"}),
            ("plan", {"file": "big.py", "layout": {"small": ["b"]}}),
            ("move", move),
        ],
    )
    assert [failed for failed, _ in answers] == [True, True, True, True, False]
    for (_, text), words in zip(answers, ["outside the project"] * 2 + ["--allow-run", "matches `b`"], strict=False):
        assert words in text
    assert not mark.exists()


def test_a_flag_lets_the_tools_run_a_command(scratch):
    scratch.write({"big.py": "def a():\n    pass\n"})
    move = {"source": "big.py", "names": ["a"], "to": "small.py", "test": "touch ../ran"}
    assert not talk(scratch, [("move", move)], "--allow-run")[1][0][0]
    assert (scratch.root.parent / "ran").exists()


def test_the_outline_tells_sizes_uses_and_ties(scratch):
    scratch.write({"big.py": SOURCE})
    assert "5: def price (6) Adds the tax. | uses RATE\n" in scratch.splitter("outline", "big.py").stdout
    rows = json.loads(scratch.splitter("outline", "big.py", "--format", "json").stdout)["definitions"]
    assert {row["name"]: row.get("tied") for row in rows}["bump"] == ["count"]


def test_the_outline_of_a_big_file_is_a_tenth_of_it(scratch):
    body = '    """' + "Says a great deal. " * 9 + '"""\n' + "    value = step_0(value) + step_1(value)\n" * 16
    scratch.write({"big.py": "".join(f"def step_{number}(value):\n{body}\n\n" for number in range(150))})
    for form in ("text", "json"):
        text = scratch.splitter("outline", "big.py", "--format", form).stdout
        assert len(text) <= len(scratch.read("big.py")) / 10 and "step_149" in text


def test_the_commands_of_the_skill_split_the_example(scratch):
    shutil.copytree(REPOSITORY / "docs/example", scratch.root, dirs_exist_ok=True)
    before = scratch.python("import checkout")
    skill = (REPOSITORY / "config/skills/split-module/SKILL.md").read_text()
    for command in re.findall(r"(?m)^   splitter (.*)", skill):
        scratch.splitter(*shlex.split(command))
    assert "class Order" in scratch.read("shop/models/orders.py")
    assert scratch.python("import checkout") == before
