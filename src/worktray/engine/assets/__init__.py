"""Assets: the passwords and settings that robots read."""
