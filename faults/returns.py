"""A file's owner, who sends rows with no names, and sends each file of results back with its bad rows corrected."""

import csv
import json
from collections import Counter

from faults.actors import LEASE
from tests.support.databases import query

QUEUE = "refunds"
_BACKLOG = 5
SETTINGS = f"""
[queues.{QUEUE}.inbox]
folder = "refunds"
results = "refunds-out"
quiet_for = 0.2
changed = "update"

[queues.{QUEUE}.robot]
function = "robot.py:refund"
lease = {LEASE}
wait = 1
"""
ROBOT = """
def refund(item):
    import worktray
    if not item.payload["Amount"]:
        raise worktray.BusinessError("no amount")
    with open("refunded.txt", "a") as ledger:
        ledger.write(item.payload["Mark"] + "\\n")
"""


class Owner:
    def __init__(self, folder):
        self._folder, self._marks, self._seen = folder, [], set()
        self.returned = 0
        (folder / "refunds").mkdir()
        (folder / "refunded.txt").touch()

    def send_new_rows(self):
        """Not while the inbox is behind, or a run on a busy machine would never end."""
        if len(list(self._folder.glob("refunds/*.csv"))) >= _BACKLOG:
            return
        good, bad = marks = [f"refund {len(self._marks) + row}" for row in range(2)]
        self._send(f"{good}.csv", [["Mark", "Amount"], [good, "5"], [bad, ""]])
        self._marks += marks

    def send_results_back(self):
        """Upside down, with a comment, and without the column `Error`. Returns whether there were any."""
        before = self.returned
        for path in set(self._folder.glob("refunds-out/[!.]*.csv")) - self._seen:
            if path.stem.endswith("-partial"):
                continue
            self._seen.add(path)
            with path.open(encoding="utf-8-sig", newline="") as file:
                rows = list(csv.DictReader(file))
            if not all(row["Amount"] for row in rows):
                cells = [[row["Mark"], "5", row["Outcome"], "seen", row["worktray ID"]] for row in reversed(rows)]
                self.returned += 1
                self._send(f"back-{self.returned}.csv", [["Mark", "Amount", "Outcome", "Note", "worktray ID"], *cells])
        return self.returned > before

    def _send(self, name, rows):
        draft = self._folder / "refund-draft.csv"
        draft.write_text("".join(",".join(f'"{cell}"' for cell in row) + "\n" for row in rows))
        draft.rename(self._folder / "refunds" / name)

    def complaints(self, database):
        in_queue = f"queue_number = (SELECT number FROM queues WHERE name = '{QUEUE}')"
        rows = query(database, f"SELECT payload, status FROM items WHERE {in_queue} AND retried_as IS NULL")
        items = [(json.loads(payload)["Mark"], status) for payload, status in rows]
        imported, sent = Counter(mark for mark, _ in items), Counter(self._marks)
        paid = Counter((self._folder / "refunded.txt").read_text().splitlines())
        yield from (f"Lost: {mark} was never imported" for mark in sent - imported)
        yield from (f"Done twice: {mark} was imported once too often" for mark in imported - sent)
        yield from (f"Paid twice: {mark}" for mark in paid - sent)
        yield from (f"Never paid: {mark}" for mark, status in items if status == "success" and not paid[mark])
        yield from (f"Lost: the correction of {mark}" for mark, status in items if status == "failed_business")
        yield from (f"Refused: {path.read_text()}" for path in self._folder.glob("refunds/refused/*.txt"))
