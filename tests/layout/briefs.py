"""Small modules to lay out."""

from itertools import pairwise

import networkx as nx

from splitter.analyze import analyze
from splitter.planning.blocks import build_blocks
from splitter.planning.brief import Brief
from splitter.planning.layout import propose_layout
from splitter.project import Project


def function(name, *uses, lines=10, parameters=""):
    body = [f"    {used}()" for used in uses] + ["    pass"] * (lines - len(uses) - 1)
    return "\n".join([f"def {name}({parameters}):", *body, "", "", ""])


def klass(name, bases="", *uses, lines=10):
    body = [f"        {used}()" for used in uses] + ["        pass"] * (lines - len(uses) - 2)
    return "\n".join([f"class {name}({bases}):", "    def work(self):", *body, "", "", ""])


def brief_for(scratch, parts, max_lines, path="big.py", pinned=None, is_free=lambda name: True, **options):
    scratch.write({"pyproject.toml": "", path: "".join(parts)})
    graph = build_blocks(analyze(Project.open(str(scratch.root / path)), path), source_runs_first=True)
    pins = {block.index: pinned[name] for block in graph.blocks for name in block.names if name in (pinned or {})}
    return Brief(graph, max_lines, 1_000_000, is_free, pinned=pins, **options)


def is_loadable(graph, module_of):
    """Whether modules with these blocks can be loaded in some order. Blocks that aren't listed stay."""
    nodes = [("module", module_of[block.index]) if block.index in module_of else block.index for block in graph.blocks]
    staying = [block for block in graph.blocks if block.index not in module_of]
    staying.sort(key=lambda block: block.units[-1].index)
    edges = {(later.index, earlier.index) for earlier, later in pairwise(staying)}
    edges |= {(nodes[block.index], nodes[needed]) for block in graph.blocks for needed in block.needs}
    return nx.is_directed_acyclic_graph(nx.DiGraph([(user, needed) for user, needed in edges if user != needed]))


def lay_out(brief):
    """Each module's name with the names in it, in load order, after checking what every layout promises."""
    proposals = propose_layout(brief)
    module_of = {index: proposal.name for proposal in proposals for index in proposal.blocks}
    assert len(module_of) == sum(len(proposal.blocks) for proposal in proposals)
    assert len({proposal.name for proposal in proposals}) == len(proposals)
    assert is_loadable(brief.graph, module_of)
    loaded = set()
    for proposal in proposals:
        blocks = [brief.graph.blocks[index] for index in proposal.blocks]
        loaded.update(proposal.blocks)
        assert all(block.stays is None and block.needs & module_of.keys() <= loaded for block in blocks)
        assert brief.fits(proposal.blocks) or len(blocks) == 1
        assert proposal.name.isidentifier() and brief.is_free(proposal.name)
        assert len(proposal.summary) <= 72 and proposal.summary[-1:] in ("", ".")
        assert len(proposal.other_names) <= 3 and all(map(brief.is_free, proposal.other_names))
        assert set(proposal.other_names).isdisjoint(module_of.values())
        assert proposal.reason and "\n" not in proposal.summary + proposal.reason
    return {
        proposal.name: {name for index in proposal.blocks for name in brief.graph.blocks[index].names}
        for proposal in proposals
    }
