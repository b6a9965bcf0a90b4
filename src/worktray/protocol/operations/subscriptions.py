"""Operations on the subscriptions to events."""

import os
import re
from typing import Annotated

from msgspec import UNSET, UnsetType, field

from worktray.model.enums import Role
from worktray.model.errors import InvalidInput
from worktray.model.notifications import EventType, Subscription
from worktray.model.parsing.checked import Checked, one_or_several
from worktray.model.parsing.fields import Label, Name, Names
from worktray.protocol.operations.base import Operation, Repeatable, route
from worktray.support.redacted_repr import RedactedRepr

_SIGNING_SECRET = re.compile(r"whsec_(?:[A-Za-z0-9+/]{4}){8,21}(?:[A-Za-z0-9+/]{3}=|[A-Za-z0-9+/]{2}==)?")


def _parse_address(value: object) -> str:
    if not (isinstance(value, str) and value.strip().isprintable() and len(value) <= 4096):
        raise InvalidInput("it must be one line of text.")  # not quoted, because it may hold a password
    return value.strip()


def _parse_signing_secret(value: object) -> str:
    if not (isinstance(value, str) and _SIGNING_SECRET.fullmatch(value)):
        raise InvalidInput("write whsec_ and then 24 to 64 random bytes in Base64, or leave it out to get one.")
    return value


def new_signing_secret(random_bytes: bytes | None = None) -> str:
    import base64

    return f"whsec_{base64.b64encode(random_bytes or os.urandom(32)).decode()}"


Address = Annotated[str, _parse_address]
Events = Annotated[list[EventType], one_or_several(EventType.parse)]
SigningSecret = Annotated[str, _parse_signing_secret]


class OnSubscriptions(Checked):
    needs_all_queues = True


@route("PUT /v1/subscriptions/{name}", Role.ADMIN, audit="subscribed")
class Subscribe(RedactedRepr, OnSubscriptions, Repeatable, Operation[Subscription], kw_only=True):
    """Make or replace a subscription. `to` is `queue:NAME`, a webhook's URL or an Apprise URL."""

    name: Name
    to: Address
    on: Events | None = None
    queues: Names | None = None
    of: Names | None = None
    """Of all questions, only the approvals asked of these groups. With it, `on` is `asking` by default."""
    secret: SigningSecret | None = None
    spare_secret: SigningSecret = field(default_factory=new_signing_secret)
    """Used if the webhook has no secret yet. The client generates it, so that a resent call returns the same one."""
    owner: Label | None = None
    replace: bool = True
    """If false, an existing subscription of this name is an error."""

    def __post_init__(self) -> None:
        _refuse_empty_lists(self)


@route("PATCH /v1/subscriptions/{name}", Role.ADMIN, audit="edited subscription")
class EditSubscription(RedactedRepr, OnSubscriptions, Repeatable, Operation[Subscription], kw_only=True):
    """Change what is given, and keep the rest, the signing secret and the events that wait."""

    name: Name
    to: Address | None = None
    on: Events | None = None
    queues: Names | UnsetType | None = UNSET
    """Null is all queues."""
    of: Names | UnsetType | None = UNSET
    """Null is every question."""
    secret: SigningSecret | None = None
    new_secret: bool = False
    """Replaces the webhook's secret with `spare_secret`."""
    spare_secret: SigningSecret = field(default_factory=new_signing_secret)

    def __post_init__(self) -> None:
        _refuse_empty_lists(self)


def _refuse_empty_lists(operation: Subscribe | EditSubscription) -> None:
    for name in ("on", "queues", "of"):
        if getattr(operation, name) == []:
            raise InvalidInput("name at least one, or leave it out.", field=name)


@route("GET /v1/subscriptions", Role.ADMIN)
class ListSubscriptions(OnSubscriptions, Operation[list[Subscription]]):
    """Every subscription, with its delivery status."""


@route("DELETE /v1/subscriptions/{name}", Role.ADMIN, audit="unsubscribed")
class Unsubscribe(OnSubscriptions, Operation[None], kw_only=True):
    """Remove a subscription, with the events that wait for it."""

    name: Name


@route("POST /v1/subscriptions/{name}/test", Role.ADMIN, audit="tested subscription")
class SendTest(OnSubscriptions, Operation[Subscription], kw_only=True):
    """Send an event of the type `test`, which is tried once."""

    name: Name


@route("POST /v1/subscriptions/{name}/resend", Role.ADMIN, audit="resent events")
class Resend(OnSubscriptions, Operation[int], kw_only=True):
    """Retry the undelivered events for another three days, and return how many there are."""

    name: Name
