"""`worktray up` under faults: two of them share one inbox, into which files keep coming."""

import csv
import json
import os
import threading
import time
from collections import Counter
from contextlib import suppress
from datetime import datetime, timedelta
from glob import glob
from itertools import pairwise

import psutil

import worktray
from faults import machines, returns
from faults.actors import LEASE
from faults.processes import PATIENCE, Process
from tests.support.databases import query
from tests.support.needs import eventually

QUEUE, TICKS = "uploads", "ticks"

_ROWS = 5
_SECONDS_FOR_A_FILE = 0.5
_EVERY_BAD_FILE = 10
# Names may repeat and known rows are added again, so that nothing but the inbox itself prevents a second import.
_FILE = f"""
name = "faults"
machine = "{{machine}}"
url = "{{url}}"
token = "{{token}}"

[queues.{QUEUE}]
unique_names = false

[queues.{QUEUE}.inbox]
folder = "inbox"
results = "outbox"
quiet_for = 0.2
again = true

[queues.{QUEUE}.robot]
function = "robot.py:pay"
robots = 2
lease = {LEASE}
wait = 1

[queues.{TICKS}]
unique_names = false

[queues.{TICKS}.schedules.tick]
cron = "*/2 * * * * *"
time_zone = "UTC"
missed = "all"
overlap = true

[queues.{TICKS}.robot]
function = "robot.py:tick"
lease = {LEASE}
"""
_ROBOT = """
def pay(item):
    with open("paid.txt", "a") as ledger:
        ledger.write(item.payload["Mark"] + "\\n")

def tick(item):
    pass
"""


class Office:
    def __init__(self, stack, site):
        self._database, self.folder = site.database, site.folder / "office"
        (self.folder / "inbox").mkdir(parents=True)
        (self.folder / "robot.py").write_text(_ROBOT + returns.ROBOT)
        self.owner = returns.Owner(self.folder)
        (self.folder / "paid.txt").touch()
        with worktray.connect(site.database) as tray:
            token = tray.tokens.create("office", "admin")
        self.ups = []
        self.operator = machines.Operator(site, token)
        for number, name in enumerate(machines.NAMES):
            file, url = self.folder / f"{name}.toml", site.urls[number % len(site.urls)]
            file.write_text(_FILE.format(machine=name, url=url, token=token) + returns.SETTINGS)
            self.ups.append(stack.enter_context(Process(site.folder, name, "-m", "worktray", "up", file)))
        self.dropped = {"good": [], "bad": []}
        """The marks in each file."""
        self._closing = threading.Event()
        self._sender = threading.Thread(target=self._drop_files)
        self._sender.start()
        stack.callback(self._stop_sending)

    def robots(self):
        found = []
        for up in self.ups:
            with suppress(psutil.Error):
                found += [each for each in psutil.Process(up.pid).children() if "spawn_main" in "".join(each.cmdline())]
        return found

    def _drop_files(self):
        """Under three names, each as soon as the last file of that name has left."""
        number = 0
        while not self._closing.wait(_SECONDS_FOR_A_FILE):
            marks = [f"file {number} row {row}" for row in range(_ROWS)]
            kind, priority = ("good", "high") if (number + 1) % _EVERY_BAD_FILE else ("bad", "urgent")
            draft = self.folder / "draft.csv"
            draft.write_text("Mark,Priority\n" + "".join(f"{mark},{priority}\n" for mark in marks))
            with suppress(FileExistsError):
                os.link(draft, self.folder / "inbox" / f"daily-{number % 3}.csv")
                self.dropped[kind].append(marks)
                number += 1
            draft.unlink()
            if not self.owner.send_results_back():
                self.owner.send_new_rows()

    def _stop_sending(self):
        self._closing.set()
        self._sender.join()

    def wind_down(self):
        """A person settles what was abandoned, so that every file can get its last results."""
        self._stop_sending()
        self.operator.resume_all()
        with worktray.connect(self._database) as tray, suppress(AssertionError):

            def is_busy(inbox):
                return self._files(f"{inbox}/*.csv") or self._files(f"{inbox}/.worktray/*/[!.]*")

            def is_all_done():
                for up in self.ups:
                    if not up.is_running():  # it does not start while its tray is down
                        up.kill_and_restart()
                with suppress(worktray.QueueNotFound):
                    for name in QUEUE, returns.QUEUE:
                        tray.queue(name).settle_all("abandoned", "failed_application", note="Its robot was killed.")
                time.sleep(0.2)
                return not (is_busy("inbox") or is_busy("refunds") or self.owner.send_results_back())

            eventually(is_all_done, PATIENCE)

    def complaints(self):
        good, bad = (Counter(map(tuple, self.dropped[kind])) for kind in ("good", "bad"))
        results = [path for path in self._files("outbox/*.csv") if not path.stem.endswith("-partial")]
        places = {"done": (self._files("inbox/done/*.csv"), good), "outbox": (results, good)}
        for place, (paths, expected) in (places | {"refused": (self._files("inbox/refused/*.csv"), bad)}).items():
            found = Counter(map(_marks_in, paths))
            yield from (f"Lost: the file with {marks[0]} is not in {place}" for marks in expected - found)
            yield from (
                f"Done twice: the file with {marks[0]} is in {place} once too often" for marks in found - expected
            )
        in_queue = f"queue_number = (SELECT number FROM queues WHERE name = '{QUEUE}')"
        rows = query(self._database, f"SELECT payload, status FROM items WHERE {in_queue}")
        items = [(json.loads(payload)["Mark"], status) for payload, status in rows]
        imported, dropped = Counter(mark for mark, _ in items), Counter(mark for marks in good for mark in marks)
        yield from (f"Lost: {mark} was never imported" for mark in dropped - imported)
        yield from (f"Done twice: {mark} was imported once too often" for mark in imported - dropped)
        paid = Counter((self.folder / "paid.txt").read_text().splitlines())
        yield from (f"Paid twice: {mark}" for mark, times in paid.items() if times > 1)
        yield from (f"Never paid: {mark}" for mark, status in items if status == "success" and not paid[mark])
        yield from self._wrong_ticks()
        yield from self.operator.complaints()
        yield from self.owner.complaints(self._database)

    def _wrong_ticks(self):
        in_queue = f"queue_number = (SELECT number FROM queues WHERE name = '{TICKS}')"
        names = query(self._database, f"SELECT name FROM items WHERE {in_queue}")
        times = sorted(datetime.fromisoformat(name.partition("/")[2]) for (name,) in names)
        for earlier, later in pairwise(times):
            if later - earlier != timedelta(seconds=2):
                yield f"{'Done twice' if later == earlier else 'Lost'}: a scheduled time after {earlier}"

    def _files(self, pattern):
        # Unlike `Path.glob`, this passes over a folder that `up` removes meanwhile.
        found = (self.folder / name for name in glob(pattern, root_dir=self.folder, include_hidden=True))  # noqa: PTH207
        return [path for path in found if not path.name.startswith(".")]


def _marks_in(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return tuple(row["Mark"] for row in csv.DictReader(file))
