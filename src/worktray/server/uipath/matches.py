"""Finding the items for a list, in memory that does not grow with their number."""

import heapq
from collections.abc import AsyncIterator
from datetime import datetime
from operator import attrgetter

from worktray.model.items import ItemData
from worktray.model.settings import QueueData
from worktray.protocol.operations.items import CountItems, Find, Scan
from worktray.server.uipath.narrowing import Narrowing
from worktray.server.uipath.options import Options, Order
from worktray.server.uipath.request import Request
from worktray.server.uipath.shapes import Shape, item_shape

_PAGE = 1000
_WINDOW = 100_000
"""How many sort keys are kept at a time. A longer list takes another pass for each such window."""
_FETCHED = 100
_BY_NUMBER = {("Id",), ("CreationTime",)}

Key = tuple[float, ...]


class Matches:
    """`total` counts the matches before paging. It is known once a page has been read to its end."""

    def __init__(self, request: Request, options: Options, narrowing: Narrowing, queues: list[QueueData]) -> None:
        self.total = 0
        self._call = request.call
        self._options = options
        self._narrowing = narrowing
        self._filters = narrowing.filters
        self._queues = {queue.name: queue for queue in queues}
        self._is_by_number = not options.orders or options.orders[0].field.path in _BY_NUMBER
        self._is_descending = bool(options.orders) and options.orders[0].is_descending

    async def short_page(self) -> list[Shape] | None:
        """The fast path, where the engine does the paging and counting. None if it does not apply."""
        skip, end = self._options.skip, self._options.end
        offset = skip if len(self._queues) == 1 else 0
        if end is None or end - offset > _PAGE or not (self._is_by_number and self._narrowing.is_exact):
            return None
        items: list[ItemData] = []
        for queue in self._queues.values():
            find = Find(queue=queue.id, limit=end - offset, offset=offset, **self._filters)
            find.order = "newest" if self._is_descending else "oldest"
            page = await self._call(find)
            self.total += page.total
            items = sorted(items + page.items, key=attrgetter("number"), reverse=self._is_descending)[: find.limit]
        return [self._shape(item) for item in items[skip - offset :]]

    def long_page(self) -> AsyncIterator[Shape]:
        return self._walked() if self._is_by_number and not self._is_descending else self._sorted()

    async def _walked(self) -> AsyncIterator[Shape]:
        skip, end = self._options.skip, self._options.end
        async for shape in self._all():
            self.total += 1
            if end is None or self.total <= end:
                if self.total > skip:
                    yield shape
            elif self._narrowing.is_exact:
                counts = (CountItems(queue=queue.id, **self._filters) for queue in self._queues.values())
                self.total = sum([await self._call(count) for count in counts])
                return

    async def _sorted(self) -> AsyncIterator[Shape]:
        skip, end = self._options.skip, self._options.end
        passed, last = 0, None
        while True:
            window = await self._next_window(last)
            wanted = window[max(0, skip - passed) : None if end is None else end - passed]
            for start in range(0, len(wanted), _FETCHED):
                for shape in await self._fetched(wanted[start : start + _FETCHED]):
                    yield shape
            passed += len(window)
            if len(window) < _WINDOW or (end is not None and passed >= end):
                return
            last = window[-1][0]

    async def _next_window(self, after: Key | None) -> list[tuple[Key, int, str]]:
        window: list[tuple[Key, int, str]] = []
        self.total = 0
        async for shape in self._all():
            self.total += 1
            key = (*(_rank(order, shape) for order in self._options.orders), shape["Id"])
            if after is None or key > after:
                window.append((key, shape["Id"], shape["QueueDefinitionName"]))
                if len(window) == 2 * _WINDOW:
                    window = sorted(window)[:_WINDOW]
        return sorted(window)[:_WINDOW]

    async def _fetched(self, entries: list[tuple[Key, int, str]]) -> list[Shape]:
        """Fetches the items again, leaving out those that no longer match."""
        shapes: dict[int, Shape] = {}
        for name in {name for _, _, name in entries}:
            ids = [str(number) for _, number, its_queue in entries if its_queue == name]
            page = await self._call(Find(queue=self._queues[name].id, id=ids, limit=_FETCHED, all_attempts=True))
            shapes |= {item.number: self._shape(item) for item in page.items}
        found = (shapes[number] for _, number, _ in entries if number in shapes)
        return list(filter(self._options.condition.holds, found))

    async def _all(self) -> AsyncIterator[Shape]:
        """Every match of every queue, by number."""
        heads = []
        for walk in map(self._walk, self._queues.values()):
            if item := await anext(walk, None):
                heads.append((item.number, item, walk))
        heapq.heapify(heads)
        while heads:
            _, first, walk = heapq.heappop(heads)
            if self._options.condition.holds(shape := self._shape(first)):
                yield shape
            if item := await anext(walk, None):
                heapq.heappush(heads, (item.number, item, walk))

    async def _walk(self, queue: QueueData) -> AsyncIterator[ItemData]:
        after = 0
        while page := await self._call(Scan(queue=queue.id, after=after, **self._filters)):
            after = page[-1].number
            for item in page:
                yield item

    def _shape(self, item: ItemData) -> Shape:
        return item_shape(item, self._queues[item.queue], self._options.expand)


def _rank(order: Order, shape: Shape) -> float:
    """In OData a null is less than any value."""
    value = shape["Id"] if order.field.path in _BY_NUMBER else order.field.of(shape)
    rank: float = value.timestamp() if isinstance(value, datetime) else float("-inf") if value is None else value
    return -rank if order.is_descending else rank
