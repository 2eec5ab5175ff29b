"""Has the project's sorter arrange the imports that splitter wrote, and fences those whose order matters."""

import ast
import re
from collections.abc import Iterator, Sequence
from itertools import combinations

from splitter.model.imported_names import imported_names
from splitter.model.references import Import
from splitter.model.text_search import all_imports, statements_at
from splitter.project import Project
from splitter.project.source import Edit, Source
from splitter.rewrite.import_edits import margin_of
from splitter.rewrite.rendering import written_module
from splitter.style.files import ChangedFile, between, lines_of
from splitter.style.load_order import LoadOrder
from splitter.style.segments import Segment, changed_segments
from splitter.style.tools import Tools

_FENCE = re.compile(rb"(?m)^[ \t]*# isort: (?:split|off|on)\r?\n")


class Sorting:
    def __init__(self, project: Project, tools: Tools, keep_order: bool) -> None:
        """`project` is as the change leaves it. `keep_order`: no two of its modules may change places."""
        self._project, self._tools, self._keep_order = project, tools, keep_order
        self._drafted: set[str] = set()
        """The modules of a split, which has fenced their imports of each other where needed."""
        self.notes: list[str] = []

    def sorted(self, files: Sequence[ChangedFile]) -> list[ChangedFile]:
        done = {file.path: file for file in files}
        self._drafted = {file.path for file in files if file.is_drafted}
        pending = self._without_idle_fences(files)
        while pending:  # A new fence cuts a block in two, and each part is sorted by itself.
            versions = self._tools.sorted(pending)
            fenced = []
            for file in pending:
                new = versions.get(file.path, file.source)
                segments = changed_segments(file.source, new, lambda node: not isinstance(node, Import))
                ours = [segment for segment in segments if _is_ours(file, new, segment)]
                if fences := [fence for segment in ours for fence in self._fence(file, new, segment)]:
                    fenced.append(file.edited(fences))
                else:
                    done[file.path] = file.edited([segment.edit(file.source, new) for segment in ours])
            pending = fenced
        return list(done.values())

    def _without_idle_fences(self, files: Sequence[ChangedFile]) -> list[ChangedFile]:
        """Drops the fences that splitter wrote from each file where no sorter would change the order."""
        bare = {
            file.path: file.edited([Edit(*found.span(), b"") for found in _FENCE.finditer(file.source.data)])
            for file in files
            if _FENCE.search(file.source.data) and not file.had(b"isort:")
        }
        versions = self._tools.sorted([bare.get(file.path, file) for file in files])

        def is_idle(file: ChangedFile) -> bool:
            new = versions.get(file.path)
            return self._sequence(file.source) == self._sequence(new) if new else not file.style.has_sorter

        return [bare[file.path] if file.path in bare and is_idle(file) else file for file in files]

    def _sequence(self, source: Source) -> list[str]:
        """The modules that a file's imports name, in order, each once for every run of its names."""
        modules = [module for node in all_imports(source) for module in self._modules_of(source, node)]
        return [module for index, module in enumerate(modules) if modules[index - 1 : index] != [module]]

    def _modules_of(self, source: Source, node: Import) -> Iterator[str]:
        """For each name, the path of its module, or the dotted name of one from outside."""
        index = self._project.modules
        for name in imported_names(node, index.package_of(source.path)):
            yield index.find(name.target, source.path) or index.find(name.module, source.path) or name.module

    def _fence(self, file: ChangedFile, new: Source, segment: Segment) -> Iterator[Edit]:
        """A fence between the first two imports that the sorter swaps, and that must keep their order."""
        source = file.source
        statements: dict[str, Import] = {}
        for node in _imports_in(source, segment.start, segment.end):
            for module in self._modules_of(source, node):
                if not (file.is_drafted and module in self._drafted):
                    statements.setdefault(module, node)
        nodes = _imports_in(new, segment.new_start, segment.new_end)
        sequence = list(dict.fromkeys(module for node in nodes for module in self._modules_of(new, node)))
        rank = {module: index for index, module in enumerate(sequence)}
        order = LoadOrder(self._project, file.path, self._keep_order)
        for (first, one), (second, other) in combinations(statements.items(), 2):
            if one is other or rank.get(first, 0) <= rank.get(second, len(rank)):
                continue
            earlier = [each for each in sequence[: rank[second]] if statements.get(each, one).lineno < one.lineno]
            line = (one.end_lineno or one.lineno) if file.wrote(one) else _line_above(source, other)
            is_fenced = _FENCE.search(between(source, one.lineno, other.lineno))
            if not is_fenced and one.lineno < other.lineno and order.matters(first, second, earlier):
                self.notes.append(
                    f"{file.path}:{one.lineno}: `# isort: split` keeps this import above that of {second}, "
                    "since the order in which they load may matter. Delete the comment if it doesn't."
                )
                text = (margin_of(source, one) or b"") + b"# isort: split" + source.newline
                yield Edit(source.line_starts[line], source.line_starts[line], text)
                return


def _is_ours(file: ChangedFile, new: Source, segment: Segment) -> bool:
    """Whether the change has touched a block of imports, and sorting it leaves its untouched statements as they are."""
    source = file.source
    nodes = _imports_in(source, segment.start, segment.end)
    text = between(source, segment.start - 1, segment.end + 1)
    if not nodes or text in file.own or (nodes[0].col_offset and file.had(text)):
        return False
    # A statement that splitter wrote may be merged into another from the same module.
    merging = {written_module(node) for node in nodes if file.wrote(node)} - {""}
    untouched = [node for node in nodes if not file.wrote(node) and written_module(node) not in merging]
    later = (lines_of(new, node).splitlines() for node in _imports_in(new, segment.new_start, segment.new_end))
    return all(lines_of(source, node).splitlines() in later for node in untouched)


def _imports_in(source: Source, start: int, end: int) -> list[Import]:
    nodes = (node for node, _ in statements_at(source, range(start + 1, end + 1)))
    return [node for node in nodes if isinstance(node, Import) and start < node.lineno <= end]


def _line_above(source: Source, node: ast.stmt) -> int:
    """The last line above a statement and its comments."""
    line = node.lineno - 1
    while source.line(line).lstrip().startswith(b"#"):
        line -= 1
    return line
