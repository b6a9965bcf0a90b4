"""The client under asyncio. It runs the plain classes, so nothing that they do is written again here."""
