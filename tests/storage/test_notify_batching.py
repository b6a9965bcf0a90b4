from tests.support.needs import eventually
from worktray.storage import notify_batching


def test_a_burst_is_sent_as_its_first_wake_up_and_then_all_the_rest(monkeypatch):
    monkeypatch.setattr(notify_batching, "GATHER_SECONDS", 1)
    sent = []
    gathering = notify_batching.NotifyBatcher(sent.append)

    assert [gathering.gather({topic}) for topic in "abcb"] == [False, True, True, True]
    assert eventually(lambda: sent) == [{"b", "c"}]
