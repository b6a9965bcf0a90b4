"""Tokens, people and their grants, and who is signed in to the console."""
