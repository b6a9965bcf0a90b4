import pytest

from tests.support.items import add_named

pytestmark = pytest.mark.on("sqlite")


@pytest.fixture
def stuck(queue):
    items = add_named(queue, ["P-1", "P-2", "P-3"], sequence="<b>17")
    queue.take().abandon("The screen froze.")
    return items


def test_the_overview_leads_to_the_items_that_hold_others_up(queue, stuck, admin):
    queue.add(sequence="alone")
    queue.take().abandon("Nothing waits for this one.")
    add_named(queue, ["Q-1", "Q-2"], sequence="18")
    queue.take().ask_approval("amount", "Pay?", of="finance")
    overview = admin.open("./")
    assert "3 items held up in 2 sequences" in overview.text
    assert "“<b>17” waits for P-1, which needs a person" in overview.text
    heads = overview.follow("View: 3 items held up")
    assert "P-1 2 behind it" in heads.text
    assert "Q-1 1 behind it" in heads.text
    assert "2 items wait for this one in the sequence <b>17." in heads.follow("P-1").text


def test_an_item_says_for_which_it_waits_also_after_a_release(stuck, admin):
    page = admin.open(f"items/{stuck[2].number}")
    words = "It waits for its turn in the sequence <b>17. The turn is with P-1, which needs a person"
    assert words in page.text
    assert "3 items" in page.follow("<b>17").text
    dialog = page.follow("Release")
    assert "It keeps its place in its sequence." in dialog.text
    assert words in dialog.press("Release", note="urgent").text


def test_an_import_shows_each_rows_sequence_first(queue, admin):
    upload = {"file": ("rows.csv", b"Reference,Account\nA,17\nB,17\n"), "Sequence": "no. {Account}"}
    preview = admin.open("queues/invoices/import").press("Preview", upload)
    assert "Item's sequence" in preview.text
    assert "A no. 17" in preview.text
