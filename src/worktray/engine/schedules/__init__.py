"""Schedules, which add items by the clock."""
