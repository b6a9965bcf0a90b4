from datetime import timedelta


def causes(queue, **filters):
    explanation = queue.explain(**filters)
    assert explanation.ready == (explanation.reasons[0].cause == "ready")
    return [reason.cause for reason in explanation.reasons]


def test_it_names_everything_that_stops_the_queue(queue, clock):
    queue.configure(breaker_failures=1, max_in_progress=2).add_many([{}] * 4)
    assert str(queue.explain()) == "4 items can be taken."
    failing, _ = queue.take_many(2, lease=None)
    assert causes(queue) == ["at_capacity"]
    failing.fail("down")
    assert causes(queue.pause()) == ["paused", "breaker_open"]

    queue.resume().take().fail("down")
    clock.advance(301)
    assert causes(queue) == ["ready"]
    assert f"Item {queue.take().number} is probing" in str(queue.explain())


def test_it_names_what_the_items_wait_for(queue, clock):
    assert causes(queue) == ["empty"]
    queue.add_many([{"batch": "march"}, {}])
    failed = queue.take(offset=1).fail("timeout")
    queue.take().postpone()
    later = queue.add(not_before=timedelta(hours=1))
    queue.add(type="mail", after=[failed])
    queue.add(type="report", after_batch="march")

    assert causes(queue) == ["next_due", "waiting_for", "parked"]
    assert causes(queue, id=queue.add(draft=True).id) == ["draft"]
    assert f"{later.not_before:%Y-%m-%d %H:%M:%S} UTC" in str(queue.explain())
    assert f"item {failed.number} in 'invoices', which is failed_application" in str(queue.explain(type="mail"))
    assert "the batch 'march'" in str(queue.explain(type="report"))
    clock.advance(3601)
    assert causes(queue) == ["ready"]


def test_it_says_how_many_items_the_filters_passed_over(queue):
    queue.add_many([{"tags": ["eu"]}] * 3)
    assert "matched none of 3 items" in str(queue.explain(tags="-eu"))
    assert causes(queue, status="success") == ["no_match"]
    assert causes(queue, tags="eu") == ["ready"]
