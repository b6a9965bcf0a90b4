"""Collects what a robot logs and sees while it works on an item.

`capture` decides which item a log record or a printed line belongs to. `held_logs` keeps the lines until a call takes
them to the tray. `recording` joins both to the handler of `process`, and has `screenshots` picture a failure.
"""
