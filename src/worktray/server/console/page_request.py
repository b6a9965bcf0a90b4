"""One request to the console, as a page sees it. Pages are plain functions, which run in a thread."""

import hmac
import time
from collections.abc import Mapping
from functools import cached_property, partial
from secrets import token_hex
from typing import TypeVar
from urllib.parse import quote

from anyio import from_thread
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from worktray.engine.receipts import Receipt
from worktray.model.access import Caller
from worktray.model.enums import Role
from worktray.model.errors import Error, InvalidInput, Unavailable, did_you_mean
from worktray.model.items import ItemData
from worktray.model.settings import QueueData
from worktray.protocol.operations.base import Answer, Operation
from worktray.protocol.operations.insights import ListVersions
from worktray.protocol.operations.items import GetItem
from worktray.protocol.operations.queues import GetQueue, ListQueues
from worktray.protocol.operations.workflows import ListWorkflows
from worktray.protocol.seen import Seen, Stale
from worktray.server.calls.bearer import Bearer
from worktray.server.calls.dispatch import Dispatch
from worktray.server.console import abilities, cookies, forms, navigation, rendering, seen_field
from worktray.server.console.clock import Clock
from worktray.server.console.forms import Form
from worktray.server.console.session import Sessions

Action = TypeVar("Action")

_NOTHING = Seen()
_FIRST_LOAD_COUNT = 1000
_FASTEST_REFRESH = 5
_SLOWEST_REFRESH = 1800
_REST_FOR_EACH_SECOND = 50  # so that an open page keeps the database busy for a fiftieth of the time


class PageRequest:
    caller: Caller
    """Not set on a public page."""

    def __init__(self, http: Request, dispatch: Dispatch, sessions: Sessions, pattern: str) -> None:
        self.http, self.dispatch, self.sessions = http, dispatch, sessions
        self.parts: dict[str, str] = http.path_params
        self.query = http.query_params
        self.clock = Clock(cookies.zone(http))
        self.form = Form()
        self.error: Error | None = None
        self.labels: dict[str, str] = {}
        """The labels of inputs that are sent in the query, for error messages."""
        self.cookie = ""
        """The session cookie, or on a public page the visitor cookie."""
        self.key = ""
        """The key that came with the form. Without scripts, the page carries a person's key on to its next form."""
        self.count_up_to: int | None = None
        self.is_update = "hx-request" in http.headers
        """Whether this is an open page refreshing itself."""
        # Every address is relative, so that a proxy may put the console under any prefix.
        self.root = "../" * pattern.count("/") or "./"
        self.path = pattern.format_map({name: quote(part, safe="") for name, part in self.parts.items()})
        self.here = f"{self.path}?{self.query}" if self.query else self.path
        self._began = time.monotonic()

    @property
    def proof(self) -> str:
        """The CSRF token, which every form carries."""
        return hmac.new(self.cookie.encode(), b"form", "sha256").hexdigest()

    def bound_counts(self) -> None:
        """Caps the counts, so that the page loads fast for any queue. Its first refresh brings the exact ones."""
        self.count_up_to = None if self.is_update else _FIRST_LOAD_COUNT

    def refresh_in(self) -> int:
        rest = _REST_FOR_EACH_SECOND * (time.monotonic() - self._began)
        return 0 if self.count_up_to else round(min(max(rest, _FASTEST_REFRESH), _SLOWEST_REFRESH))

    def author(self) -> Bearer:
        """The caller for writes, which need the form's key as well as the cookie."""
        return from_thread.run(self.sessions.author, self.cookie, self.form.text("key"), self.caller)

    def call(self, operation: Operation[Answer]) -> Answer:
        return from_thread.run(self.dispatch.call, operation, self.author() if operation.writes else self.caller)

    def change(self, operation: Operation[Answer]) -> Answer:
        """Runs a form's operation. It acts only on what the form showed, and only once however often it is sent."""
        receipt = Receipt(self.form.digest(f"{self.here} {getattr(operation, 'id', '')}"))
        return from_thread.run(partial(self.dispatch.call, operation, self.author(), receipt, seen=self.seen))

    @cached_property
    def seen(self) -> Seen:
        """The state that the submitted form had shown."""
        return seen_field.unpack(self.form.text("seen"))

    @property
    def is_told_of_change(self) -> bool:
        """Whether this page says that what the submitted form had shown has changed."""
        return isinstance(self.error, Stale)

    def still_seen(self, present: Seen) -> Seen:
        """The state for a form to carry. One that comes back for a typo or a sign-in keeps what it first showed.

        Otherwise its next press would override a change that the person was never told of.
        """
        keeps = present != _NOTHING and self.form.text("seen") and not self.is_told_of_change
        return self.seen if keeps else present

    def seen_items(self, /, **filters: object) -> Seen:
        """The versions of the matching items.

        Call it before reading them, so that a change in between makes the form stale.
        """
        return Seen(items=self.call(ListVersions.parse(filters)))

    @property
    def field_error(self) -> forms.FieldError:
        return self.describe(self.error)

    def describe(self, error: Error | None) -> forms.FieldError:
        labels = self.labels | {name: field.label for name, field in self.form.fields.items()}
        return forms.describe_error(error, labels, self.clock)

    def action(self, known: Mapping[str, Action]) -> Action:
        """What the `{action}` in the address stands for, if this person may take it."""
        if (name := self.parts["action"]) not in known:
            raise InvalidInput(f"There is no such action.{did_you_mean(name, known)}")
        self.require(name)
        return known[name]

    def queue(self, name: str | None = None) -> QueueData:
        return self.call(GetQueue.parse({"queue": name or self.parts["queue"]}))

    def queues(self) -> dict[str, QueueData]:
        """By name."""
        return {queue.name: queue for queue in self.call(ListQueues())}

    def item(self) -> ItemData:
        """The item in the address."""
        return self.call(GetItem.parse({"id": self.parts["id"]}))

    @cached_property
    def _own_queue(self) -> str | None:
        """The queue that this page is about. It is looked up only for a person, whose role may differ by queue."""
        if self.caller.token:
            return None
        if self.path.startswith("items/"):
            return self.item().queue
        return self.queue().name if "queue" in self.parts else None

    def may(self, ability: str) -> bool:
        return abilities.has(self.caller, ability, self._own_queue)

    def may_among(self, *abilities: str) -> list[str]:
        return list(filter(self.may, abilities))

    def require(self, ability: str) -> None:
        """Raises if the person lacks the ability, so that they are not shown a form that would be refused."""
        abilities.require(self.caller, ability, self._own_queue)

    def sections(self) -> list[navigation.Section]:
        if not hasattr(self, "caller") or not self.caller.has_role(Role.VIEWER):
            return []
        return navigation.sections(self.path, partial(abilities.has, self.caller), self._has_workflows)

    def _has_workflows(self) -> bool:
        return not isinstance(self.error, Unavailable) and bool(self.call(ListWorkflows(limit=1)))

    def page(self, template: str, /, seen: Seen = _NOTHING, **values: object) -> Response:
        """Renders a template. `seen` is the state that its form shows, for the stale-form check."""
        tone, _, notice = ("" if self.is_update else cookies.read(self.http, cookies.NOTICE)).partition(" ")
        seen = self.still_seen(seen)
        values |= {"request": self, "clock": self.clock, "once": token_hex(16), "seen": seen}
        values |= {"notice": notice, "notice_is_warning": tone == "warn"}
        html = rendering.render(template, **values)
        response = HTMLResponse(html, self.error.http_status if self.error else 200)
        if notice:
            cookies.write(self.http, response, cookies.NOTICE, "", "/")
        return response

    def redirect(self, address: str, notice: str = "", with_form: bool = False, warns: bool = False) -> Response:
        """Redirects within the console, whatever `address` holds.

        `with_form` makes the browser resend the form. `warns` is for a notice that says that something was left undone.
        """
        response: Response = RedirectResponse(self.root + address, 307 if with_form else 303)
        if self.is_update:  # htmx resolves it against the page's <base>
            response = Response(headers={"HX-Redirect": "./" + quote(address, safe="/?&=%+")})
        if notice:
            cookies.write(self.http, response, cookies.NOTICE, f"{'warn' if warns else 'good'} {notice[:300]}", "/")
        return response
