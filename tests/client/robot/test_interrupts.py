"""Ctrl-C may fall anywhere in the robot's loop."""

import pytest

from worktray.protocol.operations.work import Exchange, TakeMany
from worktray.storage.pool import Pool

pytestmark = pytest.mark.plain_only


@pytest.mark.parametrize("interrupted", [TakeMany, Exchange])
def test_an_item_taken_just_before_ctrl_c_is_released(tray, queue, monkeypatch, interrupted):
    queue.add_many([{"name": "first"}, {"name": "second"}])
    backend, started = tray._link.backend, []
    call = backend.call

    def lose_one_answer(operation, worker):
        answer = call(operation, worker)
        if isinstance(operation, interrupted):
            monkeypatch.setattr(backend, "call", call)
            raise KeyboardInterrupt
        return answer

    monkeypatch.setattr(backend, "call", lose_one_answer)
    with pytest.raises(KeyboardInterrupt):
        queue.process(lambda item: started.append(item.name))

    assert started == ([] if interrupted is TakeMany else ["first"])
    assert [item.status for item in queue.find()] == ["success" if started else "new", "new"]


@pytest.mark.on("sqlite")
def test_ctrl_c_while_the_connection_is_given_back_does_not_lock_the_tray(queue, monkeypatch):
    end = Pool._end

    def interrupt_once(pool, loan):
        monkeypatch.setattr(Pool, "_end", end)
        raise KeyboardInterrupt

    monkeypatch.setattr(Pool, "_end", interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        queue.add(name="first")

    queue.add(name="second")
    assert queue.count() == 2
