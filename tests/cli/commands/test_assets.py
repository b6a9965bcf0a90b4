import io
from pathlib import Path

import pytest

from worktray.engine.core.cipher import new_key

pytestmark = [pytest.mark.on("sqlite"), pytest.mark.usefixtures("key", "queue")]


@pytest.fixture
def pipe(monkeypatch):
    return lambda text: monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))


def test_a_login_is_set_changed_and_read(cli, pipe):
    pipe("robot1\r\ntiger-lily-7\r\n")
    assert (
        "no queue 'invoice' yet"
        in cli("asset", "set", "erp", "--queue=invoice", "--field=user", "--field=password").err
    )
    pipe(" 0042\n")
    assert "for invoices." in cli("asset", "set", "erp", "--field", "password", "--queue", "invoices").out
    assert cli.json("asset", "get", "erp") == {"user": "robot1", "password": " 0042"}
    assert cli("asset", "get", "erp", "--field", "password").out == " 0042\n"
    assert "(secret) user, password" in cli("asset", "list").out
    cli("asset", "delete", "erp")
    assert cli.json("asset", "list") == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_what_is_json_and_what_is_text(cli, tray, encoding):
    for text, options, value in [
        ('{"ü": 1}\r\n', [], {"ü": 1}),
        ("1e5", [], "1e5"),
        ("[not json", ["--text"], "[not json"),
        ("42", ["--no-secret"], 42),
        ("a\nb\n", ["--no-secret"], "a\nb"),
    ]:
        Path("value").write_bytes(text.encode(encoding))
        cli("asset", "set", "a", "--queue", "invoices", "--file", "value", *options)
        assert tray.assets.get("a") == value


def test_a_refusal_never_quotes_the_value(cli, tray, pipe):
    for text, more, message in [
        ("", ["tiger"], "can see a command's arguments"),
        ("\n", [], "is empty"),
        ("{tiger", [], "use --text"),
        ("tiger" * 200_000, [], "64 KiB"),
        ("tiger", ["--field=a", "--field=b"], "one line for each"),
    ]:
        pipe(text)
        refusal = cli.refused("asset", "set", "a", "--queue", "invoices", *more)
        assert (message in refusal, "tiger" in refusal) == (True, False)
    assert tray.assets.list() == []


def test_rotating_the_key(cli, tray, key, monkeypatch):
    tray.assets.set("erp", "tiger-lily-7", queues="invoices")
    monkeypatch.setenv("WORKTRAY_KEY", f"{new_key()},{key}")
    assert "Encrypted 1 secret again." in cli("key", "--rotate").out
