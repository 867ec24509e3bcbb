"""A large training: a model for each category and each of ten horizons, on 10 million rows."""

from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks.speed.meter import Usage, measure
from benchmarks.speed.shops import Subject
from nightfill.runtime.runs import load_run

# The quiet categories get fewer rows than are asked for, so the 13 have some 10 million in all.
SETTINGS = """
[forecast]
horizons_days = [2, 4, 7, 10, 14, 17, 21, 24, 28, 56]
series_per_model = 1
rows_per_model = 900_000
"""


def training(shop: Subject) -> Iterator[tuple[str, Usage]]:
    """Time the jobs that make the rows and learn from them."""
    with _settings_added(shop):
        run = load_run(shop.home, shop.start("--training"))
    for job in ("ingest", "check", "history", "features", "train"):
        usage = measure("job", job, "--home", shop.home.path, "--run", run.id)
        facts = run.facts()[job]
        size = "{rows} models, {examples:,} rows" if job == "train" else "{rows:,} rows"
        yield f"{job}, {size.format(**facts)}", usage


@contextmanager
def _settings_added(shop: Subject) -> Iterator[None]:
    usual = shop.home.settings_file.read_text()
    shop.home.settings_file.write_text(usual + SETTINGS)
    try:
        yield
    finally:
        shop.home.settings_file.write_text(usual)
