"""Month end: split a file into invoices, pay them with three robots, then write one report.

    python month_end.py [URL]

URL defaults to month_end.db. One invoice times out and is retried, so its error is logged. A second run pays nothing.
"""

import csv
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from pathlib import Path

import worktray

INVOICES = Path(__file__).with_name("invoices.csv")
MONTH = "march"
ROBOTS = 3


def dispatch(tray):
    invoices = tray.create_queue(
        "invoices",
        payload_schema={"required": ["Vendor", "Amount"], "properties": {"Amount": {"pattern": r"^\d+(\.\d\d)?$"}}},
        max_retries=2,
        max_in_progress=2,  # the accounting system has two licences
        breaker_failures=5,  # stop while it is down
        keep_for=timedelta(days=90),
    )
    print(f"Added {invoices.import_file(INVOICES, batch=MONTH).added} invoices.")
    with suppress(worktray.DuplicateName):
        tray.create_queue("reports").add(name=MONTH, after_batch=invoices.batch(MONTH))


def pay(item):
    """Stands in for the work in the accounting system, which is down once."""
    time.sleep(0.05)
    if item.name == "INV-107" and item.attempt == 1:
        raise ConnectionRefusedError("the accounting system is down")
    if Decimal(item.payload["Amount"]) == 0:
        raise worktray.BusinessError("there is nothing to pay")
    item.attach("receipt.txt", content=f"Paid {item.payload['Amount']} to {item.payload['Vendor']}".encode())
    return {"receipt": f"R-{item.name}"}


def robot(url, name):
    with worktray.connect(url, worker=name) as tray:
        invoices = tray.queue("invoices")
        batch = invoices.batch(MONTH)
        invoices.process(pay, wait=5, stop=lambda: batch.done)


def write_report(item):
    path = Path(f"{item.name}-report.csv")
    invoices = sorted(item.inputs(), key=lambda invoice: invoice.name)
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = csv.writer(file)
        rows.writerow(["Reference", "Status", "Attempts", "Receipt or error"])
        rows.writerows(
            [each.name, each.status, each.attempt, each.error or each.result["receipt"]] for each in invoices
        )
    item.attach(path)
    paid = [Decimal(each.payload["Amount"]) for each in invoices if each.status == "success"]
    print(f"Paid {len(paid)} of {len(invoices)} invoices, {sum(paid)} in all. The report is {path}.")


def main(url="month_end.db"):
    with worktray.connect(url) as tray:
        dispatch(tray)
        with ProcessPoolExecutor(ROBOTS) as robots:
            list(robots.map(robot, [url] * ROBOTS, [f"robot-{n + 1}" for n in range(ROBOTS)]))
        reports = tray.queue("reports")
        if not reports.process(write_report).success:
            print(f"No report was written. {reports.explain()}")


if __name__ == "__main__":
    main(*sys.argv[1:])
