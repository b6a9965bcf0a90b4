"""Operations on an item's attached files."""

from worktray.model.attachments import FileInfo, FileName, NewFile
from worktray.model.enums import Role
from worktray.model.parsing.fields import ItemId, Names, Text
from worktray.protocol.operations.base import Operation, route
from worktray.protocol.operations.items import ByHolderOrOperator, OnItem


@route("PUT /v1/items/{id}/files/{name}", Role.ROBOT, audit="file attached", dispatchers=True)
class Attach(NewFile, ByHolderOrOperator, Operation[FileInfo], kw_only=True):
    """Attach a file, or replace the one of this name. Without a claim it needs the operator role."""

    id: ItemId
    claim: Text | None = None
    draft: bool = False
    redo: Names | None = None


@route("DELETE /v1/items/{id}/files/{name}", Role.ROBOT, audit="file removed", dispatchers=True)
class Detach(OnItem, ByHolderOrOperator, Operation[None], kw_only=True):
    """Remove an attached file. Without a claim it needs the operator role."""

    name: FileName
    claim: Text | None = None
    draft: bool = False
    redo: Names | None = None


@route("GET /v1/items/{id}/files", Role.APPROVER, dispatchers=True)
class ListFiles(OnItem, Operation[list[FileInfo]]):
    """The attached files, by name."""


@route("GET /v1/items/{id}/files/{name}", Role.APPROVER, dispatchers=True)
class ReadFile(OnItem, Operation[bytes], kw_only=True):
    """The content of an attached file."""

    name: FileName
