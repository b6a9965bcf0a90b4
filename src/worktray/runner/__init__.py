"""Runs a process with nobody watching: what `worktray run` and `worktray up` do, without the command line.

machine.py     The loop of `up`. It joins the three folders. Start here.
contact.py     Checking in with the tray, and waiting for work and orders.
file/          Reading, checking and applying worktray.toml.
robots/        Starting and supervising the robots' processes. `run` uses only this.
inbox/         Importing the files that arrive, and writing their results.
options.py     What can be set. The file's keys and the commands' options are both made from it.
"""
