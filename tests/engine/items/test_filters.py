"""Each filter by example. test_filters_against_a_model.py tries them together, on awkward text."""

from datetime import datetime, time, timedelta

from tests.support.items import add_named, add_with_status, names
from worktray import Status


def found(queue, **filters):
    return names(queue.scan(**filters))


def test_wildcards_match_the_whole_text_and_a_backslash_escapes_them(queue):
    for name in ["INV-1", "INV-12", "inv-1", "INV-*", "INV-?", "INV_1", "a\\b"]:
        queue.add(name=name, type=name)
    for field in ("name", "type"):
        for pattern, expected in {
            "INV-1": ["INV-1"],
            "INV-?": ["INV-1", "INV-*", "INV-?"],
            "*-1*": ["INV-1", "INV-12", "inv-1"],
            r"INV-\*": ["INV-*"],
            r"*\?": ["INV-?"],
            "INV_1": ["INV_1"],
            "INV%": [],
            r"a\\*": ["a\\b"],
            r"a\b": ["a\\b"],
        }.items():
            assert found(queue, **{field: pattern}) == expected, pattern


def test_a_tag_filter_needs_some_tags_and_rules_others_out(queue):
    for name, tags in {"A": ["eu"], "B": ["eu", "vip"], "C": ["EU", "europe"], "D": [], "E": ["-5"]}.items():
        queue.add(name=name, tags=tags)
    for tags, expected in {"+eu;-vip": "A", "eu": "AB", " eu ; vip ;": "B", "-eu": "CDE", "+-5": "E"}.items():
        assert found(queue, tags=tags) == list(expected)
    assert found(queue, tags=["eu", "-vip"]) == ["A"]


def test_id_status_and_priority_take_one_or_several_and_none_matches_nothing(queue):
    first, _, third = (queue.add(name=priority, priority=priority) for priority in ("high", "normal", "low"))
    queue.take()
    assert found(queue, id=first.id) == found(queue, status="in_progress") == ["high"]
    assert found(queue, id=[first.id, third.number]) == found(queue, priority=["low", "high"]) == ["high", "low"]
    assert queue.count(status=["new", "in_progress", "new"]) == 3
    assert [queue.delete_all(**{field: []}) for field in ("id", "status", "priority")] == [0, 0, 0]


def test_time_bounds_include_their_ends(queue, clock):
    for name in "ABC":
        queue.add(name=name)
        queue.take().succeed()
        clock.advance(3600)
    queue.add(name="D")
    (middle,), tick = queue.find(name="B"), timedelta(microseconds=2)
    assert found(queue, created_from=middle.created_at, created_to=middle.created_at) == ["B"]
    assert found(queue, finished_from=middle.finished_at, finished_to=middle.finished_at) == ["B"]
    assert found(queue, created_from=middle.created_at + tick) == ["C", "D"]
    assert found(queue, finished_to=middle.finished_at - tick) == ["A"]
    assert found(queue, finished_from=timedelta(minutes=-90)) == ["C"]


def test_the_payload_filter_wants_equal_values_at_the_top_level(queue):
    payloads = [{"n": 1}, {"n": "1"}, {"n": True}, {"n": None}, {"n": [1, 2]}, {"n": [1]}, {"in": {"n": 1}}]
    payloads += [{"n": 2**64}, {"n": 2**64 + 1}, {"in": {"n": 1, "m": 2}}]
    queue.add_many({"payload": payload} for payload in [*payloads, [{"n": 1}], "n", None])
    for payload in payloads:
        assert repr([item.payload for item in queue.scan(payload=payload)]) == repr([payload])
    assert queue.count(payload={"n": 1.0}) == queue.count(payload={"in": {"m": 2, "n": 1}}) == 1


def test_search_looks_in_the_name_the_payload_and_the_error(queue):
    add_named(queue, ["failed", "Müller-1", "other"], remarks="Müller")
    queue.add({"vendor": {"name": 'The "MÜLLER" Group'}}, name="payload")
    queue.take().fail("No vendor müller")
    assert found(queue, search="müLLer") == ["failed", "Müller-1", "payload"]
    assert found(queue, search='"müller" g') == ["payload"]
    assert found(queue, search="M*ller") == found(queue, search="null") == []


def test_search_ignores_the_case_of_letters_that_have_three_forms(queue):
    add_named(queue, ["οδος", "ΟΔΟΣ"])
    assert found(queue, search="ΟΔΟΣ") == found(queue, search="οδος") == ["οδος", "ΟΔΟΣ"]


def test_postponed_tells_parked_items_from_those_that_wait_for_a_time(queue):
    add_with_status(queue, "postponed", name="parked")
    queue.add(name="timed", not_before=timedelta(hours=1))
    queue.add(name="new")
    assert found(queue, status="postponed", postponed="parked") == ["parked"]
    assert found(queue, postponed="waiting") == ["timed"]
    assert found(queue, postponed=["parked", "waiting"]) == ["parked", "timed"]
    assert found(queue, status=["new", "postponed"], postponed="waiting") == ["timed", "new"]
    assert found(queue, not_postponed="parked") == ["timed", "new"]
    assert queue.delete_all(postponed="parked") == 1


def test_settled_matches_the_outcomes_that_a_person_gave(queue):
    add_with_status(queue, "failed_business", name="by a robot")
    add_with_status(queue, "abandoned", name="by a person").fail("Do not pay.", business=True, force=True)
    add_with_status(queue, "in_progress", name="unknown").update(stage="moved", force=True)
    assert found(queue, settled=True) == ["by a person"]
    assert found(queue, settled=False) == ["by a robot", "unknown"]
    assert [item.settled for item in queue.scan()] == [False, True, False]


def test_overdue_matches_what_stats_count_as_overdue(queue):
    for status in Status:
        add_with_status(queue, status, name=status, deadline=timedelta(hours=-1))
    queue.add(name="in time", deadline=timedelta(hours=1))
    queue.add(name="no deadline")
    assert found(queue, overdue=True) == ["new", "in_progress", "postponed"]
    assert (queue.stats().overdue, queue.count(overdue=False)) == (3, 6)


def test_process_asks_at_each_take_what_is_overdue(queue, clock):
    for name, minutes in {"past": -1, "first": 10, "missed meanwhile": 20, "last": 600}.items():
        queue.add(name=name, deadline=timedelta(minutes=minutes))
    queue.process(lambda item: clock.advance(3600), overdue=False, lease=None)
    assert found(queue, status="success") == ["first", "last"]


def test_a_date_as_a_deadline_or_an_upper_bound_includes_the_whole_day(queue):
    item = queue.add(name="A")
    day = item.created_at.astimezone().date()
    end_of_day = datetime.combine(day, time.max).astimezone()
    assert queue.add(deadline=day).deadline == item.update(deadline=str(day)).deadline == end_of_day
    assert queue.count(created_from=day, created_to=day, deadline_from=day, deadline_to=day) == 2
    assert queue.count(deadline_to=day - timedelta(days=1)) == queue.count(deadline_from=day + timedelta(days=1)) == 0
