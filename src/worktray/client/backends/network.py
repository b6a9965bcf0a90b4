"""How a host is reached: through which proxy, and whose certificates are trusted.

The client, webhooks, chat and mail all trust the system's CAs, and those in `ca_file` or WORKTRAY_CA_FILE.
"""

import os
import ssl
import sys
from contextlib import suppress
from ipaddress import ip_address, ip_network
from pathlib import Path
from urllib.parse import quote, urlsplit

import pycurl

from worktray.model.errors import InvalidInput
from worktray.support.hosts import is_loopback


class Route:
    """The way to one URL's host, as options for libcurl."""

    def __init__(self, url: str, ca_file: str | None, verify: bool = True) -> None:
        self._ca_file, self._proxy = ca_file, proxy_for(url)
        self.options: dict[int, object] = {pycurl.PROXY: self._proxy or "", pycurl.NOPROXY: ""}
        if any(each.lower().startswith("https:") for each in (url, self._proxy or "")):
            self.options |= _trust_options(ca_file)
        if not verify:
            self.options |= {pycurl.SSL_VERIFYPEER: 0, pycurl.SSL_VERIFYHOST: 0}

    def why_untrusted(self, cause: str) -> str:
        advice = (
            f"Check that it names this host, and that {self._ca_file} holds the CA that signed it"
            if self._ca_file
            else "If your company's own CA signed it, give that as ca_file or WORKTRAY_CA_FILE"
        )
        return f"its certificate is refused: {cause.rstrip('.')}. {advice}"

    def why_not_connected(self, cause: str) -> str:
        if not self._proxy:
            return cause
        host = urlsplit(self._proxy).netloc.rpartition("@")[2]
        return f"{cause}, through the proxy {host}. NO_PROXY lists the hosts that need none"


def server_url(url: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.hostname and parts.port != 0 and not ("@" in parts.netloc or parts.query or parts.fragment):
            path = quote(parts.path.rstrip("/"), safe="/%:@")
            return f"{parts.scheme}://{parts.netloc.encode('idna').decode().lower()}{path}"
    # The URL is not quoted, because it may hold a password.
    raise InvalidInput("Write the server's URL as https://host:port, and give the token separately.")


def proxy_for(url: str) -> str | None:
    """The proxy from HTTPS_PROXY, HTTP_PROXY and NO_PROXY, or else from the settings of Windows or macOS."""
    target = urlsplit(url)
    if is_loopback(host := target.hostname or ""):
        return None
    from urllib.request import getproxies, proxy_bypass  # slow to import

    settings = getproxies()
    if not (setting := settings.get(target.scheme)) or proxy_bypass(target.netloc.rpartition("@")[2]):
        return None
    if any(_is_in_range(host, entry.strip()) for entry in settings.get("no", "").split(",")):
        return None
    with suppress(ValueError):
        proxy = urlsplit(setting if "://" in setting else f"http://{setting}")
        if proxy.scheme in ("http", "https") and proxy.hostname:
            port = "" if proxy.port else ":80" if proxy.scheme == "http" else ":443"  # libcurl would try 1080
            return f"{proxy.scheme}://{proxy.netloc}{port}"
    raise InvalidInput(f"Write {target.scheme.upper()}_PROXY as http://host:port or http://user:password@host:port.")


def _is_in_range(host: str, addresses: str) -> bool:
    with suppress(ValueError):
        return ip_address(host) in ip_network(addresses, strict=False)
    return False


def tls_context(ca_file: str | None) -> ssl.SSLContext:
    """For what Python itself connects to, such as a mail server."""
    import truststore

    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if ca_file:
        context.load_verify_locations(cadata=_own_cas(ca_file))
    return context


def _trust_options(ca_file: str | None) -> dict[int, object]:
    # The CAs of Windows and macOS count too. A company's CA often publishes no list of revoked certificates.
    flags = pycurl.SSLOPT_NATIVE_CA | pycurl.SSLOPT_REVOKE_BEST_EFFORT
    options: dict[int, object] = {pycurl.SSL_OPTIONS: flags, pycurl.PROXY_SSL_OPTIONS: flags}
    cas = [_own_cas(ca_file).encode()] if ca_file else []
    if sys.platform != "win32":  # libcurl does not know where this system keeps its CAs, and reads no SSL_CERT_FILE
        system = ssl.get_default_verify_paths()
        cas += [Path(system.cafile).read_bytes()] if system.cafile else []
        if system.capath:
            options |= dict.fromkeys((pycurl.CAPATH, pycurl.PROXY_CAPATH), os.fsencode(system.capath))
    elif cas:  # on Windows, the CAs that libcurl is given replace the system's
        cas += [ssl.DER_cert_to_PEM_cert(ca).encode() for ca in ssl.create_default_context().get_ca_certs(True)]
    if cas:
        options |= dict.fromkeys((pycurl.CAINFO_BLOB, pycurl.PROXY_CAINFO_BLOB), b"\n".join(cas))
    return options


def _own_cas(ca_file: str) -> str:
    try:
        text = Path(ca_file).read_text("ascii", errors="ignore")
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=text)
    except (OSError, ValueError) as error:
        raise InvalidInput(f"Cannot read {ca_file} as CA certificates (PEM): {error}.") from None
    return text
