"""What tests need from the machine."""

import os
import shutil
import socket
from pathlib import Path

import pytest


def require(program, package=None, also_in="/usr/sbin"):
    """Return a system program's path. Without it the test is skipped, or fails in CI."""
    folders = sorted(Path("/").glob(also_in.lstrip("/")), reverse=True)
    found = shutil.which(program, path=os.pathsep.join([*os.get_exec_path(), *map(str, folders)]))
    if found:
        return Path(found)
    give_up = pytest.fail if os.environ.get("CI") else pytest.skip
    return give_up(f"needs {program}: install the system package {package or program}")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]
