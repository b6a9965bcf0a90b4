import io
from contextlib import suppress

import psutil


def is_gone(process_or_id):
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(process_or_id) if isinstance(process_or_id, int) else process_or_id
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


def type_in(monkeypatch, content):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))


def held(cli, *options):
    item = cli.json("take", "invoices", *options)
    return item["id"], "--claim", item["claim"]
