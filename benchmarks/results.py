"""Saved results, and their tables."""

import os
import platform
import subprocess
import tempfile
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import apsw
import msgspec
import psutil
from tabulate import tabulate

from benchmarks.harness import SETUPS, Row
from tests.support.postgres import find_binaries

ROOT = Path(__file__).resolve().parent.parent
FULL = ROOT / "benchmarks" / "results.json"
TRIAL = ROOT / "build" / "benchmark-trials.json"


@dataclass
class Result:
    rows: list[Row]
    is_whole: bool
    day: str
    machine: str


def load(path):
    """The results by benchmark, then by set-up."""
    return msgspec.json.decode(path.read_bytes(), type=dict[str, dict[str, Result]]) if path.exists() else {}


def save(path, name, setup, rows, is_whole):
    saved = load(path)
    saved.setdefault(name, {})[setup] = Result(rows, is_whole, f"{datetime.now(UTC):%Y-%m-%d}", _machine())
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(msgspec.json.format(msgspec.json.encode(saved), indent=1) + b"\n")


def table(rows, grid=False, style="github"):
    """Each of `rows` is a set-up and a `Row`."""
    lines = [{"Set-up": SETUPS[setup], "Case": row.case} | (_grid if grid else _judged)(row) for setup, row in rows]
    columns = dict.fromkeys(column for line in lines for column, cell in line.items() if cell)
    cells = [[line.get(column, "") for column in columns] for line in lines]
    return tabulate(cells, list(columns), style, disable_numparse=True)


def figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _grid(row):
    return {lane: f"{figure(value)} {row.unit}" for lane, value in row.figures.items()}


def _judged(row):
    def shown(lane):
        return f"{figure(row.figures[lane])} {row.unit}"

    own, *others = row.figures
    unit = "x" if others else f" {row.unit}"
    return {
        "Measured": shown(own),
        "Against": "; ".join(f"{lane}: {shown(lane)}" for lane in others),
        "Ratio": f"{row.ratio:.2f}x" if others else "",
        "Target": f"≥ {row.at_least:g}{unit}" if row.at_least else f"≤ {row.at_most:g}{unit}" if row.at_most else "",
        "Met": {True: "yes", False: "NO", None: ""}[row.is_met],
    }


@cache
def _machine():
    disks = [disk for disk in psutil.disk_partitions(all=True) if tempfile.gettempdir().startswith(disk.mountpoint)]
    disk = max(disks, key=lambda disk: len(disk.mountpoint))
    return (
        f"{os.cpu_count()} cores ({_processor()}), {psutil.virtual_memory().total / 2**30:.0f} GiB, {disk.fstype}, "
        f"{platform.system()}. Python {platform.python_version()}, SQLite {apsw.sqlite_lib_version()}, "
        f"PostgreSQL {_version((find_binaries() or Path()) / 'postgres', 2)}, Redis {_version('redis-server', 2)}"
    )


def _processor():
    about = Path("/proc/cpuinfo")
    names = [line for line in about.read_text().splitlines() if line.startswith("model name")] if about.exists() else []
    return names[0].partition(": ")[2] if names else platform.machine()


def _version(program, place):
    try:
        return subprocess.check_output([program, "--version"], text=True).split()[place].removeprefix("v=")
    except FileNotFoundError:
        return "not installed"
