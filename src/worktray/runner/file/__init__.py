"""The file that describes a process. `reading` makes a `ProcessFile` of it, and `keys` lists what it may hold."""

FILE_NAME = "worktray.toml"
