"""Operations on an attempt's log and its files of evidence."""

from worktray.model.attachments import FileInfo, FileName, NewFile
from worktray.model.enums import Role
from worktray.model.evidence import AttemptEvidence, Log, LogLine
from worktray.model.parsing.fields import ItemId, Number, PositiveCount, Text
from worktray.protocol.operations.base import ROUTINE, Operation, route
from worktray.protocol.operations.items import OnItem


@route("POST /v1/items/{id}/log", Role.ROBOT, audit=ROUTINE)
class AppendLog(OnItem, Operation[None], kw_only=True):
    """Add lines to the log of an attempt that you hold or have held."""

    claim: Text
    log: Log

    def is_repeatable(self) -> bool:
        return bool(self.log.writer)


@route("GET /v1/items/{id}/log", Role.VIEWER)
class ReadLog(OnItem, Operation[list[LogLine]], kw_only=True):
    """The attempt's log: the lines whose `number` is above `after`, or only the `last` of those."""

    after: Number = 0
    last: PositiveCount | None = None


@route("PUT /v1/items/{id}/evidence/{name}", Role.ROBOT, audit=ROUTINE)
class AddEvidence(NewFile, Operation[FileInfo], kw_only=True):
    """Keep a file with an attempt that you hold or have held, or replace the one of this name."""

    id: ItemId
    claim: Text


@route("GET /v1/items/{id}/evidence", Role.VIEWER)
class ListEvidence(OnItem, Operation[list[AttemptEvidence]]):
    """Each attempt of the item that has a log or files of evidence, oldest first."""


@route("GET /v1/items/{id}/evidence/{name}", Role.OPERATOR)
class ReadEvidence(OnItem, Operation[bytes], kw_only=True):
    """The content of one of the attempt's files of evidence."""

    name: FileName
