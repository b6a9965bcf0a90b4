"""Figures, explanations and forecasts. Nothing here decides what happens to an item."""
