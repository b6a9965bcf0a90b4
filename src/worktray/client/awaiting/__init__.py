"""The asyncio client. It runs the plain classes' own code, so none of their logic is repeated here."""
