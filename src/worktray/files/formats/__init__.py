"""Rows from each kind of file: text, CSV, JSON and workbooks."""
