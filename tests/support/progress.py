"""Short ways to bring an item to a question or into a step."""

import pytest

FORM = {"type": "object", "properties": {"days": {"type": "integer"}}, "required": ["days"]}


def asking(queue, name="reply", **options):
    """Adds an item that waits for a message. What it returns has no claim."""
    item = queue.add({"amount": 120})
    queue.take(id=item.id).ask(name, **options)
    return item.refresh()


def asking_approval(queue, of="finance", files=None, **options):
    item = queue.add({"amount": 120}, files=files)
    queue.take(id=item.id).ask_approval("amount", "Pay 120?", of=of, **options)
    return item.refresh()


def import_amount(queue, folder, amount, changed="update"):
    """Imports the one row INV-1, or corrects it."""
    (folder / "rows.csv").write_text(f"Reference,Amount\nINV-1,{amount}\n")
    return queue.import_file(folder / "rows.csv", changed=changed)


def never():
    pytest.fail("a step ran again")


def interrupt():
    raise KeyboardInterrupt


def stopped_in_a_step(queue, **fields):
    """Adds an item whose robot finished the step "read", and was stopped inside "pay"."""
    item = queue.add({"amount": 120}, **fields)
    held = queue.take(id=item.id)
    held.once("read", lambda: 120)
    with pytest.raises(KeyboardInterrupt):
        held.once("pay", interrupt)
    return item.refresh()


def time_out():
    raise TimeoutError("The bank did not answer.")


def timed_out_in_a_step(queue, check=None, payload=120, **fields):
    """Adds an item whose robot remembered the step "read", and got a timeout inside "pay"."""
    item = queue.add(payload, **fields)
    held = queue.take(id=item.id, lease=600)
    held.remember("read", lambda: payload)
    with pytest.raises(TimeoutError), held:
        held.once("pay", time_out, check=check)
    return item.refresh()
