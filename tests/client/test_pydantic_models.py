"""A Pydantic model is accepted wherever a dataclass is."""

from datetime import date
from decimal import Decimal

import pytest
from pydantic import BaseModel, ConfigDict, Field, HttpUrl, SecretStr

from worktray import InvalidInput, WrongMessageType


class Invoice(BaseModel):
    model_config = ConfigDict(strict=True)
    due: date = Field(alias="dueDate")
    amount: Decimal
    scan: HttpUrl


class Login(BaseModel):
    password: SecretStr


class Reading(BaseModel):
    value: float


INVOICE = Invoice(dueDate=date(2027, 1, 31), amount=Decimal("10.10"), scan=HttpUrl("https://example.com/7"))
AS_JSON = {"dueDate": "2027-01-31", "amount": "10.10", "scan": "https://example.com/7"}


def test_it_can_be_a_payload_or_a_part_of_a_result(queue):
    queue.add(INVOICE)
    queue.process(lambda item: {"copies": [INVOICE]})
    assert [(item.payload, item.result) for item in queue.scan()] == [(AS_JSON, {"copies": [AS_JSON]})]


def test_a_message_comes_back_as_the_model(tray):
    with tray.start_workflow() as flow:
        flow.create_mailbox("inbox")
        flow.send("inbox", INVOICE)
        assert flow.receive("inbox", type=Invoice).body == INVOICE


@pytest.mark.on("sqlite")
def test_a_message_that_does_not_fit_the_model_stays(tray):
    with tray.start_workflow() as flow:
        flow.create_mailbox("inbox")
        flow.send("inbox", {"amount": 1}, type="Invoice")
        with pytest.raises(WrongMessageType, match="dueDate"):
            flow.receive("inbox", type=Invoice)
        assert flow.receive("inbox").body == {"amount": 1}


@pytest.mark.on("sqlite")
@pytest.mark.parametrize(("model", "cause"), [(Login(password="x"), "SecretStr"), (Reading(value="nan"), "NaN")])
def test_a_value_that_the_model_would_lose_is_refused(queue, model, cause):
    with pytest.raises(InvalidInput, match=cause):
        queue.add(model)
