def test_the_batches_come_latest_first_and_count_each_item_by_its_last_attempt(queue):
    queue.add_many([{"batch": "monday"}, {"batch": "today"}, {"batch": "today"}, {}])
    queue.take().fail("It broke").retry()
    assert [batch.done for batch in queue.batches()] == [False, False]
    finished_at = queue.take().succeed().refresh().finished_at
    today, monday = queue.batches()
    assert (today.label, today.counts["new"], today.done_at) == ("today", 2, None)
    assert (monday.counts, monday.done, monday.done_at) == (queue.batch("monday").counts, True, finished_at)
    assert queue.batches(limit=1, offset=1) == [monday]
