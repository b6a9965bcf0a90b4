"""Finds the header and the data among the rows of a CSV file or a sheet."""
