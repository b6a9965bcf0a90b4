"""The robot's loop.

`RobotLoop` holds what its slots share, and decides when they stop. A `Slot` works on one item at a time. A lone slot
with a plain handler runs in the caller's thread. Otherwise a `Crew` runs the slots on an event loop.
"""

from worktray.client.robot.loop import Counts, Limits, RobotLoop, require_function
from worktray.client.robot.slot import Slot, runs_without_loop

__all__ = ["Counts", "Limits", "RobotLoop", "require_function", "run"]


def run(robot: RobotLoop) -> Counts:
    slots = [Slot(robot) for _ in range(robot.limits.concurrency)]
    first = slots[0].run()
    if len(slots) > 1 or robot.awaits_items or robot.link.on_loop() or not runs_without_loop(first):
        from worktray.client.robot.crew import run_on_loop  # asyncio is slow to load

        run_on_loop(robot, slots, first)
    if robot.error:
        raise robot.error
    return robot.counts
