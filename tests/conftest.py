import os

from hypothesis import settings

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")

# A developer's own shop is never the default home of a test.
os.environ.pop("NIGHTFILL_HOME", None)
# As the command does.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
