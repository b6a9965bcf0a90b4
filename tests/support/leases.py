"""Showing that leases are renewed, with none so short that a busy machine could make it lapse."""

from tests.support.databases import query
from tests.support.needs import eventually
from worktray.client import leases

LEASE = 200


def renew_often(monkeypatch):
    """From now on, a lease of `LEASE` seconds is renewed twenty times a second."""
    monkeypatch.setattr(leases, "_RENEWALS_IN_A_LEASE", 20 * LEASE)


def outlast_a_lease(database_url, clock):
    """Moves the clock past a whole lease in two steps, and waits after each for the held items to be renewed."""
    earliest_end = f"SELECT min(lease_until) FROM items WHERE status = 'in_progress' AND lease = {LEASE}"
    for _ in range(2):
        ((before,),) = query(database_url, earliest_end)
        clock.advance(0.6 * LEASE)
        eventually(lambda before=before: query(database_url, earliest_end)[0][0] > before + 0.6 * LEASE)
