"""Posting events, signed as Standard Webhooks defines it."""

import os
import ssl
from datetime import UTC, datetime
from typing import Any, Self
from urllib.parse import unquote

import urllib3
from standardwebhooks import Webhook
from urllib3.exceptions import HTTPError, InvalidHeader, NewConnectionError, SSLError
from urllib3.exceptions import TimeoutError as NoAnswerInTime

from worktray.client.backends import network
from worktray.engine.notifications import addresses
from worktray.engine.notifications.outbox import Delivery, Failure
from worktray.model.errors import InvalidInput

TIMEOUT_SECONDS = 15
_GONE = 410
_SMALL_ANSWER = 65_536


class Receiver:
    def __init__(self, address: str, secret: str) -> None:
        self._address, self._signer = address, Webhook(secret)
        self._pools: urllib3.PoolManager | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pools:
            self._pools.clear()

    def post(self, delivery: Delivery) -> Failure | None:
        """Returns None on success. A failure never quotes the library's error, which would reveal the address."""
        try:
            answer = self._request(delivery)
        except InvalidInput as error:
            return Failure(str(error))
        except NewConnectionError:
            return Failure("No connection could be made. Check the host's name and port.")
        except NoAnswerInTime:
            return Failure(f"It did not answer within {TIMEOUT_SECONDS} seconds.")
        except (SSLError, ssl.SSLError):
            return Failure("Its certificate is refused. For your company's own CA, set WORKTRAY_CA_FILE.")
        except (HTTPError, OSError):
            return Failure("The connection broke before an answer came.")
        if answer.status < 300:
            return None
        if answer.status < 400:
            return Failure(f"It answered {answer.status}, and redirects are not followed. Subscribe the final address.")
        return Failure(f"It answered {answer.status}.", _retry_after(answer), is_final=answer.status == _GONE)

    def _request(self, delivery: Delivery) -> urllib3.BaseHTTPResponse:
        url, now = urllib3.util.parse_url(self._address), datetime.now(UTC)
        self._pools = self._pools or self._connect(url)
        headers = urllib3.make_headers(user_agent="worktray", basic_auth=url.auth and unquote(url.auth)) | {
            "Content-Type": "application/json",
            "webhook-id": delivery.id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(delivery.id, now, delivery.body),
        }
        answer = self._pools.request(
            "POST",
            url._replace(auth=None).url,
            body=delivery.body.encode(),
            headers=headers,
            redirect=False,
            preload_content=False,
        )
        # Only the status counts. A small body is read so that the connection can carry the next event.
        if answer.length_remaining is not None and answer.length_remaining <= _SMALL_ANSWER:
            answer.drain_conn()
        else:
            answer.close()
        answer.release_conn()
        return answer

    def _connect(self, url: urllib3.util.Url) -> urllib3.PoolManager:
        addresses.refuse_link_local(url.host or "", look_up=True)
        options: dict[str, Any] = {"retries": False, "timeout": urllib3.Timeout(total=TIMEOUT_SECONDS)}
        if url.scheme == "https":
            options["ssl_context"] = network.tls_context(os.environ.get("WORKTRAY_CA_FILE"))
        return network.pool_manager(network.proxy_for(self._address), **options)


def _retry_after(answer: urllib3.BaseHTTPResponse) -> float:
    try:
        return urllib3.Retry().get_retry_after(answer) or 0
    except InvalidHeader:
        return 0
