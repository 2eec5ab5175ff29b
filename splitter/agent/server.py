"""Registers the tools with the MCP SDK, and turns splitter's errors into the tools' errors."""

import threading
from collections.abc import Callable
from functools import wraps
from importlib.metadata import version
from pathlib import Path
from typing import ParamSpec

import click
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from splitter.agent.tools import Tools
from splitter.errors import explained
from splitter.project.files import find_root

_INSTRUCTIONS = """\
Splits oversized Python modules. It moves text verbatim, fixes every import and proves the change, so never retype code.
Call outline, choose modules by topic, give them to plan as its layout, read the risks and warnings, then call apply.
"""
_MOST_LINES = 120

Arguments = ParamSpec("Arguments")


def make_server(allow_run: bool) -> MCPServer:
    server = MCPServer("splitter", instructions=_INSTRUCTIONS, version=version("module-splitter"), log_level="WARNING")
    tools, lock = Tools(find_root(Path.cwd()), allow_run), threading.Lock()

    def register(tool: Callable[Arguments, str], read_only: bool = False, whole: bool = False) -> None:
        @wraps(tool)
        def answer(*args: Arguments.args, **keywords: Arguments.kwargs) -> str:
            try:
                with lock:  # The library is not made for two changes at once.
                    text = click.unstyle(tool(*args, **keywords))
            except Exception as error:
                raise ToolError(str(explained(error))) from None
            return text if whole else _shortened(text)

        server.tool(annotations=ToolAnnotations(read_only_hint=read_only), structured_output=False)(answer)

    register(tools.outline, read_only=True, whole=True)
    register(tools.plan)
    register(tools.apply)
    register(tools.move)
    register(tools.verify, read_only=not allow_run)
    register(tools.check)
    register(tools.undo)
    return server


def _shortened(text: str) -> str:
    """Cuts the middle, since warnings and the verdict come last."""
    lines, half = text.splitlines(), _MOST_LINES // 2
    if len(lines) <= _MOST_LINES:
        return text
    return "\n".join([*lines[:half], f"... {len(lines) - _MOST_LINES:,} more lines ...", *lines[-half:]])
