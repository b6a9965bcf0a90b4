import pytest


@pytest.mark.on("sqlite", "postgres")
def test_a_tray_is_backed_up_and_copied(cli, queue):
    queue.add(name="A")
    cli("backup", "backup.db")
    cli("--url", "backup.db", "copy", "copy.db")
    assert cli("--url", "copy.db", "count", "invoices").out == "1\n"
    cli.refused("backup", "backup.db")
