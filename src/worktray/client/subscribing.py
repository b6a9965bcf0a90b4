"""A tray's subscriptions to events."""

from collections.abc import Iterable

from msgspec import UNSET, UnsetType

from worktray.client.link import Link
from worktray.model.notifications import Subscription
from worktray.protocol.operations.subscriptions import (
    EditSubscription,
    ListSubscriptions,
    Resend,
    SendTest,
    Subscribe,
    Unsubscribe,
)


class Subscribing:
    _link: Link

    def subscribe(
        self,
        name: str,
        to: str,
        *,
        on: str | Iterable[str] | None = None,
        queues: str | Iterable[str] | None = None,
        of: str | Iterable[str] | None = None,
        secret: str | None = None,
    ) -> Subscription:
        """Makes or replaces a subscription. `to` is `queue:NAME`, a webhook's URL or an Apprise URL.

        With `of`, its only questions are the approvals asked of these groups, and `on` is `asking` by default.
        A new webhook gets a signing secret, unless you give one. Only this answer shows it, as `.secret`.
        """
        given = {"name": name, "to": to, "on": on, "queues": queues, "of": of, "secret": secret}
        return self._link.call(Subscribe.parse(given))

    def edit_subscription(
        self,
        name: str,
        *,
        to: str | None = None,
        on: str | Iterable[str] | None = None,
        queues: str | Iterable[str] | UnsetType | None = UNSET,
        of: str | Iterable[str] | UnsetType | None = UNSET,
        secret: str | None = None,
        new_secret: bool = False,
    ) -> Subscription:
        """Changes what is given, and keeps the rest, the signing secret and the events that wait.

        `queues=None` is all queues, and `of=None` is every question.
        `new_secret` gives a webhook a new signing secret, as the answer's `.secret`.
        """
        given = {
            "name": name,
            "to": to,
            "on": on,
            "queues": queues,
            "of": of,
            "secret": secret,
            "new_secret": new_secret,
        }
        return self._link.call(EditSubscription.parse({key: each for key, each in given.items() if each is not UNSET}))

    def subscriptions(self) -> list[Subscription]:
        """Every subscription, with its delivery status."""
        return self._link.call(ListSubscriptions())

    def unsubscribe(self, name: str) -> None:
        """Removes a subscription, with the events that wait for it."""
        self._link.call(Unsubscribe.parse({"name": name}))

    def send_test(self, name: str) -> Subscription:
        """Sends an event of the type `test`, which is tried once. `tried_at` and `error` then tell how it went."""
        return self._link.call(SendTest.parse({"name": name}))

    def resend(self, name: str) -> int:
        """Retries a subscription's undelivered events for another three days, and returns how many."""
        return self._link.call(Resend.parse({"name": name}))
