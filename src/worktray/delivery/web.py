"""HTTP requests to webhooks and chats. No failure quotes libcurl's error, which would reveal the address."""

import os
import time
from contextlib import closing
from urllib.parse import urlsplit

from worktray.client.backends.channel import Channel, NoAnswer, NotSent, TimedOut, Untrusted
from worktray.client.backends.network import Route
from worktray.engine.notifications import addresses
from worktray.engine.notifications.deliveries import Failure
from worktray.model.errors import InvalidInput
from worktray.model.limits import MIB
from worktray.protocol.http_format import Request

TIMEOUT_SECONDS = 15
UNTRUSTED = Failure("Its certificate is refused. For your company's own CA, set WORKTRAY_CA_FILE.")
NOT_CONNECTED = Failure("No connection could be made. Check the host's name and port.")
BROKEN = Failure("The connection broke before an answer came.")
_GONE = 410


def ca_file() -> str | None:
    return os.environ.get("WORKTRAY_CA_FILE")


class Sender:
    """Keeps a connection to each host until it is closed."""

    def __init__(self) -> None:
        self._channels: dict[tuple[str, str], Channel] = {}

    def close(self) -> None:
        for channel in self._channels.values():
            channel.close()

    def send(self, request: Request, verify: bool = True) -> Channel | Failure:
        """The request's target is a whole URL. Returns the channel that holds the answer, or why none came."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        try:
            channel = self._channel_to(request.target, verify)
            with closing(channel.transfer(request.target, request, None)) as steps:
                for _ in steps:
                    if sum(map(len, channel.body)) > MIB:  # the status is known, and the rest may be endless
                        break
                    if time.monotonic() > deadline:
                        raise TimedOut
        except InvalidInput as error:
            return Failure(str(error))
        except NotSent as error:
            return UNTRUSTED if isinstance(error, Untrusted) else NOT_CONNECTED
        except TimedOut:
            return Failure(f"It did not answer within {TIMEOUT_SECONDS} seconds.")
        except NoAnswer:
            return BROKEN
        return channel

    def _channel_to(self, url: str, verify: bool) -> Channel:
        parts = urlsplit(url)
        if (origin := (parts.scheme, parts.netloc)) not in self._channels:
            addresses.refuse_link_local(parts.hostname or "", look_up=True)
            self._channels[origin] = Channel(Route(url, ca_file(), verify))
        return self._channels[origin]


def failure_in(answer: Channel | Failure) -> Failure | None:
    if isinstance(answer, Failure):
        return answer
    if answer.status < 300:
        return None
    if answer.status < 400:
        return Failure(f"It answered {answer.status}, and redirects are not followed. Subscribe the final address.")
    return Failure(f"It answered {answer.status}.", answer.retry_after, is_final=answer.status == _GONE)
