from datetime import UTC, datetime, timedelta

import pytest

from tests.cli.helpers import type_in


@pytest.mark.on("sqlite")
def test_a_value_is_json_or_else_text(cli, queue):
    for text, value in [
        ("7", 7),
        ("007", "007"),
        ('"7"', "7"),
        ("NaN", "NaN"),
        ("@a b", "@a b"),
        ("[1]", [1]),
        ("", ""),
    ]:
        assert cli.json("add", "invoices", text)["payload"] == value
    assert queue.count() == 7


@pytest.mark.on("sqlite")
def test_a_value_may_come_from_standard_input(cli, queue, monkeypatch):
    type_in(monkeypatch, '\ufeff{"city": "Łódź"}\r\n'.encode())
    assert cli.json("add", "invoices", "-")["payload"] == {"city": "Łódź"}


@pytest.mark.on("sqlite")
def test_a_value_that_cannot_be_stored_is_refused(cli, queue, monkeypatch):
    for content, cause in [(b"\xff", "not UTF-8"), (b"x" * 17_000_000, "limit"), (b'{"a": NaN}', "malformed")]:
        type_in(monkeypatch, content)
        assert cause in cli.refused("add", "invoices", "-", status=2)
    assert "surrogate" in cli.refused("add", "invoices", "\udcff")
    assert "NUL" in cli.refused("add", "invoices", r'"\u0000"')
    assert queue.count() == 0


@pytest.mark.on("sqlite")
def test_a_time_is_a_moment_or_a_span_from_now(cli, queue):
    def deadline(text):
        return datetime.fromisoformat(cli.json("add", "invoices", "--deadline", text)["deadline"])

    assert deadline("2027-02-28T10:00Z") == datetime(2027, 2, 28, 10, tzinfo=UTC)
    assert deadline("28.02.2027 10:00:00") == datetime(2027, 2, 28, 10).astimezone()
    assert abs(deadline("90m") - datetime.now(UTC) - timedelta(minutes=90)) < timedelta(minutes=1)
    assert abs(deadline("-2d") - datetime.now(UTC) + timedelta(days=2)) < timedelta(minutes=1)
    assert deadline("2027-02-28") == datetime(2027, 2, 28, 23, 59, 59, 999_999).astimezone()
    deadline("9999-12-31")
    assert "9999-12-31" in cli("list", "invoices").out
