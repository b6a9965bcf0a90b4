"""Reading and writing the tables' rows, and the SQL fragments that the whole engine shares."""
