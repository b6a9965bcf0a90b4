"""The part of a run against the model that asks, answers and runs steps."""

from contextlib import nullcontext, suppress

import pytest

import worktray
from tests.engine.queue_model import Question
from tests.support.items import raising
from tests.support.progress import never
from worktray.protocol.operations.steps import BeginStep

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
            assert (bool(real.steps), bool(real.open_steps)) == (item.step == "done", item.step == "open"), name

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
        if item := self.pick(self.model.having("in_progress")):
            held, way = self.held[item.name], item.step or self.random.choice(["finish", "raise", "stay inside"])
            self.steps.append(f"step of {item.name}: {way}")
            if way == "done":
                held.once("pay", never)
            elif way == "open":
                with pytest.raises(worktray.WrongStatus):
                    self.held.pop(item.name).once("pay", never)
                self.model.end(item, "abandoned")
            elif way == "stay inside":
                held._call(BeginStep(id=held.id, claim=held.claim, name="pay"))
                item.step = "open"
            else:
                with suppress(OSError):
                    held.once("pay", int if way == "finish" else raising(OSError()))
                    item.step = "done"

    def correct(self):
        items = self.model.having("new", "postponed")
        if item := self.pick([item for item in items if item.is_approved or item.question] or items):
            redo = ["pay"] if item.step and self.sometimes(True, 0.5) else []
            self.steps.append(f"correct {item.name}, and redo {redo}")
            self.seen[item.name].update(payload=len(self.steps), redo=redo)
            item.is_approved = False
            if redo:
                item.step = None
                item.question = None if item.question and item.question.is_approval else item.question
            if late := self.cut_off.pop(item.name, None):  # its robot may still report, which this run leaves out
                late._let_go()

    def go_on(self, item, call):
        """A person's retry or forced release, which must say what became of an open step."""
        if item.step != "open":
            call()
            return
        with pytest.raises(worktray.WrongStatus):
            call()
        call(redo="pay")
        item.step, item.is_approved = None, False

    def resolve_progress(self):
        for real in self.queue.scan():
            if real.question:
                real.approve() if real.question.of else real.answer("reply", 1)
            elif real.open_steps and real.error:
                real.retry(done={"pay": 0})
