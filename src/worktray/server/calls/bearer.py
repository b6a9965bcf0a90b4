"""A caller that has authenticated with a bearer token."""

import hmac
import math

from worktray.model.access import Caller


class Bearer(Caller, frozen=True, kw_only=True):
    raw_token: str
    """The raw token, which is never stored. A long poll keeps checking that it is still valid."""
    timeout: float = math.inf
    """How long its request may wait for a database that is locked or down, if that is less than the server would."""
    is_old_client: bool = False

    def __repr__(self) -> str:
        return f"Bearer({self.who!r})"

    def sign(self, *parts: bytes) -> str:
        """An HMAC keyed by the token. A plain hash would let somebody guess a short secret among the parts."""
        signature = hmac.new(self.raw_token.encode(), digestmod="sha256")
        for part in parts:
            signature.update(b"%d:" % len(part))
            signature.update(part)
        return signature.hexdigest()

    def new_token(self, request_key: str) -> str:
        """Derives a new token from the request, so that a repeat returns the same one although none is stored."""
        return f"wt_{self.sign(b'token', request_key.encode())[:48]}"


def timeout_of(caller: Caller) -> float:
    return caller.timeout if isinstance(caller, Bearer) else math.inf
