"""What every subject uses: the call's context, the rows of items and queues, history, filters and secrets."""
