from datetime import timedelta


def test_only_the_parked_matches_are_released(queue):
    parked = [queue.take(id=queue.add(tags=[tag]).id).postpone() for tag in ("eu", "us")]
    later = queue.add(tags=["eu"], not_before=timedelta(days=1))
    queue.add(tags=["eu"], after=[later])
    queue.add(tags=["eu"], draft=True)
    queue.take(id=queue.add().id)
    assert (
        queue.release_all(postponed="waiting")
        == queue.release_all(status=["postponed", "in_progress"], tags="-eu;-us")
        == 0
    )
    assert queue.release_all(tags="eu", note="Checked") == 1
    assert queue.find(status="new") == parked[:1]
    assert (parked[0].history()[-1].action, parked[0].history()[-1].note) == ("released", "Checked")
