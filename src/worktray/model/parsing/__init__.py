"""Strict parsing of input: text, times, JSON and patterns."""
