"""The types of `worktray.aio`."""

import inspect
import re
import textwrap

from mypy import api

import worktray
from tests import aio_stub
from worktray.aio import PLAIN_CLASSES

PROGRAM = """
    import worktray

    async def main() -> None:
        async with worktray.aio.connect("work.db") as tray:
            queue = await tray.create_queue("invoices")
            async for found in queue.scan(status="new"):
                print(found.payload, found.tray.worker)
            if item := await queue.take(tags="eu"):
                async with item:
                    item.update(stage="paid")  # unused-coroutine
            await queue.count(stauts="new")  # call-arg
            queue.take().succeed()  # attr-defined
"""


def test_the_stub_is_what_the_plain_classes_give():
    assert aio_stub.STUB.read_text(encoding="utf-8") == aio_stub.text(), "Run: python -m tests.aio_stub"


def test_every_class_that_makes_calls_has_an_awaited_form():
    classes = [each for each in map(vars(worktray).get, worktray.__all__) if inspect.isclass(each)]
    linked = {each for each in classes if "link" in getattr(each.__init__, "__annotations__", {})}
    assert worktray.Queue in linked
    assert linked <= set(PLAIN_CLASSES)


def test_a_misspelt_filter_and_a_forgotten_await_are_type_errors():
    program = textwrap.dedent(PROGRAM)
    report, _, _ = api.run(["--config-file", "", "--strict", "--follow-imports", "silent", "--command", program])
    found = re.findall(r"^<string>:(\d+): error: .*\[(.+)\]$", report, re.M)
    marked = enumerate(program.splitlines(), 1)
    assert found == [(str(number), line.partition("# ")[2]) for number, line in marked if "# " in line], report
