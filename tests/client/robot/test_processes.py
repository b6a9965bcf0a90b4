"""Real processes, which race each other and get killed."""

from tests.support.items import actions, add_named, attempts
from tests.support.needs import eventually


def test_eight_robots_drain_a_queue_with_none_done_twice_and_none_missed(kind, queue, start_robot):
    count = 500 if kind == "server" else 2000
    queue.add_many({"payload": number} for number in range(count))
    script = """
        done = []
        def note(item):
            if not done:  # all eight start together, each with an item in hand
                print("ready")
                input()
            done.append(item.payload)
        queue.process(note)
        print(*done)
    """
    robots = [start_robot(script) for _ in range(8)]
    for robot in robots:
        robot.stdout.readline()
    for robot in robots:
        print(file=robot.stdin, flush=True)
    shares = [robot.stdout.read().split() for robot in robots]
    assert [robot.wait() for robot in robots] == [0] * 8
    assert sorted(int(number) for share in shares for number in share) == list(range(count))
    assert queue.count(status="success") == queue.count(all_attempts=True) == count


def test_a_killed_robot_leaves_one_abandoned_item_and_all_that_it_had_stored(queue, start_robot):
    _, interrupted, _ = add_named(queue.configure(max_retries=3), "ABC")
    robot = start_robot("""
        def pay(item):
            if item.name == "B":
                item.update(stage="paying")
                print("paying")
                input()
            return "paid"

        queue.process(pay, lease=0.5)
    """)
    robot.stdout.readline()
    robot.kill()
    robot.wait()
    eventually(lambda: interrupted.refresh().status == "abandoned")
    assert attempts(queue) == [(1, "success"), (1, "abandoned"), (1, "new")]
    assert (queue.find()[0].result, interrupted.stage) == ("paid", "paying")
    assert queue.process(lambda item: "paid").success == 1
    assert actions(interrupted)[-1] == "abandoned"


def test_every_add_that_returned_survives_a_kill(queue, start_robot):
    robot = start_robot("""
        while True:
            print(queue.add().id)
    """)
    confirmed = [robot.stdout.readline().strip() for _ in range(50)]
    robot.kill()
    confirmed += [line.strip() for line in robot.stdout if line.endswith("\n")]
    assert queue.count(id=confirmed) == len(confirmed)
