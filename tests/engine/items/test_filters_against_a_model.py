"""Random filters on awkward text choose the same items as a few lines of plain Python.

The model keeps an item only if it passes each filter on its own, so this also shows that every filter only narrows.
"""

import json
import operator
import random
import re

import pytest

from worktray import Priority, Status
from worktray.model.filters import Filters

LETTERS = "aAbéÉжЖ*?\\%_'\"[]^$.(:😀"
LABELS = ["a", "A", "a%", "a_", "a*", "it's", '"', "\\", "é", "É", ":now", "$1", "[a]", "a,b", "{a}", "NULL"]
VALUES = [*LABELS[:8], None, True, False, 0, 1, "1", 1.5, 2**53 + 1, 2**53, 10**30, 10**30 + 1, [1], [1, 2], {"a": 1}]


def some_text(rng, longest=4):
    return "".join(rng.choices(LETTERS, k=rng.randint(1, longest)))


def fill(rng, queue, other_queue):
    queue.configure(unique_names=False, max_retries=1)
    queue.add_many(
        {
            "name": rng.choice([None, some_text(rng), some_text(rng), some_text(rng)]),
            "type": rng.choice([None, *LABELS]),
            "stage": rng.choice([None, *LABELS]),
            "batch": rng.choice([None, *LABELS]),
            "sequence": rng.choice(LABELS) if rng.random() < 0.25 else None,
            "tags": rng.sample(LABELS, rng.randint(0, 5)),
            "priority": rng.choice(list(Priority)),
            "deadline": rng.choice([None, "2020-01-01", "2040-01-01", "2041-01-01"]),
            "payload": {key: rng.choice(VALUES) for key in rng.sample(LABELS, rng.randint(0, 4))} or some_text(rng),
        }
        for _ in range(120)
    )
    for _ in range(50):
        item = rng.choice([queue, other_queue]).take(offset=rng.randrange(40))
        match rng.randrange(8):
            case 0:
                item.succeed()
            case 1 | 2:
                item.fail(some_text(rng), business=rng.random() < 0.3)
            case 3:
                item.postpone()
            case 4:
                item.abandon(some_text(rng))
            case 5:
                item.postpone("2040-01-01")
            case 6:
                item.fail(some_text(rng), force=True)


def some_pattern(rng, text):
    def piece(letter):
        return rng.choices(["*", "?", re.sub(r"[*?\\]", r"\\\g<0>", letter), letter], [2, 2, 5, 1])[0]

    return "".join(map(piece, text or some_text(rng)))


def some_filters(rng, items):
    """They are modelled on one item, so that most of them match something."""
    item = rng.choice(items)
    members = list(item.payload.items()) if isinstance(item.payload, dict) else [("a", 1)]
    choices = {
        "id": [item.id, rng.choice(items).number],
        "name": some_pattern(rng, item.name),
        "type": some_pattern(rng, item.type),
        "status": [item.status, rng.choice(list(Status))],
        "priority": [item.priority, rng.choice(list(Priority))],
        "stage": item.stage or "a",
        "batch": item.batch or "a",
        "sequence": item.sequence or "a",
        "worker": item.worker or "robot-1",
        "code_version": item.code_version or "a",
        "tags": ";".join([*item.tags[: rng.randint(0, 2)], rng.choice("+--") + rng.choice(LABELS)]),
        "payload": dict(members[: rng.randint(1, 2)]),
        "search": (item.error or item.name or some_text(rng))[: rng.randint(1, 3)].swapcase(),
        **dict.fromkeys(["created_from", "created_to"], item.created_at),
        **dict.fromkeys(["finished_from", "finished_to"], item.finished_at or item.created_at),
        **dict.fromkeys(["deadline_from", "deadline_to"], item.deadline or item.created_at),
        **{name: rng.random() < 0.5 for name in ("overdue", "settled")},
        **{name: rng.sample(["parked", "waiting"], rng.randint(1, 2)) for name in ("postponed", "not_postponed")},
    }
    assert choices.keys() == set(Filters.__struct_fields__) - {"all_attempts"}, "A new filter must join the model."
    return dict(rng.sample(sorted(choices.items()), rng.randint(1, 3))) | {"all_attempts": rng.random() < 0.3}


def as_json(value):
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def fits(pattern, text):
    def regex(found):
        return {"*": ".*", "?": "."}.get(found[0]) or re.escape(found[0][-1])

    return bool(re.fullmatch(re.sub(r"\\[*?\\]|.", regex, pattern), text or ""))


def matches(item, name, wanted, filters):
    match name:
        case "all_attempts":
            return wanted or item.retried_as is None
        case "id":
            return item.id in wanted or item.number in wanted
        case "name" | "type":
            return fits(wanted, getattr(item, name))
        case "status" | "priority":
            return getattr(item, name) in wanted
        case "stage" | "batch" | "sequence" | "worker" | "code_version":
            return getattr(item, name) == wanted
        case "settled":
            return item.settled == wanted
        case "overdue":
            is_late = item.deadline is not None and item.deadline < item.created_at
            return (is_late and item.status in ("new", "in_progress", "postponed")) == wanted
        case "postponed" if item.status != "postponed" and "status" in filters:
            return True
        case "postponed" | "not_postponed":
            is_postponed = item.status == "postponed" and ("parked" if item.parked else "waiting") in wanted
            return is_postponed == (name == "postponed")
        case "tags":
            return all((term.lstrip("+-") in item.tags) != term.startswith("-") for term in wanted.split(";"))
        case "payload":
            members = item.payload if isinstance(item.payload, dict) else {}
            return all(key in members and as_json(members[key]) == as_json(wanted[key]) for key in wanted)
        case "search":
            in_payload = as_json(wanted)[1:-1].lower() in as_json(item.payload).lower()
            return in_payload or any(wanted.lower() in (text or "").lower() for text in (item.name, item.error))
    field, end = name.split("_")
    moment = item.deadline if field == "deadline" else getattr(item, f"{field}_at")
    return moment is not None and (operator.ge if end == "from" else operator.le)(moment, wanted)


def in_queue_order(items, everything):
    first_attempts = {item.retried_as: item.number for item in everything}

    def place(item):
        due = item.deadline.timestamp() if item.deadline else float("inf")
        return list(Priority).index(item.priority), due, first_attempts.get(item.id, item.number), item.attempt

    return sorted(items, key=place)


@pytest.mark.parametrize("seed", [1, 2])
def test_every_call_chooses_what_the_model_does(queue, other_tray, seed):
    rng = random.Random(seed)
    fill(rng, queue, other_tray.queue("invoices"))
    items, hits = list(queue.scan(all_attempts=True)), 0
    for _ in range(80):
        filters = some_filters(rng, items)
        expected = [item for item in items if all(matches(item, *each, filters) for each in filters.items())]
        ordered = in_queue_order(expected, items)
        assert list(queue.scan(**filters)) == expected, filters
        page = queue.find(limit=5, **filters)
        assert (page, page.total, queue.count(**filters)) == (ordered[:5], len(expected), len(expected)), filters
        taken = queue.take(**filters)
        assert taken == next((item for item in ordered if item.status == "new"), None), filters
        if taken:
            taken.release()
        hits += bool(expected)
    assert hits > 40
