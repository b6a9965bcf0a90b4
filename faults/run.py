"""One fault run: rounds of faults while the actors work, then calm until the work is done, then the check."""

import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass

import worktray
from faults import actors, checker, evidence, listener, mishaps
from faults.ledger import Outcome
from faults.office import Office
from faults.processes import PATIENCE
from faults.site import Site
from tests.support.databases import query
from tests.support.needs import eventually

_SECONDS_FOR_A_FAULT = 0.3
_UNDONE = """
    SELECT 1 FROM items WHERE status IN ('new', 'in_progress', 'postponed')
    UNION SELECT 1 FROM messages WHERE state = 'unread'
"""


@dataclass
class Report:
    figures: dict[str, int]
    complaints: list[str]


def run(folder, kind, seed, items, faults, show_progress=lambda items, faults: None):
    dice, suffered, began = random.Random(seed), Counter(), time.monotonic()
    with ExitStack() as stack:
        site = Site(stack, folder, kind, seed, items_a_second=items / (faults * _SECONDS_FOR_A_FAULT))
        site.office = office = Office(stack, site)
        problems = []
        try:
            _wait_for_items(site, 1)
            while suffered.total() < faults:
                suffered += _one_round(site, dice, folder / "faults.txt")
                # Each round gets its share of the work, so that it strikes a site that has recovered.
                show_progress(_wait_for_items(site, items * min(suffered.total() / faults, 1)), suffered.total())
        except TimeoutError as error:
            problems.append(f"Stuck: {error}")
        site.tell_actors(actors.NO_NEW_WORK)  # so that the office gets its share of the cores
        office.wind_down()
        wind_down(site)
        problems += office.complaints()
        events = site.listener.wind_down()
        found = evidence.gather(folder, site.database)
        problems += listener.complaints(found.attempts, events)
        lost_answers = sum(proxy.lost for proxy in site.proxies)
    figures = {"seconds": round(time.monotonic() - began), "faults": suffered.total(), **dict(sorted(suffered.items()))}
    return Report(
        figures
        | {"answers lost": lost_answers, "events": len(events), "files": sum(map(len, office.dropped.values()))}
        | {"results returned": office.owner.returned, "drains completed": len(office.operator.drained)}
        | _figures(found),
        problems + checker.complaints(found),
    )


def _one_round(site, dice, diary):
    """The faults of a round begin at random moments, and so overlap."""
    faults = mishaps.one_round(site)

    def strike(fault, own_dice):
        time.sleep(own_dice.uniform(0, len(faults) * _SECONDS_FOR_A_FAULT))
        began = time.time()
        fault(site, own_dice)
        with diary.open("a") as file:
            print(f"{began:.3f} to {time.time():.3f} {fault.__name__}", file=file)
        return fault.__name__.replace("_", " ")

    with ThreadPoolExecutor(len(faults)) as threads:
        suffered = Counter(threads.map(strike, faults, [random.Random(dice.random()) for _ in faults]))
    site.wait_for_servers()
    return suffered


def _wait_for_items(site, wanted):
    count, grew_at = 0, time.monotonic()
    while time.monotonic() - grew_at < PATIENCE:
        ((now,),) = query(site.database, "SELECT count(*) FROM items WHERE attempt = 1")
        if now >= wanted:
            return now
        if now > count:
            count, grew_at = now, time.monotonic()
        time.sleep(0.5)
    raise TimeoutError(f"no item has been added for {PATIENCE} seconds")


def wind_down(site):
    """What is left undone after this, the checker reports as stuck."""
    with worktray.connect(site.database) as tray:

        def is_all_done():
            time.sleep(0.1)
            for queue in tray.queues():
                queue.stats()  # abandons what has lapsed
            return not query(site.database, _UNDONE)

        site.tell_actors(actors.NO_NEW_WORK)
        with suppress(AssertionError):
            eventually(lambda: site.have_all_heeded(actors.NO_NEW_WORK) and is_all_done(), PATIENCE)
        site.tell_actors(actors.GO_HOME)
        with suppress(AssertionError):
            eventually(lambda: not any(actor.is_running() for actor in site.actors), PATIENCE)


def _figures(found):
    outcomes = Counter(call.outcome for call in found.calls)
    return {
        "items": sum(row.attempt == 1 for row in found.attempts),
        "attempts": len(found.attempts),
        "attempts abandoned": sum(row.status == "abandoned" for row in found.attempts),
        "steps": len(found.steps),
        "steps left open": sum(step.state == "open" for step in found.steps),
        "steps checked": found.checks,
        "answers": len(found.answers),
        "transfers paid": sum(call.verb.startswith("pay ") for call in found.calls),
        "turns in sequences": sum(call.verb.startswith("post ") for call in found.calls),
        "approvals refused": sum(call.verb.startswith("approve ") and bool(call.error) for call in found.calls),
        "lines logged": len(found.lines),
        "files of evidence": len(found.files),
        "messages": len(found.messages),
        "calls that returned": outcomes[Outcome.DONE],
        "calls refused": outcomes[Outcome.REFUSED],
        "calls in doubt": outcomes[Outcome.UNKNOWN],
    }
