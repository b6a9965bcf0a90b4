import pytest

import worktray
from tests.support.items import actions, attempts, drain, notes
from tests.support.progress import FORM, asking, asking_approval

DAY = 86_400


def test_an_item_waits_for_its_answer_with_no_robot_retry_or_time_limit(queue, other_tray, clock):
    queue.configure(time_limit="1h", max_retries=1)
    first, _ = queue.add(name="first"), queue.add(name="second")

    def handle(item):
        return item.answers["reply"].value if "reply" in item.answers else item.ask("reply")

    assert queue.process(handle, limit=1).postponed == 1
    clock.advance(3 * DAY)
    assert (first.refresh().status, first.question.name, first.parked) == ("postponed", "reply", False)
    assert [queue.count(postponed=reason) for reason in ("asking", "parked", "waiting")] == [1, 0, 0]

    assert [reason.cause for reason in queue.explain(name="first").reasons] == ["no_match", "asking"]

    other_tray.item(first.id).answer("reply", {"signed": True}, note="by post")
    assert queue.process(handle, limit=1).success == 1
    assert (first.refresh().result, first.attempt, first.question) == ({"signed": True}, 1, None)
    answer = first.answers["reply"]
    assert (answer.by.split()[0], answer.note) == ("robot-2", "by post")
    assert first.created_at < answer.at < first.finished_at
    assert actions(first) == ["added", "taken", "asked", "answered", "taken", "success"]


def test_an_answer_wakes_a_waiting_robot_and_the_item_is_found_by_its_tag(queue, start_robot):
    item = queue.add(tags="eu")
    queue.take().ask("reply")
    robot = start_robot("print(flush=True); print(queue.take(wait=30, tags='eu').answers['reply'].value)")
    robot.stdout.readline()
    item.answer("reply", 7)
    assert robot.stdout.readline() == "7\n"


def test_the_first_answer_counts_and_a_later_one_is_told_what_it_was(queue):
    item = asking(queue).answer("reply", "yes")
    with pytest.raises(worktray.WrongStatus, match=r'answered by robot-1.*with "yes"'):
        item.answer("reply", "no")
    assert queue.take().answers["reply"].value == "yes"


def test_an_early_answer_is_kept_until_its_question_is_asked(queue):
    item = queue.add().answer("reply", {"days": 3})
    with pytest.raises(worktray.WrongStatus, match="answered"):
        item.answer("reply", {"days": 4})
    held = queue.take()
    assert held.answers == {}  # or the robot would never show its form
    assert held.ask("reply", form=FORM).status == "new"
    assert queue.take().answers["reply"].value == {"days": 3}


def test_an_early_answer_that_breaks_the_form_is_dropped_and_the_question_stays_open(queue):
    item = queue.add().answer("reply", {"days": "three"})
    assert queue.take().ask("reply", form=FORM).question.name == "reply"
    assert "value.days breaks the form of 'reply'" in notes(item)
    assert item.answer("reply", {"days": 3}).status == "new"


def test_an_answer_to_another_question_frees_nothing(queue):
    assert asking(queue).answer("other", 1).status == "postponed"


def test_an_answer_reaches_an_item_that_is_held_abandoned_or_retried(queue, clock):
    queue.configure(max_retries=1, retry_on="abandoned")
    item = queue.add()
    held = queue.take(lease=600)
    item.answer("a", 1)
    clock.advance(1000)
    assert item.answer("b", 2).retried_as
    held.update(stage="back").release()  # the robot is back, and the retry that got the answer is withdrawn
    queue.take().ask("a")
    queue.take().ask("b")
    assert {name: each.value for name, each in queue.take().answers.items()} == {"a": 1, "b": 2}


def test_a_success_takes_no_answer(queue):
    queue.add()
    with pytest.raises(worktray.WrongStatus, match="has succeeded"):
        queue.take().succeed().answer("reply", 1)


def test_a_value_that_breaks_the_form_leaves_the_question_open(queue):
    item = asking(queue, form=FORM)
    with pytest.raises(worktray.InvalidInput, match=r"value\.days breaks the form of 'reply'"):
        item.answer("reply", {"days": "three"})
    assert (item.refresh().question.form, item.answers) == (FORM, {})


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"form": {"type": "nothing"}}, "form: this is not a usable JSON Schema"),
        ({"form": {"$ref": "urn:another-document"}}, "form: this is not a usable JSON Schema"),
        ({"default": 1}, "give a timeout too"),
        ({"timeout": 0}, "timeout"),
    ],
)
def test_a_bad_question_leaves_the_item_held(queue, options, complaint):
    queue.add()
    held = queue.take()
    with pytest.raises(worktray.InvalidInput, match=complaint):
        held.ask("reply", **options)
    assert held.is_held
    assert held.succeed().status == "success"


def test_only_the_holder_asks_and_only_once(queue):
    item = queue.add()
    held = queue.take()
    with pytest.raises(worktray.NotHolder):
        item.ask("reply")
    assert held.ask("reply").question == held.ask("reply").question
    for ending in (lambda: held.ask("other"), held.release, held.postpone, held.succeed):
        with pytest.raises(worktray.NotHolder):
            ending()
    assert item.refresh().question.name == "reply"


def test_a_timeout_is_a_business_failure_that_no_setting_retries(queue, clock):
    queue.configure(max_retries=3, retry_on=["failed_business", "abandoned"], breaker_failures=1)
    item, approval = asking(queue, timeout="1d"), asking_approval(queue, timeout="1d")
    clock.advance(DAY + 1)
    with pytest.raises(worktray.WrongStatus, match="timed out"):
        item.answer("reply", 1)
    assert attempts(queue) == [(1, "failed_business")] * 2
    assert item.refresh().error == "The message 'reply' timed out with no answer."
    assert (approval.refresh().approvals, approval.question, approval.settled) == ({}, None, False)
    assert item.history()[-1].who is None

    item.retry()
    item.answer("reply", 2)
    assert queue.take().ask("reply").answers["reply"].value == 2


@pytest.mark.parametrize("default", [None, {"days": 5}])
def test_a_timeout_with_a_default_is_an_answer_by_nobody(queue, clock, default):
    item = asking(queue, form=FORM, timeout="1d", default=default)
    clock.advance(DAY + 1)
    answer = queue.take().answers["reply"]
    assert (answer.value, answer.by) == (default, None)
    with pytest.raises(worktray.WrongStatus, match="timed out"):
        item.answer("reply", {"days": 1})


def test_a_waiting_robot_wakes_for_the_timeout(queue):
    asking(queue, timeout=0.2, default=1)
    assert queue.take(wait=20).answers["reply"].value == 1


def test_a_question_that_is_asked_again_needs_a_new_answer(queue):
    item = asking(queue).answer("reply", "unreadable")
    assert queue.take().ask("reply").answers == {}
    assert item.answer("reply", "fine").answers["reply"].value == "fine"


def test_retries_carry_the_answers(queue):
    queue.configure(max_retries=1)
    asking(queue).answer("reply", 1)
    queue.take().fail("down")
    queue.take().fail("down").retry()
    assert [(item.attempt, item.answers["reply"].value) for item in queue.take_many(5)] == [(3, 1)]


def test_a_time_that_is_set_on_a_waiting_item_frees_nothing(queue, clock):
    item = asking(queue)
    item.update(not_before="2001-01-01")
    queue.update_all({"not_before": None})
    clock.advance(DAY)
    assert drain(queue) == drain(queue, parked=True) == []


def test_what_an_asking_item_once_waited_for_can_be_deleted(queue):
    earlier = queue.add()
    queue.add(after=earlier)
    queue.take().succeed()
    queue.take().ask("reply")
    earlier.delete()
    assert queue.count() == 1


def test_questions_are_listed_oldest_first_across_queues_and_groups(tray, queue, clock):
    other, items = tray.create_queue("orders"), []
    for ask in (
        lambda: asking_approval(other, of="legal"),
        lambda: asking(queue),
        lambda: asking_approval(queue, timeout=100),
        lambda: asking_approval(other),
    ):
        items.append(ask())
        clock.advance(1)
    assert tray.questions() == items
    assert tray.questions(limit=2, offset=1) == items[1:3]
    assert tray.questions("finance") == items[2:]
    assert tray.questions(["legal", "finance"], queue="orders") == [items[0], items[3]]
    clock.advance(100)
    assert tray.questions("finance") == items[3:]


def test_a_secret_is_hidden_in_a_question_and_in_notes(queue, key):
    item = queue.add(secret="sesame-123")
    queue.take().ask("reply")
    item.answer("reply", 1, note="sesame-123 works")
    queue.take().ask_approval("amount", "Log in with sesame-123?", of="finance")
    assert "sesame" not in repr(item.refresh().to_dict()) + notes(item)
