"""Sending a digest of events to mail or chat, through Apprise."""

from worktray.delivery import digest
from worktray.delivery.webhooks import TIMEOUT_SECONDS
from worktray.engine.notifications import addresses
from worktray.engine.notifications.outbox import Failure
from worktray.model.errors import InvalidInput
from worktray.model.parsing.json_text import decode


def send(address: str, bodies: list[str], console_url: str | None) -> Failure | None:
    try:
        service = addresses.apprise_service(address, look_up=True)
    except InvalidInput as error:
        return Failure(str(error).removeprefix("to: "))
    from apprise import Apprise

    title, text = digest.write([decode(body) for body in bodies], console_url)
    # Declared as plain text, it is escaped for a service that reads HTML or Markdown.
    if Apprise(service).notify(text, title, body_format="text", interpret_escapes=False, timeout=TIMEOUT_SECONDS):
        return None
    return Failure(f"{service.service_name} did not take the message. Check the address, its password and the network.")
