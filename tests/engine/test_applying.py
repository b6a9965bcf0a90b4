import pytest

from worktray import InvalidInput

MORNING = {"cron": "0 7 * * *", "time_zone": "UTC"}


def summary(changes):
    return [(change.action, change.queue, change.name) for change in changes]


def test_applying_makes_what_is_declared_and_a_repeat_changes_nothing(tray):
    declared = {"reports": {"max_retries": 2, "time_limit": "24h", "schedules": {"morning": MORNING}}}
    expected = [("add", "reports", "reports"), ("change", "reports", "max_retries"), ("own", "reports", "time_limit")]
    assert summary(tray.apply("a", declared, dry_run=True)) == [*expected, ("add", "reports", "morning")]
    assert tray.queues() == []
    assert len(tray.apply("a", declared)) == 4
    queue = tray.queue("reports")
    assert (queue.settings.max_retries, queue.owners()) == (2, {"max_retries": "a", "time_limit": "a"})
    assert [schedule.owner for schedule in queue.schedules()] == ["a"]
    assert tray.apply("a", declared) == []


def test_a_mistake_at_the_end_applies_nothing(tray, queue):
    never = {"cron": "0 0 30 2 *", "time_zone": "UTC"}
    with pytest.raises(InvalidInput, match="cron"):
        tray.apply("a", {"invoices": {"max_retries": 2}, "reports": {"schedules": {"never": never}}})
    assert [(each.name, each.settings.max_retries, each.owners()) for each in tray.queues()] == [("invoices", 0, {})]


def test_only_the_files_own_schedules_are_removed_and_never_a_queue(tray, queue):
    queue.schedule("by hand", **MORNING)
    tray.apply("b", {"invoices": {"schedules": {"of b": MORNING}}})
    tray.apply("a", {"invoices": {"schedules": {"of a": MORNING}}, "gone": {"sla": 60, "schedules": {"x": MORNING}}})
    assert summary(tray.apply("a", {"invoices": {}})) == [
        ("remove", "gone", "x"),
        ("release", "gone", "sla"),
        ("remove", "invoices", "of a"),
    ]
    assert [schedule.name for schedule in queue.schedules()] == ["by hand", "of b"]
    assert (tray.queue("gone").settings.sla, tray.queue("gone").owners()) == (60, {})


def test_a_setting_that_leaves_the_file_gets_its_default_and_others_stay(tray, queue):
    queue.configure(description="by hand")
    tray.apply("b", {"invoices": {"sla": 60}})
    tray.apply("a", {"invoices": {"hours": "Mon 07:00-18:00", "time_zone": "UTC", "retry_on": "abandoned"}})
    tray.apply("a", {"invoices": {}})
    settings = queue.refresh().settings
    assert (settings.hours, settings.retry_on) == (None, ["failed_application"])
    assert (settings.description, settings.sla, queue.owners()) == ("by hand", 60, {"sla": "b"})


def test_a_time_that_has_come_is_no_change_and_is_not_lost_by_a_dry_run(tray, clock):
    declared = {"reports": {"schedules": {"morning": MORNING}}}
    tray.apply("a", declared)
    clock.advance(86_400)
    assert tray.apply("a", declared, dry_run=True) == []
    assert tray.queue("reports").count() == 1
