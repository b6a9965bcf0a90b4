"""The strict reading of input: text, times, JSON and patterns."""
