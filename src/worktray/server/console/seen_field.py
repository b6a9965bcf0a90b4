"""Packs a `Seen` into a form's hidden field `seen`. The engine checks it in the same commit as the change."""

import base64
import binascii
import zlib
from itertools import accumulate, pairwise

import msgspec

from worktray.model.errors import InvalidInput
from worktray.model.limits import LARGEST_NUMBER
from worktray.protocol.operations.insights import MOST_NUMBERS
from worktray.protocol.seen import Seen


def pack(seen: Seen) -> str:
    """Item numbers are delta-encoded, which compresses so well that a million fit."""
    gaps = seen.items and {
        version: [later - earlier for earlier, later in pairwise([0, *sorted(numbers)])]
        for version, numbers in seen.items.items()
    }
    encoded = msgspec.json.encode(msgspec.structs.replace(seen, items=gaps))
    return base64.urlsafe_b64encode(zlib.compress(encoded)).decode()


def unpack(packed: str) -> Seen:
    try:
        unpacker = zlib.decompressobj()
        seen = msgspec.json.decode(unpacker.decompress(base64.urlsafe_b64decode(packed), 8 * MOST_NUMBERS), type=Seen)
        numbers = seen.items and {version: list(accumulate(gaps)) for version, gaps in seen.items.items()}
        seen = msgspec.structs.replace(seen, items=numbers)
        if unpacker.eof and all(0 < number <= LARGEST_NUMBER for number in seen.numbers()):
            return seen
    except (binascii.Error, zlib.error, ValueError, msgspec.DecodeError):
        pass
    raise InvalidInput("The form did not arrive whole. Nothing was changed.")
