"""Console sessions. The cookie alone lets its bearer read pages while the session lasts, and nothing else.

A browser sends a cookie to every port of a host, so other programs there get it too. It therefore holds a random id and
the token encrypted. The key is in the page's own storage, which belongs to one port, and console.js sends it with each
form. Without JavaScript, the token is its own key, and each form asks for it.
"""

import base64
import hashlib
from collections.abc import Callable
from functools import partial
from secrets import token_hex
from typing import TypeVar

from cryptography.fernet import Fernet, InvalidToken

from worktray.engine.access import sessions
from worktray.model.access import Caller
from worktray.server.api.problems import NotAuthenticated
from worktray.server.calls.bearer import Bearer
from worktray.server.calls.dispatch import Dispatch
from worktray.storage.base import Mode, Transaction

Result = TypeVar("Result")

_MOST_CONSOLES = 20


async def start(dispatch: Dispatch, token: str, key: str) -> str:
    """The new session's cookie."""
    token_id = (await dispatch.authenticate(token)).token_id or ""
    cookie = f"{token_hex()}.{_cipher(key or token).encrypt(token.encode()).decode()}"
    await _on_session(dispatch, cookie, Mode.WRITE, partial(sessions.start, token_id=token_id))
    return cookie


async def end(dispatch: Dispatch, cookie: str) -> None:
    await _on_session(dispatch, cookie, Mode.WRITE, sessions.end)


async def reader(dispatch: Dispatch, candidates: list[str]) -> tuple[str, Caller]:
    """Finds this console's session cookie, and returns it with a caller that is used only for reads."""
    for cookie in candidates[:_MOST_CONSOLES]:
        if found := await _on_session(dispatch, cookie, Mode.READ, sessions.recognise):
            return cookie, Caller(found.principal.name, found.principal)
    raise NotAuthenticated("Sign in.")


async def author(dispatch: Dispatch, cookie: str, key: str) -> Bearer:
    """Decrypts the token in the cookie, and authenticates it for a write."""
    try:
        token = _cipher(key).decrypt(cookie.partition(".")[2].encode(errors="replace"))
    except InvalidToken:
        raise NotAuthenticated("Sign in again.") from None
    return await dispatch.authenticate(token.decode(errors="replace"))


async def _on_session(
    dispatch: Dispatch, cookie: str, mode: Mode, work: Callable[[Transaction, str], Result]
) -> Result:
    database, session_id = dispatch.database, cookie.partition(".")[0]
    return await database.run_unauthenticated(database.storage.run, mode, lambda db: work(db, session_id))


def _cipher(key: str) -> Fernet:
    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(key.strip().encode(errors="replace")).digest()))
