"""Posting events, signed as Standard Webhooks defines it."""

from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from string import punctuation
from urllib.parse import quote, urlsplit

from standardwebhooks import Webhook

from worktray.delivery import web
from worktray.engine.notifications.deliveries import Delivery, Failure, Try
from worktray.protocol.http_format import Request


def send(address: str, secret: str, deliveries: list[Delivery]) -> Iterator[Try]:
    """Posts one event for each step of the iterator, until one fails."""
    with closing(web.Sender()) as sender:
        for delivery in deliveries:
            failure = _post(sender, address, secret, delivery)
            yield Try([delivery.id], failure)
            if failure:
                return


def _post(sender: web.Sender, address: str, secret: str, delivery: Delivery) -> Failure | None:
    now = datetime.now(UTC)
    headers = {
        "Content-Type": "application/json",
        "webhook-id": delivery.id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(secret).sign(delivery.id, now, delivery.body),
    }
    return web.failure_in(sender.send(Request("POST", _in_ascii(address), headers, delivery.body.encode())))


def _in_ascii(address: str) -> str:
    host = urlsplit(address).netloc.rpartition("@")[2]
    return quote(address.replace(host, host.encode("idna").decode(), 1), safe=punctuation)
