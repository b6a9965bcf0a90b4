"""The logic that both adapters share. It imports neither library."""

import atexit
import os
import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from enum import Enum
from functools import cached_property
from typing import Any

from worktray.adapters import call_stack
from worktray.adapters.drafts import Draft
from worktray.adapters.outputs import Outputs
from worktray.client.held_item import HeldItem
from worktray.client.item import Item
from worktray.client.queue import Queue
from worktray.client.tray import connect
from worktray.model.errors import Error, InvalidInput, ItemNotFound, NotHolder, Unavailable, WrongStatus
from worktray.support import this_process

_UNKNOWN = "Its outcome is unknown: check the target system, then retry or settle it."


class WorkItems:
    """`empty_queue` is the library's exception for no more inputs, and `loop` its function that iterates over them."""

    def __init__(self, empty_queue: type[Exception], loop: Callable[..., object]) -> None:
        self._empty_queue = empty_queue
        self._loop = loop
        input_queue = _setting("WORKTRAY_INPUT_QUEUE")
        self._tray = connect(create=False)
        self._input_queue = self._tray.queue(input_queue)
        self._items: dict[str, Item] = {}
        self._open: dict[str, HeldItem] = {}
        self._from_loop: set[str] = set()
        """Inputs reserved by the library's loop. One that is still open at the end was interrupted by an exception."""
        self._outputs: dict[str, Outputs] = {}
        self._with_drafts: dict[str, Outputs] = {}
        self._pid = this_process.pid
        atexit.register(self._at_exit)

    def reserve_input(self) -> str:
        self._hand_on_late_outputs()
        item = self._input_queue.take()
        if item is None:
            raise self._empty_queue(f"The queue {self._input_queue.name!r} has no item to hand out.")
        self._items[item.id] = self._open[item.id] = item
        if call_stack.is_called_from(self._loop):
            self._from_loop.add(item.id)
        return item.id

    def release_input(self, item_id: str, state: Enum, exception: Mapping[str, Any] | None = None) -> None:
        item = self._open.get(item_id)
        if item is None:  # it has ended already, and the libraries report again after an error or at shutdown
            return
        details = exception or {}
        text = ": ".join(str(part) for key in ("code", "message") if (part := details.get(key)))
        if state.value == "COMPLETED":
            self._end(item, item.succeed)
        elif stop := self._stopped_by(text):
            self._end(item, lambda: item.abandon(f"The robot was stopped by {stop}. {_UNKNOWN}"))
        else:
            error = text or "The robot gave no reason."
            self._end(item, lambda: item.fail(error, business=details.get("type") == "BUSINESS"))

    def create_output(self, parent_id: str, payload: Any = None) -> str:
        if parent_id not in self._outputs:
            parent = first = self._item(parent_id)
            while first.retry_of:
                first = self._tray.item(first.retry_of)
            self._outputs[parent_id] = Outputs(self._output_queue, parent, first)
        outputs = self._with_drafts[parent_id] = self._outputs[parent_id]
        item = outputs.create(payload, call_stack.files_to_come())
        self._items[item.id] = item
        return item.id

    def load_payload(self, item_id: str) -> Any:
        return self._tray.item(item_id).payload

    def save_payload(self, item_id: str, payload: Any) -> None:
        item = self._item(item_id)
        if draft := self._draft(item):
            draft.save_payload(payload, call_stack.files_to_come())
        elif item.id in self._open or payload != item.payload:
            self._input(item).update(payload=payload)

    def list_files(self, item_id: str) -> list[str]:
        return self._item(item_id).files()

    def get_file(self, item_id: str, name: str) -> bytes:
        return self._item(item_id).read_file(name)

    def remove_file(self, item_id: str, name: str) -> None:
        item = self._item(item_id)
        if draft := self._draft(item):
            draft.remove_file(name)
        else:
            self._input(item).detach(name)

    def attach(self, item_id: str, name: str, content: bytes) -> None:
        """`add_file`, for which each library has its own signature."""
        item = self._item(item_id)
        if draft := self._draft(item):
            draft.add_file(name, content)
        else:
            self._input(item).attach(name, content=content)

    def _has_passed(self) -> bool:
        """Whether a task runner has reported that the run passed. A plain script has none."""
        return False

    def _stopped_by(self, reported: str) -> str | None:
        """Names the interruption, such as Ctrl-C, if the failure that the library reports is really one."""
        error = sys.exception()
        return type(error).__name__ if isinstance(error, KeyboardInterrupt | SystemExit) else None

    def _finish_run(self) -> None:
        """Ends the inputs that are still open. Neither library releases one that was reserved outside its loop."""
        with ExitStack() as steps:  # runs every step even if one fails
            steps.callback(self._hand_on_late_outputs)
            for item in self._open.values():
                steps.callback(self._end_unreported, item)

    def _at_exit(self) -> None:
        if self._pid == this_process.pid:
            with self._tray:
                self._finish_run()

    def _end_unreported(self, item: HeldItem) -> None:
        if item.id not in self._from_loop and self._has_passed():
            self._end(item, item.succeed)
        else:
            self._end(item, lambda: item.abandon(f"The robot ended without releasing it. {_UNKNOWN}"))

    def _end(self, item: HeldItem, ending: Callable[[], object]) -> None:
        # End it only once: the libraries report an error from here as a failure, which would retry finished work.
        del self._open[item.id]
        self._from_loop.discard(item.id)
        try:
            if outputs := self._with_drafts.pop(item.id, None):
                item.update()  # raises if the hold is lost, in which case the outputs must not be released
                outputs.hand_on()  # before the ending: a successful input cannot be retried to redo its outputs
            ending()
        except Error as error:
            if item.is_held and not isinstance(error, Unavailable | NotHolder):
                with suppress(Error):
                    item.abandon(f"The robot released it, but that could not be stored. {error}", retry=False)
            raise

    def _hand_on_late_outputs(self) -> None:
        for parent_id in self._with_drafts.keys() - self._open.keys():
            self._with_drafts.pop(parent_id).hand_on()

    @cached_property
    def _output_queue(self) -> Queue:
        return self._tray.queue(_setting("WORKTRAY_OUTPUT_QUEUE"))

    def _item(self, item_id: str) -> Item:
        if item_id not in self._items:
            raise ItemNotFound(f"Item {item_id} is neither an input nor an output of this robot.")
        return self._items[item_id]

    def _draft(self, item: Item) -> Draft | None:
        outputs = self._with_drafts.get(item.parent or "")
        return outputs.drafts.get(item.id) if outputs else None

    def _input(self, item: Item) -> Item:
        if not isinstance(item, HeldItem):
            raise WrongStatus(
                f"Output {item.number} has been handed on, so a consumer may have it already. "
                "Save all changes to an output before its input is released."
            )
        return item


def _setting(name: str) -> str:
    if not (value := os.environ.get(name, "").strip()):
        raise InvalidInput(f"Set the environment variable {name} to the name of a queue.")
    return value
