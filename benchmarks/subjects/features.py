"""The main features through every interface, in queues of several sizes."""

import io
import json
import statistics
import subprocess
import sys
from functools import partial

from robot.api import ExecutionResult, TestSuite

from benchmarks import work
from benchmarks.harness import Row, alternate, benchmark, expect, milliseconds
from benchmarks.lab import WORKTRAY
from benchmarks.subjects import blocks
from benchmarks.web import Web
from worktray.blocks import Start

_SHAPES = [(1000, work.SMALL), (100_000, work.SMALL), (work.MILLION, work.SMALL), (1000, work.LARGE)]
_TIMES = 20
_ABSENT = "no such text"
_SUITE = """
*** Settings ***
Library    worktray.blocks.Keywords    ${URL}
Suite Setup    Create Message Queue    inbox

*** Variables ***
${PAYLOAD}    ${{benchmarks.work.payload(0, int($SIZE))}}

*** Test Cases ***
"""
_KEYWORDS = {
    "Add": ["Add Task    ${QUEUE}    parameters=${PAYLOAD}"],
    "Take, finish": ["${got}=    Get Task From Queue    ${QUEUE}", "Modify Task    ${got.task_guid}    status=Success"],
    "List": ["Get Work Items    ${QUEUE}"],
    "Message": ["Send Message To Queue    inbox    ${PAYLOAD}", "Receive Message From Queue    inbox"],
}


@benchmark("features.start", on=["sqlite"])
def start(lab, setup):
    """`worktray take` as a whole process, against starting Python with the two libraries that it cannot do without"""
    with lab.tray(setup) as place:
        with place.queue() as queue:
            queue.add_many(work.items(1000))
        bare = partial(subprocess.run, [sys.executable, "-c", "import apsw, msgspec"], check=True)
        commands = {"take": partial(run_command, place, "take", work.QUEUE), "`import apsw, msgspec`": bare}
        lanes = {name: partial(milliseconds, command, times=1) for name, command in commands.items()}
        yield Row("`worktray take`", "ms", alternate(lanes, 4 * lab.rounds), at_most=2.1)


@benchmark("features.all", grid=True)
def features(lab, setup):
    """The time of one call, for each interface and feature"""
    interfaces = {
        "sqlite": {"Python": _python, "Blocks": _blocks, "Robot Framework": _keywords, "Command line": _commands},
        "postgres": {"Python": _python, "Blocks": _blocks},
        "server": {"HTTP": _python, "Console": _console},
    }[setup]
    rows = {name: [] for name in interfaces}
    for full, size in _SHAPES:
        count = lab.count(full)
        with lab.stocked(setup, count, size=size) as place, place.connect() as tray:
            for name, interface in interfaces.items():
                figures = interface(lab, place, tray, size)
                rows[name].append(Row(f"{name}, {count:,} of {size / 1000:g} KB", "ms", figures))
    for each in rows.values():
        yield from each


def time_each(calls):
    return {name: milliseconds(call, limit=0.2, times=_TIMES) for name, call in calls.items()}


def _python(lab, place, tray, size):
    queue, payload = tray.queue(work.QUEUE), work.payload(0, size)
    item = queue.add(payload, priority="low")
    with tray.start_workflow() as flow:
        flow.create_mailbox("inbox")
        calls = {
            "Add": partial(queue.add, payload),
            "Take, finish": lambda: queue.take().succeed(),
            "List": partial(queue.find, limit=20),
            "Message": lambda: (flow.send("inbox", payload), flow.receive("inbox")),
            "Read": item.refresh,
            "Update": partial(item.update, payload=payload),
            "Search": partial(queue.find, search=_ABSENT),
            "Stats": queue.stats,
            "Explain": queue.explain,
            "Forecast": queue.forecast,
        }
        return time_each(calls)


def _blocks(lab, place, tray, size):
    with Start(tray) as robot:
        uses = blocks.uses(robot, work.payload(0, size))
        names = ["Add a task", "Get and finish a task", "List 20 work items", "Send and receive a message"]
        return time_each({feature: uses[name] for feature, name in zip(_KEYWORDS, names, strict=True)})


def _keywords(lab, place, tray, size):
    return time_keywords(lab, place, size, _KEYWORDS)


def time_keywords(lab, place, size, keywords):
    lines = [_SUITE]
    for feature, steps in keywords.items():
        lines += [feature, "    FOR    ${TURN}    IN RANGE    7", *(f"        {step}" for step in steps), "    END"]
    with lab.folder() as folder:
        variables, output = [f"URL:{place.url}", f"QUEUE:{work.QUEUE}", f"SIZE:{size}"], folder / "output.xml"
        TestSuite.from_string("\n".join(lines)).config(name="Features").run(
            variable=variables, output=output, stdout=io.StringIO()
        )
        tests = ExecutionResult(output).suite.tests
    expect([test.message for test in tests if not test.passed], [], "failed keywords")
    return {
        test.name: 1000 * statistics.median(turn.elapsed_time.total_seconds() for turn in test.body[0].body)
        for test in tests
    }


def run_command(place, *arguments):
    done = subprocess.run([WORKTRAY, "--url", place.url, *arguments], capture_output=True, text=True)
    expect(done.returncode, 0, f"{done.stderr}the exit status of {arguments[0]}")
    return done.stdout


def _commands(lab, place, tray, size):
    run, payload = partial(run_command, place), json.dumps(work.payload(0, size))
    item = tray.queue(work.QUEUE).add(work.payload(0, size), priority="low")

    def take_and_succeed():
        taken = json.loads(run("take", work.QUEUE))
        run("succeed", taken["id"], f"--claim={taken['claim']}")

    calls = {
        "Add": partial(run, "add", work.QUEUE, payload),
        "Take, finish": take_and_succeed,
        "List": partial(run, "list", work.QUEUE, "--limit", "20"),
        "Read": partial(run, "show", item.id),
        "Update": partial(run, "update", item.id, "--set", f"payload={payload}"),
        "Search": partial(run, "list", work.QUEUE, "--search", _ABSENT),
        "Stats": partial(run, "stats", work.QUEUE),
        "Explain": partial(run, "explain", work.QUEUE),
        "Forecast": partial(run, "forecast", work.QUEUE),
    }
    return time_each(calls)


def _console(lab, place, tray, size):
    web, item = Web(place), tray.queue(work.QUEUE).add(work.payload(0, size), priority="low")
    pages = {
        "List": partial(web.get, f"/queues/{work.QUEUE}/items"),
        "Read": partial(web.get, f"/items/{item.id}"),
        "Search": partial(web.get, f"/queues/{work.QUEUE}/items", search=_ABSENT),
        "Stats": partial(web.get, f"/queues/{work.QUEUE}"),
    }
    for page in pages.keys() - {"Search"}:
        pages[page]()  # the first visit compiles the templates
    return time_each(pages)
