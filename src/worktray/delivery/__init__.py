"""Sending the events in a tray's outbox to webhooks, mail and chat."""
