"""No robot can renew its lease while a long write holds a SQLite file, even if that write is then undone."""

import time
from types import SimpleNamespace

import pytest

from worktray import InvalidInput
from worktray.engine import dispatch
from worktray.engine.items import new_rows


@pytest.mark.on("sqlite", "server")
def test_a_long_add_that_is_refused_lets_no_lease_lapse(queue, clock, monkeypatch):
    item = queue.add()
    queue.take(lease=600)

    def refuse_after_long(*_):
        clock.advance(700)
        raise InvalidInput("The last row is bad.")

    monkeypatch.setattr(dispatch, "time", SimpleNamespace(monotonic=lambda: time.monotonic() + clock.ahead))
    monkeypatch.setattr(new_rows, "insert", refuse_after_long)
    with pytest.raises(InvalidInput, match="last row"):
        queue.add_many([{}])
    assert item.refresh().status == "in_progress"
