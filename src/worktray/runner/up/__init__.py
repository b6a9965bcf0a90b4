"""`worktray up`: reads worktray.toml, and runs the robots, inboxes and server that it describes."""
