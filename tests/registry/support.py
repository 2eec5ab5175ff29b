"""Lays out a generated registry, and checks what every layout must satisfy."""

from splitter.analyze import analyze
from splitter.planning.blocks import build_blocks
from splitter.planning.brief import Brief
from splitter.planning.registry import literals_to_split, propose_registry_layout
from splitter.project import Project
from tests.layout.briefs import is_loadable

TOPICS = ("linalg", "fft", "special")
OP = "class Op:\n    def __init__(self, name, sample=None):\n        self.name, self.sample = name, sample\n\n\n"


def function(name, value="0"):
    return f"def {name}():\n    return {value}\n\n\n"


def literal(name, entries):
    return f"{name} = [\n{''.join(entries)}]\n"


def entry(key, sample="None", made="Op"):
    return f"    {made}(\n        {key!r},\n        sample={sample},\n    ),\n"


def interleaved(count=12):
    """Three topics that take turns, each entry with a helper of its own that calls a shared one."""
    pairs = [(topic, number) for number in range(count) for topic in TOPICS]
    helpers = "".join(function(f"sample_{topic}_{number}", "shape()") for topic, number in pairs)
    entries = [entry(f"{topic}.op{number}", f"sample_{topic}_{number}") for topic, number in pairs]
    return OP + function("shape") + helpers + literal("op_db", entries)


def facts_of(scratch, text):
    scratch.write({"shop/__init__.py": "", "shop/ops.py": text.encode()})
    return analyze(Project.open(scratch.root / "shop/ops.py"), "shop/ops.py")


def lay_out(scratch, text, max_lines, max_bytes=1_000_000, taken=(), pinned=None, inside=True, **wishes):
    """Each module's name, with the labels of its units."""
    facts = facts_of(scratch, text)
    graph = build_blocks(facts, inside, literals_to_split(facts, max_lines, max_bytes))
    assert graph.split_literals
    block_of = {unit.label: graph.block_of[unit.index] for unit in facts.units}
    pins = {block_of[label]: name for label, name in (pinned or {}).items()}
    brief = Brief(graph, max_lines, max_bytes, lambda name: name not in taken, pinned=pins, **wishes)
    proposals = propose_registry_layout(brief)
    position = {index: number for number, proposal in enumerate(proposals) for index in proposal.blocks}
    assert len(position) == sum(len(proposal.blocks) for proposal in proposals)
    assert len({proposal.name for proposal in proposals}) == len(proposals)
    assert is_loadable(graph, position)
    for number, proposal in enumerate(proposals):
        assert brief.fits(proposal.blocks) or len(proposal.blocks) == 1
        assert proposal.name not in taken and all(part.isidentifier() for part in proposal.name.split("/"))
        assert len(proposal.summary) <= 80 and "\n" not in proposal.summary + proposal.reason
        for block in (graph.blocks[index] for index in proposal.blocks):
            assert block.stays is None
            assert all(position.get(needed, 0) <= number for needed in block.needs)
            assert inside or all(needed in position or not graph.blocks[needed].names for needed in block.needs)
    return {each.name: [u.label for index in each.blocks for u in graph.blocks[index].units] for each in proposals}


def home(layout, label):
    return next((name for name, labels in layout.items() if label in labels), None)


def keys(labels):
    return [label.partition("[")[2].rpartition("]")[0] for label in labels if "[" in label]
