"""Sending a digest of events to mail or chat, through Apprise."""

import re

from worktray.delivery import digest
from worktray.delivery.web import TIMEOUT_SECONDS
from worktray.engine.notifications import addresses
from worktray.engine.notifications.deliveries import Failure
from worktray.model.errors import InvalidInput
from worktray.model.parsing.json_text import decode

_FULL_PIECES = 4  # Apprise pauses between a message's pieces, and all must be sent within the timeout
# Some chats render markup even in plain text, so markup characters are replaced with look-alikes.
_LOOK_ALIKES = dict(zip("<>[]*~`_|", "\u2039\u203a\uff3b\uff3d\u2217\u223c'\uff3f\u2223", strict=True))
_LINK_OR_MARKUP = re.compile(r"https?://[\w:/.%~-]+|[<>[\]*~`|]|\b_|_\b")


def send(address: str, bodies: list[str], console_url: str | None) -> Failure | None:
    try:
        service = addresses.apprise_service(address, look_up=True)
    except InvalidInput as error:
        return Failure(str(error))
    from apprise import Apprise, OverflowMode

    title, text = digest.write([decode(body) for body in bodies], console_url)
    if service.service_name != "E-Mail":
        title, text = (
            _LINK_OR_MARKUP.sub(lambda found: _LOOK_ALIKES.get(found[0], found[0]), each) for each in (title, text)
        )
    if service.overflow_mode == OverflowMode.UPSTREAM:  # a chat would refuse a long message, and each later try too
        service.overflow_mode = OverflowMode.SPLIT
        if len(text) > (room := _FULL_PIECES * service.body_maxlen):
            text = f"{text[:room]}… The console has the rest."
    # Declared as plain text, it is escaped for a service that needs HTML or Markdown.
    if Apprise(service).notify(text, title, body_format="text", interpret_escapes=False, timeout=TIMEOUT_SECONDS):
        return None
    return Failure(f"{service.service_name} did not take the message. Check the address, its password and the network.")
