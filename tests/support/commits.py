"""Counting and holding up the commits of this process, which are a test server's too."""

import threading

from worktray.storage.base import Mode
from worktray.storage.postgres import Postgres
from worktray.storage.sqlite import Sqlite


class Commits:
    def __init__(self, monkeypatch):
        self.count = 0
        self.is_held = threading.Event()
        self._may_answer = threading.Event()
        self._may_answer.set()
        for storage in (Sqlite, Postgres):
            monkeypatch.setattr(storage, "transact", self._counting(storage.transact))

    def _counting(self, transact):
        def count(storage, mode, work):
            answer = transact(storage, mode, work)
            if mode is not Mode.READ:
                self.count += 1
                if not self._may_answer.is_set():
                    self.is_held.set()
                    self._may_answer.wait(20)
            return answer

        return count

    def hold_answers(self):
        """From now on a change commits, and its caller does not hear of it."""
        self._may_answer.clear()

    def let_go(self):
        self._may_answer.set()
