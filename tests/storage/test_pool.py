from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import pytest

from tests.support.needs import eventually
from worktray.storage.call_timeout import Locked
from worktray.storage.pool import Pool


def pool_of_one(timeout):
    return Pool(BytesIO, lambda _: True, 1, timeout)


def test_a_thread_that_borrows_again_at_once_goes_behind_those_that_wait():
    pool, order = pool_of_one(timeout=20), []

    def hold_until_others_wait(_):
        for place, name in enumerate(("first", "second"), 1):
            threads.submit(pool.lend, lambda _, name=name: order.append(name))
            eventually(lambda place=place: len(pool._line) == place)

    with ThreadPoolExecutor() as threads:
        pool.lend(hold_until_others_wait)
        pool.lend(lambda _: order.append("again"))
    assert order == ["first", "second", "again"]


def test_a_thread_that_gave_up_waiting_holds_up_nobody():
    pool = pool_of_one(timeout=0.01)
    with pytest.raises(Locked):
        pool.lend(lambda _: pool.lend(lambda _: None))
    assert pool.lend(lambda _: "served") == "served"
