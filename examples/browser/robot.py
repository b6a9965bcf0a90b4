"""Pays three invoices in a browser. Two clicks on Pay time out, and each invoice is still paid exactly once."""

import logging
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import bank
from playwright.sync_api import Error, Page, sync_playwright

import worktray


@contextmanager
def browser(address: str) -> Iterator[Page]:
    """The robot's session. After a failure it gets a new one."""
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=shutil.which("chromium")) as app:
        yield app.new_page(base_url=address)


def pay(item: worktray.HeldItem, page: Page) -> object:
    return item.once("pay", lambda: transfer(page, item), check=lambda: find_payment(page, item))


def transfer(page: Page, item: worktray.HeldItem) -> str:
    try:
        page.goto("/")
        page.get_by_label("Invoice").fill(item.payload["invoice"])
        page.get_by_label("Amount").fill(item.payload["amount"])
    except Error as error:
        raise worktray.NotDone("The form could not be filled in.") from error  # before the click, nothing is paid
    print(f"{item.name}: clicks on Pay")
    page.get_by_role("button", name="Pay").click(timeout=2000)  # from here on, an error leaves the step open
    return page.get_by_role("status").inner_text()


def find_payment(page: Page, item: worktray.HeldItem) -> str:
    page.goto("/")
    page.get_by_label("Reference").fill(item.payload["invoice"])
    page.get_by_role("button", name="Search").click()
    page.get_by_role("heading", name="Payments of").wait_for()  # a list that has not loaded would look empty too
    receipts = page.get_by_role("listitem").all_inner_texts()
    print(f"{item.name}: the check finds {receipts[0] if receipts else 'no payment'}")
    if not receipts:
        raise worktray.NotDone
    return receipts[0]


def report(item: worktray.HeldItem) -> None:
    print(f"{item.name}: {item.status}, " + (f"inside {item.open_steps}" if item.error else item.result))


logging.getLogger("worktray").disabled = True  # it would print the traceback of each timeout
with tempfile.TemporaryDirectory() as folder, worktray.connect(f"{folder}/work.db") as tray, bank.running() as address:
    invoices = tray.create_queue("invoices", max_retries=3)
    for invoice, amount in [("INV-1", "120.00"), ("INV-2", "75.50"), ("INV-3", "980.00")]:
        invoices.add({"invoice": invoice, "amount": amount}, name=invoice)
    # A check waits for one lease, since the bank may still be at work. Give a real bank far longer than this.
    invoices.process(pay, session=partial(browser, address), on_item=report, lease=2, wait=3)
    print("The bank has paid", ", ".join(sorted(payment["invoice"] for payment in bank.statement)))
