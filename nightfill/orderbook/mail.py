"""Composing a message and handing it over: to an SMTP server, or to the outbox folder."""

import mimetypes
import os
import re
import smtplib
import ssl
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate, make_msgid
from functools import partial
from pathlib import Path

from nightfill.core.errors import NightfillError
from nightfill.core.files import write_text
from nightfill.home import Home
from nightfill.settings.desk import Mail

TIMEOUT_SECONDS = 60  # For each answer of the server. A silent one must not block all sending.
ADDRESS = re.compile(r"[\w.!#$%&'*+/=^`{|}~-]+@[\w.-]+")
_POLICY = SMTP.clone(cte_type="7bit")

Deliver = Callable[[EmailMessage, str], str]
"""Takes a message and a name for it, and returns where it went, in words."""


class NoRouteError(NightfillError):
    """The mail server could not be reached, or refused the login. Nothing left."""


class RejectedError(NightfillError):
    """The message was turned down, so it certainly did not leave."""


class UncertainError(NightfillError):
    """The connection failed after the handover began. The message may have left."""


def outbox(home: Home) -> Path:
    """Return the folder for messages that no server takes, and for the ERP's files."""
    return home.path / "outbox"


def addresses(text: str) -> list[str]:
    """Split a list of email addresses. If any part is no address, none of it is trusted."""
    parts = [part.strip(" ") for part in re.split("[,;]", text) if part.strip()]
    return parts if all(ADDRESS.fullmatch(part) for part in parts) else []


def compose(
    settings: Mail, to: list[str], subject: str, body: str, attachments: Mapping[str, bytes]
) -> EmailMessage:
    """Return a plain-text message with attachments, given by file name."""
    sender = settings.sender or "nightfill@localhost"
    message = EmailMessage(_POLICY)
    message["From"] = sender
    if to:
        message["To"] = ", ".join(to)
    # A line break in a name must not start a header, nor "=?" an encoded word that holds one.
    message["Subject"] = " ".join(subject.split()).replace("=?", "= ?")
    message["Date"] = formatdate(localtime=True)
    message["Message-ID"] = make_msgid(domain=sender.partition("@")[2])
    message.set_content(body)
    for name, content in attachments.items():
        kind = mimetypes.guess_type(name)[0] or "application/octet-stream"
        maintype, subtype = kind.split("/")
        message.add_attachment(content, maintype=maintype, subtype=subtype, filename=name)
    return message


@contextmanager
def route(home: Home, settings: Mail) -> Iterator[Deliver]:
    """Connect to the mail server or the outbox, or raise `NoRouteError`."""
    if settings.host is None:
        yield partial(_to_folder, outbox(home))
        return
    try:
        server = _connect(settings, settings.host)
    except OSError as error:
        raise NoRouteError(f"The mail server {settings.host} cannot be used: {error}") from error
    with closing(server):
        yield partial(_to_server, server)
        # The message's fate is known by now, and a failed goodbye does not change it.
        with suppress(OSError):
            server.quit()


def _connect(settings: Mail, host: str) -> smtplib.SMTP:
    secure = partial(smtplib.SMTP_SSL, context=ssl.create_default_context())
    client = secure if settings.security == "tls" else smtplib.SMTP
    server = client(host, settings.port, timeout=TIMEOUT_SECONDS)
    try:
        server.ehlo_or_helo_if_needed()
        if settings.security == "starttls":
            server.starttls(context=ssl.create_default_context())
        if settings.username:
            server.login(settings.username, os.environ.get("NIGHTFILL_SMTP_PASSWORD", ""))
    except OSError:
        server.close()
        raise
    return server


def _to_server(server: smtplib.SMTP, message: EmailMessage, _name: str) -> str:
    if not message["To"]:
        raise RejectedError("There is no valid email address for it.")
    try:
        refused = server.send_message(message)
    except (
        smtplib.SMTPSenderRefused,
        smtplib.SMTPRecipientsRefused,
        smtplib.SMTPDataError,
        smtplib.SMTPNotSupportedError,
    ) as error:
        raise RejectedError(f"The mail server refused it: {error}") from error
    except OSError as error:
        raise UncertainError(f"The mail server did not confirm it: {error}") from error
    but = f", but not to {', '.join(refused)}, which the server refused" if refused else ""
    return f"Emailed to {message['To']}{but}."


def _to_folder(folder: Path, message: EmailMessage, name: str) -> str:
    try:
        write_text(folder / f"{name}.eml", message.as_string(policy=_POLICY.clone(linesep="\n")))
    except OSError as error:
        raise NoRouteError(f"The outbox cannot be written: {error}") from error
    return f"Written to outbox/{name}.eml, as no mail server is set."
