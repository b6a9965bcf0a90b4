"""A batch is the items of a queue that share a label."""
