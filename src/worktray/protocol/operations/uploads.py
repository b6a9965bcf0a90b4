"""Operations on the parts of an add that is too large for one request."""

from worktray.model.enums import Role
from worktray.model.items import ImportedItem
from worktray.model.parsing.fields import Count, Guid
from worktray.protocol.operations.base import ROUTINE, Operation, Repeatable, route
from worktray.protocol.operations.queues import OnQueue


@route("DELETE /v1/queues/{queue}/uploads/{upload}", Role.ROBOT, audit=ROUTINE, dispatchers=True)
class DiscardUpload(OnQueue, Repeatable, Operation[None], kw_only=True):
    """Delete the parts that no add-many has used."""

    upload: Guid


@route("PUT /v1/queues/{queue}/uploads/{upload}/{part}", Role.ROBOT, audit=ROUTINE, dispatchers=True)
class UploadPart(OnQueue, Repeatable, Operation[None], kw_only=True):
    """Upload one part of an add-many that is too large for one request. Parts count from 0, and are kept for a day."""

    upload: Guid
    part: Count
    items: list[ImportedItem]
