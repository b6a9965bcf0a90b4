import io


def type_in(monkeypatch, content):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))


def held(cli, *options):
    item = cli.json("take", "invoices", *options)
    return item["id"], "--claim", item["claim"]
