"""Subscriptions, and the outbox of what is still to be sent to the outside. `rules/events.py` raises the events."""
