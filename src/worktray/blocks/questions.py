"""Blocks for questions and steps. They are worktray's own, and work on tasks and work items alike."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any, Unpack
from uuid import UUID

from msgspec import DecodeError, to_builtins

from worktray.blocks.inputs import filled
from worktray.blocks.levels import Levels, Outputs, block
from worktray.blocks.session import Session
from worktray.client.held_item import HeldItem
from worktray.client.item import Item
from worktray.model.errors import InvalidInput, NotHolder
from worktray.model.parsing.json_text import decode
from worktray.model.parsing.times import DurationLike
from worktray.model.progress import Answer


class GotAnswer(Outputs, kw_only=True):
    found: bool = False
    value: Any = None
    by: str = ""
    at: datetime | None = None
    note: str = ""


class GotQuestion(Outputs, kw_only=True):
    found: bool = False
    name: str = ""
    text: str = ""
    version: int = 0
    earlier: Any = None
    other_values: Any = None


class RanOnce(Outputs, kw_only=True):
    result: Any = None


class QuestionBlocks(Session):
    @block(id="item_id")
    def ask_approval(
        self,
        item_id: str | UUID,
        name: str,
        text: str,
        *,
        of: str,
        form: Any = None,
        timeout: DurationLike | None = None,
        **levels: Unpack[Levels],
    ) -> Outputs:
        """Postpones a held item until a member of the group `of` approves it. `form` is a JSON Schema."""
        self._with_held(item_id, lambda item: item.ask_approval(name, text, of=of, form=_schema(form), timeout=timeout))
        return Outputs()

    @block(id="item_id")
    def ask_for_answer(
        self,
        item_id: str | UUID,
        name: str,
        *,
        form: Any = None,
        timeout: DurationLike | None = None,
        default: Any = None,
        **levels: Unpack[Levels],
    ) -> Outputs:
        """Postpones a held item until the message `name` is answered. At the timeout it gets `default`, or fails."""
        options = filled(form=_schema(form), timeout=timeout, default=default)
        self._with_held(item_id, lambda item: item.ask(name, **options))
        return Outputs()

    @block(id="item_id")
    def get_question(self, item_id: str | UUID, **levels: Unpack[Levels]) -> GotQuestion:
        """Reads what an item waits for. Outputs: `found`, `name`, `text`, `version`, `earlier`, `other_values`."""
        asked = self.tray.item(item_id).question
        if asked is None:
            return GotQuestion()
        earlier, other_values = to_builtins((asked.earlier, asked.other_values), enc_hook=float)
        return GotQuestion(
            found=True,
            name=asked.name,
            text=asked.text or "",
            version=asked.version,
            earlier=earlier,
            other_values=other_values,
        )

    @block(id="item_id")
    def get_approval(self, item_id: str | UUID, name: str, **levels: Unpack[Levels]) -> GotAnswer:
        """Reads an item's approval. Outputs: `found`, which means approved, `value`, `by`, `at`, `note`."""
        return _got(self._item(item_id).approvals.get(name))

    @block(id="item_id")
    def get_answer(self, item_id: str | UUID, name: str, **levels: Unpack[Levels]) -> GotAnswer:
        """Reads the answer to a message that an item has asked for. Outputs: `found`, `value`, `by`, `at`, `note`."""
        return _got(self._item(item_id).answers.get(name))

    @block(id="item_id")
    def send_answer(
        self, item_id: str | UUID, name: str, value: Any, *, note: str | None = None, **levels: Unpack[Levels]
    ) -> Outputs:
        """Answers an item's message `name`. An answer that comes early is kept until the item asks."""
        self.tray.item(item_id).answer(name, value, note=note)
        return Outputs()

    @block(id="item_id")
    def approve_item(
        self,
        item_id: str | UUID,
        *,
        value: Any = None,
        note: str | None = None,
        version: int | None = None,
        **levels: Unpack[Levels],
    ) -> Outputs:
        """Gives the approval that an item waits for. One that asks again needs the `version` from `get_question`."""
        self.tray.item(item_id).approve(value, note=note, version=version or None)
        return Outputs()

    @block(id="item_id")
    def reject_item(
        self, item_id: str | UUID, note: str, *, version: int | None = None, **levels: Unpack[Levels]
    ) -> Outputs:
        """Refuses the approval that an item waits for, for the reason in `note`."""
        self.tray.item(item_id).reject(note, version=version or None)
        return Outputs()

    @block(id="item_id")
    def run_once(
        self, item_id: str | UUID, name: str, work: Any, *arguments: Any, check: Any = None, **levels: Unpack[Levels]
    ) -> RanOnce:
        """Runs `work` as the step `name` of a held item, unless that step is already done. Outputs: `result`.

        `work` is a function, or in Robot Framework the name of a keyword. If it fails with `NotDone` or
        `BusinessError`, the step is not done. Any other failure leaves it open. In a retry, `check` then gets the same
        arguments, and returns the step's result or fails with `NotDone`.
        """

        def once(item: HeldItem) -> Any:
            look = None if check is None else self._with_arguments(item, check, arguments)
            return item.once(name, self._with_arguments(item, work, arguments), check=look)

        return self._run_step(item_id, once)

    @block(id="item_id")
    def remember(self, item_id: str | UUID, name: str, work: Any, *arguments: Any, **levels: Unpack[Levels]) -> RanOnce:
        """Like `run_once`, for work that is safe to repeat. A correction drops its result. Outputs: `result`."""
        return self._run_step(item_id, lambda item: item.remember(name, self._with_arguments(item, work, arguments)))

    def _run_step(self, item_id: str | UUID, step: Callable[[HeldItem], Any]) -> RanOnce:
        return RanOnce(result=self._with_held(item_id, step))

    def _with_arguments(self, item: HeldItem, work: Any, arguments: tuple[Any, ...]) -> Any:
        return partial(work, *arguments) if callable(work) else work

    def _item(self, item_id: str | UUID) -> Item:
        hold = self._holds.find(item_id)
        return hold.item if hold else self.tray.item(item_id)

    def _with_held(self, item_id: str | UUID, use: Callable[[HeldItem], Any]) -> Any:
        hold = self._holds.find(item_id)
        if hold is None:
            raise NotHolder(f"The item {item_id} is not held by this robot. Take it first.")
        try:
            return use(hold.item)
        finally:
            self._holds.forget_if_ended(hold)


def _schema(form: Any) -> Any:
    """Low-code tools pass the schema as JSON text."""
    try:
        return decode(form) if isinstance(form, str) else form
    except DecodeError as error:
        raise InvalidInput(f"form: {error}.") from None


def _got(answer: Answer | None) -> GotAnswer:
    if answer is None:
        return GotAnswer()
    return GotAnswer(found=True, value=answer.value, by=answer.by or "", at=answer.at, note=answer.note or "")
