"""What `worktray up` is made of: the file, and the robots, inboxes and server that it describes."""
