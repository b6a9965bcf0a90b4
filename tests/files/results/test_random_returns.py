"""Files and their results come back edited at random. The bank's ledger must show each piece of work exactly once."""

import random
from collections import Counter
from contextlib import suppress

import pytest

from tests.files.making import read_table, write_table
from worktray import BusinessError, InvalidInput

NAMINGS = [{}, {"name": "{Work}"}, {"name": "03/{Vendor}/{Work}"}]
SPELLINGS = {"Müller": "Mu\u0308ller", "12.5": "12,50"}
BAD = "-1"


class Office:
    def __init__(self, queue, folder, chance):
        self.queue, self.folder, self.chance = queue, folder, chance
        self.options = chance.choice(NAMINGS)
        self.rows, self.sent, self.ledger, self.files = [], [], Counter(), 0

    def new_path(self):
        self.files += 1
        return self.folder / f"{self.files}.csv"

    def pay(self, item):
        if item.payload["Amount"] == BAD:
            raise BusinessError("negative")
        self.ledger[item.payload["Work"]] += 1
        return {"receipt": item.number}

    def respelt(self, row):
        return {key: self.chance.choice([cell, SPELLINGS.get(cell, cell)]) for key, cell in row.items()}

    def send_the_growing_list(self):
        amounts = self.chance.choices(["12.5", BAD], k=2)
        self.rows += [
            {"Work": f"W{number}", "Vendor": "Müller", "Amount": amount}
            for number, amount in enumerate(amounts, len(self.rows))
        ]
        path = write_table(self.new_path(), list(map(self.respelt, self.rows)))
        assert self.queue.import_file(path, again=False, changed="skip", **self.options).added == 2
        self.work()
        self.queue.export_results(path, out := self.new_path())
        self.sent.append(out)

    def send_results_back(self, correct_all=False):
        """Any earlier ones: corrected, shuffled, with a comment, and with some of our columns deleted or moved."""
        rows = read_table(self.sent[-1] if correct_all else self.chance.choice(self.sent))
        rows = [self.respelt(row) | {"Comment": "seen"} for row in self.chance.sample(rows, len(rows))]
        for row in rows:
            if row["Amount"] == BAD and (correct_all or self.chance.random() < 0.5):
                row["Amount"] = self.chance.choice(["7", "8"])
        kept = ["Work", "Vendor", "Amount", "worktray ID", *self.chance.sample(["Outcome", "Error", "Finished"], 2)]
        path = write_table(self.new_path(), rows, [*self.chance.sample(kept, len(kept)), "Comment"])
        self.queue.import_file(path, changed="update", **self.chance.choice([{}, self.options]))
        self.queue.export_results(path, out := self.new_path())
        assert [row["worktray ID"] for row in read_table(out)] == [row["worktray ID"] for row in rows]

    def name_the_rows_another_way(self):
        with suppress(InvalidInput):
            self.queue.import_file(write_table(self.new_path(), self.rows), **self.chance.choice(NAMINGS))

    def correct_by_hand(self):
        for item in self.queue.find(status="failed_business", limit=1):
            item.retry().update(payload=item.payload | {"Amount": "7"})

    def delete_a_paid_item(self):
        for item in self.queue.find(status="success", limit=1):
            item.delete()

    def work(self):
        self.queue.process(self.pay)


@pytest.mark.on("sqlite", "postgres")
@pytest.mark.parametrize("seed", range(6))
def test_each_piece_of_work_is_paid_once(queue, tmp_path, seed):
    office = Office(queue, tmp_path, chance := random.Random(seed))
    office.send_the_growing_list()
    steps = [office.send_the_growing_list, office.name_the_rows_another_way, office.correct_by_hand, office.work]
    for step in chance.choices([*steps, office.delete_a_paid_item, *[office.send_results_back] * 2], k=25):
        step()
        assert max(office.ledger.values(), default=1) == 1
    office.send_results_back(correct_all=True)
    office.work()
    assert office.ledger == Counter(row["Work"] for row in office.rows)
