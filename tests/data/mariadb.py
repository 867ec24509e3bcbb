"""A real MariaDB server on loopback."""

import getpass
import subprocess
import time
from contextlib import contextmanager

import pymysql

from tests.support.system import free_port, require


@contextmanager
def mariadb_server(folder):
    """Yield the port of a new server, whose root needs no password and which has a `shop`."""
    install = require("mariadb-install-db", package="mariadb-server")
    daemon, port = require("mariadbd", package="mariadb-server"), free_port()
    options = ["--no-defaults", f"--datadir={folder}/data", f"--user={getpass.getuser()}"]
    options.append("--innodb-log-file-size=4M")
    setup = ["--auth-root-authentication-method=normal", "--skip-test-db", "--skip-name-resolve"]
    subprocess.run([install, *options, *setup], check=True, capture_output=True)
    network = ["--bind-address=127.0.0.1", f"--port={port}", f"--socket={folder}/socket"]
    with subprocess.Popen([daemon, *options, *network, f"--log-error={folder}/log"]) as server:
        try:
            with _connect_when_ready(server, port) as connection:
                connection.query("create database shop character set utf8mb4")
            yield port
        finally:
            server.kill()


def _connect_when_ready(server, port):
    for _ in range(600):
        try:
            return pymysql.connect(host="127.0.0.1", port=port, user="root")
        except pymysql.OperationalError:
            assert server.poll() is None, "MariaDB ended as it started"
            time.sleep(0.1)
    raise TimeoutError("MariaDB did not start")
