import json
import os
import sys

import pytest

on_sqlite = pytest.mark.on("sqlite")
on_posix = pytest.mark.skipif(os.name == "nt", reason="needs signals and executable scripts")

# The payload is the program.
OBEY = ("--", sys.executable, "-S", "-c", "import json, os, sys; item = json.load(sys.stdin); exec(item['payload'])")


def test_the_exit_status_and_the_output_end_the_item(key, cli, queue):
    cases = {
        """print('{"paid": 1}')""": ("success", {"paid": 1}, None),
        "print('[ok] 007')": ("success", "[ok] 007", None),
        r"os.write(1, b'caf\xc3\xa9')": ("success", "café", None),
        "pass": ("success", None, None),
        "print(item['secret'] == 'Łódź', len(item['claim']) > 15)": ("success", "True True", None),
        "print('one', 'no vendor', sep=chr(10), file=sys.stderr); sys.exit(65)": ("failed_business", None, "no vendor"),
        "print('down'); sys.exit(1)": ("failed_application", None, "down"),
        "sys.exit(3)": ("failed_application", None, "The program exited with status 3."),
    }
    queue.add_many({"payload": source, "secret": "Łódź"} for source in cases)
    assert "no vendor" in cli("run", "invoices", *OBEY).err
    ended = {
        item.payload: (item.status, item.result, item.error and item.error.split("\n")[0]) for item in queue.scan()
    }
    assert ended == cases


@on_sqlite
@on_posix
def test_a_killed_programs_item_is_abandoned_and_counts_as_a_failure(cli, queue):
    queue.configure(max_retries=1)
    queue.add_many({"payload": "os.kill(os.getpid(), 9)"} for _ in range(3))
    assert "Stopped after 2" in cli("run", "invoices", "--max-failures", 2, *OBEY, status=1).err
    assert [item.status for item in queue.scan(all_attempts=True)] == ["abandoned", "abandoned", "new"]
    assert queue.find(status="abandoned")[0].error == "The program was killed by SIGKILL."


@on_posix
def test_a_shells_status_for_a_killed_child_abandons_the_item(cli, queue):
    queue.configure(max_retries=1)
    killed = queue.add("sh -c 'kill -9 $$'; exit $?")
    queue.add_many({"payload": f"exit {status}"} for status in (129, 143, 192, 128, 193))
    cli("run", "invoices", "--", "sh", "-c", 'eval "$(sed -E \'s/.*"payload": ?"([^"]*)".*/\\1/\')"')
    assert killed.refresh().error.startswith("The program exited with status 137 (killed by SIGKILL).")
    assert [(item.status, item.attempt) for item in queue.scan()] == [
        *[("abandoned", 1)] * 4,
        *[("failed_application", 2)] * 2,
    ]


def test_output_in_a_code_page_is_no_success_and_is_never_repeated(cli, queue):
    queue.configure(max_retries=1, retry_on=["failed_application", "abandoned"])
    item = queue.add("""os.write(1, '{"vendor":"Müller"}'.encode('cp850'))""")
    cli("run", "invoices", *OBEY)
    assert (item.refresh().status, item.result, item.retried_as) == ("abandoned", None, None)
    assert "The output is not UTF-8" in item.error
    assert r'{"vendor":"M\x81ller"}' in item.error


@on_sqlite
@on_posix
def test_a_program_that_cannot_start_costs_no_item(cli, queue, write):
    queue.add_many([{}, {}])
    assert "no such program" in cli.refused("run", "invoices", "--", "no-such-robot")
    write("robot", "#!/no/such/interpreter\n").chmod(0o755)
    assert cli("run", "invoices", "--robots", 2, "--", "./robot", status=1).err.count("Cannot start ./robot") == 1
    assert [(item.status, item.attempt) for item in queue.scan()] == [("new", 1)] * 2


@on_sqlite
@on_posix
def test_output_past_the_limit_is_dropped_and_its_item_is_never_repeated(cli, queue):
    queue.configure(max_retries=1, retry_on=["failed_application", "abandoned"])
    flood = queue.add("for _ in range(400): sys.stdout.write('x' * 2**20)")
    gauge = "import psutil; print(psutil.Process(os.getppid()).memory_info().rss)"
    if sys.platform == "linux":
        gauge = "print(int(open(f'/proc/{os.getppid()}/status').read().split('VmHWM:')[1].split()[0]) * 1024)"
    peak = queue.add(gauge)
    cli("run", "invoices", *(word for word in OBEY if word != "-S"))
    assert (flood.refresh().status, flood.retried_as) == ("abandoned", None)
    assert "over the limit" in flood.error
    assert peak.refresh().result < 150 * 2**20


@on_sqlite
@pytest.mark.parametrize("stream", [1, 2])
def test_a_long_output_is_not_cut_inside_a_secret(key, cli, queue, stream):
    printing = f"os.write({stream}, (item['secret'] + '\\n').encode() * 2000 + b'Refused'); sys.exit(1)"
    item = queue.add(printing, secret="correct-horse-battery")
    cli("run", "invoices", *OBEY)
    assert set(item.refresh().error.splitlines()) == {"Refused", "", "The program exited with status 1.", "[secret]"}


@on_sqlite
def test_a_secret_is_hidden_in_the_code_page_that_a_program_prints_it_in(key, cli, queue):
    printing = "os.write(2, b' '.join(item['secret'].encode(page) for page in ('cp1252', 'cp850'))); sys.exit(1)"
    item = queue.add(printing, secret="Grün-tiger-lily")
    cli("run", "invoices", *OBEY)
    assert item.refresh().error.splitlines()[0] == "[secret] [secret]"


@on_sqlite
def test_a_secret_that_a_program_prints_as_an_error_is_not_shown(key, cli, queue):
    queue.add_many(
        {"payload": f"print('pin', item['secret'], file=sys.stderr); sys.exit({status})", "secret": "tiger-lily"}
        for status in (0, 1, 65)
    )
    said = cli("run", "invoices", *OBEY).err
    assert ("tiger-lily" in said, "pin [secret]" in said) == (False, True)


@on_posix
def test_a_program_need_not_read_its_item_and_may_leave_something_running(cli, queue):
    item = queue.add("x" * 1_000_000)
    until_the_folder_is_removed = 'while [ -e "$PWD" ]; do sleep 0.05; done'
    cli("run", "invoices", "--", "sh", "-c", f"({until_the_folder_is_removed}) & echo done")
    assert item.refresh().result == "done"


@on_posix
def test_a_program_can_act_as_the_holder_with_its_claim(cli, queue):
    then = json.dumps({"invoices": [{"payload": "pass", "name": "next"}]})
    words = f"['succeed', item['id'], '--claim', item['claim'], '--result', '5', '--then', {then!r}]"
    first = queue.add(f"os.execv(sys.executable, [sys.executable, '-m', 'worktray', *{words}])")
    assert cli("run", "invoices", *OBEY).err == ""
    assert [(item.status, item.result, item.parent) for item in queue.scan()] == [
        ("success", 5, None),
        ("success", None, first.id),
    ]
