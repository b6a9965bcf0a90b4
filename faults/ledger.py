"""What an actor asked of the tray and what it was told: a line before each call, and a line after it."""

import itertools
import sys
import time
from contextlib import contextmanager, suppress
from enum import StrEnum, auto
from typing import Any

import msgspec

import worktray


class Outcome(StrEnum):
    DONE = auto()
    REFUSED = auto()
    UNKNOWN = auto()
    """The actor was killed in mid-call, or was told `outcome_unknown`."""


class Call(msgspec.Struct, omit_defaults=True):
    worker: str
    serial: int
    at: float
    verb: str
    effects: list[str] = []
    """The facts that the call puts into the database, all or none. No other call has any of them."""
    wanted: int = 0
    """How many items or messages it asks for."""
    outcome: Outcome = Outcome.UNKNOWN
    got: list[Any] = []
    error: str | None = None

    def __str__(self):
        return f"call {self.serial} of {self.worker} ({self.verb})"


class Ledger:
    def __init__(self, worker):
        self.worker = worker
        self._serials, self._marks = itertools.count(1), itertools.count(1)

    def new_mark(self):
        """Text by which the checker knows an effect in the database."""
        return f"{self.worker}#{next(self._marks)}"

    @contextmanager
    def call(self, verb, effects=(), wanted=0):
        call = self.ask(verb, effects, wanted)
        try:
            yield call
        except Exception as error:
            self.answer(call, error)
            raise
        self.answer(call)

    def ask(self, verb, effects=(), wanted=0):
        return _written(Call(self.worker, next(self._serials), time.time(), verb, list(effects), wanted))

    def answer(self, call, error=None):
        if error is None:
            call.outcome = Outcome.DONE
        else:
            kind = worktray.Unavailable if isinstance(error, worktray.Unavailable) else type(error)
            call.error = f"{kind.__name__}: {error}"
            if isinstance(error, worktray.Error) and not getattr(error, "outcome_unknown", False):
                call.outcome = Outcome.REFUSED
        _written(call)


def _written(call):
    sys.stdout.buffer.write(msgspec.json.encode(call) + b"\n")
    sys.stdout.buffer.flush()
    return call


def read_calls(folder):
    """The calls in all ledgers, each as its last whole line has it, and each actor's in the order of asking."""
    calls = {}
    for path in sorted(folder.glob("*.jsonl")):
        for line in path.read_bytes().splitlines():
            with suppress(msgspec.DecodeError):
                call = msgspec.json.decode(line, type=Call)
                calls[call.worker, call.serial] = call
    return list(calls.values())
