"""The robot's loop.

`RobotLoop` holds what its slots share, and decides when they stop. A `Slot` works on one item at a time. A lone slot
with a plain handler runs in the caller's thread. Otherwise a `Crew` runs the slots on an event loop.
"""

from worktray.client.robot.loop import Counts, Limits, RobotLoop, require_function
from worktray.client.robot.slot import run

__all__ = ["Counts", "Limits", "RobotLoop", "require_function", "run"]
