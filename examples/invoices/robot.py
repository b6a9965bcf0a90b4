"""A robot that pays invoices, at a bank that only pretends."""

import time

from worktray import BusinessError, NotDone


def pay(item):
    invoice = item.payload
    if invoice["Amount"] <= 0:
        raise BusinessError("the amount must be positive")  # trying again would not help
    if not invoice["Account"]:
        raise BusinessError("the vendor has no bank account")
    receipt = item.once("pay", lambda: transfer(invoice["Account"], invoice["Amount"], item.name, item.attempt))
    return {"receipt": receipt}


def transfer(account, amount, reference, attempt):
    """The bank takes its time, and now and then is busy on the first try."""
    time.sleep(0.03)
    if attempt == 1 and reference.endswith(("13", "77")):
        raise NotDone("the bank is busy")  # it has surely not paid, so the retry may
    return f"{reference}/{account}/{amount:.2f}"
