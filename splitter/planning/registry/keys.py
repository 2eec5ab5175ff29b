"""Reads what entries are called, and what their keys and constructors say about their topics."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from splitter.model.statements import last_name
from splitter.model.units import Kind, Unit
from splitter.planning.blocks import Block, BlockGraph
from splitter.planning.layout.words import FILLERS, all_words, unnumbered, words

_PREFIX = re.compile(r"([A-Za-z_][\w-]*)[./:]+(?=\w)", re.ASCII)
_CONTAINERS = frozenset({"db", "list", "table", "map", "mapping", "dict", "registry", "set", "all", "data"})
_TITLE_NOISE = frozenset(
    {"function", "operator", "operation", "entry", "entries", "related", "misc", "other", "section"}
)
_TITLE_WORDS = 8
_RULED_OR_APART = re.compile(rb"^[ \t]*#?[ \t]*\r?\n|[#=*~-]{3}", re.M)


@dataclass(frozen=True)
class Entry:
    block: int
    literal: Unit
    table: ast.AST | None
    """The brackets that it stands in: its literal may be a sum, or hold others."""
    key: str
    """Without the prefix that the whole literal shares."""
    shared_prefix: str
    namespace: str
    """The first part of a dotted key."""
    family: str
    """What sets its constructor apart from the literal's others."""
    constructor: str
    section: str
    """The telling words of the comment that heads its part of the literal."""
    opens_section: bool
    count: int
    """More than one, where entries must stay together."""

    @property
    def name(self) -> str:
        return self.key.rpartition(".")[2] if self.namespace else self.key

    @property
    def topic(self) -> str:
        return self.namespace or self.family or self.section


@lru_cache(maxsize=1 << 14)
def key_words(text: str) -> tuple[str, ...]:
    """Finds the words that could name a topic, as they are written: `conv2d` is about `conv`."""
    return tuple(dict.fromkeys(word for word in map(unnumbered, words(text)) if word.isascii()))


def subject(label: str) -> list[str]:
    """Tells what a literal holds, by its name: `codec` for `codec_table`. A lone letter says nothing."""
    found = [word for word in all_words(label) if len(word) > 1]
    return [word for word in found if word not in _CONTAINERS] or found


def key_of(block: Block) -> str:
    """Finds the key of a block's first entry, or else its name."""
    unit = first_entry(block)
    return unit.label.partition("[")[2].rpartition("]")[0] if unit.kind is Kind.ENTRY else unit.label


def read_entries(graph: BlockGraph, members: Iterable[int]) -> list[list[Entry]]:
    """Reads the entries of each literal, in order."""
    by_literal: dict[int, list[Block]] = defaultdict(list)
    for index in members:
        block = graph.blocks[index]
        by_literal[next(u.literal for u in block.units if u.literal in graph.split_literals)].append(block)
    return [
        _read_literal(graph, graph.facts.units[index], sorted(blocks, key=lambda block: first_entry(block).index))
        for index, blocks in sorted(by_literal.items())
    ]


def order_matters(table: ast.AST | None) -> bool:
    """Tells whether one of a dict's keys may replace another: it is repeated, computed, or comes from `**other`."""
    if isinstance(table, ast.Call):
        return any(each.arg is None for each in table.keywords)
    if not isinstance(table, ast.Dict):
        return False
    keys = [key.value if isinstance(key, ast.Constant) else ast.dump(key) for key in table.keys if key]
    return len(set(keys)) < len(table.keys) or any(isinstance(key, ast.Call) for key in table.keys)


def first_entry(block: Block) -> Unit:
    return next((unit for unit in block.units if unit.kind is Kind.ENTRY), block.units[0])


def _read_literal(graph: BlockGraph, literal: Unit, blocks: Sequence[Block]) -> list[Entry]:
    keys, shared = _without_shared_prefix([_unqualified(graph, key_of(block)) for block in blocks])
    units = [first_entry(block) for block in blocks]
    constructors = [_constructor(unit) for unit in units]
    families = _families(constructors, literal.label)
    titles = [_title_above(graph, unit) for unit in units]
    sections = _sections(titles, {*all_words(literal.label), *all_words(Counter(constructors).most_common(1)[0][0])})
    return [
        Entry(
            block=block.index,
            literal=literal,
            table=first_entry(block).table,
            key=key,
            shared_prefix=shared,
            namespace=_namespace(key),
            family=families[constructor],
            constructor=constructor,
            section=section,
            opens_section=bool(title),
            count=sum(unit.kind is Kind.ENTRY for unit in block.units),
        )
        for block, key, constructor, section, title in zip(blocks, keys, constructors, sections, titles, strict=True)
    ]


def _without_shared_prefix(keys: list[str]) -> tuple[list[str], str]:
    """Strips the dotted parts that nearly all keys begin with. Also returns the last of those parts."""
    shared = ""
    while True:
        prefixes = Counter(found[0] for key in keys if (found := _PREFIX.match(key)))
        prefix, count = prefixes.most_common(1)[0] if prefixes else ("", 0)
        if count < 0.95 * len(keys):
            return keys, shared
        keys, shared = [key.removeprefix(prefix) for key in keys], "_".join(all_words(prefix))


def _unqualified(graph: BlockGraph, key: str) -> str:
    """Shortens a key that starts with the project's own name, which is no topic, to its last two parts."""
    package, dot, _ = graph.facts.module.partition(".")
    return ".".join(key.split(".")[1:][-2:]) if dot and key.startswith(f"{package}.") else key


def _namespace(key: str) -> str:
    return "_".join(all_words(found[1])) if (found := _PREFIX.match(key)) else ""


def _constructor(unit: Unit) -> str:
    return next((last_name(node) for node in reversed(unit.nodes[:2]) if isinstance(node, ast.Call)), "")


def _families(constructors: Sequence[str], label: str) -> dict[str, str]:
    """Gives each constructor the words that set it apart; none for one that makes most of the entries."""
    counts = Counter(constructors)
    spread = Counter(word for name in counts for word in set(all_words(name)))
    plain = {word for word, count in spread.items() if count > 1 and 2 * count > len(counts)} | {*all_words(label)}
    return {
        name: ""
        if count > 0.7 * len(constructors)
        else "_".join(w for w in all_words(name) if w not in plain | FILLERS)
        for name, count in counts.items()
    }


def _title_above(graph: BlockGraph, unit: Unit) -> list[str]:
    """Finds the words of a short comment before the entry that stands apart or is ruled."""
    source = graph.facts.source
    above = source.data[unit.start : source.line_starts[unit.line - 1]]
    if b"#" not in above or not _RULED_OR_APART.search(above):
        return []
    first = next(filter(None, (all_words(line) for line in above.decode(errors="replace").splitlines())), [])
    return first if len(first) <= _TITLE_WORDS else []


def _sections(titles: Sequence[Sequence[str]], plain: set[str]) -> list[str]:
    """Finds each entry's section. Stray titles say nothing: it takes several, from the top of the literal on."""
    if sum(map(bool, titles)) < 2 or not any(titles[: len(titles) // 10 + 1]):
        return [""] * len(titles)
    spread = Counter(word for title in titles for word in set(title))
    abbreviated = tuple(word for word in plain if len(word) > 2)
    plain = plain | {word for word in spread if word.startswith(abbreviated)} | FILLERS | _TITLE_NOISE
    plain |= {word for word, count in spread.items() if count > 2 and 2 * count > sum(map(bool, titles))}
    sections, section = [], ""
    for title in titles:
        if title:
            telling = [w for w in dict.fromkeys(title) if w not in plain and w.removesuffix("s") not in plain]
            section = "_".join(telling[:2])
        sections.append(section)
    return sections
