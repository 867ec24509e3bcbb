"""Starting the commands that serve pages."""

import re
import socket
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import httpx2

from benchmarks.speed.meter import nightfill
from nightfill.home import Home


@contextmanager
def serving(
    command: str, home: Home, environment: Mapping[str, str] | None = None
) -> Iterator[tuple[subprocess.Popen[str], httpx2.Client, str]]:
    """Start a server on a free port. Yield it, a client, and the link that it printed."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    arguments = nightfill(command, "--home", home.path, "--port", port)
    with (
        subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True, env=environment) as server,
        httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as client,
    ):
        try:
            yield server, client, re.findall(r"http://\S+", server.stdout.readline())[0]
        finally:
            server.terminate()
