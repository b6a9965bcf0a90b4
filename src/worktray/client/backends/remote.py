"""A backend that sends each operation to a server."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from copy import copy
from functools import lru_cache, partial
from itertools import chain
from typing import IO, Any
from urllib.parse import quote

import msgspec
from msgspec import structs

from worktray.client.backends.channel import NoAnswer, NotSent
from worktray.client.backends.connections import Connections, Response
from worktray.client.backends.resending import Outage, check_server
from worktray.client.blocking import off_loop, resolved
from worktray.model import limits
from worktray.model.errors import Error, NotAllowed, Unavailable, unavailable
from worktray.model.ids import new_claim, new_id
from worktray.model.items import ImportedItem
from worktray.protocol import wire
from worktray.protocol.http_format import (
    BACKUP_PATH,
    KEY_HEADER,
    TOGETHER_PATH,
    WORKER_HEADER,
    AnswerPart,
    CallPart,
    Request,
    request_for,
)
from worktray.protocol.operations.base import Answer, Operation
from worktray.protocol.operations.items import AddMany
from worktray.protocol.operations.uploads import DiscardUpload, UploadPart

POLL_SECONDS = 45
"""The longest poll. Many proxies give up after a minute."""
PART_BYTES = 16 * limits.MIB
_TOGETHER_BYTES = limits.MIB // 2  # nginx takes 1 MiB by default

_quoted = lru_cache(maxsize=16)(partial(quote, safe=":"))


class RemoteBackend:
    def __init__(self, url: str, token: str | None, ca_file: str | None, timeout: float) -> None:
        token = (token or "").strip()
        if not (token.isascii() and token.isprintable()):
            raise NotAllowed("The token has invalid characters. Copy it again.")
        self._headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
        self._timeout = timeout
        self._connections = Connections(url, ca_file)
        check_server(self._connections, timeout)

    def call(self, operation: Operation[Answer], worker: str) -> Answer:
        answer: Answer = (
            self._add_many(operation, worker) if isinstance(operation, AddMany) else self._send(operation, worker)
        )
        return answer

    def _headers_of(self, worker: str) -> dict[str, str]:
        return {**self._headers, WORKER_HEADER: _quoted(worker)}

    def _send(self, operation: Operation[Any], worker: str) -> Any:
        headers = self._headers_of(worker)
        if not operation.is_repeatable():
            headers[KEY_HEADER] = new_claim()
        outage, wait = Outage(self._connections, self._timeout, operation.writes), _poll_seconds(operation)
        while not (response := outage.send(request_for(_waiting(operation, wait), headers), wait)):
            wait = 0  # the outage has used up an unknown part of the wait
        return self._read(operation.answer_type, response, operation.writes)

    def call_together(self, operations: Sequence[Operation[Any]], worker: str) -> list[Any]:
        outcomes: list[Any] = []
        for parts in _in_lists(map(_encoded_part, operations), _TOGETHER_BYTES):
            some = operations[len(outcomes) : len(outcomes) + len(parts)]
            try:
                outcomes += self._send_together(some, parts, worker) if some[1:] else [self._send(some[0], worker)]
            except Error as error:
                outcomes += [copy(error) for _ in some[1:]] + [error]
        return outcomes

    def _send_together(self, operations: Sequence[Operation[Any]], parts: list[bytes], worker: str) -> list[Any]:
        request = Request("POST", TOGETHER_PATH, self._headers_of(worker), _json_list(parts))
        outage = Outage(self._connections, self._timeout, writes=True)
        while not (response := outage.send(request)):
            pass
        outcomes = []
        for operation, part in zip(operations, self._read(list[AnswerPart], response, True), strict=True):
            try:
                answer = Response(part.status, bytes(part.body))
                if answer.status >= 300:
                    outage.refused(answer)
                outcomes.append(self._read(operation.answer_type, answer, True))
            except Error as error:
                outcomes.append(error)
        return outcomes

    def watch(self, operation: Operation[Any], worker: str) -> bool:
        """Waits for the answer's first byte, and does not read it. The call that follows will report any error."""
        import asyncio

        from worktray.client.awaiting.bridge import within

        wait = _poll_seconds(operation)
        request = request_for(_waiting(operation, wait), self._headers_of(worker))
        with suppress(NotSent, NoAnswer, OSError), off_loop(self._connections.send_only)(request) as sent:
            resolved(within(wait, asyncio.get_running_loop().sock_recv(sent, 1)))
        return True

    def _read(self, kind: Any, response: Response, writes: bool) -> Any:
        if kind is bytes:
            return response.body
        try:
            return wire.decoder(kind).decode(b"null" if response.status == 204 else response.body)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise Unavailable(
                f"The answer from {self._connections.url} cannot be read: {error}. "
                "Check any proxy on the way, and that both sides have the same version of worktray.",
                writes,
            ) from None

    def _add_many(self, operation: AddMany, worker: str) -> Any:
        """Sends the items as JSON, or as an upload if they are too many for one request."""
        parts = _parts(operation.items)
        first, second = next(parts), next(parts, None)
        if second is None:
            return self._send(structs.replace(operation, items=first), worker)
        upload, is_reachable = new_id(), True
        try:
            count = self._upload(operation.queue, upload, chain([first, second], parts), worker)
            return self._send(structs.replace(operation, items=(), upload=upload, parts=count), worker)
        except Unavailable:
            is_reachable = False
            raise
        finally:
            if is_reachable:  # a dry run or a refused add leaves the parts behind
                with suppress(Error):
                    self._send(DiscardUpload(queue=operation.queue, upload=upload), worker)

    def _upload(self, queue: str, upload: str, parts: Iterator[Any], worker: str) -> int:
        count = 0
        try:
            for items in parts:
                self._send(UploadPart(queue=queue, upload=upload, part=count, items=items), worker)
                count += 1
        except Unavailable as error:  # parts alone add nothing
            raise unavailable(str(error), outcome_unknown=False) from None
        return count

    def copy_to(self, url: str, worker: str, move_id: str | None = None) -> None:
        import tempfile
        from pathlib import Path

        from worktray.client.backends.local import LocalBackend

        outage = Outage(self._connections, self._timeout, writes=False)
        request = Request("GET", f"{BACKUP_PATH}?move={move_id}" if move_id else BACKUP_PATH, self._headers_of(worker))
        with tempfile.TemporaryDirectory(prefix="worktray-") as folder:
            path, response = Path(folder, "backup.db"), None
            while response is None:
                with path.open("wb") as file:
                    response = outage.send(request, None, partial(_write, file))
            with closing(LocalBackend(str(path), False, self._timeout)) as backup:
                backup.copy_to(url, worker, move_id)

    def close(self) -> None:
        self._connections.close()


def _poll_seconds(operation: Operation[Any]) -> float:
    return POLL_SECONDS if (wait := operation.max_wait()) is None else min(wait, POLL_SECONDS)


def _waiting(operation: Any, wait: float) -> Any:
    return operation if operation.max_wait() == wait else structs.replace(operation, wait=wait)


def _write(file: IO[bytes], piece: bytes) -> None:
    try:
        file.write(piece)
    except OSError as error:  # not a connection error, so resending would not help
        raise Unavailable(f"Cannot write the copy to {file.name}: {error}.") from None


def _encoded_part(operation: Operation[Any]) -> bytes:
    request, key = request_for(operation, {}), None if operation.is_repeatable() else new_claim()
    return wire.encode(CallPart(request.method, request.target, msgspec.Raw(request.body), key))


def _parts(items: Collection[ImportedItem]) -> Iterator[Any]:
    return (msgspec.Raw(_json_list(part)) for part in _in_lists(map(wire.encode, items), PART_BYTES))


def _json_list(encoded: list[bytes]) -> bytes:
    return b"[%b]" % b",".join(encoded)


def _in_lists(values: Iterable[bytes], most_bytes: int) -> Iterator[list[bytes]]:
    """Splits the values into lists of up to `most_bytes`, or of one larger value. Yields at least one list."""
    part: list[bytes] = []
    size = 0
    for encoded in values:
        size += len(encoded)
        if size > most_bytes and part:
            yield part
            part, size = [], len(encoded)
        part.append(encoded)
    yield part
