"""A real SMTP server on loopback that keeps what it is given."""

from contextlib import contextmanager
from email import message_from_bytes, policy

from aiosmtpd.controller import Controller

from tests.support.system import free_port


class Inbox:
    """Set `reply` to a function of (server, message) to make the server misbehave."""

    def __init__(self):
        self.port = free_port()
        self.messages = []
        self.recipients = []
        self.reply = None

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        message = message_from_bytes(envelope.content, policy=policy.default)
        answer = self.reply and self.reply(server, message)
        if not answer:
            self.messages.append(message)
            self.recipients.append(envelope.rcpt_tos)
        return answer or "250 OK"

    @property
    def settings(self):
        return {"host": "127.0.0.1", "port": self.port, "security": "none", "sender": "a@shop.test"}

    @property
    def toml(self):
        return "[mail]\n" + "".join(f"{key} = {value!r}\n" for key, value in self.settings.items())


@contextmanager
def smtp_server(**options):
    inbox = Inbox()
    server = Controller(inbox, hostname="127.0.0.1", port=inbox.port, **options)
    server.start()
    try:
        yield inbox
    finally:
        server.stop()


def attachments(message):
    return {part.get_filename(): part.get_content() for part in message.iter_attachments()}
