import os
from pathlib import Path

from robocorp import workitems
from robocorp.tasks import task

KEPT = []


@task
def produce():
    """As most producers do, it never releases its input."""
    for amount in workitems.inputs.current.payload["amounts"]:
        if str(amount) == os.environ.get("DIE_AT"):
            os._exit(9)
        if str(amount) == os.environ.get("FAIL_AT"):
            raise ConnectionError("the source is down")
        if str(amount) == os.environ.get("STOP_AT"):
            raise KeyboardInterrupt
        Path("scan.txt").write_text(f"scan of {amount}")
        workitems.outputs.create({"amount": amount}, files=["scan.txt"])


@task
def crash():
    for _ in workitems.inputs:
        raise ConnectionError("the bank is down")


@task
def ignore():
    loop = iter(workitems.inputs)
    KEPT.append((loop, next(loop)))


@task
def consume():
    for item in workitems.inputs:
        with item:
            if item.payload["amount"] < 0:
                raise workitems.BusinessException("not positive", code="AMOUNT")
            item.payload["read"] = item.get_file("scan.txt").read_text()
            item.remove_file("scan.txt")
            item.save()
