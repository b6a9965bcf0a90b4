"""The supervisor and the robot processes of `worktray run` and `worktray up`."""
