"""Machines, and the robots that they run.

machine_rows    A machine's row, its state, and who may see it.
checking_in     What `up` calls.
orders          What operators call.
silence         The alert and the events about a machine that is not heard.
robot_runs      When each robot ran, and with which code.
"""
