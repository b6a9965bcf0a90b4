"""Items that wait for other items (`after`) or for a batch (`after_batch`). Each such wait is a row of `needs`.

`blocking` makes items wait, `cycles` refuses circular waits, `freeing` releases items, and `needed_items` protects
their prerequisites from deletion.
"""
