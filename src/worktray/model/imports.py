"""What a queue remembers of its imports, and the other names by which it recognizes a row."""

import re
from collections.abc import Sequence
from typing import Annotated
from unicodedata import normalize

from msgspec import Struct, field

from worktray.model import limits
from worktray.model.errors import InvalidInput, shown
from worktray.model.parsing.checked import Checked
from worktray.model.parsing.fields import Label, Text
from worktray.model.parsing.typed_dates import in_iso
from worktray.model.rows import made_name

ROW_ID = re.compile(r"WT-([0-9]{1,18})-[0-9A-F]{8}")
"""A `worktray ID`: the item's origin and a checksum. It begins with letters, so that Excel leaves it alone."""

# Each of these matches a whole cell, in a text where NUL stands before and after every cell.
_GROUPED_AMOUNT = re.compile(r"(?<=\0)-?[1-9]\d{0,2}([., '\u2019])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d\d?)?(?=\0)")
_MAY_BE_DATE = re.compile(r"(?<=\0)(?:\d{1,4}[/. -]\w{1,9}[/. -]|[A-Za-z]{3,9}\.? \d\d?,? )\d[^\0]{0,20}(?=\0)")
_POINT = r"\.(?<=\d\.)(?<!\.\d\.)(?<!\.\d\d\.)"  # a decimal point, which the last one in 14.03.30 is not
_DECIMALS = re.compile(rf"{_POINT}\d\d?(?=\0)")
_DECIMALS_IN_A_NAME = re.compile(rf"{_POINT}\d\d?(?![\d.])")
_DAY_OR_MONTH = re.compile(r"(?<!\d)\d\d?(?!\d)")


def _parse_header(value: object) -> bool | int:
    if not isinstance(value, int) or not (value is False or 1 <= value <= limits.IMPORT_ROWS):
        raise InvalidInput(f"{shown(value)} is not the number of a row, counted from 1.")
    return value


Header = Annotated[bool | int, _parse_header]


class Reading(Checked, kw_only=True):
    """How a file was read. The fields from `name` on are the options of its import."""

    digest: Label = ""
    """A hash of the file's bytes."""
    columns: list[Text] = field(default_factory=list)
    named_by: list[Text] = field(default_factory=list)
    """The columns from which the rows' names were made."""
    totals: list[Text] = field(default_factory=list)
    """The labels of its totals, whose sums no longer fit once a row is corrected in the results."""
    encoding: Label | None = None
    """The code page in which it was read. None if it needed none."""
    is_guess: bool = False
    given_encoding: Label | None = None
    name: Text | None = None
    sequence: Text | None = None
    sheet: Label | None = None
    header: Header | None = None
    day_first: bool | None = None
    plain: bool = False
    hidden_rows: bool | None = None
    skip: list[int] | None = None
    keep: list[int] | None = None


class PastImports(Struct):
    """What a queue's earlier imports tell about a file."""

    reading: Reading | None = None
    """That of the import which was asked for, if there is one."""
    columns: list[str] | None = None
    """The columns of that import, or else of the latest. None if the queue has had none."""
    sheets: list[str] = []
    """Those that the latest imports named."""
    given_encoding: str | None = None
    guessed_encoding: str | None = None


def row_id(queue_id: str, origin: int, name: str) -> str:
    """The checksum tells the item from one with the same number in another tray, or in a restored backup."""
    from hashlib import blake2b

    checksum = blake2b(f"{queue_id} {origin} {name}".encode(), digest_size=4).hexdigest()
    return f"WT-{origin}-{checksum.upper()}"


def origin_in(text: str) -> int | None:
    """The origin that a `worktray ID` names, or None if the text is no such id."""
    found = ROW_ID.fullmatch(text)
    return int(found[1]) if found else None


def alias_of_values(fingerprint: str, name: str | None) -> str:
    """The alias of a row that has no unique name. `name` is its given name, if it has one."""
    return f"{made_name(fingerprint)} {name}"[: limits.NAME_LENGTH] if name else made_name(fingerprint)


def alias_of_reading(usual_name: str, day_first: bool) -> str:
    """The alias of a row that `day_first` matched with an item. It names the order, which may have been wrong."""
    return f"{'day' if day_first else 'month'} first: {usual_name}"[: limits.NAME_LENGTH]


def usual_letters(text: str) -> str:
    return text if text.isascii() else normalize("NFC", text).replace("\xa0", " ").replace("\u202f", " ")


def usual_spellings(cells: Sequence[str]) -> Sequence[str]:
    """Each cell in one spelling for all file formats: `1.200,50` is `1200.5`, and `14.03.2027` is `2027-03-14`."""
    given = "\0" + "\0".join(cells) + "\0"
    text = _MAY_BE_DATE.sub(lambda found: in_iso(found[0]), usual_letters(given))
    text = _GROUPED_AMOUNT.sub(lambda found: found[0].replace(found[1], ""), text)
    if "." in text or "," in text:
        text = _DECIMALS.sub(_without_zeros, text.replace(",", "."))
    return cells if text == given else text[1:-1].split("\0")


def usual_name(name: str) -> str:
    """Like `usual_spellings`, for a name from an older version, whose cells can no longer be told apart."""
    parts = usual_spellings(re.split(r"([/_|;])", name))
    return _DECIMALS_IN_A_NAME.sub(_without_zeros, "".join(parts))


def are_written_alike(name: str, other: str) -> bool:
    """Whether only the order of their small numbers differs."""
    forms = [(_DAY_OR_MONTH.split(each), sorted(_DAY_OR_MONTH.findall(each))) for each in (name, other)]
    return forms[0] == forms[1]


def _without_zeros(decimals: re.Match[str]) -> str:
    return decimals[0].rstrip("0").removesuffix(".")
