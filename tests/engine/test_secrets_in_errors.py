"""An exception often quotes what it was given."""

import traceback
from urllib.parse import quote

import pytest

from worktray import TooManyFailures
from worktray.protocol.operations.items import Add
from worktray.protocol.operations.tokens import CreateToken
from worktray.protocol.operations.work import Take


@pytest.mark.usefixtures("key")
def test_a_secret_that_an_error_quotes_is_not_stored(queue):
    item = queue.add(secret={"login": {"password": "tiger/lily é"}, "pin": 90417})

    def pay(item):
        password = item.secret["login"]["password"]
        raise OSError(f"{password} https://bank/?p={quote(password, safe='')} {item.secret} timed out")

    queue.process(pay)

    told = f"{item.refresh().error} {item.history()}"
    assert "[secret] timed out" in told.replace("}", "")
    assert not any(part in told for part in ("tiger", "lily", "90417"))


@pytest.mark.usefixtures("key")
def test_the_loop_neither_logs_nor_raises_a_secret_that_an_error_quotes(queue, caplog):
    queue.add(secret="tiger-lily")
    with pytest.raises(TooManyFailures) as raised:
        queue.process(lambda item: int(item.secret), max_failures=1)
    assert "[secret]" in caplog.text
    assert "tiger-lily" not in caplog.text + "".join(traceback.format_exception(raised.value))


@pytest.mark.usefixtures("key")
def test_no_variable_that_a_debugger_prints_shows_a_secret_or_a_token(tray, queue):
    add = Add.parse({"queue": queue.name, "name": "INV-1", "secret": "tiger-lily"})
    create = CreateToken.parse({"name": "pay", "role": "robot"})
    _, held, made = map(tray._link.call, (add, Take(queue=queue.name), create))
    printed = repr([add, held, create, made])
    assert (held.secret, printed.count("name='INV-1'")) == ("tiger-lily", 2)
    assert "tiger-lily" not in printed
    assert made.token not in printed


@pytest.mark.usefixtures("key")
def test_a_short_secret_is_hidden_where_it_stands_alone(queue):
    queue.add(secret={"check digits": 737, "suffix": ""})
    assert queue.take().fail("cvv=737 was refused for order 17370").error == "cvv=[secret] was refused for order 17370"
