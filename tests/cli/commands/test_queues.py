import pytest

import worktray


def test_create_and_set_change_only_the_given_settings(cli, tray, write):
    write("schema.json", '{"required": ["amount"], "type": "object"}')
    made = cli.json("queue", "create", "q", "--max-retries", 2, "--sla", "2h", "--no-unique-names", "--keep-for", "7d")
    assert made["id"] == tray.queue("q").id
    cli(
        "queue",
        "set",
        "q",
        "--retry-on",
        "abandoned,failed_business",
        "--sla",
        "none",
        "--payload-schema",
        "schema.json",
    )
    cli("queue", "create", "q")
    assert tray.queue("q").settings == worktray.Settings(
        max_retries=2,
        unique_names=False,
        keep_for=7 * 86_400,
        retry_on=["abandoned", "failed_business"],
        payload_schema={"required": ["amount"], "type": "object"},
    )
    assert ["keep_for", "7d"] in [line.split() for line in cli("queue", "show", "q").out.splitlines()]
    assert "amount" in cli.refused("add", "q", "{}")
    cli("add", "q", '{"amount": 1}')


@pytest.mark.on("sqlite")
def test_a_queue_is_paused_and_resumed(cli, tray):
    tray.create_queue("q").add()
    cli("queue", "pause", "q")
    assert cli("queue", "list").out.split() == ["name", "state", "q", "paused"]
    assert "paused" in cli("explain", "q").out
    cli("queue", "resume", "q")
    assert cli.json("explain", "q")["ready"]


@pytest.mark.on("sqlite")
def test_deleting_a_queue_with_items_needs_force(cli, tray):
    tray.create_queue("q").add()
    assert "force" in cli.refused("queue", "delete", "q")
    cli("queue", "delete", "q", "--force")
    assert cli.json("queue", "list") == []
