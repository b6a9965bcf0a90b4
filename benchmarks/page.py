"""Fills README.md and docs/performance.md from saved results.

What stands between `<!-- figures: NAMES -->` and `<!-- end -->` is replaced. NAMES are beginnings of benchmarks' names,
or `machine`. With `NAMES | PATTERN`, only the cases in which the regular expression finds a match are shown.
"""

import re
from collections import defaultdict

from tabulate import tabulate

from benchmarks import results
from benchmarks.harness import BENCHMARKS, SETUPS
from benchmarks.results import figure

PAGES = (results.ROOT / "README.md", results.ROOT / "docs" / "performance.md")
_PLACE = re.compile(r"(<!-- figures: (.+?)(?: \| (.+?))? -->\n).*?(<!-- end -->)", re.DOTALL)


def rewrite(saved):
    def fill(place):
        text = _machines(saved) if place[2] == "machine" else _table(saved, place[2].split(), place[3] or "")
        return f"{place[1]}\n{text}\n\n{place[4]}"

    for page in PAGES:
        page.write_text(_PLACE.sub(fill, page.read_text(encoding="utf-8")), encoding="utf-8")


def _table(saved, beginnings, pattern):
    names = [name for beginning in beginnings for name in BENCHMARKS if name.startswith(beginning)]
    found = [(name, setup, saved[name][setup]) for name in names for setup in SETUPS if setup in saved.get(name, {})]
    rows = [(setup, row) for _, setup, result in found for row in result.rows if re.search(pattern, row.case)]
    failed = [f"\n\n`{name}` failed on {SETUPS[setup]}." for name, setup, result in found if not result.is_whole]
    if not rows:
        return "Not measured." + "".join(failed)
    return (results.table(rows, grid=True) if BENCHMARKS[names[0]].grid else _by_setup(rows)) + "".join(failed)


def _by_setup(rows):
    """A line for each case, and a column for each set-up."""
    cases = defaultdict(dict)
    for setup, row in rows:
        cases[row.case][setup] = _cell(row)
    setups = [setup for setup in SETUPS if any(setup in cells for cells in cases.values())]
    lines = [[case, *(cells.get(setup, "") for setup in setups)] for case, cells in cases.items()]
    return tabulate(lines, ["", *map(SETUPS.get, setups)], "github", disable_numparse=True)


def _cell(row):
    """Bold where a peer is faster, or where worktray misses a target that it has against itself."""
    lane, value = next(iter(row.figures.items()))
    text = f"{figure(value)}{'/s' if row.is_rate else f' {row.unit}'}"
    if row.ratio is not None:
        text += f" ({figure(round(row.ratio, 2))}x {row.best_other})"
    is_beside_peers = lane == "worktray" and row.ratio is not None
    loses = (row.ratio < 1 if row.is_rate else row.ratio > 1) if is_beside_peers else row.is_met is False
    return f"**{text}**" if loses else text


def _machines(saved):
    runs = sorted({(result.day, result.machine) for setups in saved.values() for result in setups.values()})
    return "\n\n".join(f"Measured on {day}, with {machine}." for day, machine in runs)
