"""Sending mail. Apprise writes it, but its own sending takes no CA file and does not say why it failed."""

import smtplib
import ssl
from contextlib import closing, suppress
from typing import Any

from worktray.client.backends.network import tls_context
from worktray.delivery import web
from worktray.engine.notifications.deliveries import Failure, Recipients
from worktray.model.errors import InvalidInput


def send(service: Any, subject: str, text: str, reached: Recipients) -> Failure | None:
    """Sends to those who are not among `reached`, and adds each whom the server accepts. No failure names anybody."""
    try:
        with closing(_connect(service)) as server:
            if service.secure_mode == "starttls":
                server.starttls(context=_trust(service))
            if service.user and service.password:
                server.login(service.user, service.password)
            failure = _send_to_each(server, _mails(service, subject, text), service.from_addr[1], reached)
            with suppress(OSError):
                server.quit()
            return failure
    except InvalidInput as error:
        return Failure(str(error))
    except ssl.SSLCertVerificationError:
        return web.UNTRUSTED
    except (ssl.SSLError, smtplib.SMTPNotSupportedError):
        return Failure("The mail server does not offer this encryption or login. Check the address's port and mode.")
    except smtplib.SMTPAuthenticationError as error:
        return Failure(f"The mail server refused the user or password ({error.smtp_code}).")
    except smtplib.SMTPSenderRefused as error:
        return Failure(f"The mail server refused the sender ({error.smtp_code}).")
    except smtplib.SMTPResponseException as error:
        return Failure(f"The mail server refused the mail ({error.smtp_code}).")
    except smtplib.SMTPException:
        return web.BROKEN
    except OSError:
        return web.NOT_CONNECTED


def _connect(service: Any) -> smtplib.SMTP:
    if service.secure_mode == "ssl":
        return smtplib.SMTP_SSL(service.smtp_host, service.port, timeout=web.TIMEOUT_SECONDS, context=_trust(service))
    return smtplib.SMTP(service.smtp_host, service.port, timeout=web.TIMEOUT_SECONDS)


def _trust(service: Any) -> ssl.SSLContext:
    context = tls_context(web.ca_file())
    if not service.verify_certificate:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def _mails(service: Any, subject: str, text: str) -> list[Any]:
    """One mail for each `to`."""
    options = {name: getattr(service, name) for name in _OPTIONS}
    mails = service.prepare_emails(subject=subject, body=text, notify_format="text", to=service.targets, **options)
    return list(mails)


_OPTIONS = ("from_addr", "cc", "bcc", "reply_to", "smtp_host", "headers", "names", "pgp", "pgp_mode", "tzinfo")


def _send_to_each(server: smtplib.SMTP, mails: list[Any], sender: str, reached: Recipients) -> Failure | None:
    everybody = list(dict.fromkeys(recipient for mail in mails for recipient in mail.to_addrs))
    if not everybody:
        return Failure("The address names no valid recipient.")
    refused: dict[str, tuple[int, bytes]] = {}
    for mail in mails:
        if due := [each for each in mail.to_addrs if each not in reached and each not in refused]:
            try:
                refused |= server.sendmail(sender, due, mail.body)
            except smtplib.SMTPRecipientsRefused as error:
                refused |= error.recipients
                continue
            for recipient in set(due) - refused.keys():
                reached.add(recipient)
    if not refused:
        return None
    which = ", ".join(
        f"{everybody.index(each) + 1} of {len(everybody)} ({code})" for each, (code, _) in refused.items()
    )
    # When all are refused, the fault may be the server's own, and may pass.
    is_final = len(refused) < len(everybody) and all(code >= 500 for code, _ in refused.values())
    return Failure(f"The mail server refused recipient {which}.", is_final=is_final)
