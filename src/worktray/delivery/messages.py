"""Sending digests of events to mail or chat, so that nobody gets an event again because somebody else refused it."""

from collections import defaultdict
from collections.abc import Iterator

from worktray.delivery import digest
from worktray.engine.notifications import addresses
from worktray.engine.notifications.deliveries import Delivery, Failure, Recipients, Try
from worktray.model.errors import InvalidInput
from worktray.model.parsing.json_text import decode


def send(address: str, deliveries: list[Delivery], console_url: str | None) -> Iterator[Try]:
    """Sends one message for each step of the iterator."""
    try:
        service = addresses.apprise_service(address, look_up=True)
    except InvalidInput as error:
        yield Try([each.id for each in deliveries], Failure(str(error)))
        return
    from worktray.delivery import chat, mail

    send_message = mail.send if service.service_name == "E-Mail" else chat.send
    by_reached = defaultdict(list)
    for delivery in deliveries:
        by_reached[delivery.reached].append({"id": delivery.id, **decode(delivery.body)})
    for reached_before, events in by_reached.items():
        for piece in digest.write(events, console_url, service.body_maxlen):
            reached = Recipients(reached_before)
            failure = send_message(service, piece.subject, piece.text, reached)
            yield Try([event["id"] for event in piece.events], failure, reached)
            if failure and failure.retry_after:
                return
