"""A real PostgreSQL server on loopback, for as long as the tests run."""

import atexit
import os
import secrets
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import psycopg

from tests.support.system import free_port, require


@cache
def _server_port():
    programs = require("initdb", package="postgresql", also_in="/usr/lib/postgresql/*/bin").parent
    folder, port = Path(tempfile.mkdtemp(prefix="nightfill-postgres-")), free_port()
    # PostgreSQL refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    if user:
        shutil.chown(folder, user)

    def run(program, *args):
        arguments = [programs / program, "-D", folder / "data", *args]
        subprocess.run(arguments, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

    atexit.register(shutil.rmtree, folder)
    run("initdb", "--username=nightfill", "--auth=trust", "--encoding=UTF8", "--no-locale", "-N")
    options = f"-h 127.0.0.1 -p {port} -k {folder} -F"
    run("pg_ctl", "start", "--wait", "--log", folder / "log", "-o", options)
    atexit.register(run, "pg_ctl", "stop", "--mode=immediate")
    return port


def postgres_url():
    """Return the URL of a new, empty database. The first call starts the server."""
    server, name = f"postgresql://nightfill@127.0.0.1:{_server_port()}", f"t{secrets.token_hex(6)}"
    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        connection.execute(f"create database {name}")
    return f"{server}/{name}"
