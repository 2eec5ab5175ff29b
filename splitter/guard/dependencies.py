"""Runs the layer and cycle rules over one project, or over a project before and after a change."""

from collections.abc import Container, Sequence
from typing import TYPE_CHECKING

from splitter.guard.cache import ImportCache
from splitter.guard.counting import counted_links
from splitter.guard.findings import Finding
from splitter.guard.graph import DependencyGraph
from splitter.guard.layers import violations
from splitter.guard.places import Places
from splitter.project import Project
from splitter.project.settings import CycleRule, DependencyRule

if TYPE_CHECKING:
    from splitter.guard.cycles import Cycles


class Dependencies:
    def __init__(self, project: Project, cache: ImportCache) -> None:
        self._settings = project.settings
        self._cache = cache
        self._rules: list[DependencyRule | CycleRule] = [*self._settings.dependency_rules, *self._settings.cycle_rules]
        contexts = any(not (rule.counting.type_checking and rule.counting.function_imports) for rule in self._rules)
        self._graph = DependencyGraph(project, cache, contexts)
        self._places = Places(project)
        self._files = [path for path in self._places.code if not self._settings.excludes(path)]
        self._rankers = [self._places.ranker(rule.layers) for rule in self._settings.dependency_rules]
        self._cycles: list[Cycles] = []

    def require_rules_to_match(self) -> None:
        for rule in self._rules:
            groups = rule.layers if isinstance(rule, DependencyRule) else (rule.paths,)
            self._places.require((place for group in (*groups, *rule.counting.ignore) for place in group), rule.line)

    def layer_findings(self, selected: Container[str]) -> list[Finding]:
        """The violations in whose chain a selected file imports something."""
        found: list[Finding] = []
        for rule, rank_of in zip(self._settings.dependency_rules, self._rankers, strict=True):
            importers = self._files if rule.indirect else [path for path in self._files if path in selected]
            links = counted_links(self._graph, self._places, rule.counting)
            found += violations(rule, rank_of, importers, links)
        return [finding for finding in found if any(link.path in selected for link in finding.chain)]

    def cycle_findings(self, selected: Container[str]) -> list[Finding]:
        """Pass those that are to be reported through `explain`."""
        self._cycles = []
        for rule in self._settings.cycle_rules:
            from splitter.guard.cycles import Cycles  # networkx is slow to load

            inside = filter(self._places.ranker([rule.paths]), self._files)
            self._cycles.append(Cycles(inside, counted_links(self._graph, self._places, rule.counting)))
        found = (finding for cycles in self._cycles for finding in cycles.findings() if finding.path in selected)
        return list(dict.fromkeys(found))

    def unused_ignores(self) -> list[Finding]:
        """A warning for each `ignore` entry that matches no import."""
        found = []
        for rule in self._rules:
            for pair in rule.counting.ignore:
                is_importer, is_imported = (self._places.ranker([[place]]) for place in pair)
                edges = (edge for path in filter(is_importer, self._places.code) for edge in self._graph.edges(path))
                if not any(is_imported(edge.link.target) for edge in edges):
                    entry = " -> ".join(pair)
                    message = f"this rule ignores `{entry}`, but there is no such import. Remove the entry."
                    path = self._settings.path or ""
                    found.append(Finding("unused-ignore", path, rule.line, message, "warning", entry))
        return found

    def without_old_cycles(self, findings: Sequence[Finding], before: Project) -> list[Finding]:
        old = Dependencies(before, self._cache).cycle_findings({finding.path for finding in findings})
        known = {(finding.rule, finding.path, finding.subject) for finding in old}
        return [finding for finding in findings if (finding.rule, finding.path, finding.subject) not in known]

    def explain(self, findings: Sequence[Finding]) -> list[Finding]:
        """The same findings, with the bare offences of each tangle gathered into one."""
        done = [finding for finding in findings if finding.rule != "cycle"]
        bare = [finding for finding in findings if finding.rule == "cycle"]
        for cycles in self._cycles:
            done += cycles.explain(finding for finding in bare if cycles.holds(finding.chain[0]))
            bare = [finding for finding in bare if not cycles.holds(finding.chain[0])]
        return done

    def ends(self, finding: Finding) -> list[object]:
        """The layers, under each rule, that a finding's chain starts and ends in."""
        return [rank_of(path) for rank_of in self._rankers for path in (finding.path, finding.chain[-1].target)]

    def notes(self) -> list[str]:
        if not self._graph.unclear:
            return []
        (path, line, name), *others = self._graph.unclear
        problem = f"`{name}` fits several headers, so it was not followed (includes like it: {len(others):,})."
        return [f"{path}:{line}: {problem} Set `include-roots`."]


def introduced(before: Project, after: Project, touched: set[str]) -> list[Finding]:
    cache = ImportCache(after.root)
    now = Dependencies(after, cache)
    found = [*now.layer_findings(touched), *now.cycle_findings(touched)]
    if not found:
        return []
    then = Dependencies(before, cache)
    old = [*then.layer_findings(touched), *then.cycle_findings(touched)]
    new_files = touched - set(before.paths())
    gone = touched - set(after.paths())

    def could_be(earlier: str, later: str) -> bool:
        return earlier == later or (earlier in touched and later in new_files) or (earlier in gone and later in touched)

    def continues(earlier: Finding, later: Finding) -> bool:
        if earlier.rule != later.rule or not could_be(earlier.path, later.path):
            return False
        if later.rule == "cycle":  # the new files of a file that lay on a cycle lie on it too
            return could_be(earlier.subject, later.subject) or could_be(earlier.path, later.subject)
        return could_be(earlier.subject, later.subject) and then.ends(earlier) == now.ends(later)

    return now.explain([finding for finding in found if not any(continues(earlier, finding) for earlier in old)])
