"""Lists what went where, for the report."""

import ast
from collections import defaultdict

from splitter.proof.change import ChangeMap, Pair, edits
from splitter.proof.findings import Move
from splitter.proof.modules import Item
from splitter.proof.statements import FUNCTIONS


def list_moves(change: ChangeMap, renamed_files: dict[str, str]) -> list[Move]:
    edited = {old for old, _ in change.edited}
    moves = []
    runs: dict[tuple[Item, Item], list[Pair]] = defaultdict(list)
    for pair in change.pairs:
        old, new = pair.old, pair.new
        moves += [_methods(old, mixin) for mixin in pair.mixins]
        if old in edited or not change.has_moved(old, new):
            continue
        if isinstance(old.node, ast.stmt):
            is_plain = pair.leaves is None or pair.mixins or old.holes
            moves.append(
                Move(
                    old.symbol, old.path, old.line, new.path, new.line, _size(old), "" if is_plain else edits(old, new)
                )
            )
        else:
            runs[old.module.items[old.index], new.module.items[new.index]].append(pair)
    for (literal, run), pairs in runs.items():
        diff = "\n".join(edits(pair.old, pair.new) for pair in pairs if pair.leaves is not None)
        lines = sum(_size(pair.old) for pair in pairs)
        symbol = f"{literal.symbol} ({len(pairs)} {'entry' if len(pairs) == 1 else 'entries'})"
        moves.append(Move(symbol, literal.path, pairs[0].old.line, run.path, run.line, lines, diff))
    for old_path, path in renamed_files.items():
        lines = len((change.after.project.read(path) or b"").splitlines())
        moves.append(Move("the whole file", old_path, 1, path, 1, lines))
    return sorted(moves, key=lambda move: (move.old_path, move.path, move.line))


def _methods(old: Item, mixin: Item) -> Move:
    names = {node.name for node in mixin.node.body if isinstance(node, FUNCTIONS)}
    symbol = f"{old.symbol} ({len(names)} {'method' if len(names) == 1 else 'methods'}, as {mixin.symbol})"
    return Move(symbol, old.path, old.line, mixin.path, mixin.line, _size(mixin))


def _size(item: Item) -> int:
    return item.end_line - item.line + 1
