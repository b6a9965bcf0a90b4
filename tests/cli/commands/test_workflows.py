import pytest


def test_a_message_reaches_a_running_workflow(cli, tray):
    with tray.start_workflow("approve") as flow:
        flow.create_mailbox("replies")
        cli("send", "replies", '{"ok": true}', "--to", flow.id, "--type", "Reply", "--ttl", "1h")
        assert "replies (1)" in cli("workflows", "--name", "approve", "--running").out
        assert cli.json("workflows", "--stopped") == []
        assert flow.receive("replies", type="Reply").body == {"ok": True}
    assert [each["id"] for each in cli.json("workflows")] == [flow.id]
    assert [message["state"] for message in cli.json("messages", flow.id, "replies")] == ["received"]
    assert '{"ok": true}' in cli("messages", flow.id).out


@pytest.mark.on("sqlite")
def test_a_message_to_a_stopped_workflow_is_refused(cli, tray):
    with tray.start_workflow("approve") as flow:
        flow.create_mailbox("replies")
    assert "running" in cli.refused("send", "replies", "late", "--to", flow.id)
