"""The rows of items and queues, and the SQL phrases that every room shares."""
