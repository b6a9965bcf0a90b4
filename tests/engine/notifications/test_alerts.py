import pytest

import worktray


def test_an_alert_stands_once_until_it_is_dismissed(tray, queue, clock):
    queue.alert("robot_failing", "pc-7", "cannot log in")
    (first,) = tray.alerts()
    clock.advance(60)
    queue.alert("robot_failing", "pc-7", "cannot import")
    queue.alert("file_refused", "march.xlsx", "row 3")
    refused, failing = tray.alerts()
    assert (refused.queue, refused.kind, refused.subject, refused.text) == (
        "invoices",
        "file_refused",
        "march.xlsx",
        "row 3",
    )
    assert (failing.text, failing.raised_at) == ("cannot import", first.raised_at)
    assert [queue.dismiss("robot_failing", "pc-7") for _ in range(2)] == [True, False]
    assert tray.alerts() == [refused]


def test_alerts_go_with_their_queue(tray, queue):
    queue.alert("inbox_stuck", "pc-7", "the share is gone")
    queue.delete()
    tray.create_queue("invoices")
    assert tray.alerts() == []


@pytest.mark.on("server")
def test_a_robots_token_cannot_dismiss_a_refused_file(tray, queue, url):
    with worktray.connect(url, token=tray.tokens.create("robot", "robot")) as robots:
        theirs = robots.queue("invoices")
        theirs.alert("file_refused", "march.xlsx", "row 3")
        with pytest.raises(worktray.NotAllowed):
            theirs.dismiss("file_refused", "march.xlsx")
    assert len(tray.alerts()) == 1
