"""Waiting for processes, and looking at what they leave behind."""

import ipaddress
import socket
import time
from contextlib import suppress

import psutil


def wait_until(condition, seconds=300, every=0.2):
    """Return the condition's first true value. The limit only ends a test that would hang."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {condition}"
        time.sleep(every)
    return value


def family_of(process):
    parent = psutil.Process(process.pid)
    return [parent, *parent.children(recursive=True)]


def living(processes):
    alive = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                alive.append(process)
    return alive


def listening_addresses(processes):
    addresses = set()
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            listening = [each for each in process.net_connections() if each.status == "LISTEN"]
            addresses |= {ipaddress.ip_address(each.laddr.ip) for each in listening}
    return {str(getattr(address, "ipv4_mapped", None) or address) for address in addresses}


def answers(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0
