"""Proxy and TLS settings for reaching a server."""

import ssl
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

from urllib3 import PoolManager, ProxyManager
from urllib3.util import make_headers, parse_url

from worktray.model.errors import InvalidInput
from worktray.support.hosts import is_loopback


class Proxy(NamedTuple):
    url: str
    """Without the user and password, which are in `headers`."""
    headers: dict[str, str]


def server_url(url: str) -> str:
    with suppress(ValueError):
        parts = parse_url(url)
        if parts.host and not (parts.auth or parts.query or parts.fragment):
            return parts.url.rstrip("/?#")
    # The URL is not quoted, because it may hold a password.
    raise InvalidInput("Write the server's URL as https://host:port, and give the token separately.")


def proxy_for(url: str) -> Proxy | None:
    """The proxy from HTTPS_PROXY, HTTP_PROXY and NO_PROXY, or else from the settings of Windows or macOS."""
    target = urlsplit(url)
    setting = not is_loopback(target.hostname or "") and getproxies().get(target.scheme)
    if not setting or proxy_bypass(target.netloc):
        return None
    with suppress(ValueError):
        proxy = parse_url(setting if "://" in setting else f"http://{setting}")
        if proxy.scheme in ("http", "https") and proxy.host:
            login = make_headers(proxy_basic_auth=proxy.auth and unquote(proxy.auth, "latin-1"))
            return Proxy(f"{proxy.scheme}://{proxy.netloc}", login)
    raise InvalidInput(f"Write {target.scheme.upper()}_PROXY as http://host:port or http://user:password@host:port.")


def pool_manager(proxy: Proxy | None, **options: Any) -> PoolManager:
    if proxy is None:
        return PoolManager(**options)
    return ProxyManager(proxy.url, proxy_headers=proxy.headers, proxy_ssl_context=tls_context(None), **options)


def tls_context(ca_file: str | None) -> ssl.SSLContext:
    """Trusts the CAs in `ca_file` alone, or else those that the system trusts."""
    if not ca_file:
        import truststore

        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        context = ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise InvalidInput(f"Cannot read {ca_file} as CA certificates (PEM): {error}.") from None
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # Python 3.13's default refuses the CA of `openssl req -x509`
    return context


def why_not_connected(error: BaseException, ca_file: str | None, proxy: Proxy | None) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        advice = (
            f"Check that it names this host, and that {ca_file} holds the CA that signed it"
            if ca_file
            else "If your company's own CA signed it, give that as ca_file or WORKTRAY_CA_FILE"
        )
        return f"its certificate is refused: {error.verify_message.rstrip('.')}. {advice}"
    return f"{error}, through the proxy {proxy.url}. NO_PROXY lists the hosts that need none" if proxy else str(error)
