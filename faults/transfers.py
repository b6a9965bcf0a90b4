"""Transfers that are corrected while they wait for an approval. Nothing may be paid that an approver did not see."""

import logging
import time
from collections import Counter, defaultdict
from contextlib import suppress

import worktray
from faults.actors import GROUP, LEASE, User
from faults.ledger import Outcome
from faults.orders import read_orders

QUEUE = "transfers"
SETTINGS = {"max_retries": 2, "retry_on": ["abandoned"]}
_BACKLOG = 8
_REFUSALS = (worktray.WrongStatus, worktray.NotHolder, worktray.InvalidInput)


def _text(item):
    return f"{item.payload['amount']} to {item.name}"


class Payer(User):
    """Adds, corrects and works on transfers, in a race with the other payer and with the approver."""

    def work(self, tray):
        queue = tray.queue(QUEUE)
        for _ in self.shift():
            time.sleep(0.05)
            with suppress(*_REFUSALS):
                self.dice.choice([self.add, self.correct, self.take, self.take])(queue)

    def add(self, queue):
        if self.makes_work and queue.count(status=["new", "postponed"]) < _BACKLOG:
            mark = self.ledger.new_mark()
            queue.add({"key": mark, "amount": mark}, name=mark)

    def correct(self, queue):
        if self.makes_work and (items := queue.find(status=["new", "postponed", "in_progress"], limit=_BACKLOG)):
            item, mark = self.dice.choice(items), self.ledger.new_mark()
            change = self.dice.choice([{"name": mark}, {"payload": item.payload | {"amount": mark}}])
            with suppress(worktray.ItemNotFound):  # a retry is withdrawn when the robot that was cut off comes back
                item.update(**change, force=True)

    def take(self, queue):
        if item := queue.take(lease=LEASE):
            with item:
                time.sleep(self.dice.choice([0, 0.05]))
                with suppress(*_REFUSALS):
                    self.handle(item, item.payload["key"], _text(item), "amount" in item.approvals)

    def handle(self, item, key, text, is_approved):
        def pay():
            with self.ledger.call(f"pay {key}: {text}"):
                return text

        text = item.remember("read", lambda: text)
        if is_approved:
            item.succeed(item.once("pay", pay))
        else:
            item.ask_approval("amount", text, of=GROUP)


class Approver(User):
    """Decides a while after looking, so the item may have been corrected, and may have asked again."""

    def work(self, tray):
        for _ in self.shift():
            items = tray.questions(queue=QUEUE)
            time.sleep(0.2)
            for item in items:
                verb = f"approve {item.payload['key']}: {item.question.text}"
                with suppress(worktray.WrongStatus), self.ledger.call(verb):
                    item.approve(**self.dice.choice([{}, {"version": None}]))


ROLES = {"payer": Payer, "approver": Approver}


def complaints(calls):
    """The payers' ledgers stand for the bank's."""
    approved, paid = defaultdict(list), [call for call in calls if call.verb.startswith("pay ")]
    for call in calls:
        if call.verb.startswith("approve ") and call.outcome is not Outcome.REFUSED:
            approved[call.verb.removeprefix("approve ")].append(call.at)
    for call in paid:
        if not any(at <= call.at for at in approved[call.verb.removeprefix("pay ")]):
            yield f"Not approved: {call}"
    keys = Counter(call.verb.removeprefix("pay ").partition(":")[0] for call in paid)
    yield from (f"Paid twice: the transfer {key}" for key, times in keys.items() if times > 1)


if __name__ == "__main__":
    logging.basicConfig(format="%(asctime)s %(message)s")
    orders = read_orders()
    ROLES[orders["role"]](orders).live()
