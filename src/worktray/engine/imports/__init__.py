"""Adding a file's rows, recognizing the rows that a queue has already, and giving their outcomes."""
