"""What a queue's settings and an item's ties ask for: retries, the breaker, names, retention and the like."""
