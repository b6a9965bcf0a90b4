"""A machine, and the orders that it takes."""

from typing import TYPE_CHECKING, Any, Self

from msgspec import structs

from worktray.client.link import Link
from worktray.model.machines import MachineData
from worktray.protocol.operations import machines as ops

if TYPE_CHECKING:
    _MachineFields = MachineData  # __init__ copies these fields, so editors should offer them
else:
    _MachineFields = object


class Machine(_MachineFields):
    """One running `worktray up`, as it was when it was last read. An order takes effect within five seconds."""

    def __init__(self, link: Link, data: MachineData) -> None:
        self.__dict__ = structs.asdict(data)
        self._link = link

    def __repr__(self) -> str:
        return f"<Machine {self.name!r} {self.state}>"

    def to_dict(self) -> dict[str, Any]:
        """The fields as a dictionary."""
        return {name: getattr(self, name) for name in MachineData.__struct_fields__}

    def refresh(self) -> Self:
        """Reads the machine again."""
        return self._show(self._link.call(ops.GetMachine(machine=self.name)))

    def drain(self) -> Self:
        """Lets its robots finish their items, and starts none until `resume`. That outlasts a reboot."""
        return self._show(self._link.call(ops.DrainMachine(machine=self.name)))

    def resume(self) -> Self:
        """Lets a drained machine start robots again."""
        return self._show(self._link.call(ops.ResumeMachine(machine=self.name)))

    def restart(self) -> Self:
        """Has it read its file again, and replace each robot after its item. A file with a mistake changes nothing."""
        return self._show(self._link.call(ops.RestartMachine(machine=self.name)))

    def remove(self) -> None:
        """Forgets a machine that is stopped or silent, with its orders and its log."""
        self._link.call(ops.RemoveMachine(machine=self.name))

    def read_log(self) -> list[str]:
        """The last 200 lines of its log, redacted."""
        return self._link.call(ops.GetMachineLog(machine=self.name))

    def _show(self, data: MachineData) -> Self:
        self.__dict__.update(structs.asdict(data))
        return self
