"""Reads and renders the forwarder, which passes assignments to the old module on to the new ones, and its tables."""

import ast
from collections.abc import Iterable, Mapping, Set
from textwrap import fill

from splitter.model.statements import bound_names, string_value
from splitter.rewrite.rendering import Style
from splitter.templates import boilerplate


def read_tables(statements: Iterable[ast.AST]) -> tuple[dict[str, set[str]], dict[str, str]]:
    """Reads the copies and the owners from generated statements. Modules go by the names that the file has for them."""
    copies, owners = {}, {}
    for node in statements:
        table, names = getattr(node, "value", None), bound_names(node)
        for key, value in zip(table.keys, table.values, strict=True) if isinstance(table, ast.Dict) else ():
            if names == [boilerplate.COPIES] and key:
                copies[ast.unparse(key)] = {name for each in ast.walk(value) if (name := string_value(each))}
            elif names == [boilerplate.OWNERS] and (name := string_value(key)):
                owners[name] = ast.unparse(value)
    return copies, owners


def forwarder_text(
    copies: Mapping[str, Set[str]], owners: Mapping[str, str], style: Style, line_length: int | None
) -> str:
    """Renders the tables and the class; nothing if both tables are empty."""

    def table(comment: str, variable: str, rows: list[str]) -> str:
        wrapped = fill(comment, line_length or 79, initial_indent="# ", subsequent_indent="# ")
        return f"{wrapped}\n{style.listing(f'{variable} = {{', rows, '}')}" if rows else ""

    listed = {module: [style.quoted(name) for name in sorted(names)] for module, names in copies.items()}
    tables = table(
        "Other code assigns these names here, and these modules have their own copies.",
        boilerplate.COPIES,
        [f"{module}: ({', '.join(names)}{',' * (len(names) == 1)})" for module, names in listed.items()],
    ) + table(
        "Functions rebind these variables, so each lives only in its own module.",
        boilerplate.OWNERS,
        [f"{style.quoted(name)}: {module}" for name, module in owners.items()],
    )
    return tables and f"{tables}\n\n{boilerplate.forwarder(bool(copies), bool(owners), line_length or 100)}"
