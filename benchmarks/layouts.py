"""Fit the weights of the layout's signals, and score layouts against those that maintainers made by hand.

    python benchmarks/layouts.py SPLITS.toml [--packages FOLDER...] [--write]

SPLITS.toml has a table for each split: `before` and `after` (pinned releases), `file` (the module, in `before`),
`package` (the folder of its parts, in `after`), `max-lines`, and perhaps `pip` (options for the download).
Each installed package given is joined into one file, folder by folder, to serve as further examples.

"Groups" is the adjusted Rand index of the two groupings of functions and classes: 1 if they agree, about 0 by chance.
"Names" is the share of definitions whose module's name has a word in common with the maintainers'.
"Left out" uses weights that were fitted without any example from the same project.
"""

import argparse
import json
import random
import tempfile
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from math import comb
from pathlib import Path
from statistics import mean

import numpy as np
from layout_examples import Example, hand_splits, joined_packages

from splitter.model.graphs import inverted
from splitter.planning.layout import propose_layout, weights
from splitter.planning.layout.affinity import Signals
from splitter.planning.layout.candidates import Candidates
from splitter.planning.layout.profiles import Profiles, read_profiles
from splitter.planning.layout.words import stems

JOINED_WEIGHT = 0.4
"""What a joined package counts for beside a real split."""
PAIR_PENALTY, NAME_PENALTY = 0.03, 0.03
"""These pull the weights towards 0."""
MOST_PAIRS = 3000


@dataclass(frozen=True)
class Sample:
    """Rows of signals, each with the right answer and with how much it counts."""

    project: str
    signals: np.ndarray
    answers: np.ndarray
    counts: np.ndarray
    choices: np.ndarray | None = None
    """For names: the number of the module that each row is a candidate for."""


def profiles_of(example: Example) -> Profiles:
    graph = example.brief.graph
    return read_profiles(graph, [block.index for block in graph.blocks if block.stays is None])


def importance(example: Example) -> float:
    return JOINED_WEIGHT if example.is_joined else 1.0


def pair_sample(example: Example, profiles: Profiles) -> Sample:
    signals = Signals(example.brief, profiles)
    modules = [example.modules.get(each.name) for each in profiles.values()]
    pairs = [
        (first, second)
        for first in range(len(modules))
        for second in range(first + 1, min(first + 1 + signals.window, len(modules)))
        if modules[first] and modules[second]
    ]
    pairs = random.Random(0).sample(pairs, min(len(pairs), MOST_PAIRS))
    columns = [[rows[a][b - a - 1] for a, b in pairs] for rows in (signals.log_odds({n: 1}) for n in weights.PAIRS)]
    answers = np.array([modules[first] == modules[second] for first, second in pairs], float)
    # A file with many small modules has few pairs that belong together, and must not count for less.
    count = importance(example) / len(pairs) / np.sqrt(4 * max(answers.mean(), 0.02))
    return Sample(example.project, np.array(columns).T, answers, np.full(len(pairs), count))


def name_sample(example: Example, profiles: Profiles) -> Sample:
    """Takes the maintainers' own groups. A candidate is right as far as it has the same words as their name."""
    candidates = Candidates(example.brief, profiles)
    groups = inverted({index: [example.modules[p.name]] for index, p in profiles.items() if p.name in example.modules})
    rows, answers, counts, choices = [], [], [], []
    for number, (module, group) in enumerate(groups.items()):
        found, theirs = candidates.of(group), name_words(module)
        likeness = [(len(theirs & name_words(c.name)) / len(theirs | name_words(c.name) or "_")) ** 2 for c in found]
        if any(likeness):
            rows += [[each.evidence.get(signal, 0) for signal in weights.NAMES] for each in found]
            answers += [value / sum(likeness) for value in likeness]
            counts += [importance(example) * (len(group) / len(example.modules) / len(groups)) ** 0.5] * len(found)
            choices += [number] * len(found)
    signals = np.array(rows).reshape(len(rows), len(weights.NAMES))
    return Sample(example.project, signals, np.array(answers), np.array(counts), np.array(choices, int))


def name_words(path: str) -> set[str]:
    return set(stems(Path(path).stem))


def pair_slopes(sample: Sample, fitted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Computes the gradient and the Hessian of a logistic regression."""
    x, chance = sample.signals, 1 / (1 + np.exp(-sample.signals @ fitted))
    return x.T @ (sample.counts * (chance - sample.answers)), (x.T * sample.counts * chance * (1 - chance)) @ x


def name_slopes(sample: Sample, fitted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Computes the same for a softmax over each module's candidates."""
    rivals = sample.choices[:, None] == np.unique(sample.choices)
    odds = np.exp(sample.signals @ fitted)
    chance = odds / (rivals @ (odds @ rivals))
    x = sample.signals - rivals @ ((rivals.T * chance) @ sample.signals)
    return x.T @ (sample.counts * (chance - sample.answers)), (x.T * sample.counts * chance) @ x


def fit(samples: Sequence[Sample], slopes: Callable, penalty: float, signals: Sequence[str]) -> dict[str, float]:
    fitted = np.zeros(len(signals))
    for _ in range(10):
        gradient, hessian = map(sum, zip(*(slopes(sample, fitted) for sample in samples), strict=True))
        step = np.linalg.solve(hessian + penalty * np.eye(len(signals)), gradient + penalty * fitted)
        fitted -= step / max(1, np.abs(step).max() / 2)
    return dict(zip(signals, fitted.round(2).tolist(), strict=True))


def adjusted_rand(theirs: Sequence[str], ours: Sequence[str]) -> float:
    def pairs(labels: Iterable[Hashable]) -> int:
        return sum(comb(count, 2) for count in Counter(labels).values())

    chance = pairs(theirs) * pairs(ours) / comb(len(ours), 2)
    return (pairs(zip(theirs, ours, strict=True)) - chance) / ((pairs(theirs) + pairs(ours)) / 2 - chance)


def score(example: Example) -> tuple[float, float]:
    graph = example.brief.graph
    placed = {
        name: proposal.name
        for proposal in propose_layout(example.brief)
        for index in proposal.blocks
        for name in graph.blocks[index].names
    }
    theirs, ours = list(example.modules.values()), [placed.get(name, graph.facts.path) for name in example.modules]
    named = (bool(name_words(their) & name_words(our)) for their, our in zip(theirs, ours, strict=True))
    return adjusted_rand(theirs, ours), mean(named)


def report(examples: Sequence[Example], write: bool) -> None:
    read = [(example, profiles_of(example)) for example in examples]
    # Where most definitions can't move, what is left is no fair sample.
    read = [
        (example, own)
        for example, own in read
        if 2 * sum(p.name in example.modules for p in own.values()) > len(example.modules)
    ]
    pairs, names = [pair_sample(*each) for each in read], [name_sample(*each) for each in read]

    def use_weights(without: str | None) -> None:
        for table, samples, slopes, penalty in (
            (weights.PAIRS, pairs, pair_slopes, PAIR_PENALTY),
            (weights.NAMES, names, name_slopes, NAME_PENALTY),
        ):
            table.update(fit([each for each in samples if each.project != without], slopes, penalty, list(table)))

    splits = [example for example in examples if not example.is_joined]
    left_out = {}
    for example in splits:
        use_weights(without=example.project)
        left_out[example.name] = score(example)
    use_weights(without=None)
    rows = {example.name: (*left_out[example.name], *score(example)) for example in splits}
    rows["Mean"] = tuple(map(mean, zip(*rows.values(), strict=True)))
    print("| Split | Groups, left out | Names, left out | Groups, fitted | Names, fitted |\n|---|---|---|---|---|")
    for name, row in rows.items():
        print(f"| {name} |", " | ".join(f"{value:.2f}" for value in row), "|")
    if joined := [score(example) for example in examples if example.is_joined]:
        groups, named = map(mean, zip(*joined, strict=True))
        print(f"| {len(joined)} joined packages | | | {groups:.2f} | {named:.2f} |")
    if write:
        write_weights()


def write_weights() -> None:
    text = f'"""{weights.__doc__}"""\n'
    for name, table in (("PAIRS", weights.PAIRS), ("NAMES", weights.NAMES)):
        text += f"\n{name} = {json.dumps(table, indent=4)[:-2]},\n}}\n"
    Path(weights.__file__).write_text(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("splits", type=Path)
    parser.add_argument("--packages", type=Path, nargs="*", default=[], metavar="FOLDER")
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache/splitter-layouts", help="for downloads")
    parser.add_argument("--write", action="store_true", help="replace the weights in the source")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        examples = list(hand_splits(args.splits, args.cache.resolve()))
        examples += [example for folder in args.packages for example in joined_packages(folder, Path(scratch))]
        report(examples, args.write)


if __name__ == "__main__":
    main()
