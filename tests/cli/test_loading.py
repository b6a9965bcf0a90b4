import json
from pathlib import Path

import pytest


def test_a_file_is_imported_once(cli, tray, write):
    write("a.csv", "No;Amount\nA;5\nB;7\n")
    load = ("import", "q", "a.csv", "--name", "INV-{No}")
    assert cli(*load, "--create", "--max-retries", 1).out.startswith(
        "Added 2 items from a.csv.\nTheir batch is 'a.csv @ "
    )
    assert cli(*load).out.splitlines() == [
        "Nothing to add: the queue already has every row of a.csv (2).",
        "If they are new work, such as another month's, give them new names with --name.",
    ]
    write("a.csv", "No;Amount\nA;5\nC;7\n")
    assert cli(*load, "--dry-run").out == "Would add 1 item from a.csv, skipping 1 that the queue already has.\n"
    assert cli.json(*load).items() >= {"added": 1, "duplicates": ["INV-A"], "skipped": []}.items()
    assert tray.queue("q").settings.max_retries == 1


@pytest.mark.on("sqlite")
def test_export_writes_the_matches(cli, tray):
    rows = {"INV-A": "5", "INV-B": "7", "INV-C": "7"}
    tray.create_queue("q").add_many({"name": name, "payload": {"Amount": rows[name]}} for name in rows)
    assert cli("export", "q", "out.json", "--payload", '{"Amount": "7"}').out == "Wrote 2 items to out.json.\n"
    assert [item["name"] for item in json.loads(Path("out.json").read_text())] == ["INV-B", "INV-C"]


@pytest.mark.on("sqlite")
@pytest.mark.parametrize(
    ("table", "way_out"),
    [
        ("Reference,A\nx,1\nx,2\n", "--no-unique-names"),
        ("Deadline,A\n03/04/2027,x\n", "--month-first"),
        ("a,1\nb,2\n", "--header no"),
        ("Priority,A\nx,y\n", "--plain"),
        ("Vendor,Id,Sum\na,x,1\nTotal,,9\n", "--skip 3"),
        ("Vendor,Id,Sum\na,x,1\nTotal,,9\n", "--keep 3"),
    ],
)
def test_a_refused_file_leaves_no_queue_and_names_the_option_that_settles_it(cli, tray, write, table, way_out):
    write("a.csv", table)
    assert way_out in cli.refused("import", "q", "a.csv", "--create")
    assert tray.queues() == []
    assert cli.json("import", "q", "a.csv", "--create", *way_out.split())["added"]


def test_changed_rows_and_rows_with_no_data_are_reported(cli, queue, write):
    cli("import", "invoices", write("a.csv", "Reference,Amount\nA,1\nB,2\n"))
    queue.take().succeed()
    write("a.csv", "Reference,Amount\nA,3\nB,4\nTotal,7\nnot,this\n")
    assert "pass --changed update, or --changed skip" in cli.refused("import", "invoices", "a.csv")
    assert cli("import", "invoices", "a.csv", "--changed", "update", "--skip", "-1").out.splitlines()[1:] == [
        "Corrected 1 item: B.",
        "Although their rows differ, left 1 item: A.",
        "A: it has succeeded with the old values.",
        "Passed over row 4: it is a total.",
        "Passed over row 5: its number is among those to skip.",
    ]


def test_results_are_written_with_the_options_of_the_import(cli, queue, write):
    cli("import", "invoices", write("a.csv", "No\n7\n"), "--name", "INV-{No}")
    assert cli.json("results", "invoices", "a.csv", "out.csv")["new"] == 1
    assert Path("out.csv").read_text().startswith("No,Outcome,Error,Finished,worktray ID\n7,Waiting,,,WT-1-")


@pytest.mark.on("sqlite")
def test_run_ends_with_the_results_and_checks_their_path_first(cli, tray, write):
    write("robot.py", "def pay(item):\n    return {'receipt': 'R-1'}\n")
    run = ("run", "invoices", "robot.py:pay", "--load", write("a.csv", "No\n7\n"), "--results")
    assert "itself" in cli.refused(*run, "a.csv")
    assert tray.queues() == []
    assert "Wrote the results to out.csv: 1 success" in cli(*run, "out.csv").out
    assert Path("out.csv").read_text().endswith(",R-1\n")
