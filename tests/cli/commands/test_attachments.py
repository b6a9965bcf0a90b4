from pathlib import Path

import pytest


def test_files_go_in_and_come_out_whole(cli, queue, write):
    Path("scan.bin").write_bytes(bytes(range(256)))
    cli("add", "invoices", "--file", "scan.bin")
    cli("file", "attach", 1, write("note.txt", "paid\n"))
    assert cli("file", "list", 1).out == "note.txt\nscan.bin\n"
    assert cli("file", "get", 1, "note.txt").out.strip() == "paid"
    cli("file", "get", 1, "scan.bin", "--output", "copy.bin")
    assert Path("copy.bin").read_bytes() == bytes(range(256))
    cli("file", "detach", 1, "note.txt")
    assert cli.json("file", "list", 1) == ["scan.bin"]


@pytest.mark.on("sqlite")
def test_a_file_cannot_be_written_into_a_missing_folder(cli, queue):
    queue.add().attach("scan.bin", content=b"x")
    assert "No such file" in cli.refused("file", "get", 1, "scan.bin", "--output", "missing/copy.bin")
