"""An item's progress: the questions that it asks, their answers, and the steps that run once.

Every change here holds the lock on the item's last attempt. A row of `items` says by `has_progress` whether there is
anything to read, so other items cost no statement.
"""
