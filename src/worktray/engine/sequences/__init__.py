"""Sequences: items of one queue that are worked one at a time, in the order in which they were added.

One unfinished item of each sequence has the turn. The others are blocked, as dependants are, so a take never sees them.
The column `has_turn` is true for that item, false for those that wait for their turn, and null in every other row.

`turns` passes the turn on, and `listing` tells who has it.
"""
