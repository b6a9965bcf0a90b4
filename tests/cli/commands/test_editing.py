import pytest


def test_filters_make_a_change_apply_to_every_match(cli, queue):
    queue.add_many({"name": f"INV-{n}", "stage": "old", "type": "ab"[n % 2]} for n in range(4))
    changes = ("--set", "priority=low", "--set", "stage=")
    assert cli("update", "invoices", "--type", "a", *changes).out == "Updated 2 items.\n"
    assert [(item.priority, item.stage) for item in queue.scan()] == [("low", None), ("normal", "old")] * 2
    for item in queue.take_many(4):
        item.fail("down")
    failed = ("invoices", "--status", "failed_application")
    assert cli.json("retry", *failed, "--type", "a") == {"retried": 2}
    assert cli.json("settle", *failed, "--as", "success") == {"settled": 2}
    assert cli.json("delete", "invoices", "--status", "success") == {"deleted": 2}
    assert queue.count() == 2


def test_cancel_ends_a_waiting_item(cli, queue):
    item = queue.add()
    assert cli("cancel", item.id, "--note", "withdrawn").out == "Cancelled item 1.\n"
    assert item.refresh().error == "Cancelled: withdrawn"
    cli.refused("cancel", item.id, "--note", "again")


def test_forget_frees_the_name_of_a_deleted_success(cli, queue):
    queue.take(id=queue.add(name="INV-1").id).succeed().delete()
    cli.refused("add", "invoices", "--name", "INV-1")
    assert cli("forget", "invoices", "INV-1", "other").out == "Freed 1 name.\n"
    cli("add", "invoices", "--name", "INV-1")


@pytest.mark.on("sqlite")
def test_deleting_a_held_item_needs_force(cli, queue):
    queue.add_many([{}] * 3)
    taken = queue.take()
    cli.refused("delete", taken.number)
    cli("delete", taken.number, "--force")
    assert queue.count() == 2


def test_release_with_filters_frees_the_parked_matches(cli, queue):
    queue.add_many([{}, {}])
    queue.take().postpone()
    assert cli.json("release", "invoices", "--postponed", "parked") == {"released": 1}
    assert queue.count(status="new") == 2
