"""Real signals, in the middle of an item. Ctrl-C goes to the whole process group, as from a terminal."""

import os
import signal
import sys
from pathlib import Path

import psutil
import pytest

from tests.cli.helpers import is_gone
from tests.support.needs import eventually

pytestmark = [pytest.mark.on("sqlite"), pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")]

# Each robot works through a child process, as one with a browser does, until the file `go` is there.
WORK = "touch began-$PPID; while [ ! -e go ]; do sleep 0.02; done"
ROBOT = f"""
import ctypes, subprocess, time

def handle(item):
    child = subprocess.Popen(["sh", "-c", {WORK!r}])
    assert child.wait() == 0

def stubborn(item):
    while True:
        try:
            handle(item)
        except KeyboardInterrupt:
            pass

def hold_the_gil(item):
    subprocess.Popen(["sh", "-c", {WORK!r}])
    ctypes.PyDLL(None).system(b"while [ ! -e go ]; do sleep 0.02; done")
    open("paid", "w").close()
"""
KINDS = {"function": ["robot.py:handle"], "program": ["--", "sh", "-c", WORK], "stubborn": ["robot.py:stubborn"]}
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
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_the_first_signal_lets_each_robot_finish_its_item(in_mid_item, queue, robot, name):
    run, _ = in_mid_item(robot)
    os.killpg(run.pid, getattr(signal, name))
    assert run.stderr.readline().startswith("Stopping")
    run.terminate()  # a further SIGTERM changes nothing
    Path("go").touch()
    out, err = run.communicate()
    assert (run.returncode, err) == (0, "")
    assert "2 robots made 2 attempts" in out
    assert statuses(queue) == {"new": 3, "success": 2}


@pytest.mark.parametrize("robot", KINDS)
def test_a_second_ctrl_c_abandons_the_items(in_mid_item, queue, robot):
    run, family = in_mid_item(robot)
    os.killpg(run.pid, signal.SIGINT)
    run.stderr.readline()
    os.killpg(run.pid, signal.SIGINT)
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
    assert statuses(queue) == {"new": 3, "abandoned": 2}


def test_a_robot_that_holds_the_gil_does_not_outlive_a_killed_command(in_mid_item):
    run, family = in_mid_item("hold_the_gil")
    run.kill()
    eventually(lambda: all(map(is_gone, family)))
    assert not Path("paid").exists()


def test_a_robot_that_lets_go_of_the_gil_after_the_command_was_killed_does_no_more_work(in_mid_item, queue):
    run, family = in_mid_item("hold_the_gil")
    watchdog = next(process for process in family if "trap" in " ".join(process.cmdline()))
    run.kill()
    eventually(watchdog.children)  # it has signalled the robots, and sleeps
    Path("go").touch()
    eventually(lambda: all(is_gone(process) for process in family if process != watchdog))
    assert not Path("paid").exists()
    assert statuses(queue) == {"new": 3, "abandoned": 2}


def test_a_robot_that_somebody_else_stops_finishes_its_item_and_is_replaced(start, queue, write):
    queue.add_many({} for _ in range(3))
    write("robot.py", "import os\ndef handle(item):\n    os.kill(os.getpid(), 15)\n    return os.getpid()")
    assert start("run", "invoices", "robot.py:handle").wait() == 0
    assert len({item.result for item in queue.scan(status="success")}) == 3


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
    assert "was killed by SIGKILL" in run.stderr.readline()
    eventually(lambda: all(map(is_gone, its_children)))
    Path("go").touch()
    run.communicate()
    assert run.returncode == 1
    assert statuses(queue) == {"success": 4, "abandoned": 1}


def test_ctrl_c_while_robots_start_or_wait_ends_the_run_quietly(start, queue):
    run = start("run", "invoices", "--robots", 3, "--wait", "forever", "--", sys.executable, "-V")
    eventually(lambda: len(psutil.Process(run.pid).children()) > 2)
    os.killpg(run.pid, signal.SIGINT)
    out, err = run.communicate()
    assert (run.returncode, out.split(".")[0]) == (0, "Nothing was done")
    assert "Traceback" not in err
