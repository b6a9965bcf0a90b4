"""An item asks a person for an approval, or a program for an answer, and waits."""
