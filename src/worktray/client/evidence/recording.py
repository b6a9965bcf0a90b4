"""Wraps the handler of `process`, so that each item gets its log, and each failure its picture."""

from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from worktray.client.blocking import is_awaitable
from worktray.client.evidence import capture, screenshots
from worktray.client.evidence.capture import Capture, Robots
from worktray.client.held_item import HeldItem
from worktray.client.robot.loop import RobotLoop
from worktray.model.enums import Status
from worktray.model.errors import BusinessError
from worktray.model.evidence import SCREENSHOT
from worktray.model.parsing.error_texts import safe_text
from worktray.protocol.operations.evidence import AddEvidence

_FAILED = (Status.FAILED_APPLICATION, Status.ABANDONED)


@contextmanager
def recorded(robot: RobotLoop, pictures: str | None) -> Iterator[None]:
    capture.follow_logging()
    recording = _Recording(robot, pictures)
    robot.handler = recording.handle_async if robot.is_async else recording.handle
    Robots.running.append(recording)
    try:
        yield
    finally:
        Robots.running.remove(recording)


class _Recording:
    def __init__(self, robot: RobotLoop, pictures: str | None) -> None:
        self._link, self._handler, self._pictures = robot.link, robot.handler, pictures
        self._gets_views = robot.awaits_items
        # Under `worktray.aio` the process has other work too, whose lines are not the item's.
        self._is_lone = robot.limits.concurrency == 1 and not robot.link.on_loop()

    def handle(self, given: Any, *session: Any) -> Any:
        """For a plain handler, and for an async one behind a plain decorator."""
        item = given._plain if self._gets_views else given
        lines, error, is_pending = Capture(item), None, False
        if self._is_lone:
            Robots.lone_capture = lines
        token = capture.of_handler.set(lines)
        try:
            result = self._handler(given, *session)
            is_pending = self._gets_views and is_awaitable(result)
            return self._awaited(given, session, lines, result) if is_pending else result
        except BaseException as raised:
            error = raised
            raise
        finally:
            capture.of_handler.reset(token)
            if not is_pending:
                if self._pictures and _has_failed(item, error):
                    with _noting_failure(lines):
                        self._keep_picture(item, self._take_picture(session))
                self._finish(item, lines)

    def handle_async(self, view: Any, *session: Any) -> Awaitable[Any]:
        result = self._handler(view, *session)
        return self._awaited(view, session, Capture(view._plain), result)

    async def _awaited(self, view: Any, session: tuple[Any, ...], lines: Capture, result: Any) -> Any:
        item, error = view._plain, None
        if self._is_lone:
            Robots.lone_capture = lines
        token = capture.of_handler.set(lines)
        try:
            while is_awaitable(result):
                result = await result
                if is_awaitable(result) and result in view._calls:  # never awaited, which the slot reports
                    break
            return result
        except BaseException as raised:
            error = raised
            raise
        finally:
            capture.of_handler.reset(token)
            if self._pictures and _has_failed(item, error):
                with _noting_failure(lines):
                    picture = self._take_picture(session)
                    content = await picture if is_awaitable(picture) else picture
                    await view._run(partial(self._keep_picture, item, content))
            lines.close()
            if self._has_lines_to_send(item):
                await view._run(partial(self._finish, item, lines))

    def _take_picture(self, session: tuple[Any, ...]) -> Any:
        return screenshots.of_desktop() if self._pictures == "desktop" else screenshots.of_browser(session[0])

    def _keep_picture(self, item: HeldItem, content: object) -> None:
        self._link.call(AddEvidence.parse({"id": item.id, "claim": item.claim, "name": SCREENSHOT, "content": content}))

    def _has_lines_to_send(self, item: HeldItem) -> bool:
        """Whether it has lines that no ending will take along, because the handler has ended the item itself."""
        return not item.is_held and item.claim in self._link.leases.logs

    def _finish(self, item: HeldItem, lines: Capture) -> None:
        lines.close()
        if self._has_lines_to_send(item):
            self._link.send_log(item.claim)
            self._link.leases.let_go(item.claim)


def _has_failed(item: HeldItem, error: BaseException | None) -> bool:
    return item.status in _FAILED or (isinstance(error, Exception) and not isinstance(error, BusinessError))


@contextmanager
def _noting_failure(lines: Capture) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the browser may be the very thing that has failed
        lines.add("WARNING", f"No screenshot could be kept. {type(error).__name__}: {safe_text(error)}")
