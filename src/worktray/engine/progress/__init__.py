"""The calls that ask, answer, list questions and record steps. Their rules are in `rules/progress`."""
