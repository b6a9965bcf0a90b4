"""What a queue should do, in plain Python. Each item stands for all its attempts."""

from dataclasses import dataclass, field

FINISHED = {"success", "failed_application", "failed_business"}
EVENTS = {"success": "success", "failed_application": "failed", "failed_business": "failed", "abandoned": "abandoned"}
PRIORITIES = ["high", "normal", "low"]
LEASE = 450
RATE_STARTS, RATE_WINDOW = 3, 250
HOURS, CLOSED = "09:00-09:10, 09:15-09:30, 09:35-24:00", [range(550, 850), range(1750, 2050)]
"""A run starts at 09:00:50, and `CLOSED` counts from then."""


@dataclass
class Question:
    is_approval: bool
    timeout_at: float | None
    has_default: bool


@dataclass
class Work:
    name: str
    priority: str = "normal"
    batch: str | None = None
    after: list[str] = field(default_factory=list)
    after_batch: str | None = None
    not_before: float = 0
    secret: str | None = None
    status: str = "postponed"
    attempt: int = 1
    open_items: set[str] = field(default_factory=set)
    open_batch: str | None = None
    missed_items: set[str] = field(default_factory=set)
    missed_batch: str | None = None
    """What it still waited for when a person ended it."""
    parked: bool = False
    is_past_batch: bool = False
    """It will not wait for its batch again."""
    since: float = 0
    """When it was taken or ended."""
    question: Question | None = None
    is_approved: bool = False
    reply: str | None = None
    """What became of its one message: "early", "answered" or "timed out"."""
    step: str | None = None
    """Its one step is "open" or "done"."""
    step_is_own: bool = False
    """Whether the present run began the step, or got its result."""
    has_check: bool = False
    check_at: float = 0
    is_settled: bool = False
    sequence: str | None = None
    is_behind: bool = False
    """Another item of its sequence has the turn."""
    has_turn: bool = False
    claims: dict[int, bool] = field(default_factory=dict)
    """By attempt, whether it lapsed and its robot still has a valid claim."""
    was_in_doubt: bool = False
    """Whether it was ever abandoned, or taken by force from a robot that could still report."""

    @property
    def needs_person(self):
        return self.step == "open" and not self.has_check

    @property
    def is_finished(self):
        is_in_doubt = self.status != "success" and self.step == "open" and not self.is_settled
        return self.status in FINISHED and not is_in_doubt

    @property
    def may_be_at_work(self):
        return self.status not in ("new", "postponed") or self.step == "open" or self.claims.get(self.attempt - 1)

    @property
    def shows_blocked(self):
        waits_for_turn = self.is_behind and self.status == "postponed" and not self.parked
        return self.blocked or bool(self.question) or waits_for_turn

    @property
    def blocked(self):
        return bool(self.open_items or self.open_batch)

    def reads(self, other):
        return other.name in self.after or (other.batch is not None and other.batch == self.after_batch)


class Model:
    def __init__(self, settings):
        self.settings = settings
        self.items = {}
        self.now = 0
        self.paused_until = 0
        self.starts = []
        self.events = []
        self.close_breaker()

    def having(self, *statuses):
        return [item for item in self.items.values() if item.status in statuses]

    def members(self, batch):
        return [item for item in self.items.values() if item.batch == batch]

    def is_done(self, batch):
        return all(item.is_finished for item in self.members(batch))

    def add(self, item):
        """Says whether the item is accepted."""
        item.open_items, item.open_batch = set(item.after), item.after_batch
        self.items[item.name] = item
        before = {name: dict(vars(other)) for name, other in self.items.items()}
        self.wait_again()
        if (item.after_batch and not self.members(item.after_batch)) or self.waits_for(item, item):
            del self.items[item.name]
            for name, other in self.items.items():
                vars(other).update(before[name])
            return False
        return True

    def wait_again(self):
        """An item that a batch has freed waits again when that has more to do, unless it has moved on."""
        for item in self.items.values():
            if item.after_batch and not (item.open_batch or item.is_past_batch or self.is_done(item.after_batch)):
                if item.status in ("new", "postponed") and item.attempt == 1 and not (item.parked or item.question):
                    item.status, item.open_batch = "postponed", item.after_batch
                else:
                    item.is_past_batch = True

    def waits_for(self, item, target, seen=()):
        others = [self.items[name] for name in item.open_items]
        others += self.members(item.open_batch) if item.open_batch else []
        others = [other for other in others if other.name not in seen]
        return any(other is target or self.waits_for(other, target, {*seen, other.name}) for other in others)

    def room(self):
        capacity = self.settings["max_in_progress"] or len(self.items)
        is_closed = self.settings["hours"] and any(self.now in span for span in CLOSED)
        room = 0 if is_closed or self.now < self.paused_until else max(0, capacity - len(self.having("in_progress")))
        if self.settings["rate"]:
            room = min(room, RATE_STARTS - sum(start > self.now - RATE_WINDOW for start in self.starts))
        if self.open_until is None:
            return room
        return min(room, self.probe is None and self.now > self.open_until)

    def take(self, wanted):
        line = sorted(self.having("new"), key=lambda item: PRIORITIES.index(item.priority))
        taken = line[: min(wanted, self.room())]
        for item in taken:
            item.status, item.since, item.step_is_own = "in_progress", self.now, False
            self.starts.append(self.now)
            self.probe = None if self.open_until is None else item
        return taken

    def end(self, item, status, by="robot", not_before=0):
        reported, may_retry = status, by in ("robot", "time")
        if item.step == "open":
            is_believed = item.has_check if status == "failed_application" else item.step_is_own
            if by == "robot" and status in FINISHED and not is_believed:
                status, may_retry = "abandoned", False
            if item.step_is_own and item.status == "in_progress":
                item.check_at, item.has_check = self.now + LEASE, item.has_check and by != "person"
            if status in ("failed_business", "abandoned"):
                reported = "failed_application"
        item.is_settled, item.claims[item.attempt] = by == "person", by == "time"
        item.was_in_doubt |= status == "abandoned" or (by == "person" and item.status == "in_progress")
        is_news = status != item.status
        if is_news:  # a failure that a person confirms keeps its time
            item.since = self.now
        item.status, item.not_before = status, not_before
        item.parked = status == "postponed" and not not_before
        item.is_past_batch |= item.blocked
        if item.blocked and status != "new":
            item.missed_items, item.missed_batch = item.open_items, item.open_batch
        elif status == "new":
            item.missed_items, item.missed_batch = set(), None
        item.open_items, item.open_batch, item.question = set(), None, None
        may_retry &= not item.needs_person
        if status in ("new", "postponed") and not item.parked:
            self.wait_for_check(item)
        if may_retry and status in self.settings["retry_on"] and item.attempt <= self.settings["max_retries"]:
            self.retry(item, max(self.settings["retry_delay"], LEASE if by == "time" else 0))
        elif is_news and status in EVENTS:
            is_in_doubt = item.step == "open" and not item.is_settled
            self.events.append(("abandoned" if is_in_doubt else EVENTS[status], item.name))
        self.count_for_breaker(item, reported if by == "robot" else None)

    def ask(self, item, question):
        self.end(item, "postponed")
        item.parked = False
        if question.is_approval:
            item.question, item.is_approved = question, False
        elif item.reply == "early":
            item.reply = "answered"
        else:
            item.question, item.reply = question, None

    def answer(self, item):
        """Says whether the answer is accepted."""
        if item.question and not item.question.is_approval:
            item.question, item.reply = None, "answered"
            return True
        is_too_late = item.status == "success" or (item.reply == "timed out" and item.status in FINISHED)
        if is_too_late or item.reply in ("early", "answered"):
            return False
        item.reply = "early"
        return True

    def time_out(self):
        for item in self.items.values():
            if (question := item.question) and question.timeout_at and self.now > question.timeout_at:
                if not question.is_approval:
                    item.reply = "answered" if question.has_default else "timed out"
                item.question = None
                if not question.has_default:
                    self.end(item, "failed_business", by="timeout")

    def retry(self, item, delay=0):
        item.status, item.attempt, item.not_before = "postponed", item.attempt + 1, self.now + delay
        self.wait_for_check(item)

    def wait_for_check(self, item):
        if item.step == "open" and item.has_check and item.check_at > max(self.now, item.not_before):
            item.status, item.not_before = "postponed", item.check_at

    def count_for_breaker(self, item, reported):
        was_probe = self.probe is item
        if was_probe:
            self.probe = None
        if self.settings["breaker_failures"] is None or not (was_probe or self.open_until is None):
            return
        if reported == "failed_application":
            self.failures += 1
            if self.failures >= self.settings["breaker_failures"]:
                self.open_until = self.now + self.settings["breaker_cooldown"]
        elif reported == "success" or (reported == "failed_business" and not was_probe):
            self.close_breaker()

    def close_breaker(self):
        self.failures, self.open_until, self.probe = 0, None, None

    def cancel(self, item):
        """Says whether it is accepted."""
        if item.status not in ("new", "postponed") or item.step or item.was_in_doubt:
            return False
        self.end(item, "failed_business", by="person")
        return True

    def may_be_deleted(self, item):
        return not any(
            other.shows_blocked and not other.question and other.reads(item) for other in self.items.values()
        )

    def may_be_tidied(self, item):
        keep_for = self.settings["keep_for"]
        is_old = keep_for is not None and item.is_finished and self.now > item.since + keep_for
        return is_old and not any(not other.is_finished and other.reads(item) for other in self.items.values())

    def lapse(self):
        lapsed = [item for item in self.having("in_progress") if self.now > item.since + LEASE]
        for item in lapsed:
            self.end(item, "abandoned", by="time")
        return lapsed

    def free(self):
        """Whatever has happened frees the items that waited for it."""
        self.wait_again()
        for item in self.items.values():
            item.missed_items -= {other.name for other in self.having("success")}
            if item.missed_batch and self.is_done(item.missed_batch):
                item.missed_batch = None
        for item in self.having("postponed"):
            item.open_items = {name for name in item.open_items if self.items[name].status != "success"}
            if item.open_batch and self.is_done(item.open_batch):
                item.open_batch = None
            if not (item.blocked or item.parked or item.question or item.not_before > self.now):
                item.status = "new"
        for sequence in {item.sequence for item in self.items.values()} - {None}:
            self.pass_turn([item for item in self.items.values() if item.sequence == sequence])

    def pass_turn(self, members):
        """The earliest unfinished item gets it, unless work may be under way on the one that has it."""
        line = [item for item in members if not item.is_finished]
        busy = [item for item in line if item.has_turn and item.may_be_at_work]
        for item in members:
            item.has_turn = bool(line) and item is (busy or line)[0]
            item.is_behind = not (item.has_turn or item.is_finished)
            if item.is_behind and item.status == "new":
                item.status = "postponed"
