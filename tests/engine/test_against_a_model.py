"""Random calls and clock steps, on a real queue and on a model. For a long run, set MODEL_RUNS=1000."""

import itertools
import math
import os
import random
import re
from datetime import date, timedelta
from functools import partial

import pytest

import worktray
from tests.engine.exchange_actions import Exchanges, error_of
from tests.engine.progress_actions import QuestionsAndSteps
from tests.engine.queue_model import EVENTS, FINISHED, HOURS, LEASE, PRIORITIES, RATE_STARTS, RATE_WINDOW, Model, Work
from tests.support.databases import is_postgres, query
from worktray.engine.core import guesses
from worktray.storage.base import Interrupted, Mode
from worktray.storage.postgres import Postgres

pytestmark = pytest.mark.usefixtures("key")

RUNS = int(os.environ.get("MODEL_RUNS", 8))
STEPS = 80
BATCHES = ["march", "april", "may"]
# The clock moves in hundreds of seconds and every duration ends in 50, so the test's own running time decides nothing.
DELAY = 350
SETTINGS = {
    "max_retries": [0, 1, 2],
    "retry_on": [["failed_application"], ["failed_application", "failed_business", "abandoned"]],
    "retry_delay": [0, 150],
    "breaker_failures": [None, 1, 2],
    "breaker_cooldown": [250],
    "max_in_progress": [None, None, 2],
    "keep_for": [None, 550],
    "hours": [None, None, HOURS],
    "rate": [None, None, f"{RATE_STARTS}/{RATE_WINDOW}s"],
    "time_zone": ["UTC"],
}
VARIES = re.compile(r"(number|origin|_at|_until|not_before|id|claim|retry_of|retried_as|parent|secret)$")
COLUMNS_OF_ITEMS = {
    False: "SELECT name FROM pragma_table_info('items')",
    True: "SELECT column_name FROM information_schema.columns WHERE table_name = 'items' ORDER BY 1",
}


class Run(QuestionsAndSteps, Exchanges):
    def __init__(self, tray, clock, seed, **fixed):
        self.random, self.clock = random.Random(seed), clock
        self.model = Model({name: self.random.choice(values) for name, values in SETTINGS.items()} | fixed)
        self.tray, number = tray, len(tray.queues())
        clock.go_to(f"{date(2030, 1, 1) + timedelta(number)}T09:00:50Z")
        self.queue = tray.create_queue(f"run {number}", **self.model.settings)
        self.inbox, self.is_subscribed = tray.create_queue(f"events {number}"), seed % 2
        if self.is_subscribed:
            tray.subscribe(self.queue.name, f"queue:events {number}", on={*EVENTS.values()}, queues=[self.queue.name])
        self.names = (f"item {n}" for n in itertools.count())
        self.seen, self.held, self.cut_off = {}, {}, {}
        self.paid = set()
        self.steps = [f"seed {seed}: {self.model.settings}"]

    def weights(self):
        weights = {self.add: 6, self.take: 6, self.report: 8, self.report_late: 2, self.pass_time: 3, self.step_in: 3}
        weights |= {self.delete: 1, self.cancel: 1.5, self.pause_or_resume: 0.5}
        return weights | {self.ask: 2, self.answer: 1, self.decide: 1, self.run_step: 1, self.correct: 0.5}

    def play(self):
        weights = self.weights()
        for action in self.random.choices(list(weights), list(weights.values()), k=STEPS):
            action()
            self.compare()
        self.compare_events()
        self.finish_everything()

    def compare(self):
        self.model.free()
        self.seen = {item.name: item for item in self.queue.find(limit=1000)}
        tidied = [item for name, item in self.model.items.items() if name not in self.seen]
        assert all(map(self.model.may_be_tidied, tidied)), "an item was lost"
        for item in tidied:
            self.forget(item)
        assert {name: (item.status, item.attempt, item.blocked) for name, item in self.seen.items()} == {
            name: (item.status, item.attempt, item.shows_blocked) for name, item in self.model.items.items()
        }
        assert not any("password" in (item.error or "") for item in self.seen.values())
        assert all(item.result in (None, f"receipt of {name}") for name, item in self.seen.items())
        self.compare_progress()

    def forget(self, item):
        del self.model.items[item.name]
        self.cut_off.pop(item.name, None)

    def sometimes(self, value, chance=0.3):
        return value if self.random.random() < chance else None

    def pick(self, items):
        return self.random.choice(items) if items else None

    def new_work(self):
        known = list(self.model.items)
        item = Work(next(self.names), self.random.choice(PRIORITIES), self.sometimes(self.pick(BATCHES), 0.6))
        item.after = self.sometimes(self.random.sample(known, min(len(known), self.random.randint(1, 2)))) or []
        item.after_batch = self.sometimes(self.pick(BATCHES))
        self.vary(item)
        item.not_before = self.sometimes(self.model.now + DELAY, 0.15) or 0
        item.secret = self.sometimes(f"password of {item.name}", 0.15)
        arguments = {name: getattr(item, name) for name in ("name", "priority", "batch", "after_batch", "secret")}
        arguments["sequence"] = item.sequence
        arguments["after"] = [self.seen[name] for name in item.after]
        arguments["not_before"] = timedelta(seconds=DELAY) if item.not_before else None
        self.steps.append(f"new {item}")
        return item, arguments

    def vary(self, item):
        pass

    def add(self):
        item, arguments = self.new_work()
        if self.model.add(item):
            self.queue.add(**arguments)
        else:
            with pytest.raises(worktray.InvalidInput):
                self.queue.add(**arguments)

    def take(self):
        wanted = self.random.choice([1, 1, 3])
        expected = [item.name for item in self.model.take(wanted)]
        self.steps.append(f"take {wanted}: {expected}")
        assert self.queue.explain().ready == bool(expected)
        taken = self.queue.take_many(wanted, lease=LEASE) if wanted > 1 else [self.queue.take(lease=LEASE)]
        taken = {item.name: item for item in taken if item}
        assert list(taken) == expected
        self.held |= taken
        for name in taken.keys() & self.cut_off.keys():
            with pytest.raises(worktray.NotHolder):
                self.cut_off.pop(name).succeed()

    def report(self):
        if item := self.pick(self.model.having("in_progress")):
            held = self.held.pop(item.name)
            status, not_before, call = self.random.choice(
                [
                    *[("success", 0, lambda: held.succeed(then=self.follow_on(item)))] * 4,
                    *[("failed_application", 0, lambda: held.fail(error_of(held)))] * 3,
                    ("failed_business", 0, lambda: held.fail("no such vendor", business=True)),
                    ("abandoned", 0, lambda: held.abandon("stopped")),
                    ("postponed", 0, held.postpone),
                    ("postponed", self.model.now + DELAY, lambda: held.postpone(timedelta(seconds=DELAY))),
                    ("new", 0, held.release),
                ]
            )
            self.steps.append(f"report {item.name}: {status} {not_before or ''}")
            call()
            self.model.end(item, status, not_before=not_before)

    def follow_on(self, parent):
        if self.sometimes(True) and parent.step != "open":
            item, arguments = self.new_work()
            if self.model.add(item):
                return {self.queue.name: [arguments]}
        return None

    def report_late(self):
        if name := self.pick(list(self.cut_off)):
            self.steps.append(f"late success of {name}")
            item = self.model.items[name]
            item.attempt = self.cut_off.pop(name).succeed().attempt
            self.model.end(item, "success")

    def pass_time(self):
        seconds = self.random.choice([100, 200, 300, 500])
        self.steps.append(f"{seconds} seconds pass")
        self.clock.advance(seconds)
        self.model.now += seconds
        self.cut_off |= {item.name: self.held.pop(item.name) for item in self.model.lapse()}
        self.model.time_out()

    def step_in(self):
        item = self.pick([item for item in self.model.items.values() if item.status != "success"])
        if item is None:
            return
        real, status = self.seen[item.name], self.random.choice(["success", "failed_business", "new"])
        self.steps.append(f"a person makes {item.name} {status}")
        self.cut_off.pop(item.name, None)
        if status == "new" and (item.missed_items or item.missed_batch):
            with pytest.raises(worktray.WrongStatus, match="comes after other items"):
                real.retry()
        elif status == "new" and item.status in (*FINISHED, "abandoned"):
            self.go_on(item, real.retry)
            self.model.retry(item)
            return
        by_hand = {"force": True, "note": "by hand"}
        if status == "new":
            self.go_on(item, partial(real.release, **by_hand))
        else:
            real.succeed(**by_hand) if status == "success" else real.fail("no", business=True, **by_hand)
        self.model.end(item, status, by="person")
        if lost := self.held.pop(item.name, None):
            with pytest.raises(worktray.NotHolder):
                lost.fail("too late")

    def cancel(self):
        if item := self.pick(self.model.having("new", "postponed", "in_progress", "abandoned")):
            self.steps.append(f"cancel {item.name}")
            if self.model.cancel(item):
                self.seen[item.name].cancel("withdrawn")
            else:
                with pytest.raises(worktray.WrongStatus):
                    self.seen[item.name].cancel("withdrawn")

    def delete(self):
        if item := self.pick([item for item in self.model.items.values() if item.status != "in_progress"]):
            self.steps.append(f"delete {item.name}")
            if self.model.may_be_deleted(item):
                self.seen[item.name].delete()
                self.forget(item)
            else:
                with pytest.raises(worktray.WrongStatus):
                    self.seen[item.name].delete()

    def pause_or_resume(self):
        seconds = self.random.choice([0, 0, 0, 0, DELAY, DELAY, math.inf])
        self.steps.append(f"pause for {seconds} seconds")
        self.model.paused_until = self.model.now + seconds
        if seconds:
            self.queue.pause(timedelta(seconds=seconds) if seconds == DELAY else None)
        else:
            self.queue.resume()
            self.model.close_breaker()

    def finish_everything(self):
        """Retries and patience bring every item to its success. Only one that was ended as it waited needs force."""
        for batch in filter(self.model.members, BATCHES):
            assert self.queue.batch(batch).done == self.model.is_done(batch)
        for item in self.model.items.values():
            if item.status != "success" and (item.missed_items or item.missed_batch):
                self.seen[item.name].release(force=True, note="what it came after may be gone")
        self.queue.resume().configure(hours=None, rate=None)
        self.clock.advance(1000)
        self.resolve_progress()
        for settled in (False, True):
            self.queue.retry_all(["failed_application", "failed_business", "abandoned"], settled=settled)
        for _ in range(2):  # a delayed item is freed in the first round, and comes due for the second
            while sum(self.queue.process(lambda item: None, parked=parked).total for parked in (True, False)):
                pass
            self.clock.advance(1000)
        assert [item for item in self.queue.scan() if item.status != "success" or self.model.settings["keep_for"]] == []


class BusyRun(Run):
    """Many items, which are ended and taken in every way that there is."""

    def weights(self):
        usual = {self.add: 14, self.take: 4, self.report: 1, self.report_late: 1, self.pass_time: 2, self.step_in: 1}
        usual |= {self.run_loop: 2, self.run_slots: 2, self.succeed_many: 1}
        return usual | {self.end_together: 3, self.take_together: 2}


class AskingRun(Run):
    """Few items, which go through many questions and steps."""

    def weights(self):
        usual = {self.add: 1.5, self.take: 6, self.report: 4, self.report_late: 1, self.pass_time: 2, self.step_in: 2}
        return usual | {self.ask: 4, self.answer: 2, self.decide: 4, self.run_step: 7, self.correct: 2, self.cancel: 1}

    def add(self):
        self.model.add(item := Work(next(self.names)))
        self.queue.add(name=item.name)


class SequenceRun(Run):
    """Most items are in one of three sequences."""

    def weights(self):
        usual = super().weights() | {self.take: 9, self.step_in: 4, self.run_step: 2, self.pause_or_resume: 0}
        return usual | {self.run_loop: 1, self.succeed_many: 0.5, self.end_together: 1, self.take_together: 1}

    def vary(self, item):
        item.sequence, item.after_batch = self.sometimes(self.pick("abc"), 0.9), None

    def compare(self):
        super().compare()
        held = [item.sequence for item in self.seen.values() if item.sequence and item.status == "in_progress"]
        assert len(held) == len(set(held))
        items = list(self.model.items.values())
        assert {each.sequence: (each.item_name, each.waiting) for each in self.queue.sequences()} == {
            head.sequence: (head.name, sum(item.is_behind and item.sequence == head.sequence for item in items))
            for head in items
            if head.has_turn
        }


@pytest.mark.on("sqlite", "postgres")
@pytest.mark.timeout(30 * RUNS)
def test_the_items_of_a_sequence_go_in_order_are_never_held_at_once_and_none_is_stranded(url, clock):
    no_gate = dict.fromkeys(["breaker_failures", "hours", "rate"])
    for seed in range(RUNS // 2):
        play(url, clock, seed, SequenceRun, **no_gate)


@pytest.mark.on("sqlite", "postgres")
@pytest.mark.timeout(30 * RUNS)
def test_no_answer_is_lost_no_approval_outlives_a_change_and_no_step_runs_twice(url, clock):
    no_gate = dict.fromkeys(["breaker_failures", "max_in_progress", "hours", "rate"])
    for seed in range(RUNS // 2):
        play(url, clock, seed, AskingRun, max_retries=2, retry_on=SETTINGS["retry_on"][-1], **no_gate)


@pytest.mark.on("sqlite", "postgres")
@pytest.mark.timeout(30 * RUNS)
def test_no_item_is_lost_held_twice_or_left_waiting(url, clock):
    for seed in range(RUNS):
        play(url, clock, seed)


@pytest.mark.timeout(30 * RUNS)
def test_every_way_of_ending_and_taking_has_the_same_effects(url, clock):
    for seed in range(RUNS * 3 // 4):
        play(url, clock, seed, BusyRun)


@pytest.mark.on("postgres")
@pytest.mark.timeout(30 * RUNS)
def test_lost_answers_change_no_effect(url, clock, monkeypatch):
    transact, chance = Postgres.transact, random.Random(0)

    def commit_and_perhaps_lose_the_answer(storage, mode, work):
        answer = transact(storage, mode, work)
        if mode is not Mode.READ and chance.random() < 0.3:
            raise Interrupted("the connection broke", maybe_committed=True)
        return answer

    monkeypatch.setattr(Postgres, "transact", commit_and_perhaps_lose_the_answer)
    for seed in range(50, 50 + RUNS // 2):
        play(url, clock, seed, BusyRun)


@pytest.mark.on("postgres")
@pytest.mark.timeout(30 * RUNS)
def test_guesses_change_no_row_and_no_history(url, clock, monkeypatch):
    monkeypatch.setattr(guesses, "_PAUSE_SECONDS", 0)
    for seed in range(100, 100 + RUNS // 4):
        fixed = {"keep_for": None}  # when retention runs depends on how long its steps take
        with_guesses = play(url, clock, seed, **fixed)
        with monkeypatch.context() as patch:
            patch.setattr(guesses, "_FRESH_SECONDS", -1)
            assert play(url, clock, seed, **fixed) == with_guesses


def play(url, clock, seed, kind=Run, **fixed):
    """Returns the rows and histories that the run leaves. Of times and ids, only whether they are set counts."""
    with worktray.connect(url, worker="robot") as tray:  # a tray of its own, so that no lease lives to be renewed
        run = kind(tray, clock, seed, **fixed)
        try:
            run.play()
        except BaseException as error:
            error.add_note("\n".join(run.steps))
            raise
        histories = [
            [(each.attempt, each.action, each.who, each.note, each.forced) for each in item.history()]
            for item in run.queue.scan()
        ]
    if url.startswith("http"):
        return None, histories
    columns = [row[0] for row in query(url, COLUMNS_OF_ITEMS[is_postgres(url)])]
    compared = ", ".join(f"{name} IS NULL" if VARIES.search(name) else name for name in columns)
    return query(
        url, f"SELECT {compared} FROM items WHERE queue_number = (SELECT max(number) - 1 FROM queues) ORDER BY number"
    ), histories
