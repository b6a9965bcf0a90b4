"""Steps, approvals, schedules, results and records through every interface, in queues of several sizes."""

import json
import statistics
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import count

from benchmarks import work
from benchmarks.harness import Row, benchmark, seconds
from benchmarks.subjects.features import run_command, time_each, time_keywords
from benchmarks.web import Web

_SHAPES = [(1000, work.SMALL), (work.MILLION, work.SMALL), (1000, work.LARGE)]
_FILE_ROWS = 1000
_GROUP, _CRON, _ZONE = "finance", "0 7 1 1 *", "Europe/Berlin"
_TAKE = "${got}=    Get Task From Queue    ${QUEUE}"
_KEYWORDS = {
    "Take, step, finish": [
        _TAKE,
        "Run Once    ${got.task_guid}    pay    Set Variable    paid",
        "Modify Task    ${got.task_guid}    status=Success",
    ],
    "Take, ask, approve": [
        _TAKE,
        f"Ask Approval    ${{got.task_guid}}    keyword-${{TURN}}    Pay?    of={_GROUP}",
        "Approve Item    ${got.task_guid}",
    ],
}


@benchmark("features.unattended", grid=True)
def unattended(lab, setup):
    """The time of a step, an approval, a schedule, the results of 1,000 rows, an item's audit trail and a report"""
    interfaces = {
        "sqlite": {"Python": _python, "Robot Framework": _keywords, "Command line": _commands},
        "postgres": {"Python": _python},
        "server": {"HTTP": _python, "Console": _console},
    }[setup]
    rows = {name: [] for name in interfaces}
    for full, size in _SHAPES:
        finished = lab.count(full)
        with Scene(lab, setup, finished, size) as scene:
            for name, interface in interfaces.items():
                rows[name].append(Row(f"{name}, {finished:,} of {size / 1000:g} KB", "ms", interface(scene)))
    for each in rows.values():
        yield from each


class Scene(ExitStack):
    """A queue with finished items, the finished rows of a file, an item with 20 changes, and some new items."""

    def __init__(self, lab, setup, finished, size):
        super().__init__()
        self.lab, self.size, self.names = lab, size, (f"amount-{number}" for number in count())
        with lab.stocked("postgres" if setup == "postgres" else "sqlite", finished, "finished", size) as stock:
            self.place = self.enter_context(lab.tray(setup, copy_of=stock))
        self.tray = self.enter_context(self.place.connect())
        self.queue = self.tray.queue(work.QUEUE)
        # Through a server, whoever added an item cannot approve it.
        self.approver = replace(self.place, token=self.tray.tokens.create("anna", "approver", groups=_GROUP))
        folder = self.enter_context(lab.folder())
        self.file, self.results = folder / "march.csv", folder / "results.csv"
        self.file.write_text("Reference,Amount\n" + "".join(f"INV-{row},{row}\n" for row in range(_FILE_ROWS)))
        self.queue.import_file(self.file)
        work.finish(self.queue, _FILE_ROWS)
        self.changed = self.queue.add(priority="low")
        for number in range(20):
            self.changed.update(payload=work.payload(number, size))
        self.queue.add_many(work.items(100, size))

    def ask(self):
        return self.queue.take().ask_approval(next(self.names), "Pay?", of=_GROUP)


def _python(scene):
    queue, tray = scene.queue, scene.tray

    def step():
        held = queue.take()
        held.once("pay", lambda: "paid")
        held.succeed()

    with scene.approver.connect() as approver:
        calls = {
            "Take, step, finish": step,
            "Take, ask, approve": lambda: approver.item(scene.ask().id).approve(),
            "Set a schedule": lambda: queue.schedule(next(scene.names), _CRON, time_zone=_ZONE),
            "Schedules": queue.schedules,
            "Results": partial(queue.export_results, scene.file, scene.results),
            "Audit": lambda: list(tray.audit(item=scene.changed)),
            "Report": partial(tray.report, by="month"),
        }
        return time_each(calls)


def _keywords(scene):
    return time_keywords(scene.lab, scene.place, scene.size, _KEYWORDS)


def _commands(scene):
    run = partial(run_command, scene.place)

    def take():
        taken = json.loads(run("take", work.QUEUE))
        return taken["id"], f"--claim={taken['claim']}"

    def step():
        item, claim = take()
        run("once", item, "pay", claim, "--", "echo", "paid")
        run("succeed", item, claim)

    def ask_and_approve():
        item, claim = take()
        run("ask-approval", item, next(scene.names), "Pay?", "--of", _GROUP, claim)
        run("approve", item)

    calls = {
        "Take, step, finish": step,
        "Take, ask, approve": ask_and_approve,
        "Set a schedule": lambda: run("schedule", "set", work.QUEUE, next(scene.names), _CRON, "--time-zone", _ZONE),
        "Schedules": partial(run, "schedule", "list", work.QUEUE),
        "Results": partial(run, "results", work.QUEUE, scene.file, scene.results),
        "Audit": partial(run, "audit", "--item", scene.changed.id),
        "Report": partial(run, "report", "--by", "month"),
    }
    return time_each(calls)


def _console(scene):
    admin, approver = Web(scene.place), Web(scene.approver)

    def approve(item):
        approver.submit("/approvals", decision=f"approve {item.number} {item.question.version}")

    pages = {
        "Schedules": partial(admin.get, f"/queues/{work.QUEUE}/schedules"),
        "Audit": partial(admin.get, "/audit", item=scene.changed.number),
        "Report": partial(admin.get, "/report", by="month"),
    }
    for page in pages.values():
        page()  # the first visit compiles the templates
    approving = 1000 * statistics.median(seconds(approve, scene.ask()) for _ in range(7))
    return {"Open the inbox, approve": approving} | time_each(pages)
