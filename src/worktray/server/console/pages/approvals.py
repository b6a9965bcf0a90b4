"""An approver's inbox. Everybody else sees there which groups are being waited for.

These pages never refresh themselves, because each button carries the version of the question shown beside it.
"""

from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from starlette.responses import Response

from worktray.model.attachments import FileInfo
from worktray.model.errors import Error, InvalidInput, ItemNotFound, NotAllowed, WrongStatus
from worktray.model.items import ItemData
from worktray.protocol.operations.attachments import ListFiles
from worktray.protocol.operations.items import GetItem
from worktray.protocol.operations.questions import Approve, ListAwaited, ListQuestions, Reject
from worktray.server.api.problems import NotAuthenticated
from worktray.server.console import answer_fields
from worktray.server.console.answer_fields import AnswerField
from worktray.server.console.formats import counted, cut
from worktray.server.console.forms import Form
from worktray.server.console.page_request import PageRequest

_PAGE = 10
_COUNT_UP_TO = 100
_DONE = {"approve": "Approved", "reject": "Rejected"}


class Card(NamedTuple):
    item: ItemData
    files: list[FileInfo]
    fields: list[AnswerField]


def _card(request: PageRequest, item: ItemData) -> Card:
    try:
        files = request.call(ListFiles.parse({"id": item.id}))
    except ItemNotFound:  # deleted just now
        files = []
    return Card(item, files, answer_fields.of_item(item))


def show(request: PageRequest, decided: str = "") -> Response:
    page = ListQuestions.parse({"mine": True, "limit": _PAGE + 1, "offset": request.query.get("offset") or 0})
    items = request.call(page)
    if page.offset and not items:  # the last ones of a later page have been decided
        return request.redirect("approvals", decided)
    awaited = request.call(ListAwaited(count_up_to=_COUNT_UP_TO))
    mine = [each.count for each in awaited if each.of in request.caller.in_queue(each.queue).groups]
    return request.page(
        "approvals.html",
        cards=[_card(request, item) for item in items[:_PAGE]],
        decided=decided,
        outcome_at=_place_of_outcome(request.form, items[:_PAGE]),
        changed=_changed_since_shown(request.form, items),
        count=counted(sum(mine), up_to=_COUNT_UP_TO if _COUNT_UP_TO in mine else None),
        awaited=awaited,
        queues={} if request.caller.is_approver else request.queues(),
        up_to=_COUNT_UP_TO,
        earlier=max(page.offset - _PAGE, 0) if page.offset else None,
        later=page.offset + _PAGE if len(items) > _PAGE else None,
    )


def _chosen(form: Form) -> list[str]:
    """The number and version of each item to decide on."""
    own = form.text("decision").partition(" ")[2]
    return [own] if own else form.texts("tick")


def _number(number_and_version: str) -> str:
    return number_and_version.partition(" ")[0]


def _place_of_outcome(form: Form, items: list[ItemData]) -> int:
    """How many cards stand above what a decision led to. It appears where its card was, and the page opens there."""
    chosen = _chosen(form)
    above = set(map(_number, takewhile(lambda card: card not in chosen, form.texts("card")))) if chosen else set()
    return sum(str(item.number) in above for item in items)


def _changed_since_shown(form: Form, items: list[ItemData]) -> set[int]:
    """The items that the person saw in another version. What they typed stays, so they must be told."""
    shown = {_number(card): card for card in form.texts("card")}
    return {
        item.number
        for item in items
        if item.question and shown.get(str(item.number)) not in (None, f"{item.number} {item.question.version}")
    }


def show_one(request: PageRequest) -> Response:
    return request.page("approval.html", card=_card(request, request.item()))


def decide(request: PageRequest) -> Response:
    """A card's button sends `approve 17 2`, for item 17 at version 2. The buttons below the cards send a bare word."""
    form = request.form
    action, _, own = form.text("decision").partition(" ")
    chosen = _chosen(form)
    if action not in _DONE or not chosen:
        raise InvalidInput("Tick the items first.")
    decided, refusals = [], []
    for each in chosen:
        number, _, version = each.partition(" ")
        try:
            decided.append(_decide_one(request, action, number, version, "" if own else form.text("note")))
        except NotAuthenticated:
            raise
        except (InvalidInput, ItemNotFound, NotAllowed, WrongStatus) as error:
            refusals.append((number, error))
    subject = cut(decided[0].name or f"item {decided[0].number}", 80) if len(decided) == 1 else counted(len(decided))
    notice = f"{_DONE[action]} {subject}."
    if not refusals:
        if "id" in request.parts:
            return request.redirect("approvals", notice)
        # No redirect, which would lose what is typed on the other cards.
        request.form = form if own else form.without("note")
        return show(request, notice)
    request.error = refusals[0][1] if own else _summary(request, notice if decided else "", refusals)
    return (show_one if "id" in request.parts else show)(request)


def _decide_one(request: PageRequest, action: str, number: str, version: str, shared_note: str) -> ItemData:
    note = request.form.text(f"note-{number}").strip() or shared_note.strip() or None
    arguments = {"id": number, "version": version, "note": note}
    if action == "reject":
        if note is None:
            raise InvalidInput("give a reason to reject it.", field=f"note-{number}")
        return request.change(Reject.parse(arguments))
    item = request.call(GetItem.parse({"id": number}))
    is_as_shown = item.question and str(item.question.version) == version
    value = answer_fields.read(request.form, item) if is_as_shown else None  # otherwise the engine refuses the version
    return request.change(Approve.parse(arguments | {"value": value}))


def _summary(request: PageRequest, notice: str, refusals: Sequence[tuple[str, Error]]) -> Error:
    lines = [f"{notice} Not decided: {counted(len(refusals))}.".strip()]
    for number, error in refusals:
        text = request.describe(error).text
        lines.append(text if text.startswith("Item ") else f"Item {number}: {text}")
    return WrongStatus("\n".join(lines))
