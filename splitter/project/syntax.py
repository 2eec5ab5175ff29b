"""Text to `ast`, with errors that name the place."""

import ast
import warnings

from splitter.errors import Refusal


def parse(data: bytes, path: str) -> ast.Module:
    """Parse UTF-8 `data`, whatever encoding its first lines declare."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(data.decode(), path)
    except SyntaxError as error:
        raise Refusal(f"syntax error: {error.msg}. Fix it and run again.", path, error.lineno or 1) from None
    except (ValueError, RecursionError, MemoryError) as error:
        raise Refusal(f"Python can't parse this file: {error}.", path, 1) from None
