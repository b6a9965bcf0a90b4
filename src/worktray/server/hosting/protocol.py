"""uvicorn's HTTP protocol, plus two limits that it lacks: on the size of the headers, and on a client's silence."""

import time
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from worktray.model.limits import MIB


class Protocol(HttpToolsProtocol):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._head_bytes: int | None = None
        """The header bytes read so far, or None while no headers are being read."""
        self._progress_at = time.monotonic()
        """Partial headers do not count as progress, or a client could hold the connection by trickling bytes."""
        self._unsent = 0

    def on_message_begin(self) -> None:
        self._head_bytes, self._progress_at = 0, time.monotonic()
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._progress_at = time.monotonic()
        super().on_body(body)

    def resume_writing(self) -> None:
        self._progress_at = time.monotonic()
        super().resume_writing()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self._head_bytes is not None:
            self._head_bytes += len(data)
            if self._head_bytes > MIB:  # headers are read before authentication, so anybody could fill the memory
                self.send_400_response("The request's headers are over 1 MiB.")

    def close_if_silent(self, seconds: float) -> None:
        """Hangs up on a client that has kept the server waiting this long, to send a request or to read an answer."""
        # A TLS transport does not report the unsent bytes of the socket beneath it.
        unsent = 0 if self.scheme == "https" else self.transport.get_write_buffer_size()
        is_between_requests = self.timeout_keep_alive_task and not self.transport.is_closing()  # uvicorn times that
        if unsent != self._unsent or self._is_waiting_on_server():
            self._unsent, self._progress_at = unsent, time.monotonic()
        elif time.monotonic() > self._progress_at + seconds and not is_between_requests:
            self.transport.abort()

    def _is_waiting_on_server(self) -> bool:
        if not self.cycle or self.cycle.response_complete or self.flow.write_paused:
            return False
        return not self.cycle.more_body or self.flow.read_paused
