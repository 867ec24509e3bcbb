"""The parent of Spark's Python workers. It imports the libraries once, and each fork has them."""

import gc
import importlib
import os
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

PRELOADED = ("pyspark.worker", "pandas", "pyarrow.parquet", "lightgbm")


def main() -> None:
    """Load the libraries, then serve Spark's requests for workers."""
    # Spark puts archives on the path, and Python would list them again before every task.
    sys.path[:] = [entry for entry in sys.path if not entry.endswith((".jar", ".zip"))]
    # macOS's system libraries, which these load, do not survive a fork.
    if sys.platform == "linux":
        for name in PRELOADED:
            importlib.import_module(name)
    # A worker collects garbage after every task; this spares it the libraries' objects.
    gc.freeze()
    # By default, each fetch of a database's rows would set off several futile collections.
    gc.set_threshold(20_000)
    daemon: Any = importlib.import_module("pyspark.daemon")
    daemon.worker = partial(_serve_until_hang_up, daemon.worker)
    daemon.manager()


def _serve_until_hang_up(serve_task: Callable[..., int], *arguments: object) -> int:
    """Let an idle worker end in silence when Spark exits, where it would print a traceback."""
    try:
        return serve_task(*arguments)
    except ConnectionError:
        os._exit(0)


if __name__ == "__main__":
    main()
