"""What hours and schedules cost a robot, and how soon it has a scheduled item."""

import statistics
import time
from datetime import datetime
from functools import partial

from benchmarks import work
from benchmarks.harness import DATABASES, Row, alternate, benchmark


@benchmark("times.takes", on=DATABASES)
def takes(lab, setup):
    """One robot in a queue with hours, or with 10,000 schedules, against a plain queue"""
    count = lab.count(10_000)
    calendar = {"hours": "00:00-24:00", "holidays": "2020-01-01", "time_zone": "Europe/Berlin"}
    with (
        lab.tray(setup) as place,
        place.queue("plain") as plain,
        place.queue("hours", **calendar) as with_hours,
        place.queue("scheduled") as scheduled,
    ):
        for number in range(count):
            scheduled.schedule(f"yearly-{number}", "0 7 29 2 *", time_zone="UTC")
        lanes = {
            "A robot with business hours": with_hours,
            f"A robot with {count:,} schedules": scheduled,
            "plain": plain,
        }
        rates = alternate(
            {name: partial(work.topped_up_rate, each, 300) for name, each in lanes.items()}, 4 * lab.rounds
        )
    for name in list(lanes)[:-1]:
        yield Row(name, "items/s", {each: rates[each] for each in (name, "plain")}, at_least=0.95)


@benchmark("times.wake-up")
def wake_up(lab, setup):
    """From a scheduled time until a waiting robot has its item"""
    delays = []
    with lab.tray(setup) as place, place.queue() as queue:
        queue.schedule("tick", "* * * * * *", time_zone="UTC")
        for _ in range(max(round(lab.seconds(10)), 1)):
            item = queue.take(wait=5)
            delays.append(time.time() - datetime.fromisoformat(item.name.partition("/")[2]).timestamp())
            item.succeed()
    yield Row("Wake for a scheduled item", "ms", {"worktray": 1000 * statistics.median(delays)}, at_most=100)
