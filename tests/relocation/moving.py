from splitter.api.relocating import build_relocation
from splitter.api.write_and_commit import land
from splitter.project import Project


def move(scratch, old, new, shim=False):
    """Move on disk, and give back the notes as one text."""
    project = Project.open(scratch.root)
    return "\n".join(land(project, [build_relocation(project, old, new, shim=shim)]).notes)
