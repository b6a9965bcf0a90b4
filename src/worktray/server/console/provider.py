"""The company's OpenID Connect provider. authlib speaks the protocol: the code flow with PKCE, and refresh tokens."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import httpx2
import msgspec
import truststore
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.starlette_client import OAuth
from joserfc.errors import JoseError

from worktray.model import limits
from worktray.model.access import Identity, SignInRequest
from worktray.model.errors import InvalidInput, NotAllowed, Unavailable
from worktray.server.api.problems import log
from worktray.support.hosts import is_loopback

_USUAL_SCOPES = ("profile", "email", "offline_access")
_TEMPORARY_ERRORS = ("server_error", "temporarily_unavailable")


class _Renewal(msgspec.Struct):
    refresh_token: str
    first_claims: dict[str, Any]


class Answer(NamedTuple):
    identity: Identity
    renewal: str | None
    """For `ask_again`, if the provider gave a refresh token. It is a secret."""
    lack: str | None
    """Why the claim gave no value, for the person to pass on."""


class Provider:
    """`claim` names the values that grants are for."""

    timeout: float = 10
    """The seconds that the provider has for each step of a sign-in."""

    def __init__(
        self,
        issuer: str,
        client_id: str,
        secret: str | None = None,
        *,
        claim: str = "groups",
        scopes: list[str] | None = None,
    ) -> None:
        self._is_local = is_loopback(_host_of(issuer))
        self._issuer, self._client_id, self._secret = issuer, client_id, secret
        self._claim, self._scopes = claim, scopes
        self._tls = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)

    async def begin(self, redirect_uri: str, quietly: bool) -> tuple[str, SignInRequest]:
        """Returns where to send the browser. With `quietly`, the provider refuses rather than show a page."""
        async with self._client() as client:
            offered = client.server_metadata.get("scopes_supported") or _USUAL_SCOPES[:2]
            scopes = self._scopes or [each for each in (*_USUAL_SCOPES, self._claim) if each in offered]
            options = {"scope": " ".join(dict.fromkeys(["openid", *scopes]))} | ({"prompt": "none"} if quietly else {})
            begun = await client.create_authorization_url(redirect_uri, **options)
            return begun["url"], SignInRequest(begun["state"], begun["nonce"], begun["code_verifier"], redirect_uri)

    async def finish(self, request: SignInRequest, code: str) -> Answer:
        async with self._client() as client:
            token = await client.fetch_access_token(
                request.redirect_uri, code=code, code_verifier=request.code_verifier
            )
            claims = await client.parse_id_token(token, request.nonce, self._for_us())
            if claims is None:
                raise NotAllowed("The provider sent no ID token. Allow the scope openid for this client.")
            first = {name: claims[name] for name in ("iss", "sub", "aud", "nonce", "auth_time") if name in claims}
            return await self._answer(client, token, claims, _Renewal(token.get("refresh_token", ""), first))

    async def ask_again(self, renewal: str) -> Answer:
        """Asks without the browser. Raises `NotAllowed` if the provider no longer vouches for the person."""
        old = msgspec.json.decode(renewal, type=_Renewal)
        async with self._client() as client:
            token = await client.fetch_access_token(grant_type="refresh_token", refresh_token=old.refresh_token)
            claims = await client.parse_refreshed_id_token(token, old.first_claims, self._for_us())
            new = _Renewal(token.get("refresh_token") or old.refresh_token, old.first_claims)
            return await self._answer(client, token, claims or old.first_claims, new)

    def _for_us(self) -> dict[str, Any]:
        return {"aud": {"essential": True, "values": [self._client_id]}}

    async def _answer(self, client: Any, token: Mapping[str, Any], claims: dict[str, Any], renewal: _Renewal) -> Answer:
        # Some providers, such as Okta, leave claims out of the ID token, and give them only here.
        metadata, wanted = client.server_metadata, [self._claim, "name"]
        if self._claim == "email" or "email_verified" in metadata.get("claims_supported", ()):
            wanted.append("email_verified")
        if "userinfo_endpoint" in metadata and any(_look_up(claims, name) is None for name in wanted):
            more = await client.userinfo(token={**token, "userinfo": claims})
            if more.get("email") != claims.get("email", more.get("email")):
                more.pop("email_verified", None)  # it speaks of another address
            claims = {**more, **claims}
        identity, lack = _identity(claims, self._claim)
        return Answer(identity, msgspec.json.encode(renewal).decode() if renewal.refresh_token else None, lack)

    @asynccontextmanager
    async def _client(self) -> AsyncIterator[Any]:
        """A new client each time, which reads the provider's present keys. Its failures become clear errors."""
        client = OAuth().register(
            "provider",
            client_id=self._client_id,
            client_secret=self._secret,
            server_metadata_url=f"{self._issuer.rstrip('/')}/.well-known/openid-configuration",
            client_kwargs={
                "code_challenge_method": "S256",
                "verify": self._tls,
                "trust_env": not self._is_local,
                "timeout": None,
            },
        )
        try:
            async with asyncio.timeout(self.timeout):
                methods = (await client.load_server_metadata()).get("token_endpoint_auth_methods_supported")
                if self._secret and methods and "client_secret_basic" not in methods:
                    client.client_kwargs["token_endpoint_auth_method"] = "client_secret_post"
                yield client
        except TimeoutError:
            raise self._unavailable(f"it took over {self.timeout:g} seconds") from None
        except (AuthlibBaseError, JoseError) as error:
            if error.error in _TEMPORARY_ERRORS:
                raise self._unavailable(str(error)) from None
            reason = self._without_secret(str(error)).removesuffix(": ").removesuffix(".")
            log.warning("A sign-in at %s failed: %r", self._issuer, reason)
            raise NotAllowed(f"The sign-in failed, and an admin may need to know why: {reason}.") from None
        except httpx2.HTTPStatusError as error:
            raise self._unavailable(f"{error.request.url} gave the status {error.response.status_code}") from None
        except httpx2.HTTPError as error:
            raise self._unavailable(str(error) or "the connection failed") from None
        except (ValueError, LookupError, TypeError, AttributeError, RuntimeError):
            raise self._unavailable("what it sent is not OpenID Connect") from None

    def _unavailable(self, reason: str) -> Unavailable:
        text = f"The provider {self._issuer} cannot be used: {self._without_secret(reason).removesuffix('.')}."
        log.warning("%s", text)
        return Unavailable(f"{text} Try again later, or sign in with a token.")

    def _without_secret(self, text: str) -> str:
        return (text.replace(self._secret, "[secret]") if self._secret else text)[:500]


def _host_of(issuer: str) -> str:
    try:
        parts = urlsplit(issuer)
        if parts.hostname and (parts.scheme == "https" or (parts.scheme == "http" and is_loopback(parts.hostname))):
            return parts.hostname
    except ValueError:
        pass
    raise InvalidInput("write the provider's address as https://host/path.", field="oidc_issuer")


def _look_up(claims: Mapping[str, Any], name: str) -> Any:
    """A claim by its name, or one inside another, such as `realm_access.roles`."""
    outer, _, inner = name.partition(".")
    if name not in claims and isinstance(claims.get(outer), Mapping):
        return _look_up(claims[outer], inner)
    return claims.get(name)


def _printable(value: object) -> str:
    text = "".join(filter(str.isprintable, value)) if isinstance(value, str) else ""
    return text.strip()[: limits.NAME_LENGTH // 2]


def _identity(claims: Mapping[str, Any], claim: str) -> tuple[Identity, str | None]:
    subject, given = claims["sub"], _look_up(claims, claim)
    if not (isinstance(subject, str) and subject and subject.isprintable()):
        raise NotAllowed("The provider's ID token does not say who you are.")
    email = claims.get("email")
    if claims.get("email_verified") not in (True, "true") or email != _printable(email):
        email = None
    lack = None
    if claim == "email" and given and not email:
        given, lack = None, "The provider has not verified your email, so it does not count."
    elif given is None and (claim in claims.get("_claim_names", ()) or claims.get("hasgroups")):
        lack = "The provider left your groups out, because you are in too many. An admin can use app roles instead."
    elif given is None:
        lack = f"The provider sent no claim {claim!r}. It sent: {', '.join(sorted(claims))}."
    values = [each for each in (given if isinstance(given, list) else [given]) if isinstance(each, str)]
    names = (_printable(claims.get(key)) for key in ("name", "preferred_username", "email", "sub"))
    return Identity(claims["iss"], subject, next(filter(None, names), "?"), email or None, values), lack
