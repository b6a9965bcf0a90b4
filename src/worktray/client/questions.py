"""The methods by which an item asks, and is answered."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, Self

from msgspec import UNSET, UnsetType

from worktray.model.items import ItemData
from worktray.model.parsing.times import DurationLike
from worktray.model.progress import Question
from worktray.protocol.operations.base import Operation
from worktray.protocol.operations.questions import Approve, Ask, AskApproval, Reject, SendAnswer


class Questions:
    id: str
    question: Question | None

    def ask_approval(
        self, name: str, text: str, *, of: str, form: Any = None, timeout: DurationLike | None = None
    ) -> Self:
        """Postpones the held item until a member of the group `of` decides. An approval is then in `approvals[name]`.

        `form` is a JSON Schema for the approval's value. At the `timeout` the item ends as a business failure.
        """
        return self._end(AskApproval.parse(self._ending({}, name=name, text=text, of=of, form=form, timeout=timeout)))

    def ask(self, name: str, *, form: Any = None, timeout: DurationLike | None = None, default: Any = UNSET) -> Self:
        """Postpones the held item until somebody calls `answer`. The answer is then in `answers[name]`.

        `form` is a JSON Schema for its value. At the `timeout` the answer is `default`. Without one, the item ends as a
        business failure.
        """
        arguments = self._ending({} if default is UNSET else {"default": default})
        return self._end(Ask.parse(arguments | {"name": name, "form": form, "timeout": timeout}))

    def answer(self, name: str, value: Any, *, note: str | None = None) -> Self:
        """Answers the message `name`. An answer that comes early is kept until the item asks."""
        return self._end(SendAnswer.parse({"id": self.id, "name": name, "value": value, "note": note}))

    def approve(self, value: Any = None, *, note: str | None = None, version: int | UnsetType | None = UNSET) -> Self:
        """Gives the approval that the item waits for. Refused if the item has changed since `question` was read.

        If the approver saw the question earlier than that, as in a form of your own, pass its `version`.
        """
        return self._end(Approve.parse(self._decision(note, version) | {"value": value}))

    def reject(self, note: str, *, version: int | UnsetType | None = UNSET) -> Self:
        """Refuses the approval, for this reason. The item is then a settled business failure."""
        return self._end(Reject.parse(self._decision(note, version)))

    def _decision(self, note: str | None, version: int | UnsetType | None) -> dict[str, object]:
        seen = (self.question and self.question.version) if version is UNSET else version
        return {"id": self.id, "note": note, "version": seen}

    @abstractmethod
    def _ending(self, fields: Mapping[str, object], **more: object) -> dict[str, object]: ...

    @abstractmethod
    def _end(self, operation: Operation[ItemData]) -> Self: ...
