"""The part of a run against the model that asks, answers and runs steps."""

from contextlib import nullcontext

import pytest

import worktray
from tests.engine.queue_model import Question

TIMEOUT = 350


def refused_unless(is_accepted):
    return nullcontext() if is_accepted else pytest.raises(worktray.WrongStatus)


class QuestionsAndSteps:
    def compare_progress(self):
        for name, item in self.model.items.items():
            real = self.seen[name]
            assert (bool(real.question), bool(real.approvals), bool(real.answers)) == (
                bool(item.question),
                item.is_approved,
                item.reply == "answered",
            ), name
            assert ("pay" in real.steps, bool(real.open_steps)) == (item.step == "done", item.step == "open"), name
            assert bool(real.steps_to_check) == (item.step == "open" and item.has_check), name

    def ask(self):
        if item := self.pick([item for item in self.model.having("in_progress") if item.step != "open"]):
            held, timeout, is_approval = (
                self.held.pop(item.name),
                self.sometimes(TIMEOUT, 0.6),
                self.sometimes(True, 0.5),
            )
            has_default = bool(timeout and not is_approval and self.sometimes(True, 0.5))
            question = Question(bool(is_approval), timeout and self.model.now + timeout, has_default)
            self.steps.append(f"{item.name} asks {question}")
            if is_approval:
                held.ask_approval("amount", "Pay?", of="finance", timeout=timeout)
            else:
                held.ask("reply", timeout=timeout, **{"default": 0} if has_default else {})
            self.model.ask(item, question)

    def _asking_or_any(self):
        items = list(self.model.items.values())
        return self.pick(self.sometimes([item for item in items if item.question], 0.7) or items)

    def answer(self):
        if item := self._asking_or_any():
            self.steps.append(f"answer {item.name}")
            with refused_unless(self.model.answer(item)):
                self.seen[item.name].answer("reply", 1)

    def decide(self):
        if item := self._asking_or_any():
            real, approves = self.seen[item.name], self.sometimes(True, 0.7)
            is_open = bool(item.question and item.question.is_approval)
            self.steps.append(f"{'approve' if approves else 'reject'} {item.name}")
            with refused_unless(is_open):
                real.approve() if approves else real.reject("no")
            if is_open and approves:
                item.question, item.is_approved = None, True
            elif is_open:
                self.model.end(item, "failed_business", by="person")

    def run_step(self):
        """`self.paid` is the target system's ledger. Whatever the model says, nothing may get into it twice."""
        if not (item := self.pick(self.model.having("in_progress"))):
            return
        error = self.random.choice([None, worktray.NotDone, worktray.BusinessError, TimeoutError, TimeoutError])
        pays = error is None or (error is TimeoutError and bool(self.sometimes(True, 0.6)))
        has_check, check_works = bool(self.sometimes(True, 0.8)), self.sometimes(True, 0.8)
        self.steps.append(f"step of {item.name}: {error=}, {pays=}, {has_check=}, {check_works=}")

        def pay():
            assert item.name not in self.paid, "it was paid twice"
            if pays:
                self.paid.add(item.name)
            if error:
                raise error
            return "receipt"

        def check():
            assert self.model.now > item.check_at, "the check came too early"
            if item.name not in self.paid:
                raise worktray.NotDone
            return "receipt"

        may_check = has_check and item.has_check and not item.step_is_own
        if item.step == "open" and not (may_check and check_works):
            error = worktray.WrongStatus
        elif item.step == "done" or (item.step == "open" and item.name in self.paid):
            error = worktray.InvalidInput if item.step_is_own else None
            item.step, item.step_is_own = "done", True
        else:
            item.step = {None: "done", TimeoutError: "open"}.get(error)
            item.step_is_own, item.has_check = True, has_check
        with pytest.raises(error) if error else nullcontext():
            self.held[item.name].once("pay", pay, check=(check if check_works else list) if has_check else None)

    def correct(self):
        items = self.model.having("new", "postponed")
        if item := self.pick([item for item in items if item.is_approved or item.question] or items):
            redo = ["pay"] if item.step and self.sometimes(True, 0.5) else []
            real, what = self.seen[item.name], self.random.choice(["payload", "name", "file"])
            self.steps.append(f"correct the {what} of {item.name}, and redo {redo}")
            if what == "payload":
                real.update(payload=len(self.steps), redo=redo)
            elif what == "name":  # and back, because the model knows an item by its name
                real.update(name=f"{item.name} renamed", redo=redo)
                self.queue.forget(item.name)
                real.update(name=item.name)
                self.queue.forget(f"{item.name} renamed")
            else:
                real.attach("invoice.pdf", content=b"%d" % len(self.steps), redo=redo)
            item.is_approved = item.has_check = False
            item.question = None if item.question and item.question.is_approval else item.question
            if redo:
                item.step = None
                self.paid.discard(item.name)  # the person has taken the payment back
            if late := self.cut_off.pop(item.name, None):  # its robot may still report, which this run leaves out
                late._let_go()

    def go_on(self, item, call):
        """A person's retry or forced release, which must say what became of an open step."""
        if item.step != "open" or (item.has_check and item.status != "in_progress"):
            call()
            return
        with pytest.raises(worktray.WrongStatus):
            call()
        call(redo="pay")
        item.step, item.is_approved = None, False
        self.paid.discard(item.name)

    def resolve_progress(self):
        for real in self.queue.scan():
            if real.question:
                real.approve() if real.question.of else real.answer("reply", 1)
            elif real.open_steps and real.status != "success":
                if real.status in ("new", "postponed"):
                    real.abandon("to settle its step", force=True)
                real.retry(done={"pay": 0})
