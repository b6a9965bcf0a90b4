"""What batches, retention and attached files cost the robots."""

import os
import subprocess
import sys
import time
from functools import partial

import psutil

from benchmarks import work
from benchmarks.harness import DATABASES, Row, alternate, benchmark, expect, milliseconds


@benchmark("processes.batch", on=DATABASES)
def batch(lab, setup):
    """A batch of 100,000 items with one item waiting for it, against plain items"""
    stretch = lab.count(100_000) // (rounds := 2 * lab.rounds)
    sample = min(stretch, 500)

    def rate(queue):
        """One robot is timed at the end of each stretch, so that the figure covers the whole drain."""
        work.finish(queue, stretch - sample)
        return work.rate(queue, sample)

    with lab.tray(setup) as one, lab.tray(setup) as other, one.queue() as batched, other.queue() as plain:
        batched.add_many(work.items(stretch * rounds, batch="march"))
        plain.add_many(work.items(stretch * rounds))
        report = batched.add(name="report", after_batch=batched.batch("march"))
        rates = alternate({"batch": partial(rate, batched), "plain": partial(rate, plain)}, rounds)
        expect(report.refresh().status, "new", "the item that waited")
    yield Row(f"Draining an awaited batch of {stretch * rounds:,}", "items/s", rates, at_least=0.9)


@benchmark("processes.retention", on=DATABASES)
def retention(lab, setup):
    """A robot's rate while retention removes 1,000,000 items"""
    many = lab.count(work.MILLION)
    with (
        lab.stocked(setup, many, "finished") as original,
        lab.tray(setup, copy_of=original) as place,
        place.queue() as queue,
    ):

        def rate(keep_for):
            return work.topped_up_rate(queue.configure(keep_for=keep_for), lab.count(2500))

        (oldest,) = queue.find(order="oldest", limit=1, count_up_to=1)
        rates = alternate({"retention": partial(rate, 0.5), "no retention": partial(rate, None)}, lab.rounds)
        expect(queue.count(id=oldest.id), 0, "the oldest item is kept")
    yield Row(f"One robot during retention of {many:,}", "items/s", rates, at_least=0.8)


@benchmark("processes.attachment", on=DATABASES)
def attachment(lab, setup):
    """An item with a 64 MiB attachment, against one with none"""
    with lab.tray(setup) as one, lab.tray(setup) as other, one.queue() as laden, other.queue() as plain:
        laden.add(work.payload(0)).attach("scan.pdf", content=os.urandom(64 * 2**20))
        plain.add(work.payload(0))
        lab.settle(setup, one.url)
        for case, action in {"take": lambda queue: queue.take().release(), "find": lambda queue: queue.find()}.items():
            queues = {"attachment": laden, "none": plain}
            lanes = {name: partial(milliseconds, partial(action, queue), 0.05) for name, queue in queues.items()}
            yield Row(f"`{case}` with a 64 MiB attachment", "ms", alternate(lanes, 2 * lab.rounds), at_most=1.2)


@benchmark("processes.up")
def idle_up(lab, setup):
    """An idle `worktray up` with 50 queues, each with an inbox, a robot and four schedules"""
    with lab.tray(setup) as place, lab.folder() as folder, place.queue("queue-0") as queue:
        (folder / "robot.py").write_text("import time\ndef handle(item): return time.time()")
        (folder / "worktray.toml").write_text("time_zone = 'Europe/Berlin'\n" + "".join(map(_queue_table, range(50))))
        environment = os.environ | {"WORKTRAY_URL": place.url, "WORKTRAY_TOKEN": place.token or ""}
        command = [sys.executable, "-m", "worktray", "up"]
        with subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.PIPE, text=True) as up:
            try:
                next(line for line in up.stderr if "is up" in line)
                time.sleep(2)
                family = [psutil.Process(up.pid), *psutil.Process(up.pid).children(recursive=True)]
                before, seconds = _cpu_seconds(family), lab.seconds(30)
                time.sleep(seconds)
                share, memory = (_cpu_seconds(family) - before) / seconds, sum(p.memory_info().rss for p in family)
                added_at = time.time()
                delay = queue.add().wait(30).result - added_at
            finally:
                up.terminate()
    yield Row("CPU of an idle `up`", "% of a core", {"up": 100 * share}, at_most=1)
    yield Row("Memory of an idle `up`", "MB", {"up": memory / 1e6}, at_most=100)
    yield Row("From an add until a new robot has the item", "ms", {"up": 1000 * delay}, at_most=2000)


def _queue_table(number):
    schedules = "".join(f"schedules.s{each}.cron = '{number} {each} 29 2 *'\n" for each in range(4))
    inbox = f"inbox = {{ folder = 'inbox-{number}', results = 'outbox' }}"
    robot = "robot.function = 'robot.py:handle'"
    return f"[queues.queue-{number}]\nhours = 'Mon-Sun 00:00-24:00'\n{inbox}\n{robot}\n{schedules}"


def _cpu_seconds(processes):
    return sum(sum(process.cpu_times()[:2]) for process in processes)
