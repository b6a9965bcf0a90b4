"""Console sessions. The cookie alone lets its bearer read pages while the session lasts, and nothing else.

A browser sends a cookie to every port of a host, so other programs there get it too. It therefore holds an id and an
encrypted secret: the token, or for a person a random text whose hash is the id. The key is in the page's own storage,
which belongs to one port, and console.js sends it with each form. Without JavaScript, a token is its own key, and each
form asks for it. A person's key is then in the pages that follow a sign-in, and a form without it needs a new one.
"""

import base64
import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from secrets import token_hex
from typing import TYPE_CHECKING, TypeVar

from cryptography.fernet import Fernet, InvalidToken

from worktray.engine.access import sessions
from worktray.engine.access.tokens import hashed
from worktray.model.access import Caller, Person, Principal
from worktray.model.errors import InvalidInput, NotAllowed, Unavailable
from worktray.server.api.problems import NotAuthenticated
from worktray.server.calls.bearer import Bearer
from worktray.server.calls.dispatch import Dispatch
from worktray.storage.base import Mode, Transaction

if TYPE_CHECKING:  # its libraries are slow to load
    from worktray.server.console.provider import Answer, Provider

Result = TypeVar("Result")

_MOST_CONSOLES = 20
_CONFIRMED_SECONDS = 3600
_ASK_AGAIN_SECONDS = 45 * 60  # early, so that a short outage of the provider goes unnoticed
_PAUSE_SECONDS = 60


class MustConfirm(NotAuthenticated):
    """The person was signed in, and their browser must go to the provider again."""


class Sessions:
    def __init__(self, dispatch: Dispatch, provider: "Provider | None") -> None:
        self._dispatch, self.provider = dispatch, provider

    async def start(self, token: str, key: str) -> str:
        """The new session's cookie."""
        caller = await self._dispatch.authenticate(token)
        if caller.is_dispatcher:
            raise InvalidInput("A dispatcher's token is for a program, and opens no page. Use one with another role.")
        cookie = f"{token_hex()}.{_seal(key or token, token)}"
        await self._run(cookie, Mode.WRITE, partial(sessions.start, token_id=caller.token_id or ""))
        return cookie

    async def start_person(self, answer: "Answer", key: str, old_cookies: list[str]) -> str | None:
        """The new session's cookie, or None if no grant applies. The browser's old session ends in either case."""
        secret = token_hex()
        cookie = f"{hashed(secret)}.{_seal(key.strip() or token_hex(), secret)}"
        renewal = answer.renewal and _seal(_renewal_key(cookie), answer.renewal)

        def start(db: Transaction, session_id: str) -> bool:
            for old in old_cookies[:_MOST_CONSOLES]:
                sessions.forget(db, _id(old))
            return sessions.start_person(db, session_id, answer.identity, renewal)

        return cookie if await self._run(cookie, Mode.WRITE, start) else None

    async def end(self, cookie: str) -> None:
        await self._run(cookie, Mode.WRITE, sessions.end)

    async def reader(self, candidates: list[str]) -> tuple[str, Caller]:
        """Finds this console's session cookie, and returns it with a caller that is used only for reads."""
        for cookie in candidates[:_MOST_CONSOLES]:
            if principal := await self._principal(cookie):
                return cookie, Caller(principal.name, principal)
        raise NotAuthenticated("Sign in.")

    async def author(self, cookie: str, key: str, reader: Caller) -> Bearer:
        """Decrypts the secret in the cookie, and authenticates it for a write."""
        secret = _unseal(key, cookie.partition(".")[2])
        if isinstance(reader.principal, Person):
            if secret is None or hashed(secret) != _id(cookie):
                raise MustConfirm("Sign in again.")
            principal = (await self.reader([cookie]))[1].principal
            return Bearer(reader.worker, principal, raw_token=secret)
        if secret is None:
            raise NotAuthenticated("Sign in again.")
        return await self._dispatch.authenticate(secret)

    async def keep_draft(self, secret: str, draft: str) -> None:
        await self._run(secret, Mode.WRITE, partial(sessions.keep_draft, sealed=_seal(f"draft {secret}", draft)))

    async def draft(self, secret: str) -> str:
        sealed = await self._run(secret, Mode.READ, sessions.draft)
        return _unseal(f"draft {secret}", sealed or "") or ""

    async def _principal(self, cookie: str) -> Principal | None:
        session = await self._run(cookie, Mode.READ, sessions.recognise)
        if session is None:
            return None
        if not isinstance(session.principal, Person):
            await self._dispatch.database.note_use(session.principal.id)
        elif session.unconfirmed_for > _ASK_AGAIN_SECONDS:
            if session.renewal:
                await self._ask_again(cookie, session.renewal)
                session = await self._run(cookie, Mode.READ, sessions.recognise)
            if session is None or session.unconfirmed_for >= _CONFIRMED_SECONDS:
                raise MustConfirm("Sign in again.")
        return session.principal

    async def _ask_again(self, cookie: str, sealed: str) -> None:
        may_ask = partial(sessions.may_ask_provider, renewal=sealed, pause=_PAUSE_SECONDS)
        if self.provider is None or not await self._run(cookie, Mode.WRITE, may_ask):
            return
        said, renewal = None, None
        try:
            with suppress(NotAllowed):
                answer = await self.provider.ask_again(_unseal(_renewal_key(cookie), sealed) or "")
                if not answer.lack:  # a provider may give the claim only when the browser comes
                    said, renewal = answer.identity, answer.renewal and _seal(_renewal_key(cookie), answer.renewal)
        except Unavailable:  # it is asked again after the pause
            return
        await self._run(cookie, Mode.WRITE, partial(sessions.note_answer, said=said, renewal=renewal))

    async def _run(self, cookie: str, mode: Mode, work: Callable[[Transaction, str], Result]) -> Result:
        database = self._dispatch.database
        return await database.run_unauthenticated(database.storage.run, mode, lambda db: work(db, _id(cookie)))


def _id(cookie: str) -> str:
    return cookie.partition(".")[0]


def _renewal_key(cookie: str) -> str:
    """The database has only a hash of the session's id, so it cannot open the refresh token that it stores."""
    return f"renewal {_id(cookie)}"


def _seal(key: str, text: str) -> str:
    return _cipher(key).encrypt(text.encode(errors="replace")).decode()


def _unseal(key: str, sealed: str) -> str | None:
    try:
        return _cipher(key).decrypt(sealed.encode(errors="replace")).decode(errors="replace")
    except InvalidToken:
        return None


def _cipher(key: str) -> Fernet:
    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(key.strip().encode(errors="replace")).digest()))
