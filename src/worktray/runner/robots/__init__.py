"""Robots, each in a process of its own.

In the process of `run` or `up`:
    fixed, on_demand    When to start a queue's robots: for `run`, and for `up`.
    pool                What both count: the limit, and the failures in a row.
    supervisor, child   Watching the processes, and cleaning up after them.

In a robot's process:
    robot               Its main function.
    functions, program  The user's code: a Python function, or a program that is handed each item.
    code_versions       Naming the version of that code.
    own_loop            A program that takes its own items.
    taken_items         Following what that program takes. The supervisor uses it too, after a robot's death.

Between the two go a `Plan` and `Notice`s (plan), shared memory (board), and files (evidence_folders).
"""
