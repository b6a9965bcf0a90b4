import pytest

import worktray
from tests.support.databases import query

CONTENT = bytes(range(256)) * 10


@pytest.fixture
def scan(tmp_path):
    path = tmp_path / "Rechnung März.pdf"
    path.write_bytes(CONTENT)
    return path


def test_files_are_shared_by_retries_and_go_with_the_item(queue, scan, database_url):
    first = queue.configure(max_retries=1).add(files=[scan])
    held = queue.take()
    held.attach("empty.txt", content=b"")
    held.attach("screen.png", content=b"old")
    held.fail("timeout")
    retry = queue.take()
    retry.attach("screen.png", content=b"new")
    assert retry.files() == first.files() == [scan.name, "empty.txt", "screen.png"]
    assert [retry.read_file(name) for name in retry.files()] == [CONTENT, b"", b"new"]

    retry.detach("empty.txt")
    assert len(retry.files()) == 2
    retry.succeed().delete()
    assert query(database_url, "SELECT 1 FROM files") == []


def test_many_items_and_follow_ons_each_get_their_own_files(queue, scan):
    queue.add_many([{}, {"files": [scan]}])
    queue.take().succeed(then={queue.name: [{"files": [{"name": "receipt.txt", "content": b"paid"}]}]})
    assert [item.files() for item in queue.scan()] == [[], [scan.name], ["receipt.txt"]]


def test_only_the_holder_changes_the_files_of_a_held_item_through_any_attempt(tray, queue, scan):
    first = queue.configure(max_retries=1).add(files=[scan])
    queue.take().fail("timeout")
    held = queue.take()
    for onlooker in (tray.item(held.id), first):
        with pytest.raises(worktray.NotHolder):
            onlooker.attach(scan.name, content=b"other")
        with pytest.raises(worktray.NotHolder):
            onlooker.detach(scan.name)
    assert held.read_file(scan.name) == CONTENT


def test_bad_files_are_refused_and_nothing_is_stored(queue, scan, tmp_path):
    item = queue.add(files=[scan])
    for name in ("../up.txt", "folder/a.txt", "folder\\a.txt", "C:a.txt", "..", "", "a\0b"):
        with pytest.raises(worktray.InvalidInput, match="name"):
            item.attach(name, content=b"x")
    with (tmp_path / "large.bin").open("wb") as file:
        file.truncate(64 * 2**20 + 1)
    for files, cause in (
        ([tmp_path / "large.bin"], "64 MiB"),
        ([tmp_path / "missing.pdf"], "missing.pdf"),
        ([tmp_path], "Cannot read"),
        ([scan, scan], "same name"),
    ):
        with pytest.raises(worktray.InvalidInput, match=cause):
            queue.add(files=files)
    with pytest.raises(worktray.InvalidInput, match=scan.name):
        item.read_file("Rechnung Marz.pdf")
    assert (queue.count(), item.files()) == (1, [scan.name])


def test_a_name_that_windows_cannot_save_is_refused(queue):
    item = queue.add()
    for name in ["NUL", "con.txt", "Com1 .tar.gz", "a?.pdf", 'a".pdf', "a.", "a" * 256]:
        with pytest.raises(worktray.InvalidInput, match="Windows cannot save"):
            item.attach(name, content=b"")
    for name in ["console.txt", "my nul.txt", "COM10", ".profile"]:
        item.attach(name, content=b"")


def test_names_that_differ_only_in_letter_case_are_refused(queue):
    with pytest.raises(worktray.InvalidInput, match="same name"):
        queue.add(files=[{"name": name, "content": b""} for name in ("Ä.pdf", "ä.pdf")])
    item = queue.add(files=[{"name": "Ä.pdf", "content": b"first"}])
    with pytest.raises(worktray.InvalidInput, match="cannot tell"):
        item.attach("ä.pdf", content=b"second")
    assert (item.files(), item.read_file("Ä.pdf")) == (["Ä.pdf"], b"first")
