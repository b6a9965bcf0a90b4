"""Tests on host names and URLs."""

from contextlib import suppress
from ipaddress import ip_address


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback or ip_address(host).is_unspecified
    return host.rstrip(".").rpartition(".")[2] == "localhost"


def is_web_address(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))
