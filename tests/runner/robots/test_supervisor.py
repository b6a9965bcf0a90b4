"""Real signals, in the middle of an item. Ctrl-C goes to the whole process group, as from a terminal."""

import signal
import sys
import threading
from pathlib import Path

import psutil
import pytest

from tests.cli.helpers import is_gone, press
from tests.support.needs import eventually

pytestmark = pytest.mark.on("sqlite")
on_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")

# Each robot works through a child process, as one with a browser does, until the file `go` is there.
WAIT = "import os, time; open(f'began-{os.getppid()}', 'w').close()\nwhile not os.path.exists('go'): time.sleep(0.02)"
WORK = [getattr(sys, "_base_executable", sys.executable), "-S", "-c", WAIT]  # on Windows a venv's is only a launcher
ROBOT = f"""
import ctypes, subprocess, sys

def handle(item):
    assert subprocess.Popen({WORK!r}).wait() == 0

def stubborn(item):
    while True:
        try:
            handle(item)
        except KeyboardInterrupt:
            pass

def hold_the_gil(item):
    if sys.platform == "win32":
        subprocess.Popen({WORK!r})
        ctypes.PyDLL("kernel32").Sleep(600_000)
    else:
        ctypes.PyDLL(None).system(b"touch began-$PPID; while [ ! -e go ]; do sleep 0.05; done")
    open("paid", "w").close()
"""
KINDS = {"function": ["robot.py:handle"], "program": ["--", *WORK], "stubborn": ["robot.py:stubborn"]}
both_kinds = pytest.mark.parametrize("robot", ["function", "program"])


@pytest.fixture
def in_mid_item(start, queue, write):
    """A run whose two robots each hold one of five items, and all the processes that it has started."""

    def start_run(robot):
        queue.add_many({} for _ in range(5))
        write("robot.py", ROBOT)
        run = start("run", "invoices", "--robots", 2, *KINDS.get(robot, [f"robot.py:{robot}"]))
        eventually(lambda: len(robot_ids()) == 2)
        return run, psutil.Process(run.pid).children(recursive=True)

    yield start_run
    write("go", "")


def robot_ids():
    return [int(path.name.removeprefix("began-")) for path in Path().glob("began-*")]


def statuses(queue):
    return {status: count for status, count in queue.stats().counts.items() if count}


@both_kinds
@pytest.mark.parametrize("keys", ["Ctrl-C", "Ctrl-Break"])
def test_the_first_signal_lets_each_robot_finish_its_item(in_mid_item, queue, robot, keys):
    if (sys.platform, robot, keys) == ("win32", "function", "Ctrl-Break"):
        pytest.skip("Ctrl-Break reaches the robot's own child")
    run, _ = in_mid_item(robot)
    press(keys, run)
    assert run.stderr.readline().startswith("Stopping")
    if sys.platform != "win32":
        run.terminate()  # a further SIGTERM changes nothing
    Path("go").touch()
    out, err = run.communicate()
    assert (run.returncode, err) == (0, "")
    assert "2 robots made 2 attempts" in out
    assert statuses(queue) == {"new": 3, "success": 2}


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows has it")
def test_the_signal_of_ctrl_break_stops_the_run(cli, queue):
    """Raised in this process, for Wine, which cannot send it."""
    queue.add()

    def break_in_mid_item():
        eventually(robot_ids)
        signal.raise_signal(signal.SIGBREAK)
        Path("go").touch()

    threading.Thread(target=break_in_mid_item).start()
    cli("run", "invoices", "--wait", "forever", *KINDS["program"])
    assert statuses(queue) == {"success": 1}


@pytest.mark.parametrize("robot", KINDS)
def test_a_second_ctrl_c_abandons_the_items(in_mid_item, queue, robot):
    run, family = in_mid_item(robot)
    press("Ctrl-C", run)
    run.stderr.readline()
    press("Ctrl-C", run)
    out, err = run.communicate()
    assert run.returncode == 1
    assert "Traceback" not in err
    assert "2 robots made 2 attempts" in out
    assert statuses(queue) == {"new": 3, "abandoned": 2}
    eventually(lambda: all(map(is_gone, family)))


@both_kinds
def test_killing_the_command_leaves_no_process_behind(in_mid_item, queue, robot):
    run, family = in_mid_item(robot)
    run.kill()
    eventually(lambda: all(map(is_gone, family)))
    assert statuses(queue) == {"new": 3, "in_progress" if sys.platform == "win32" else "abandoned": 2}


def test_a_robot_that_holds_the_gil_does_not_outlive_a_killed_command(in_mid_item):
    run, family = in_mid_item("hold_the_gil")
    run.kill()
    eventually(lambda: all(map(is_gone, family)))
    assert not Path("paid").exists()


@on_posix
def test_a_robot_that_lets_go_of_the_gil_after_the_command_was_killed_does_no_more_work(in_mid_item, queue):
    run, family = in_mid_item("hold_the_gil")
    watchdog = next(process for process in family if "trap" in " ".join(process.cmdline()))
    run.kill()
    eventually(watchdog.children)  # it has signalled the robots, and sleeps
    Path("go").touch()
    eventually(lambda: all(is_gone(process) for process in family if process != watchdog))
    assert not Path("paid").exists()
    assert statuses(queue) == {"new": 3, "abandoned": 2}


@on_posix
def test_a_robot_that_somebody_else_stops_finishes_its_item_and_is_replaced(start, queue, write):
    queue.add_many({} for _ in range(3))
    write("robot.py", "import os\ndef handle(item):\n    os.kill(os.getpid(), 15)\n    return os.getpid()")
    assert start("run", "invoices", "robot.py:handle").wait() == 0
    assert len({item.result for item in queue.scan(status="success")}) == 3


@on_posix
def test_the_end_of_a_handlers_forked_pool_does_not_stop_its_robot(cli, queue, write):
    queue.add_many({} for _ in range(3))
    write(
        "robot.py",
        """
        import multiprocessing, os, time

        def handle(item):
            with multiprocessing.get_context("fork").Pool(2) as pool:
                pool.apply_async(time.sleep, [600])
                pool.apply(abs, [1])
            return os.getpid()
        """,
    )
    cli("run", "invoices", "robot.py:handle", "--wait", "forever", "--limit", 3)
    assert len({item.result for item in queue.scan(status="success")}) == 1
    assert statuses(queue) == {"success": 3}


@both_kinds
def test_a_killed_robot_leaves_one_abandoned_item_and_the_rest_gets_done(in_mid_item, queue, robot):
    run, _ = in_mid_item(robot)
    victim = psutil.Process(robot_ids()[0])
    its_children = victim.children(recursive=True)
    victim.kill()
    assert run.stderr.readline().endswith(" is abandoned.\n")
    eventually(lambda: all(map(is_gone, its_children)))
    Path("go").touch()
    run.communicate()
    assert run.returncode == 1
    assert statuses(queue) == {"success": 4, "abandoned": 1}


@on_posix
def test_ctrl_c_while_robots_start_or_wait_ends_the_run_quietly(start, queue):
    run = start("run", "invoices", "--robots", 3, "--wait", "forever", "--", sys.executable, "-V")
    eventually(lambda: len(psutil.Process(run.pid).children()) > 2)
    press("Ctrl-C", run)
    out, err = run.communicate()
    assert (run.returncode, out.split(".")[0]) == (0, "Nothing was done")
    assert "Traceback" not in err
