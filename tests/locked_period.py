"""Runs the browser robot of docs/guides/evidence.md against a small bank, which refuses its payment.

`python -m tests.locked_period` takes docs/images/evidence.png anew.
"""

import os
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import worktray
from tests.support.needs import CHROMIUM_FLAGS, find_chromium
from tests.support.server import serve
from tests.test_docs import ROOT, steps
from worktray.engine.core.cipher import new_key

WIDTH = 720
_FRAME = """<!doctype html><meta charset="utf-8"><title>Bank</title><style>
body { margin: 0; background: #eef1f5; font: 17px sans-serif } main { padding: 16px 24px }
nav { padding: 12px 24px; background: #17375e; color: white } a { margin-left: 24px; color: white }
input, button { width: 110px; margin-right: 12px; padding: 6px; font: inherit }
[role=alert] { margin: 0 0 16px; padding: 12px; border: 1px solid #b3261e; background: #fde7e5; color: #8c1d18 }
</style><nav><b>Example Bank</b> %s</nav><main>%s</main>"""
_LINKS = '<a href="/transfer">Transfer</a> <a href="/statement">Statement</a>'
_LOGIN = """<form method="post"><label>User <input name="user"></label>
<label>Password <input name="password" type="password"></label> <button>Log in</button></form>"""
_TRANSFER = """<form method="post"><label>Reference <input value="INV-1042"></label>
<label>Amount <input value="980.00"></label> <button>Pay</button></form>"""
_PAGES = {
    ("GET", "/login"): ("", _LOGIN),
    ("POST", "/login"): (_LINKS, "Welcome"),
    ("GET", "/transfer"): (_LINKS, _TRANSFER),
    ("POST", "/transfer"): (_LINKS, f'<p role="alert"><b>Posting period 12 is locked.</b></p>{_TRANSFER}'),
}


class _Bank(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write((_FRAME % _PAGES.get((self.command, self.path), ("", ""))).encode())

    def do_POST(self):
        self.do_GET()

    def log_message(self, *_):
        pass


@contextmanager
def _bank():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Bank) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def fail_an_invoice(tray, url, folder, timeout_ms=200):
    (robot,) = (code for how, code, _ in steps(ROOT / "docs/guides/evidence.md") if how == "file: robot.py")
    for written, used in {
        "launch()": f"launch(executable_path={find_chromium()!r}, args={CHROMIUM_FLAGS})",
        "new_page(": f"new_page(viewport=dict(width={WIDTH}, height=180), ",
        '"status").inner_text()': f'"status").inner_text(timeout={timeout_ms})',
    }.items():
        robot = robot.replace(written, used)
    Path(folder, "robot.py").write_text(robot)
    item = tray.create_queue("invoices").add({"amount": "980.00"}, name="INV-1042")
    command = "run invoices robot.py:pay --session robot.py:bank --screenshots browser"
    with _bank() as address:
        tray.assets.set("bank-address", address, secret=False)
        tray.assets.set("bank-login", {"user": "robot-17", "password": "tiger-lily-7"}, queues="invoices")
        program = [sys.executable, "-m", "worktray", "--url", url, "--worker", "bank-robot", *command.split()]
        subprocess.run(program, cwd=folder, check=True)
    return item


def _take_picture(folder):
    from playwright.sync_api import sync_playwright

    os.environ["WORKTRAY_KEY"], url = new_key(), str(Path(folder, "work.db"))
    with worktray.connect(url) as tray:
        item = fail_an_invoice(tray, url, folder, timeout_ms=30_000)
    with serve(url) as server, sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=find_chromium(), args=CHROMIUM_FLAGS)
        page = chromium.new_page(base_url=server.url, viewport={"width": 820, "height": 1400})
        page.goto("./")
        page.get_by_label("Token").fill(server.token)
        page.keyboard.press("Enter")
        page.get_by_role("heading", name="Queues", exact=True).wait_for()
        page.goto(f"items/{item.number}")
        page.locator("#evidence img").evaluate("picture => picture.decode()")
        top, card = page.locator("h1").bounding_box()["y"] - 44, page.locator("#evidence").bounding_box()
        clip = {"x": 0, "y": top, "width": 820, "height": card["y"] + card["height"] + 12 - top}
        page.screenshot(path=ROOT / "docs/images/evidence.png", clip=clip)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        _take_picture(folder)
