from tests.support.items import add_named, add_with_status, names


def test_a_page_is_a_sequence_with_the_total_of_all_matches(queue):
    queue.add_many({"name": number} for number in range(105))
    assert (len(queue.find()), queue.find().total) == (100, 105)
    for limit, offset, expected in [(2, 1, ["1", "2"]), (9, 103, ["103", "104"]), (9, 200, []), (0, 0, [])]:
        page = queue.find(limit=limit, offset=offset)
        assert (names(page), page.total) == (expected, 105)
    assert queue.count(status="new") == 105


def test_a_page_is_in_queue_order_or_by_age(queue):
    queue.add(name="A")
    queue.add(name="B", priority="high")
    queue.add(name="C")
    pages = ["".join(names(queue.find(order=order))) for order in ("queue", "newest", "oldest")]
    assert pages == ["BAC", "CBA", "ABC"]


def test_lists_and_counts_show_the_last_attempt_alone(queue):
    add_with_status(queue, "failed_application").retry()
    queue.take().succeed()
    assert (queue.count(), queue.count(status="failed_application"), queue.count(search="portal")) == (1, 0, 0)
    assert [item.attempt for item in (*queue.find(), *queue.scan())] == [2, 2]
    assert queue.count(status="failed_application", all_attempts=True) == 1
    assert [item.attempt for item in queue.find(all_attempts=True)] == [1, 2]


def test_a_scan_meets_each_item_once_while_they_change(queue):
    queue.add_many({"name": number} for number in range(4500))
    scan = queue.scan(status="new")
    seen = [next(scan)]
    queue.succeed_many(queue.take_many(10))
    queue.update_all({"priority": "high"}, name="4*")
    assert names([*seen, *scan]) == [str(number) for number in range(4500)]


def test_a_scan_reads_no_further_than_it_must(queue):
    *_, last = add_named(queue, "ABCD", payload="x" * 4_000_000)
    scan = queue.scan()
    next(scan)
    last.delete()
    assert names(scan) == ["B", "C"]
