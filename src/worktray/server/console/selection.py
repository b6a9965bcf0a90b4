"""The items that an address stands for."""

import base64
import binascii
import zlib
from collections.abc import Iterable
from itertools import accumulate, chain, pairwise

from worktray.model.errors import InvalidInput
from worktray.model.operations.insights import MOST_NUMBERS, ListNumbers
from worktray.server.console.page_request import PageRequest

_LISTS = ("id", "status", "priority")
_TIMES = ("created_from", "created_to", "finished_from", "finished_to")
_NOT_FILTERS = ("column", "page", "order", "pick", "back", "format")


def given(request: PageRequest) -> dict[str, list[str]]:
    """The filters as the address has them. Besides those of every call, there is `cause`."""
    named = {name: list(filter(str.strip, request.query.getlist(name))) for name in request.query}
    return {name: values for name, values in named.items() if values and name not in _NOT_FILTERS}


def arguments(request: PageRequest) -> dict[str, object]:
    """The arguments of `ListNumbers`. A misspelt filter stays in, to be refused."""
    found: dict[str, object] = {}
    for name, values in given(request).items():
        if name in _LISTS:
            found[name] = [each for value in values for each in value.replace(",", " ").split()]
        else:
            found[name] = request.clock.from_field(values[-1]) if name in _TIMES else values[-1]
    return found | {"queue": request.parts["queue"]}


def filters(request: PageRequest) -> dict[str, object]:
    """The arguments of any operation on matches: a cause has become the numbers of its items."""
    found = arguments(request)
    if "cause" in found:
        numbers = request.call(ListNumbers.parse(found))
        found["id"] = [str(number) for number in chain.from_iterable(numbers.values())]
        del found["cause"]
    return found


def pack(numbers: Iterable[int]) -> str:
    """Numbers for a hidden field. As gaps they compress so well that a million fit."""
    gaps = " ".join(str(later - earlier) for earlier, later in pairwise([0, *sorted(numbers)]))
    return base64.urlsafe_b64encode(zlib.compress(gaps.encode())).decode()


def unpack(packed: str) -> list[str]:
    try:
        unpacker = zlib.decompressobj()
        gaps = unpacker.decompress(base64.urlsafe_b64decode(packed), 8 * MOST_NUMBERS)
        if unpacker.eof:
            return [str(number) for number in accumulate(map(int, gaps.split()))]
    except (binascii.Error, zlib.error, ValueError):
        pass
    raise InvalidInput("The list of items did not arrive whole. Nothing was changed.")
