"""Steps of an item's work that must run only once."""
