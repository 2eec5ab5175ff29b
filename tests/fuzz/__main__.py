"""The long run: `python -m tests.fuzz` tries many programs, goes on past faults, and prints a tally."""

import sys
import time
from collections import Counter, defaultdict
from pathlib import Path
from random import Random

import click

from tests.fuzz.generator import generate
from tests.fuzz.shrinking import as_case, shrink
from tests.fuzz.trial import judge


@click.command()
@click.option("--examples", default=1000, envvar="SPLITTER_FUZZ_EXAMPLES", help="How many valid programs to try.")
@click.option("--seed", default=0, envvar="SPLITTER_FUZZ_SEED", help="The first program's seed; the others count on.")
@click.option("--save", type=click.Path(file_okay=False, path_type=Path), help="Write shrunk faults to this folder.")
@click.option("--per-kind", default=1, help="How many faults of one kind to shrink and write.")
def main(examples, seed, save, per_kind):
    """Exits 1 if there is a fault. `--seed N --examples 1` runs one program again."""
    tally, seeds = Counter(), defaultdict(list)
    while tally.total() - tally["invalid"] < examples:
        program = generate(Random(seed))
        verdict = judge(program)
        tally[verdict.outcome] += 1
        alike = seeds[verdict.outcome, verdict.kind]
        alike.append(seed)
        if verdict.outcome == "fault":
            click.echo(f"seed {seed}: {verdict.kind}", err=True)
            if save and len(alike) <= per_kind:
                save.mkdir(parents=True, exist_ok=True)
                (save / f"seed-{seed}.case").write_text(as_case(*shrink(program, verdict)), "utf-8")
        seed += 1
    for (outcome, kind), alike in sorted(seeds.items(), key=lambda item: (item[0][0], -len(item[1]))):
        if kind:
            click.echo(f"{len(alike):6} {outcome}: {kind} (seeds {', '.join(map(str, alike[:4]))})")
    counts = ", ".join(f"{tally[outcome]} {outcome}" for outcome in ("done", "idle", "refused", "fault"))
    click.echo(f"{examples} programs: {counts}; {tally['invalid']} invalid skipped; {time.process_time():.0f} s of CPU")
    sys.exit(bool(tally["fault"]))


if __name__ == "__main__":
    main()
