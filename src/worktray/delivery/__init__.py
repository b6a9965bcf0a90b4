"""Sending a tray's waiting events to webhooks, mail and chat."""
