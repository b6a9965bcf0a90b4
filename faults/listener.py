"""A webhook that is told of one queue's failures, by deliverers that are killed and frozen like everybody else."""

import os
from collections import Counter
from contextlib import suppress
from unittest import mock

import worktray
from faults.processes import PATIENCE
from tests.support.databases import query
from tests.support.needs import eventually
from tests.support.receivers import Hook
from worktray.engine.core.cipher import new_key

QUEUE = "lookups"  # the other queue's failures raise no event


class Listener:
    def __init__(self, stack, database):
        """The processes that are started from now on have the key."""
        stack.enter_context(mock.patch.dict(os.environ, WORKTRAY_KEY=new_key()))
        self._database, self._hook = database, stack.enter_context(Hook())
        with worktray.connect(database) as tray:
            self._hook.secret = tray.subscribe("listener", self._hook.url, on="failed", queues=QUEUE).secret

    def wind_down(self):
        """The events, as (the event's id, the attempt's id). One that arrived twice under its id counts once."""
        with suppress(AssertionError):
            eventually(lambda: not query(self._database, "SELECT 1 FROM deliveries LIMIT 1"), PATIENCE)
        return {(event["id"], event["data"]["id"]) for event in self._hook.accepted}


def complaints(attempts, events):
    """Each failure that was committed with no retry is told under one id, and nothing else is."""
    rows = (row for row in attempts if row.queue == QUEUE and not row.left_a_step_open)  # which counts as abandoned
    failures = Counter(row.id for row in rows if row.status.startswith("failed") and not row.retried_as)
    told = Counter(id for _, id in events)
    yield from (f"Lost: the event for {id}" for id in failures - told)
    yield from (f"Nobody asked for: an event for {id}" for id in told - failures)
