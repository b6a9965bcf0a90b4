"""The command line of the benchmarks."""

import sys
import time
import traceback
from fnmatch import fnmatch
from importlib import import_module

import click

from benchmarks import page, results, subjects
from benchmarks.harness import BENCHMARKS, SETUPS
from benchmarks.lab import Lab


@click.command()
@click.argument("names", nargs=-1)
@click.option("--on", "setups", multiple=True, type=click.Choice(list(SETUPS)), help="Only this set-up.")
@click.option("--skip", multiple=True, metavar="NAME", help="Leave these out.")
@click.option("--scale", default=1.0, type=click.FloatRange(0.01, 1), help="Under 1, a quick trial with less work.")
@click.option("--rounds", default=5, type=click.IntRange(1), help="How often each lane runs. Default: 5.")
@click.option("--list", "listing", is_flag=True, help="Name the benchmarks, and run none.")
@click.option("--page", "writing", is_flag=True, help="Write the saved results into the README and the manual.")
def main(names, setups, skip, scale, rounds, listing, writing):
    """Runs the benchmarks whose names begin with one of NAMES, or all of them."""
    for subject in subjects.IN_ORDER:
        import_module(f"benchmarks.subjects.{subject}")
    chosen = [each for each in _named(names or [""]) if each not in _named(skip)]
    if writing:
        page.rewrite(results.load(results.FULL))
    elif listing:
        click.echo("\n".join(f"{each.name:24}{each.title}" for each in chosen))
    else:
        path = results.FULL if scale == 1 else results.TRIAL
        with Lab(scale, rounds) as lab:
            runs = [(each, setup) for each in chosen for setup in each.setups if setup in (setups or SETUPS)]
            failed = [f"{each.name} on {setup}" for each, setup in runs if not _run(each, setup, lab, path)]
        click.echo(f"Saved in {path}")
        sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


def _named(beginnings):
    for beginning in beginnings:
        if not any(fnmatch(name, f"{beginning}*") for name in BENCHMARKS):
            raise click.UsageError(f"No benchmark is called {beginning!r}. See --list.")
    return [each for name, each in BENCHMARKS.items() if any(fnmatch(name, f"{start}*") for start in beginnings)]


def _run(benchmark, setup, lab, path):
    click.secho(f"{benchmark.name} on {setup}: {benchmark.title}", bold=True)
    began, rows, is_whole = time.monotonic(), [], True
    try:
        rows.extend(benchmark.run(lab, setup))
    except Exception:
        traceback.print_exc(limit=-4)
        is_whole = False
    results.save(path, benchmark.name, setup, rows, is_whole)
    click.echo(results.table([(setup, row) for row in rows], benchmark.grid, "simple"))
    click.echo(f"({time.monotonic() - began:.0f} s)\n")
    return is_whole
