"""The parent of Spark's Python workers. It imports the libraries once, and each fork has them."""

import gc
import importlib
import sys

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
    importlib.import_module("pyspark.daemon").manager()


if __name__ == "__main__":
    main()
