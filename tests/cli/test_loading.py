import json
from pathlib import Path

import pytest


def test_a_file_is_imported_once_and_exported(cli, tray, write):
    write("a.csv", "No;Amount\nA;5\nB;7\n")
    load = ("import", "q", "a.csv", "--name", "INV-{No}")
    assert cli(*load, "--create", "--max-retries", 1).out == "Added 2 items from a.csv.\n"
    assert cli(*load).out.splitlines() == [
        "Nothing to add: the queue already has every row of a.csv (2).",
        "If they are new work, such as another month's, give them new names with --name.",
    ]
    write("a.csv", "No;Amount\nA;5\nC;7\n")
    assert cli(*load, "--dry-run").out == "Would add 1 item from a.csv, skipping 1 that the queue already has.\n"
    assert cli.json(*load) == {"added": 1, "duplicates": ["INV-A"]}
    assert cli("export", "q", "out.json", "--payload", '{"Amount": "7"}').out == "Wrote 2 items to out.json.\n"
    assert [item["name"] for item in json.loads(Path("out.json").read_text())] == ["INV-B", "INV-C"]
    assert tray.queue("q").settings.max_retries == 1


@pytest.mark.on("sqlite")
@pytest.mark.parametrize(
    ("table", "way_out"),
    [
        ("Reference,A\nx,1\nx,2\n", "--no-unique-names"),
        ("Deadline,A\n03/04/2027,x\n", "--month-first"),
        ("a,1\nb,2\n", "--header no"),
        ("Priority,A\nx,y\n", "--plain"),
    ],
)
def test_a_refused_file_leaves_no_queue_and_names_the_option_that_settles_it(cli, tray, write, table, way_out):
    write("a.csv", table)
    assert way_out in cli.refused("import", "q", "a.csv", "--create")
    assert tray.queues() == []
    assert cli.json("import", "q", "a.csv", "--create", *way_out.split())["added"]
