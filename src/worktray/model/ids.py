"""New GUIDs and claims. Both start with a timestamp, so that inserts go to the end of their index."""

import os
import re
import time

_GUID = re.compile(r"(?:urn:uuid:)?[{(]?(\w{8})-?(\w{4})-?(\w{4})-?(\w{4})-?(\w{12})[})]?".replace(r"\w", "[0-9a-f]"))

EMPTY_GUID = "00000000-0000-0000-0000-000000000000"


def new_ids(count: int) -> list[str]:
    """Version 7 GUIDs that count up from a random start."""
    first = new_id()
    stem, start = first[:-12], int(first[-12:], 16) // 2
    return [stem + serial.to_bytes(6).hex() for serial in range(start, start + count)]


def new_id() -> str:
    digits = new_claim()
    return f"{digits[:8]}-{digits[8:12]}-7{digits[12:15]}-8{digits[15:18]}-{digits[18:30]}"


def new_claim() -> str:
    return ((time.time_ns() // 1_000_000).to_bytes(6) + os.urandom(14)).hex()


def as_guid(text: str) -> str | None:
    """The canonical form of a GUID, or None if the text is not one."""
    if len(text) < 32:
        return None
    match = _GUID.fullmatch(text.lower())
    return match and "-".join(match.groups())
