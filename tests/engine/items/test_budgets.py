"""No single step reads more bytes than a process can hold."""

import pytest

from tests.support.items import names
from worktray import InvalidInput
from worktray.model import limits


def test_take_many_stops_at_its_budget_and_leaves_the_rest_new(queue):
    queue.add_many({"name": n, "payload": "x" * 3_000_000} for n in range(4))
    assert [names(queue.take_many(1000)) for _ in range(2)] == [["0", "1", "2"], ["3"]]


def test_a_page_that_is_too_large_is_refused_and_never_cut(queue, monkeypatch):
    monkeypatch.setattr(limits, "PAGE_BYTES", 2500)
    queue.add_many([{"payload": "x" * 1000}] * 3)
    with pytest.raises(InvalidInput, match=r"limit: .*scan"):
        queue.find()
    assert len(queue.find(limit=2)) == 2
