def test_a_schedule_is_made_listed_and_removed(cli, queue):
    options = ["--time-zone", "Europe/Berlin", "--holidays", "DE-BY,2030-12-31", "--priority", "high"]
    made = cli("schedule", "set", "invoices", "close", "0 18 LW * *", '{"ledger": 1}', *options)
    assert made.out.startswith("At 18:00 on the last working day of every month, Europe/Berlin time, except on")
    (schedule,) = queue.schedules()
    assert (schedule.payload, schedule.fields) == ({"ledger": 1}, {"priority": "high"})
    assert [each["name"] for each in cli.json("schedule", "list")] == ["close"]
    assert cli.json("schedule", "times", "invoices", "close", "-n", "2") == [
        time.isoformat() for time in schedule.upcoming(2)
    ]
    cli("schedule", "delete", "invoices", "close")
    assert cli("schedule", "list").out == "No schedules.\n"


def test_hours_and_a_rate_are_set_and_cleared(cli, queue):
    cli("queue", "set", "invoices", "--hours", "Mon-Fri", "--holidays", "US", "--time-zone", "UTC", "--rate", "30/m")
    settings = queue.refresh().settings
    assert (settings.hours, settings.holidays, settings.rate) == ("Mon-Fri", ["US"], "30/m")
    cli("queue", "set", "invoices", "--hours", "always", "--holidays", "none", "--rate", "none")
    settings = queue.refresh().settings
    assert (settings.hours, settings.holidays, settings.rate) == (None, None, None)


def test_a_pause_can_have_an_end(cli, queue):
    assert cli("queue", "pause", "invoices", "--until", "2h").out.startswith("Paused 'invoices' until 20")
    assert queue.refresh().paused_until is not None
