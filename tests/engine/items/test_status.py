import pytest

from tests.support.databases import query


@pytest.mark.parametrize("settings", [{}, {"overdue_first": True}, {"result_schema": {}}])
@pytest.mark.parametrize("way", ["one", "many", "loop"])
def test_a_success_past_the_time_limit_has_one_history(queue, clock, settings, way):
    item = queue.configure(time_limit=100, **settings).add()
    if way == "loop":
        queue.process(lambda item: clock.advance(200), lease=None)
    else:
        held = queue.take(lease=None)
        clock.advance(200)
        held.succeed() if way == "one" else queue.succeed_many([held])
    assert [event.action for event in item.history()] == ["added", "taken", "abandoned", "success"]


@pytest.mark.on("sqlite", "postgres")
def test_every_change_of_status_keeps_the_index_of_tags(queue, clock, database_url):
    item = queue.add(tags="eu", not_before="P1D")
    for step in (
        lambda: clock.advance(90_000) or queue.count(),
        lambda: queue.take().release(),
        lambda: item.postpone(force=True),
        lambda: item.release(),
        lambda: item.fail("no", force=True),
        lambda: item.retry().succeed(force=True),
    ):
        step()
        new = query(database_url, "SELECT number FROM items WHERE status = 'new'")
        assert query(database_url, "SELECT item FROM ready_tags") == new
