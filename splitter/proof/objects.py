"""Tells which object a name stands for: one of the project's, or one from outside under its dotted name."""

import ast

from splitter.proof.modules import Item
from splitter.proof.references import Reference
from splitter.proof.resolving import Origin, Origins, Side
from splitter.proof.statements import FUNCTIONS, UNGUARDED, assignment, chain_of


class Objects:
    """Gives no answer for a name that may mean several things."""

    def __init__(self, side: Side) -> None:
        self.side = side
        self._outside: dict[Origin, str] = {}

    def key_of(self, item: Item, reference: Reference) -> tuple[object, ...]:
        """Return a key that is equal for uses which refer to the same thing."""
        is_rebound = reference.time == "import" and reference.chain[0] in item.module.rebound_names
        return item.module, reference.chain, reference.via, is_rebound and item.index

    def referred_to(self, item: Item, reference: Reference) -> Origin | None:
        return self._single(self.side.meaning(item, reference).origins)

    def named_by(self, item: Item, node: ast.AST | None) -> Origin | None:
        """Return what a dotted name in a statement means as that runs."""
        chain = chain_of(node) if node else None
        return self._single(self.side.follow(item.module, chain, item.index).origins) if chain else None

    def outside_name(self, origin: Origin | None) -> str:
        """Return the name outside the project, or none. With `app = Flask()`, `app.route` is `flask.Flask().route`."""
        if origin is None:
            return ""
        if origin not in self._outside:
            self._outside[origin] = ""  # A value may be made from itself.
            self._outside[origin] = self._find_outside_name(origin)
        return self._outside[origin]

    def evaluate(self, item: Item, node: ast.AST) -> str:
        """Return the outside name of an expression's value, or none."""
        if chain_of(node):
            return self.outside_name(self.named_by(item, node))
        match node:
            case ast.Call(func=inner):
                ending = "()"
            case ast.Attribute(value=inner, attr=attribute):
                ending = f".{attribute}"
            case ast.BinOp(left=ast.Name() | ast.Call() as inner, op=ast.Div()):  # a path and a part of one
                ending = ""
            case _:
                return ""
        start = self.evaluate(item, inner)
        return start and start + ending

    def class_of(self, origin: Origin) -> Item | None:
        """Return the project's class that a variable was made by."""
        value = value_of(origin)
        maker = self.named_by(origin.item, value.func) if origin.item and isinstance(value, ast.Call) else None
        is_class = maker and maker.item and isinstance(maker.item.node, ast.ClassDef) and "." not in maker.name
        return maker.item if maker and is_class else None

    def _single(self, origins: Origins, seen: tuple[Item, ...] = ()) -> Origin | None:
        """Return the one thing that is meant, past any `alias = name`."""
        known = {origin._replace(guard=UNGUARDED) for origin in origins if origin.kind not in ("none", "starred")}
        if len(known) != 1:
            return None
        origin = known.pop()
        value = value_of(origin)
        if not origin.item or origin.item in seen or not value or not (chain := chain_of(value)):
            return origin
        meaning = self.side.follow(origin.item.module, (*chain, *origin.name.split(".")[1:]), origin.item.index)
        return self._single(meaning.origins, (*seen, origin.item))

    def _find_outside_name(self, origin: Origin) -> str:
        if origin.kind == "builtin":
            return f"builtins.{origin.name}"
        if origin.kind == "outside":
            # A compiled or generated module of the project's own is no third party.
            package = origin.name.partition(".")[0]
            return "" if not package or self.side.project.modules.find(package, "") else origin.name
        if not (item := origin.item):
            return ""
        _, dot, attributes = origin.name.partition(".")
        maker: ast.AST | None = value_of(origin)
        if isinstance(item.node, FUNCTIONS) and item.node.decorator_list and attributes:
            decorator = item.node.decorator_list[0]
            maker = decorator if isinstance(decorator, ast.Call) else ast.Call(decorator, [], [])
        start = self.evaluate(item, maker) if maker else ""
        return start and start + dot + attributes


def value_of(origin: Origin) -> ast.expr | None:
    """Return the expression that a plain top-level assignment gave to the first part of a name."""
    found = assignment(origin.item.node) if origin.item else None
    return found[1] if found and found[0] == origin.name.partition(".")[0] else None
