"""The target system in which robots pay: a folder with a file for each item, and a line for each payment."""

import time
import zlib
from pathlib import Path


class Bank:
    def __init__(self, folder):
        self._folder = Path(folder, "bank")
        self._folder.mkdir(exist_ok=True)

    def pay(self, item, receipt, shown_after):
        """It pays whatever it is asked to. A search finds the payment only after `shown_after` seconds."""
        with (self._folder / item).open("a") as file:
            file.write(f"{receipt} {time.time() + shown_after}\n")

    def search(self, item):
        path = self._folder / item
        lines = path.read_text().splitlines() if path.exists() else []
        return next((receipt for receipt, at in map(str.split, lines) if float(at) <= time.time()), None)

    def payments(self):
        """Each one's item and receipt."""
        files = sorted(self._folder.iterdir())
        return [(path.name, line.split()[0]) for path in files for line in path.read_text().splitlines()]


def has_check(item):
    """Whether robots pay for this item with a `check`. They do for three in four."""
    return zlib.crc32(item.encode()) % 4 > 0
