"""Reading machines' rows. A token that is limited to some queues finds only machines that run nothing else."""

from collections.abc import Callable

import msgspec

from worktray.engine.core.context import Context
from worktray.model.errors import MachineNotFound, did_you_mean
from worktray.model.machines import SILENT_AFTER, MachineData, MachineQueue, MachineState, Orders
from worktray.model.parsing.times import to_datetime

IS_SILENT = "silent_at <= :now"
_decode_queues = msgspec.json.Decoder(list[MachineQueue]).decode


class MachineRow(msgspec.Struct):
    name: str
    started_at: float
    seen_at: float
    silent_at: float | None
    told_silent: bool
    drain: bool
    restarts: int
    obeyed_drain: bool
    obeyed_restarts: int
    file_changed: bool
    twin_at: float | None
    process: str
    logged: int
    version: str
    stored_queues: str
    now: float

    @property
    def queues(self) -> list[MachineQueue]:
        return _decode_queues(self.stored_queues)

    @property
    def queue_names(self) -> list[str]:
        return [queue.name for queue in self.queues]

    @property
    def orders(self) -> Orders:
        return Orders(bool(self.drain), self.restarts)

    @property
    def state(self) -> MachineState:
        if self.silent_at is None:
            return "stopped"
        if self.silent_at <= self.now:
            return "silent"
        if not self.drain:
            return "running"
        return "drained" if self.obeyed_drain and not any(queue.robots for queue in self.queues) else "draining"

    @property
    def is_up(self) -> bool:
        return self.state not in ("stopped", "silent")

    def public(self) -> MachineData:
        return MachineData(
            name=self.name,
            state=self.state,
            last_seen=to_datetime(self.seen_at),
            version=self.version,
            queues=self.queues,
            drain_ordered=bool(self.drain),
            notes=self._notes(),
        )

    def _notes(self) -> list[str]:
        if not self.is_up:
            return ["It will come back drained."] if self.drain else []
        notes = {
            "A restart is ordered.": self.restarts != self.obeyed_restarts,
            "Its file has changed. A restart reads it again.": self.file_changed,
            "Busy robots run other code than is on its disk. A restart replaces them.": any(
                queue.outdated_robots for queue in self.queues
            ),
            "Several processes use this name. Give each its own `machine` in its file.": (
                self.twin_at is not None and self.twin_at > self.now - SILENT_AFTER
            ),
        }
        return [note for note, applies in notes.items() if applies]


_COLUMNS = ", ".join(
    {"stored_queues": "queues", "now": ":now"}.get(name, name) for name in MachineRow.__struct_fields__
)


def read(ctx: Context, condition: str, /, **parameters: object) -> list[MachineRow]:
    """Ignores the caller's rights."""
    return [MachineRow(*row) for row in ctx.db.query(f"SELECT {_COLUMNS} FROM machines WHERE {condition}", parameters)]


def visible(ctx: Context, condition: str = "TRUE", /, **parameters: object) -> list[MachineRow]:
    found = read(ctx, condition, **parameters)
    if ctx.caller.queues is None or not found:
        return found
    own, runs_others = set(ctx.caller.queues), runs_other_queues(ctx)
    return [machine for machine in found if own.intersection(machine.queue_names) and not runs_others(machine)]


def runs_other_queues(ctx: Context) -> Callable[[MachineRow], bool]:
    """A test for machines that run a queue which the caller may not use. A queue that does not exist is not run."""
    own = ctx.caller.queues
    others = set() if own is None else set(ctx.db.column("SELECT name FROM queues")).difference(own)
    return lambda machine: bool(others) and not others.isdisjoint(machine.queue_names)


def get(ctx: Context, name: str, lock: str = "") -> MachineRow:
    for machine in visible(ctx, f"name = :name {lock}", name=name):
        return machine
    hint = did_you_mean(name, (machine.name for machine in visible(ctx)))
    raise MachineNotFound(f"There is no machine {name!r}.{hint}")


def read_log(ctx: Context, name: str) -> list[str]:
    return msgspec.json.decode(ctx.db.value("SELECT log FROM machines WHERE name = :name", name=name), type=list[str])
