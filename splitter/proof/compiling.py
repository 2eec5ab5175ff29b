"""Checks that each new module compiles, if the code that it was made of did."""

import ast
import warnings
from itertools import groupby

from splitter.project.syntax import may_be_newer
from splitter.proof.change import ChangeMap
from splitter.proof.modules import Item, ParsedModule

_Error = tuple[int, str]


def check_compiles(change: ChangeMap) -> None:
    runs = {(item.path, item.index) for item in change.generated if item.holes}
    for module in change.new:
        sources = change.sources_of(module)
        # Statements that are as they were compile as they did, so only the others are put to the test.
        changed = {
            item
            for item in module.items
            if item is module.docstring or not ((item.copy_of and item.surveyed_as) or (item.path, item.index) in runs)
        }
        # One `pass` in place of each stretch of the others is enough to keep a `__future__` import out of place.
        stretches = groupby(module.items, key=changed.__contains__)
        body = [node for is_changed, items in stretches for node in _nodes(list(items), is_changed)]
        error = _compile_error(ast.Module(body, []), module.path)
        if error and any(_compile_error(old.source.tree, old.path) for old in sources):
            continue
        doubtful = (item for item in module.items if (item in changed and may_be_newer(item.node)) or _is_generic(item))
        if not error and any(_parse_error(item.text) for item in doubtful):
            # Splitter's own reader made this tree, so another one must agree. It rejects some legal code too.
            was_newer = any(_parse_error(old.source.data) for old in sources)
            error = _libcst_error(module) if was_newer else _parse_error(module.source.data)
            error = None if error and was_newer and any(map(_libcst_error, sources)) else error
        if error:
            change.report("syntax", module.path, module.path, error[0], f"this no longer compiles: {error[1]}")


def _nodes(items: list[Item], is_changed: bool) -> list[ast.stmt]:
    return [item.node for item in items] if is_changed else [ast.copy_location(ast.Pass(), items[0].node)]


def _compile_error(tree: ast.Module, path: str) -> _Error | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            compile(tree, path, "exec", dont_inherit=True)
    except SyntaxError as error:
        return error.lineno or 1, error.msg
    except (TypeError, ValueError, RecursionError):  # syntax newer than this interpreter, or too deep to hand over
        return None
    return None


def _is_generic(item: Item) -> bool:
    return bool(getattr(item.node, "type_params", None)) or type(item.node).__name__ == "TypeAlias"


def _parse_error(text: bytes) -> _Error | None:
    """Return why the running interpreter can't read a text, as with newer syntax."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            ast.parse(text.decode())
    except SyntaxError as error:
        return error.lineno or 1, error.msg
    except (RecursionError, MemoryError):  # too deep, which the first parse has judged
        return None
    return None


def _libcst_error(module: ParsedModule) -> _Error | None:
    import libcst

    try:
        libcst.parse_module(module.source.data.decode())
    except libcst.ParserSyntaxError as error:
        return min(max(error.raw_line, 1), module.source.line_count), error.message.splitlines()[0]
    except libcst.CSTValidationError as error:
        return 1, str(error)
    except RecursionError:
        return None
    return None
