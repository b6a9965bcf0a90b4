"""The rows of assets, one for each value, and what queues and tokens need to know of them."""

from collections.abc import Iterable

from msgspec import Struct

from worktray.engine.core import cipher
from worktray.engine.core.context import Context
from worktray.engine.core.phrases import USE_LISTING_INDEX, any_row
from worktray.engine.questions.progress_rows import has_question, has_step
from worktray.model.assets import Asset, value_label
from worktray.model.ids import new_id
from worktray.model.parsing.json_text import decode
from worktray.model.parsing.times import to_datetime
from worktray.protocol import wire

GENERAL = ""
"""The `machine` of the value that every other machine gets."""

_SEALED_IN_QUEUE = f"""
    items WHERE items.queue_number = queues.number AND {USE_LISTING_INDEX} AND (
        sealed_result IS NOT NULL OR {has_step("sealed IS NOT NULL")} OR {has_question("sealed_form IS NOT NULL")}
    )
"""


class AssetRow(Struct):
    name: str
    machine: str
    version: str
    is_secret: bool
    stored_queues: str | None
    description: str
    plain: str | None
    sealed: str | None
    sealed_before: str | None
    changed_at: float
    changed_by: str

    @property
    def queues(self) -> list[str] | None:
        queues: list[str] | None = decode(self.stored_queues or "null")
        return queues

    def json(self) -> str:
        return cipher.unseal(self.sealed, f"The asset {self.name!r}").decode() if self.sealed else self.plain or "null"

    def public(self, ctx: Context) -> Asset:
        value = ctx.read_json((cipher.unseal_if_able(self.sealed) if self.sealed else self.plain) or "null")
        shown = None if self.is_secret else value, list(value) if isinstance(value, dict) else []
        facts = self.name, self.machine or None, bool(self.is_secret), self.queues, self.description
        return Asset(*facts, *shown, to_datetime(self.changed_at), self.changed_by)

    def __str__(self) -> str:
        return value_label(self.name, self.machine)


_COLUMNS = ["queues" if name == "stored_queues" else name for name in AssetRow.__struct_fields__]
COLUMNS = ", ".join(_COLUMNS)


def read(ctx: Context, condition: str, /, **parameters: object) -> list[AssetRow]:
    rows = ctx.db.query(f"SELECT {COLUMNS} FROM assets WHERE {condition} ORDER BY name, machine", parameters)
    return [AssetRow(*row) for row in rows]


def write(ctx: Context, row: AssetRow) -> None:
    """Stores the value, and gives its queues to the asset's other values too."""
    values = {column: getattr(row, name) for column, name in zip(_COLUMNS, row.__struct_fields__, strict=True)}
    ctx.db.run("DELETE FROM assets WHERE name = :name AND machine = :machine", **values)
    ctx.db.run(f"INSERT INTO assets ({COLUMNS}) VALUES ({', '.join(f':{column}' for column in _COLUMNS)})", **values)
    ctx.db.run("UPDATE assets SET queues = :queues WHERE name = :name", **values)


def lock(ctx: Context) -> None:
    """Every change takes this one lock first, because it may concern several assets, queues and alerts."""
    ctx.db.lock("worktray assets")


def mark_queues(ctx: Context, names: Iterable[str]) -> None:
    """Gives these queues a new `assets_version`, so that each process reloads the secrets that it redacts."""
    lock(ctx)
    has_secrets = "name IN (SELECT value FROM assets, json_elements(assets.queues) WHERE is_secret)"
    # A queue that has lost its assets keeps a version while its items may quote them, so that no operator takes those.
    may_quote = f"assets_version IS NOT NULL AND {any_row(_SEALED_IN_QUEUE)}"
    ctx.db.run(
        f"""
        UPDATE queues SET assets_version = CASE WHEN {has_secrets} THEN :version WHEN {may_quote} THEN :version END
        WHERE name = ANY(:names)
        """,
        version=new_id(),
        names=list(names),
    )


def drop_queue(ctx: Context, name: str) -> None:
    """Removes a deleted queue from all assets, so that a later queue of that name does not get them."""
    for row in read(ctx, ":name IN (SELECT value FROM json_elements(queues))", name=name):
        left = wire.encode([queue for queue in row.queues or () if queue != name]).decode()
        ctx.db.run("UPDATE assets SET queues = :left WHERE name = :name", left=left, name=row.name)
