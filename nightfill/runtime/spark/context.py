"""Starting a Spark context in as little time as Spark allows.

The JVM is started directly, without `spark-submit`'s scripts and launcher, and builds its side of
the context before PySpark is imported. It holds a pipe from this process and cleans up and exits
when that closes, so nothing is left behind even by `kill -9`.
"""

from __future__ import annotations

import logging
import os
import re
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from py4j.java_gateway import GatewayParameters, JavaGateway, java_import, launch_gateway
from py4j.protocol import INPUT_CONVERTER, Py4JError, Py4JJavaError

from nightfill.core.errors import InputError, NightfillError
from nightfill.runtime.spark.java import QUICK_START, driver_options, find_java

if TYPE_CHECKING:
    from pyspark import SparkContext

    from nightfill.settings.operations import Spark

LOOPBACK = "127.0.0.1"
# A socket's path is limited to about 104 bytes, of which Spark's file name takes 43.
LONGEST_SOCKET_FOLDER = 60

ATTEMPTS = "spark.task.maxFailures"

_COMMON = {
    ATTEMPTS: "4",
    "spark.app.name": "nightfill",
    "spark.ui.enabled": "false",
    "spark.broadcast.compress": "false",
    "spark.python.daemon.module": "nightfill.runtime.spark.daemon",
    "spark.executor.defaultJavaOptions": " ".join(QUICK_START),
    # Spark fills the cores with tasks, so threads inside a task would only compete.
    "spark.executorEnv.OMP_NUM_THREADS": "1",
    "spark.executorEnv.OPENBLAS_NUM_THREADS": "1",
    # glibc would hand each large array back to the system, and page faults would then take a
    # third of a task's time.
    "spark.executorEnv.MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "spark.executorEnv.MALLOC_TRIM_THRESHOLD_": str(1 << 30),
    # A file in the current folder must not shadow a module.
    "spark.executorEnv.PYTHONSAFEPATH": "1",
}


def start_context(settings: Spark) -> SparkContext:
    """Start Java and return a context on the master that the settings name."""
    local = settings.master.startswith("local")
    if local or urlsplit(settings.master).hostname in (LOOPBACK, "localhost"):
        os.environ["SPARK_LOCAL_IP"] = LOOPBACK
    if local or "PYSPARK_PYTHON" not in os.environ:
        os.environ["PYSPARK_PYTHON"] = sys.executable
    gateway = _start_java(settings.conf)
    properties = _COMMON | (_local_properties(gateway.jvm) if local else _cluster_properties())
    properties |= {"spark.master": settings.master, **settings.conf}
    # On one machine Spark tries each task once, unless the master's own name says otherwise.
    if cores := re.fullmatch(r"local(?:\[(\*|\d+)\])?", properties["spark.master"]):
        properties["spark.master"] = f"local[{cores[1] or 1},{properties[ATTEMPTS]}]"
    java_context = _start_java_context(gateway.jvm, properties)

    from pyspark import SparkConf, SparkContext

    # The converters of Spark SQL, which is not used, load gRPC and warn about pandas' version.
    INPUT_CONVERTER[:] = [each for each in INPUT_CONVERTER if "pyspark" not in each.__module__]
    conf = SparkConf(_jconf=java_context.getConf())
    return SparkContext(conf=conf, gateway=gateway, jsc=java_context)


def reason_of(error: Py4JError) -> str:
    """Return a Java error's message without its stack trace."""
    if isinstance(error, Py4JJavaError):
        return str(error.java_exception).splitlines()[0]
    return "its Java process has gone."


def _start_java(conf: dict[str, str]) -> JavaGateway:
    logging.getLogger("py4j").setLevel(logging.CRITICAL)
    pyspark = find_spec("pyspark")
    assert pyspark is not None
    java, jars = find_java(), str(Path(str(pyspark.origin)).parent / "jars" / "*")
    try:
        port, token = launch_gateway(
            java_path=str(java),
            classpath=os.pathsep.join(
                filter(None, [conf.get("spark.driver.extraClassPath"), jars])
            ),
            javaopts=driver_options(conf),
            redirect_stderr=sys.__stderr__,
            enable_auth=True,
            die_on_exit=True,
            create_new_process_group=True,
        )
    except ValueError:
        raise NightfillError(f"{java} did not start. Its own message is above.") from None
    gateway = JavaGateway(
        gateway_parameters=GatewayParameters(port=port, auth_token=token, auto_convert=True)
    )
    for name in ("SparkConf", "api.java.*", "api.python.*"):
        java_import(gateway.jvm, f"org.apache.spark.{name}")
    return gateway


def _local_properties(jvm: Any) -> dict[str, str]:
    private_folder = tempfile.mkdtemp(prefix="spark-")
    jvm.org.apache.spark.util.ShutdownHookManager.registerShutdownDeleteDir(
        jvm.java.io.File(private_folder)
    )
    return {
        "spark.driver.host": LOOPBACK,
        "spark.executorEnv.PYTHONPATH": os.pathsep.join(sys.path),
        # Over TCP, each task loses some 40 ms to delayed acknowledgements.
        "spark.python.unix.domain.socket.enabled": str(
            len(os.fsencode(private_folder)) <= LONGEST_SOCKET_FOLDER
        ).lower(),
        "spark.python.unix.domain.socket.dir": private_folder,
    }


def _cluster_properties() -> dict[str, str]:
    secret = os.environ.get("NIGHTFILL_SPARK_SECRET")
    return {"spark.authenticate": "true", "spark.authenticate.secret": secret} if secret else {}


def _start_java_context(jvm: Any, properties: dict[str, str]) -> Any:
    conf = jvm.SparkConf()
    for key, value in properties.items():
        conf.set(key, value)
    try:
        return jvm.JavaSparkContext(conf)
    except Py4JJavaError as error:
        raise InputError(
            f'Spark did not start on "{properties["spark.master"]}": {reason_of(error)}\n'
            "Check [spark] in nightfill.toml, and that the master is running."
        ) from None
