"""Validates a subscription's target. No error quotes an address, because it may hold a password."""

import re
import socket
from contextlib import suppress
from ipaddress import IPv6Address, ip_address
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from worktray.model.errors import InvalidInput, missing_extra
from worktray.model.notifications import TargetKind
from worktray.support.hosts import is_loopback, is_web_address

if TYPE_CHECKING:
    from apprise import NotifyBase

_KINDS = "Use queue:NAME, https://… for a webhook, or an Apprise URL such as mailtos://… or slack://…."
# These services accept only their own message format, and would refuse or hide every event.
_CHAT_HOSTS = re.compile(
    r"hooks\.slack(-gov)?\.com|(\w+\.)?discord(app)?\.com|chat\.googleapis\.com|.*\.webhook\.office\.com"
)
# Teams' workflows share their hosts with other flows, which may want the events themselves.
_FLOW_HOSTS = re.compile(r".*\.(logic\.azure\.\w+|api\.(\w+\.)?powerplatform\.[\w.]+)")
_AWS_METADATA = ip_address("fd00:ec2::254")


def describe(address: str, has_secret: bool) -> tuple[TargetKind, str]:
    """The kind of an outside address, and the name of its service. It looks up no host."""
    if is_web_address(address):
        refuse_link_local(host := _webhook_host(address), look_up=False)
        if not (_CHAT_HOSTS.fullmatch(host) or (_FLOW_HOSTS.fullmatch(host) and not has_secret)):
            return "webhook", "Webhook"
    service = apprise_service(address, look_up=False)
    return "message", str(service.service_name)


def _webhook_host(address: str) -> str:
    host = None
    with suppress(ValueError):
        parts = urlsplit(address)
        (parts.hostname or "").encode("idna")  # raises for a name that no DNS can hold
        host = parts.hostname if parts.port != 0 and " " not in address else None
    if not host:
        raise InvalidInput(f"this URL has no usable host and port. {_KINDS}")
    if parts.scheme == "http" and not is_loopback(host):
        raise InvalidInput("plain http is only for this machine, because others could read the events. Use https.")
    return host


def apprise_service(address: str, look_up: bool) -> "NotifyBase":
    try:
        import apprise
    except ImportError:
        raise missing_extra("sending mail or chat messages", "notify") from None
    import logging

    logging.getLogger("apprise").disabled = True  # its log would reveal hosts and recipients
    service: NotifyBase | None = apprise.Apprise.instantiate(
        address, asset=apprise.AppriseAsset(app_id="worktray", app_desc="worktray")
    )
    if service is None and is_web_address(address):
        raise InvalidInput(
            "this is not the whole URL of a chat's channel. For a flow that wants events, give a secret."
        )
    if service is None:
        raise InvalidInput(f"this address is unsupported or incomplete. {_KINDS}")
    service.redirects = False
    for host in filter(None, (service.host, getattr(service, "smtp_host", None))):
        refuse_link_local(host, look_up)
    return service


def refuse_link_local(host: str, look_up: bool) -> None:
    """Guards against SSRF: cloud machines serve their credentials at a link-local address."""
    try:
        found = socket.getaddrinfo(host.strip("[]"), None, flags=0 if look_up else socket.AI_NUMERICHOST)
    except (OSError, UnicodeError):  # not a literal address, or an unknown host, to which sending fails anyway
        return
    for *_, (text, *_) in found:
        address = ip_address(str(text).partition("%")[0])
        address = (address.ipv4_mapped if isinstance(address, IPv6Address) else None) or address
        if address.is_link_local or address == _AWS_METADATA:
            raise InvalidInput("this is a link-local address, which worktray never sends to.")
