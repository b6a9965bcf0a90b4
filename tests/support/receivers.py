"""A webhook receiver, a chat and a mail server on loopback, which can be told to misbehave."""

import asyncio
import email
import email.policy
import json
import ssl
import threading
from collections import deque
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.smtp import SMTP, AuthResult
from standardwebhooks import Webhook

HANG = "hang"


def server_tls(cert, key):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(cert, key)
    return context


class Hook(ThreadingHTTPServer):
    """Answers with the next of `answers`, or else with `usual`: a status, a status and headers, or HANG.

    Without a `secret`, it is a chat, and takes any JSON.
    """

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _HookRequest)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}/hooks/marker-in-the-address"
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
        body = self.rfile.read(int(self.headers["Content-Length"]))
        event = Webhook(hook.secret).verify(body, dict(self.headers)) if hook.secret else json.loads(body)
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
        self.refused_recipients, self.recipients = {}, []
        """The answer for each that it refuses; who got each of the mails."""

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address not in self.refused_recipients:
            envelope.rcpt_tos.append(address)
        return self.refused_recipients.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        if self.refuses:
            return "451 Try again later"
        self.mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        self.recipients.append(envelope.rcpt_tos)
        return "250 OK"


def _check_login(server, session, envelope, mechanism, login):
    return AuthResult(success=login.password == b"sesame", handled=False)


@contextmanager
def mail_server(mode="insecure", tls=None):
    """With `tls`, it wants a login."""
    mailbox, loop = Mailbox(), asyncio.new_event_loop()
    options = {"hostname": "localhost", "loop": loop, "tls_context": tls if mode == "starttls" else None}
    options |= {"auth_require_tls": mode != "ssl", "authenticator": _check_login}
    listening = loop.create_server(lambda: SMTP(mailbox, **options), "127.0.0.1", 0, ssl=tls if mode == "ssl" else None)
    server = loop.run_until_complete(listening)
    start, port = "mailtos://robot:sesame@" if tls else "mailto://", server.sockets[0].getsockname()[1]
    mailbox.url = f"{start}127.0.0.1:{port}?mode={mode}&from=tray@example.org&to=marker-team@example.org"
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield mailbox
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        server.close()
        loop.close()
