"""What entries are called, and what their keys and constructors say about their topics."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from splitter.analysis.statements import last_name
from splitter.analysis.units import Kind, Unit
from splitter.planning.blocks import Block, BlockGraph

_WORD = re.compile(r"[A-Z]+(?![a-z])[0-9]*|[A-Z]?[a-z]+(?:[0-9]+[a-z]?(?![a-z]))?|[0-9]+")
_PREFIX = re.compile(r"([A-Za-z_][\w-]*)[./:]+(?=\w)", re.ASCII)
_CONTAINERS = frozenset({"db", "list", "table", "map", "mapping", "dict", "registry", "set", "all", "data"})
_FILLERS = frozenset({"and", "for", "from", "not", "the", "with", "get", "make"})


@dataclass(frozen=True)
class Entry:
    block: int
    literal: Unit
    key: str
    """Without the prefix that the whole literal shares."""
    shared_prefix: str
    namespace: str
    """The first part of a dotted key."""
    family: str
    """What sets its constructor apart from the literal's others."""
    constructor: str
    opens_section: bool

    @property
    def name(self) -> str:
        return self.key.rpartition(".")[2] if self.namespace else self.key

    @property
    def topic(self) -> str:
        return self.namespace or self.family


def words(text: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(text)]


def stems(text: str) -> list[str]:
    """The words that could name a topic: `conv2d` is about `conv`."""
    found = (re.sub(r"\d.*", "", word) for word in words(text))
    return list(dict.fromkeys(word for word in found if len(word) > 2 and word not in _FILLERS))


def subject(label: str) -> list[str]:
    """What a literal holds, by its name: `op` for `op_db`."""
    return [word for word in words(label) if word not in _CONTAINERS] or words(label)


def key_of(block: Block) -> str:
    """The key of a block's first entry, or else its name."""
    unit = _first_entry(block)
    return unit.label.partition("[")[2].rpartition("]")[0] if unit.kind is Kind.ENTRY else unit.label


def read_entries(graph: BlockGraph, members: Iterable[int]) -> list[list[Entry]]:
    """The entries of each literal, in order."""
    by_literal: dict[int, list[Block]] = defaultdict(list)
    for index in members:
        block = graph.blocks[index]
        by_literal[next(u.literal for u in block.units if u.literal in graph.split_literals)].append(block)
    return [
        _read_literal(graph, graph.facts.units[index], sorted(blocks, key=lambda block: _first_entry(block).index))
        for index, blocks in sorted(by_literal.items())
    ]


def order_matters(graph: BlockGraph, literal: Unit) -> bool:
    """Whether one of a dict's keys may replace another that is filed under a different name."""
    rows = [graph.facts.units[index] for index in literal.entries]
    value = getattr(literal.node, "value", None)
    value = value.args[0] if isinstance(value, ast.Call) else value
    if not isinstance(value, ast.Dict):
        return False
    keys = [key.value if isinstance(key, ast.Constant) else ast.dump(key) for key in value.keys if key]
    return len(set(keys)) < len(value.keys) or any(isinstance(row.node, ast.Call) for row in rows)


def _first_entry(block: Block) -> Unit:
    return next((unit for unit in block.units if unit.kind is Kind.ENTRY), block.units[0])


def _read_literal(graph: BlockGraph, literal: Unit, blocks: Sequence[Block]) -> list[Entry]:
    keys = [key_of(block) for block in blocks]
    shared = ""
    while True:
        prefixes = Counter(found[0] for key in keys if (found := _PREFIX.match(key)))
        prefix, count = prefixes.most_common(1)[0] if prefixes else ("", 0)
        if count < 0.95 * len(keys):
            break
        keys, shared = [key.removeprefix(prefix) for key in keys], "_".join(words(prefix))
    units = [_first_entry(block) for block in blocks]
    constructors = [_constructor(unit) for unit in units]
    families = _families(constructors, literal.label)
    return [
        Entry(block.index, literal, key, shared, _namespace(graph, key), families[made], made, _is_titled(graph, unit))
        for block, unit, key, made in zip(blocks, units, keys, constructors, strict=True)
    ]


def _namespace(graph: BlockGraph, key: str) -> str:
    if not (found := _PREFIX.match(key)):
        return ""
    # A path that starts at an imported package says most at its end.
    is_qualified = found[1] in graph.facts.bindings.imported and key.count(".") > 1
    return "_".join(words(key.split(".")[-2] if is_qualified else found[1]))


def _constructor(unit: Unit) -> str:
    return next((last_name(node) or "" for node in reversed(unit.nodes[:2]) if isinstance(node, ast.Call)), "")


def _families(constructors: Sequence[str], label: str) -> dict[str, str]:
    counts = Counter(constructors)
    spread = Counter(word for name in counts for word in set(words(name)))
    plain = {word for word, count in spread.items() if count > 1 and 2 * count > len(counts)} | {*words(label)}
    return {
        name: "" if count > 0.7 * len(constructors) else "_".join(w for w in words(name) if w not in plain | _FILLERS)
        for name, count in counts.items()
    }


def _is_titled(graph: BlockGraph, unit: Unit) -> bool:
    """Whether a comment that stands apart, or a ruled one, comes before the entry."""
    source = graph.facts.source
    above = source.data[unit.start : source.line_starts[unit.line - 1]]
    return b"#" in above and bool(re.search(rb"^[ \t]*#?[ \t]*\r?\n|[#=*~-]{3}", above, re.M))
