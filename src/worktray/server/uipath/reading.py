"""GET QueueItems."""

from collections.abc import AsyncIterator
from contextlib import suppress
from functools import lru_cache

from starlette.responses import Response, StreamingResponse

from worktray.protocol import wire
from worktray.protocol.operations.items import GetItem
from worktray.protocol.operations.queues import GetQueue, ListQueues
from worktray.server.uipath.errors import MEDIA_TYPE
from worktray.server.uipath.matches import Matches
from worktray.server.uipath.narrowing import Narrowing
from worktray.server.uipath.options import FOR_LISTS, FOR_ONE, ITEMS, Options, read_options
from worktray.server.uipath.request import OUTDATED, Request
from worktray.server.uipath.shapes import Shape, item_shape, list_shape

_PIECE_BYTES = 256 * 1024


async def get_item(request: Request) -> Shape:
    options = read_options(request.query, ITEMS, FOR_ONE)
    item = await request.call(GetItem.parse({"id": request.key}))
    queue = await request.call(GetQueue(queue=item.queue))
    return options.selected(item_shape(item, queue, options.expand))


async def list_items(request: Request) -> Shape | Response:
    options, narrowing = _read_query(request.query, request.is_from_sdk)
    # `$expand` shows the queue's settings, so it cannot use a cached queue.
    may_remember = narrowing.names_one_queue and not options.expand
    if may_remember and (known := narrowing.queues(request.known_queues.values(), is_all=False)):
        with suppress(*OUTDATED):
            return await _list(Matches(request, options, narrowing, known), options)
    queues = narrowing.queues(await request.call(ListQueues()))
    if narrowing.names_one_queue and queues:
        request.remember(queues[0])
    return await _list(Matches(request, options, narrowing, queues), options)


@lru_cache(maxsize=64)  # callers poll with the same query
def _read_query(query: bytes, is_from_sdk: bool) -> tuple[Options, Narrowing]:
    options = read_options(query, ITEMS, FOR_LISTS, is_from_sdk)
    return options, Narrowing(options.condition)


async def _list(matches: Matches, options: Options) -> Shape | Response:
    if (page := await matches.short_page()) is not None:
        return list_shape("QueueItems", map(options.selected, page), matches.total)
    pieces = _pieces(matches, options)
    # An error in the first piece still gets its HTTP status. A later one aborts the response, which the client notices.
    first = await anext(pieces)

    async def whole() -> AsyncIterator[bytes]:
        yield first
        async for piece in pieces:
            yield piece

    return StreamingResponse(whole(), media_type=MEDIA_TYPE)


async def _pieces(matches: Matches, options: Options) -> AsyncIterator[bytes]:
    piece, comma = bytearray(b'{"@odata.context":"$metadata#QueueItems","value":['), b""
    async for shape in matches.long_page():
        piece += comma + wire.encode(options.selected(shape))
        comma = b","
        if len(piece) >= _PIECE_BYTES:
            yield bytes(piece)
            piece.clear()
    yield bytes(piece) + b'],"@odata.count":%d}' % matches.total
