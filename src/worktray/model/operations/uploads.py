"""Operations on the parts of an add that is too large for one request."""

from worktray.model.enums import Role
from worktray.model.operations.base import ROUTINE, Operation, Repeatable, route
from worktray.model.operations.queues import OnQueue
from worktray.model.parsing.fields import Guid


@route("DELETE /v1/queues/{queue}/uploads/{upload}", Role.ROBOT, audit=ROUTINE)
class DiscardUpload(OnQueue, Repeatable, Operation[None], kw_only=True):
    """Delete the parts that no add-many has used."""

    upload: Guid
