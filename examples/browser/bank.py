"""A tiny online bank on this machine, which has a bad day: it leaves two payments without an answer."""

import html
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

PAGE = """<!doctype html><title>Bank</title>
<form method="post" action="/pay">
  <label>Invoice <input name="invoice"></label> <label>Amount <input name="amount"></label> <button>Pay</button>
</form>
<form action="/statement"><label>Reference <input name="invoice"></label> <button>Search</button></form>
{}"""

statement: list[dict[str, str]] = []
"""Like a real bank, it pays an invoice as often as it is asked to."""
_mishaps = {"INV-2": "pays and hangs", "INV-3": "only hangs"}
_closing = threading.Event()


class _Pages(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        invoice = dict(parse_qsl(urlsplit(self.path).query)).get("invoice")
        rows = "".join(f"<li>{each['receipt']}</li>" for each in statement if each["invoice"] == invoice)
        self._show(f"<ul>{rows}</ul><h1>Payments of {html.escape(invoice)}</h1>" if invoice else "")

    def do_POST(self) -> None:
        payment = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        mishap = _mishaps.pop(payment["invoice"], None)
        receipt = f"R-{len(statement) + 1}"
        if mishap != "only hangs":
            statement.append(payment | {"receipt": receipt})
        if mishap:
            _closing.wait()
        else:
            self._show(f"<output>{receipt}</output>")

    def _show(self, content: str) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        self.wfile.write(PAGE.format(content).encode())

    def log_message(self, format: str, *arguments: object) -> None:
        pass


@contextmanager
def running() -> Iterator[str]:
    """Gives the bank's address."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Pages) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            _closing.set()
            server.shutdown()
