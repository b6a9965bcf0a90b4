"""Operations on assets, and on the key that encrypts them."""

from typing import Annotated, ClassVar

from msgspec import Struct

from worktray.model import limits
from worktray.model.assets import Asset, AssetValue
from worktray.model.enums import Role
from worktray.model.errors import InvalidInput
from worktray.model.parsing.checked import Checked
from worktray.model.parsing.fields import Label, Name, Names, Text
from worktray.model.parsing.json_text import JsonText, parse_json
from worktray.protocol.operations.base import Operation, Repeatable, route
from worktray.support.redacted_repr import RedactedRepr


def parse_value(value: object) -> JsonText:
    text = parse_json(value)
    if (size := len(text.encode())) > limits.ASSET_BYTES:
        raise InvalidInput(f"it has {size:,} bytes as JSON, and the limit is 64 KiB.")
    return text


class Managing(Checked):
    needs_all_queues: ClassVar[bool] = True


@route("PUT /v1/assets/{name}", Role.ADMIN, audit="asset set")
class SetAsset(RedactedRepr, Managing, Repeatable, Operation[Asset], kw_only=True):
    """Create an asset, or change its value."""

    name: Name
    value: Annotated[JsonText, parse_value]
    secret: bool = True
    queues: Names | None = None
    """The queues whose robots may read it. Left out, they stay as they are. An empty list means all queues."""
    machine: Label | None = None
    """The machine on which this value replaces the general one."""
    description: Text = ""
    """Left out, it stays as it is."""
    merge: bool = False
    """`value` is an object with only the fields to change."""

    def __post_init__(self) -> None:
        if self.merge and not self.value.startswith("{"):
            raise InvalidInput("with merge, it must be an object.", field="value")


@route("GET /v1/assets", Role.ADMIN)
class ListAssets(Managing, Operation[list[Asset]]):
    """Every value of every asset, by name. A secret value is left out."""


@route("GET /v1/assets/{name}", Role.VIEWER)
class GetAsset(Checked, Operation[AssetValue], kw_only=True):
    """An asset's present value. A secret one needs a token of the robot role that may take from one of its queues."""

    name: Name
    machine: Label | None = None
    """Gives this machine's own value, if it has one."""
    queue: Name | None = None
    """Refuses an asset that is not for this queue."""


@route("DELETE /v1/assets/{name}", Role.ADMIN, audit="asset deleted")
class DeleteAsset(Managing, Operation[None], kw_only=True):
    """Delete an asset with all its values, or with `machine` only that machine's own."""

    name: Name
    machine: Label | None = None


class Rotation(Struct):
    """What one step of a rotation has done."""

    encrypted: int
    unreadable: dict[str, int]
    """How many secrets of each kind none of the keys opens. They are left as they are."""
    next: str | None
    """The next step's `after`, or null once all is done."""


@route("POST /v1/rotate-key", Role.ADMIN, audit="key rotated")
class RotateKey(Managing, Operation[Rotation], kw_only=True):
    """Encrypt some of the stored secrets again with the first key. Repeat it with `after` until `next` is null."""

    after: Text | None = None
