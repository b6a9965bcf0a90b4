import pytest

pytestmark = pytest.mark.on("sqlite")

FIRST = ("daily.csv", b"Reference,Amount\nA,1\nB,2\n")
CORRECTED = ("daily.csv", b"Reference,Amount\nA,3\nB,4\nTotal,7\n")


@pytest.fixture
def form(admin, queue):
    page = admin.open("queues/invoices/import")
    page.press("Preview", file=FIRST).press("Import 2 items", file=FIRST)
    return page


def test_an_upload_is_a_batch_under_the_name_that_it_came_with(form, queue):
    assert queue.batch("daily.csv").label.startswith("daily.csv @ ")


def test_a_refusal_names_the_pages_own_fields(form):
    text = form.press("Preview", file=CORRECTED).text
    assert "'Amount' was '1' and is '3'" in text
    assert "“Changed rows: Correct their items”" in text
    assert "changed=" not in text


def test_changed_rows_are_previewed_and_corrected(form, queue):
    queue.take().succeed()
    preview = form.press("Preview", file=CORRECTED, changed="update")
    for said in "1 will be corrected: B", "1 will be left, although the row differs: A", "It is a total":
        assert said in preview.text
    assert queue.find(name="B")[0].payload["Amount"] == "2"
    assert "Corrected 1 item." in preview.press("Correct 1 item", file=CORRECTED).text
    assert queue.find(name="B")[0].payload["Amount"] == "4"


def test_rows_are_skipped_by_their_numbers(form):
    file = ("other.csv", b"Reference\nC\nD\nE\n")
    assert "Import 1 item" in form.press("Preview", file=file, skip="2, -1").actions


def test_a_correction_that_is_left_says_why(form, queue):
    queue.take().succeed()
    preview = form.press("Preview", file=CORRECTED, changed="update")
    done = preview.press("Correct 1 item", file=CORRECTED, changed="update")
    for page in (preview, done):
        assert "A: it has succeeded with the old values" in page.text
    assert any(given.get("class") == "banner warn" for _, given in done.tags)


def test_a_viewer_gets_a_files_results_from_batches_with_no_options(admin, signed_in, queue):
    orders, pattern = ("orders.csv", b"Vendor,No\nAcme,7\nGlobex,7\n"), "{Vendor}/{No}"
    page = admin.open("queues/invoices/import").press("Preview", file=orders, name=pattern)
    page.press("Import 2 items", file=orders, name=pattern)
    queue.take().fail("No such vendor", business=True)
    page = signed_in("viewer").open("queues/invoices/batches").follow("Results")
    for content in (orders[1], orders[1] + b"Initech,8\n"):  # also once it has been edited
        results = page.press("Download its results", file=("orders.csv", content))
        assert "orders%20results" in results.headers["content-disposition"]
        assert b"No such vendor" in results.data.splitlines()[1]


@pytest.mark.parametrize(
    ("file", "error"), [(("other.csv", b"Reference\nZ\n"), "No row of other.csv has an item"), ("", "Choose a file.")]
)
def test_results_of_a_wrong_file_are_an_error(form, file, error):
    assert error in form.press("Download its results", file=file).text
