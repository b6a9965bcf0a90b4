"""The rules that follow from a queue's settings and items' dependencies: retries, names, retention and so on."""
