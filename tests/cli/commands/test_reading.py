import pytest


def test_filters_choose_what_is_listed_and_counted(cli, queue):
    queue.add({"n": 1}, name="INV-1", tags=["eu"], priority="low")
    queue.add({"n": 2}, name="INV-2", tags=["eu", "vip"], priority="high")
    queue.add({"n": 3}, name="CRN-3")

    def names(*options):
        return [item["name"] for item in cli.json("list", "invoices", *options)]

    assert names() == ["INV-2", "CRN-3", "INV-1"]
    assert names("--name", "INV-*", "--order", "oldest") == ["INV-1", "INV-2"]
    assert names("--tags", "+eu", "--tags", "-vip") == names("--payload", '{"n": 1}') == ["INV-1"]
    assert names("--priority", "HIGH,medium", "--created-from", "-1h") == ["INV-2", "CRN-3"]
    assert names("--created-to", "-1h") == names("--created-to", "90d") == []
    assert names("--created-from", "1h", "--created-to", "+1h") == names()
    assert cli("count", "invoices", "--id", "1,3").out == "2\n"


@pytest.mark.on("sqlite")
def test_a_list_that_is_cut_short_says_so(cli, queue):
    queue.add_many([{}] * 3)
    assert "Showing 1 of 3" in cli("list", "invoices", "--limit", 1).err


@pytest.mark.on("sqlite")
def test_a_misspelt_status_or_queue_is_refused_with_a_hint(cli, queue):
    assert "'nwe' is not one of new" in cli.refused("list", "invoices", "--status", "nwe")
    assert "Did you mean 'invoices'?" in cli.refused("list", "invoice")
