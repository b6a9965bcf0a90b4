"""Sending a message through Apprise, to a chat or any other service that is not mail.

Apprise reports only whether a message arrived, and trusts its own list of CAs. So while it sends for worktray, its HTTP
requests go through `web.Sender`, like those of webhooks.
"""

import re
from contextlib import closing
from contextvars import ContextVar
from io import BytesIO
from typing import Any

import requests
from apprise import Apprise, NotifyBase, OverflowMode
from requests.adapters import BaseAdapter

from worktray.delivery import web
from worktray.engine.notifications.deliveries import Failure, Recipients
from worktray.protocol.http_format import Request

# Some chats render markup even in plain text, so markup characters are replaced with look-alikes.
_LOOK_ALIKES = dict(zip("<>[]*~`_|", "\u2039\u203a\uff3b\uff3d\u2217\u223c'\uff3f\u2223", strict=True))
_LINK_OR_MARKUP = re.compile(r"https?://[\w:/.%~-]+|[<>[\]*~`|]|\b_|_\b")
_LEFT_TO_LIBCURL = {"accept-encoding", "connection", "content-length", "transfer-encoding"}


def send(service: NotifyBase, title: str, text: str, reached: Recipients) -> Failure | None:
    """Sends to the channels that are not among `reached`, and adds each that takes the message."""
    title, text = (
        _LINK_OR_MARKUP.sub(lambda found: _LOOK_ALIKES.get(found[0], found[0]), each) for each in (title, text)
    )
    service.overflow_mode = OverflowMode.TRUNCATE  # the digest is in pieces already
    _track_channels(service, reached)
    with closing(_Adapter()) as adapter:
        token = _ADAPTER.set(adapter)
        try:
            # Declared as plain text, it is escaped for a service that needs HTML or Markdown.
            options: dict[str, Any] = {"body_format": "text", "interpret_escapes": False}
            if Apprise(service).notify(text, title, timeout=web.TIMEOUT_SECONDS + 5, **options):
                return None
        finally:
            _ADAPTER.reset(token)
    return adapter.failure or Failure(f"{service.service_name} did not take the message. Check the address.")


def _track_channels(service: Any, reached: Recipients) -> None:
    """Replaces the service's record of which channels got the message, because Apprise forgets it after each call."""

    def mark_delivered(key: object, per_message: bool = False) -> None:
        if key is None or isinstance(key, str | int | tuple):  # any other key is Apprise's mark for the whole message
            reached.add(key)

    service.is_delivered = lambda key, per_message=False: key in reached
    service.mark_delivered = mark_delivered


class _Adapter(BaseAdapter):
    """Carries the requests of one message, and keeps the cause of the last that failed."""

    def __init__(self) -> None:
        self.failure: Failure | None = None
        self._sender, self._has_stopped = web.Sender(), False

    def send(self, request: Any, *_: Any, **options: Any) -> requests.Response:
        if self._has_stopped:
            raise requests.ConnectionError
        body = request.body.encode() if isinstance(request.body, str) else request.body or b""
        headers = {name: value for name, value in request.headers.items() if name.lower() not in _LEFT_TO_LIBCURL}
        answer = self._sender.send(
            Request(request.method, request.url, headers, body), options.get("verify") is not False
        )
        self.failure = web.failure_in(answer) or self.failure
        # Otherwise a service would wait for each of its channels in turn, or sleep through the pause that is asked for.
        if isinstance(answer, Failure) or (answer.retry_after and answer.status >= 400):
            self._has_stopped = True
            raise requests.ConnectionError
        response = requests.Response()
        response.request, response.url, response.status_code = request, request.url, answer.status
        response.raw = BytesIO(b"".join(answer.body))
        for name, _colon, value in (line.decode("latin-1").partition(":") for line in answer.head[1:-1]):
            response.headers[name] = value.strip()
        return response

    def close(self) -> None:
        self._sender.close()


# Apprise makes a new session for each request, so the class is patched. Outside `send`, it acts as before.
_ADAPTER: ContextVar[_Adapter | None] = ContextVar("worktray chat adapter", default=None)
_usual_adapter = requests.Session.get_adapter
requests.Session.get_adapter = lambda self, url: _ADAPTER.get() or _usual_adapter(self, url)  # type: ignore[method-assign]
