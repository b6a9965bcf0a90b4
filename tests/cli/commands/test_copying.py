import pytest


@pytest.mark.on("sqlite", "postgres")
def test_a_tray_is_backed_up_and_copied(cli, queue):
    queue.add(name="A")
    cli("backup", "backup.db")
    cli("--url", "backup.db", "copy", "copy.db")
    assert cli("--url", "copy.db", "count", "invoices").out == "1\n"
    cli.refused("backup", "backup.db")


def test_a_tray_is_moved_and_the_move_is_undone(cli, queue):
    queue.add(name="A")
    cli("move", "new.db")
    assert "new.db" in cli.refused("take", "invoices")
    assert '"name": "A"' in cli("--url", "new.db", "take", "invoices", "--json").out
    assert "queues are paused" in cli("move", "--undo").out
    cli("add", "invoices")
    cli("move", status=2)
