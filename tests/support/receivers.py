"""A webhook receiver and a mail server on loopback, which can be told to misbehave."""

import asyncio
import email
import email.policy
import threading
from collections import deque
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.smtp import SMTP
from standardwebhooks import Webhook

HANG = "hang"


class Hook(ThreadingHTTPServer):
    """Answers with the next of `answers`, or else with `usual`: a status, a status and headers, or HANG."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _HookRequest)
        self.url = f"http://127.0.0.1:{self.server_port}/hooks/marker-in-the-address"
        self.secret, self.answers, self.usual = None, deque(), 204
        self.requests, self.accepted = [], []
        """Each request's path and id; the verified events that got a 2xx, each with its `id`."""
        self.let_go = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.let_go.set()
        self.shutdown()
        self.server_close()


class _HookRequest(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        hook = self.server
        event = Webhook(hook.secret).verify(self.rfile.read(int(self.headers["Content-Length"])), dict(self.headers))
        answer = hook.answers.popleft() if hook.answers else hook.usual
        hook.requests.append((self.path, self.headers["webhook-id"]))
        if answer == HANG:
            hook.let_go.wait()
            self.close_connection = True
            return
        status, headers = answer if isinstance(answer, tuple) else (answer, {})
        if status < 300:
            hook.accepted.append(event | {"id": self.headers["webhook-id"]})
        self.send_response(status)
        for name, value in {"Content-Length": "0", **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


class Mailbox:
    def __init__(self):
        self.mails, self.refuses = [], False

    async def handle_DATA(self, server, session, envelope):
        if self.refuses:
            return "451 Try again later"
        self.mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"


@contextmanager
def mail_server():
    mailbox, loop = Mailbox(), asyncio.new_event_loop()
    server = loop.run_until_complete(
        loop.create_server(lambda: SMTP(mailbox, hostname="localhost", loop=loop), "127.0.0.1", 0)
    )
    mailbox.url = (
        f"mailto://127.0.0.1:{server.sockets[0].getsockname()[1]}?from=tray@example.org&to=marker-team@example.org"
    )
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield mailbox
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        server.close()
        loop.close()
