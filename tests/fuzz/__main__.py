"""The long run: `python -m tests.fuzz` tries many programs, goes on past faults, and prints a tally."""

import gc
import os
import sys
from collections import Counter, defaultdict
from contextlib import ExitStack
from itertools import count
from multiprocessing import Pool
from pathlib import Path
from random import Random

import click

from tests.fuzz.generator import generate
from tests.fuzz.shrinking import as_case, shrink
from tests.fuzz.trial import judge


@click.command()
@click.option("--examples", default=1000, envvar="SPLITTER_FUZZ_EXAMPLES", help="How many valid programs to try.")
@click.option("--seed", default=0, envvar="SPLITTER_FUZZ_SEED", help="The first program's seed; the others count on.")
@click.option("--jobs", default=1, type=click.IntRange(1), help="How many processes to use.")
@click.option("--feature", "features", multiple=True, help="Give every program this feature. May repeat.")
@click.option("--save", type=click.Path(file_okay=False, path_type=Path), help="Write shrunk faults to this folder.")
@click.option("--per-kind", default=1, help="How many faults of one kind to shrink and write.")
def main(examples, seed, jobs, features, save, per_kind):
    """Exits 1 if there is a fault. `--seed N --examples 1` runs one program again."""
    tally, seeds = Counter(), defaultdict(list)
    for number, verdict in _verdicts(count(seed), features, examples, jobs):
        tally[verdict.outcome] += 1
        alike = seeds[verdict.outcome, verdict.kind]
        alike.append(number)
        if verdict.outcome != "invalid" and (tally.total() - tally["invalid"]) % 500 == 0:
            click.echo(f"up to seed {number}, {_summary(tally)}", err=True)
        if verdict.outcome == "fault":
            click.echo(f"seed {number}: {verdict.kind}", err=True)
            if save and len(alike) <= per_kind:
                save.mkdir(parents=True, exist_ok=True)
                case = as_case(*shrink(generate(Random(number), features), verdict))
                (save / f"seed-{number}.case").write_text(case, "utf-8")
    for (outcome, kind), alike in sorted(seeds.items(), key=lambda item: (item[0][0], -len(item[1]))):
        if kind:
            click.echo(f"{len(alike):6} {outcome}: {kind} (seeds {', '.join(map(str, alike[:4]))})")
    click.echo(_summary(tally))
    click.echo(f"{tally['refused'] / examples:.1%} were refused.")
    sys.exit(bool(tally["fault"]))


def _summary(tally):
    counts = ", ".join(f"{tally[outcome]} {outcome}" for outcome in ("done", "idle", "refused", "fault"))
    valid, seconds = tally.total() - tally["invalid"], sum(os.times()[:4])
    return f"{valid} programs: {counts}; {tally['invalid']} invalid skipped; {seconds:.0f} s of CPU"


def _verdicts(seeds, features, wanted, jobs):
    """Yields each seed with its verdict, in order, until enough programs were valid."""
    with ExitStack() as stack:
        pool = stack.enter_context(Pool(jobs)) if jobs > 1 else None
        while wanted:
            batch = [(next(seeds), features) for _ in range(wanted)]
            for found in pool.imap(_try, batch, chunksize=10) if pool else map(_try, batch):
                wanted -= found[1].outcome != "invalid"
                yield found


def _try(task):
    seed, features = task
    return seed, judge(generate(Random(seed), features))


if __name__ == "__main__":
    gc.freeze()
    gc.set_threshold(100_000)
    main()
