"""Items that wait for other items (`after`) or for a batch (`after_batch`). Each such wait is a row of `needs`.

`blocking` makes items wait, `circles` refuses a wait that could never end, `freeing` lets items go, and `sparing`
keeps what they wait for from being deleted.
"""
