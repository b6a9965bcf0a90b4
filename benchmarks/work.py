"""The payloads that every lane gets, and the jobs that several benchmarks give to a worktray queue."""

from datetime import timedelta

from benchmarks.harness import expect, handled_once, now

QUEUE = "invoices"
SMALL, LARGE = 200, 100_000  # bytes of JSON
STEP = 1000
MILLION = 1_000_000
_TEXT = "".join(f"{number * 2654435761 % 2**32:08x}" for number in range(LARGE // 8))  # it does not compress away


def payload(number, size=SMALL):
    return {"number": number, "vendor": f"V-{number % 500:03}", "amount": number % 9000, "note": _TEXT[: size - 60]}


def items(count, size=SMALL, **fields):
    return ({"payload": payload(number, size), **fields} for number in range(count))


def stock(queue, count, state, size):
    if state == "waiting":  # with a name, a type and a stage that filters must pass over
        labelled = items(count, size, type="invoice", stage="entry")
        queue.add_many(item | {"name": f"INV-{number:07}"} for number, item in enumerate(labelled))
    elif state == "postponed":
        queue.add_many(items(count, size, not_before=timedelta(days=30)))
    else:
        queue.add_many(items(count, size))
        finish(queue, count)


def finish(queue, count):
    """Works items off in the quickest way."""
    for done in range(0, count, 5000):
        queue.succeed_many(queue.take_many(min(5000, count - done)))


def rate(queue, count, handler=lambda item: None):
    """How many items a second one robot takes and finishes."""
    handled, began = [], now()
    counts = queue.process(lambda item: handled.append(item.id) or handler(item), limit=count)
    took = now() - began
    handled_once(handled, count, left=0)
    expect(counts.success, count, "successes")
    return count / took


def topped_up_rate(queue, count, **options):
    queue.add_many(items(count))
    return rate(queue, count, **options)
