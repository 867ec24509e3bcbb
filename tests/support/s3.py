"""A server that speaks S3, on loopback."""

import subprocess
import sys
from contextlib import contextmanager

import httpx

from tests.support.processes import answers, wait_until
from tests.support.system import free_port

# With these, the client asks neither Amazon nor a cloud machine's metadata service for anything.
ENVIRONMENT = {
    "AWS_ACCESS_KEY_ID": "test",
    "AWS_SECRET_ACCESS_KEY": "test-secret-key",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}


@contextmanager
def s3_url():
    """Yield the address of a folder in a new bucket. Its clients need `ENVIRONMENT`."""
    port = free_port()
    arguments = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    with subprocess.Popen(arguments, stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(lambda: answers(port))
            bucket = f"http://127.0.0.1:{port}/bucket"
            httpx.put(bucket, trust_env=False, timeout=120).raise_for_status()
            yield f"s3://bucket/shop?scheme=http&region=us-east-1&endpoint_override=127.0.0.1:{port}"
        finally:
            server.terminate()
