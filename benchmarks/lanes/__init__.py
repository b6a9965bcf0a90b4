"""A lane is one library doing a benchmark's jobs. It has the methods for the jobs that the library can do.

| Method | Job |
|---|---|
| `add_each(payloads)` | One commit for each |
| `add_together(tasks, payloads)` | The same from several tasks at once |
| `add_many(payloads)` | One commit for all |
| `work(until)` | Takes and finishes one item at a time, until the time or the last item. Gives their numbers |
| `work_together(robots, until)` | The same for several robots, where they are faster or only safe in one process |
| `work_in_steps(until)` | The same in steps of 1,000 |
| `run_workers(count, seconds)` | In place of those three: its own workers. Gives the time and number of each item |
| `left()` | How many items are not finished |
| `watch(count, note)` | Calls `ready()`, waits for `count` items, and calls `note(payload)` as each is in hand |
"""

from contextlib import closing, contextmanager


class Lane:
    """It is made from an address, which another process can use to make its own."""

    name: str
    address: object

    @classmethod
    @contextmanager
    def fresh(cls, lab, setup):
        with cls.empty(lab, setup) as address, closing(cls(address)) as lane:
            lane.address = address
            lane.install()
            yield lane

    @staticmethod
    def empty(lab, setup):
        return lab.database(setup)

    def install(self):
        """Makes the tables, where connecting does not."""

    def fill(self, payloads):
        """Adds the items for a job, and is not timed."""
        self.add_many(payloads)

    def close(self):
        pass
