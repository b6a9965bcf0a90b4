"""Tokens, and who is signed in to the console."""
