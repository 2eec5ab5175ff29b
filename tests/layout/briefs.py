"""Small modules to lay out."""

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


def lay_out(brief):
    """Each module's name with the names in it, in load order, after checking what every layout promises."""
    proposals = propose_layout(brief)
    homes = {index: proposal.name for proposal in proposals for index in proposal.blocks}
    assert len(homes) == sum(len(proposal.blocks) for proposal in proposals)
    assert len({proposal.name for proposal in proposals}) == len(proposals)
    assert brief.graph.is_loadable(homes)
    loaded = set()
    for proposal in proposals:
        blocks = [brief.graph.blocks[index] for index in proposal.blocks]
        loaded.update(proposal.blocks)
        assert all(block.stays is None and block.needs & homes.keys() <= loaded for block in blocks)
        assert brief.fits(proposal.blocks) or len(blocks) == 1
        assert proposal.name.isidentifier() and brief.is_free(proposal.name)
        assert len(proposal.summary) <= 80 and proposal.summary.endswith(".")
        assert proposal.reason and "\n" not in proposal.summary + proposal.reason
    return {
        proposal.name: {name for index in proposal.blocks for name in brief.graph.blocks[index].names}
        for proposal in proposals
    }
