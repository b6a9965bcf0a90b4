"""Runs robots as processes, for `worktray run` and `worktray up`."""
