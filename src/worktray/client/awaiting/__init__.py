"""The asyncio client. It runs the code of the synchronous ("plain") classes, so their logic is not repeated here."""
